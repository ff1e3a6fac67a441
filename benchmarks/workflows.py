"""Fit and search beside the R and Python packages that do both."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from samplers import benchmark_model
from tables import LOADERS, global_scale
from timing import best_of, cpu_seconds, in_new_process, show

import bayespanel as bp

SIZE = 10


def _frame(table: str, folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = LOADERS[table](folder)
    return pd.DataFrame(X).add_prefix("x"), y


def _search(model: bp.PanelClassifier, X: pd.DataFrame) -> list[str]:
    search = bp.MarkerSearch(model, max_size=SIZE).search(model, X)
    search.projections(400)
    return search.ranking_


def _own(X: pd.DataFrame, y: np.ndarray, with_fit: bool) -> tuple[float, list[str]]:
    model = benchmark_model(X).fit(X, y)
    seconds = best_of(3, lambda: _search(model.fit(X, y) if with_fit else model, X))
    return seconds, _search(model, X)


def _projpred(X: pd.DataFrame, y: np.ndarray, with_fit: bool) -> tuple[float, list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        table, given = Path(scratch, "table.csv"), Path(scratch, "draws.csv")
        X.assign(y=y).to_csv(table, index=False)
        draws = benchmark_model(X).fit(X, y).draws_.posterior
        flat = np.column_stack([draws["intercept"].ravel(), draws["coef"].reshape(-1, X.shape[1])])
        pd.DataFrame(flat).to_csv(given, index=False)
        script = Path(__file__).with_name("projpred.R")
        words = ["Rscript", script, table, str(global_scale(*X.shape)) if with_fit else given]
        seconds, *terms = subprocess.check_output(words, text=True).splitlines()[-1].split()
    return float(seconds), terms


def _kulprit(X: pd.DataFrame, y: np.ndarray) -> tuple[float, list[str]]:
    """Bambi allows no hyperprior on these terms, so it keeps its default normal priors."""
    import bambi
    import kulprit

    start = cpu_seconds()
    model = bambi.Model(f"y ~ {' + '.join(X)}", X.assign(y=y), family="bernoulli")
    fit = model.fit(chains=4, cores=1, inference_method="nutpie", progressbar=False, random_seed=0)
    search = kulprit.ProjectionPredictive(model, fit)
    search.project(early_stop=SIZE)
    return cpu_seconds() - start, search[SIZE].term_names


def projection(folder: Path) -> None:
    contests = [
        ("alzheimer_csf", "search, 1 cluster", (_own, False), {"projpred": (_projpred, False)}),
        (
            "wisconsin",
            "fit and search",
            (_own, True),
            {"rstanarm, projpred": (_projpred, True), "Bambi, kulprit": (_kulprit,)},
        ),
        (
            "alzheimer_csf",
            "fit and search",
            (_own, True),
            {"rstanarm, projpred": (_projpred, True)},
        ),
    ]
    rows = []
    for table, job, own, peers in contests:
        X, y = _frame(table, folder)
        for tool, (function, *options) in ({"bayespanel": own} | peers).items():
            (seconds, terms), peak = in_new_process(function, X, y, *options)
            if tool == "bayespanel":
                our_seconds, our_terms = seconds, terms
            rows.append(
                {"table": table, "job": job, "tool": tool, "cpu_seconds": seconds}
                | {"ratio": seconds / our_seconds, "same_markers": len({*terms} & {*our_terms})}
                | {"peak_mib": peak}
            )
            print(*rows[-1].values(), flush=True)
    show(f"A search to {SIZE} markers, with 400 draws projected at each size", rows)
