"""Fit and search beside the R and Python packages that do both; and the cost of a whole study."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from peers import nutpie_sampler
from samplers import benchmark_model, compile_engine
from tables import LOADERS, global_scale
from timing import best_of, command, cpu_seconds, in_new_process, show

import bayespanel as bp

SIZE = 10
STUDIES = {
    "alzheimer_csf": {"case": "Impaired", "covariates": ["age", "male", "Genotype"]},
    "cancerseek": {"control": "Normal"},
    "leukemia": {},
    "prostate": {},
}
# A long fit is nearly all compiled code, so it shows what the machine's second core can give.
TIMED_ON_TWO_CORES = [
    ("alzheimer_csf", "a long fit", 10),
    ("alzheimer_csf", "run_study", 5),
    ("alzheimer_csf", "bayespanel run", 5),
    ("cancerseek", "run_study", 5),
    ("leukemia", "run_study", 5),
    ("prostate", "run_study", 2),
]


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


def _use_cores(count: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def _command_line_study(folder: Path, cores: int, clock) -> float:
    _use_cores(cores)
    options = "--outcome outcome --case Impaired --covariate age --covariate male"
    words = "run", folder / "alzheimer_csf.csv.gz", *options.split(), "--covariate", "Genotype"
    with tempfile.TemporaryDirectory() as out:
        return best_of(1, lambda: command(*words, "--out", out, "--quiet", "--jobs", cores), clock)


def _five_nutpie_fits(folder: Path) -> float:
    sample = nutpie_sampler(*LOADERS["alzheimer_csf"](folder))
    return sum(sample(seed).seconds for seed in range(5))


def _wall_seconds(table: str, job: str, folder: Path, cores: int) -> float:
    if job == "bayespanel run":
        return _command_line_study(folder, cores, time.perf_counter)
    _use_cores(cores)
    compile_engine()
    if job == "a long fit":
        model, (X, y) = bp.PanelClassifier(draws=5000, n_jobs=cores), LOADERS[table](folder)
        return best_of(1, lambda: model.fit(X, y), time.perf_counter)
    run = partial(bp.run_study, outcome="outcome", n_jobs=cores, progress=False, **STUDIES[table])
    with tempfile.TemporaryDirectory() as out:
        return best_of(1, lambda: run(folder / f"{table}.csv.gz", out=out), time.perf_counter)


def _on_two_cores(table: str, job: str, turns: int, folder: Path) -> dict:
    """One core and two take turns, so that a drift in the machine's speed falls on both."""
    cores = np.resize([1, 2, 2, 1], 2 * turns)
    runs = [in_new_process(_wall_seconds, table, job, folder, int(n)) for n in cores]
    seconds, peaks = np.array(runs).T
    one, two = seconds[cores == 1], seconds[cores == 2]
    return (
        {"table": table, "job": job, "one_core": one.mean(), "two_cores": two.mean()}
        | {"ratio": one.sum() / two.sum(), "lowest": min(one / two), "highest": max(one / two)}
        | {"turns": turns, "peak_mib": peaks.max()}
    )


def study(folder: Path) -> None:
    in_new_process(compile_engine)
    jobs = {
        "bayespanel run": (_command_line_study, folder, 2, cpu_seconds),
        "five nutpie fits": (_five_nutpie_fits, folder),
    }
    rows = []
    for name, job in jobs.items():
        seconds, peak = in_new_process(*job)
        rows.append({"job": name, "cpu_seconds": seconds, "peak_mib": peak})
    show("The default study of alzheimer_csf, report included", rows)
    show(
        "Mean wall seconds, a study's report included, and the range of the turns' ratios",
        [_on_two_cores(*case, folder) for case in TIMED_ON_TWO_CORES],
    )
