"""Single features, each beside a stated baseline that is timed in the same process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from samplers import compile_engine
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from tables import LOADERS, simulated
from timing import best_of, command, in_new_process, show

import bayespanel as bp


def _python(code: str, **environment: str) -> None:
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)


def compiling(_: Path) -> tuple[float, str, float]:
    """The first fit on each engine, with an empty cache"""
    code = (
        "import bayespanel as bp; bp.PanelClassifier(engine={!r}).fit([[0], [1]] * 9, [0, 1] * 9)"
    )
    with tempfile.TemporaryDirectory() as cache:
        embedded, stan = (
            best_of(1, lambda engine=engine: _python(code.format(engine), XDG_CACHE_HOME=cache))
            for engine in ("embedded", "stan")
        )
    return embedded, "the same on Stan", stan


def start_up(_: Path) -> tuple[float, str, float]:
    """bayespanel --help"""
    ours = best_of(5, lambda: command("--help"))
    return ours, "import pandas", best_of(5, lambda: _python("import pandas"))


def _million() -> tuple[np.ndarray, np.ndarray, float]:
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(0, 2, 1_000_000))
    return rng.random(len(risk)) < risk, risk, best_of(5, lambda: np.argsort(risk))


def evaluating(_: Path) -> tuple[float, str, float]:
    """C, Λ and log-likelihood of a million predictions, with intervals"""
    y, risk, sorting = _million()

    def headline() -> None:
        result = bp.evaluate(y, risk, training_prevalence=0.5)
        for name in "c_statistic", "lambda_bits", "log_likelihood_bits":
            result.estimate(name)

    return best_of(3, headline), "numpy.argsort", sorting


def evaluating_all(_: Path) -> tuple[float, str, float]:
    """All eight measures of a million predictions, with intervals"""
    y, risk, sorting = _million()
    ours = best_of(3, lambda: bp.evaluate(y, risk, training_prevalence=0.5).to_frame())
    return ours, "numpy.argsort", sorting


def searching(_: Path) -> tuple[float, str, float]:
    """A 20-step search, 100 x 20,000"""
    X, y = simulated(100, 20_000, [3.0, -2.0], seed=1)
    compile_engine()
    model = bp.PanelClassifier()
    fit = best_of(1, lambda: model.fit(X, y))
    return best_of(1, lambda: bp.MarkerSearch(model).search(model, X)), "the fit", fit


def rejecting(folder: Path) -> tuple[float, str, float]:
    """RejectingClassifier at a fixed penalty, spambase"""
    X = pd.read_csv(folder / "spambase.csv.gz")
    y = X.pop("outcome")
    design = bp.Preprocessor().fit_transform(X)
    ours = best_of(7, lambda: bp.RejectingClassifier(penalty=1 / len(y)).fit(X, y))
    plain = best_of(7, lambda: LogisticRegression(max_iter=1000).fit(design, y))
    return ours, "LogisticRegression, already preprocessed", plain


def ranking(_: Path) -> tuple[float, str, float]:
    """Score ranking on a 100 x 100 grid, 500 subjects, 200 samples"""
    X, y = simulated(500, 1, [1.0])
    grid = np.stack(np.meshgrid(np.linspace(-1, 1, 100), np.linspace(0, 2, 100)), axis=2)
    design, uniforms = (
        np.column_stack([np.ones(500), X]),
        np.random.default_rng(0).random((199, 500)),
    )

    def loop() -> list[float]:
        p_values = []
        for theta in grid.reshape(-1, 2):
            risk = expit(design @ theta)
            scores = (np.vstack([y, uniforms < risk]) - risk) @ design
            information = (design.T * (risk * (1 - risk))) @ design
            sizes = (scores @ np.linalg.inv(information) * scores).sum(axis=1)
            p_values.append(np.mean(sizes >= sizes[0]))
        return p_values

    ours = best_of(3, lambda: bp.ConfidenceSet().fit(X, y).p_value(grid))
    return ours, "a NumPy loop over candidates", best_of(2, loop)


def reading(folder: Path) -> tuple[float, str, float]:
    """read_table, leukemia"""
    path = folder / "leukemia.csv.gz"
    return (
        best_of(3, lambda: bp.read_table(path)),
        "pandas.read_csv",
        best_of(3, lambda: pd.read_csv(path)),
    )


def cross_validating(folder: Path) -> tuple[float, str, float]:
    """cross_evaluate in 10 folds, alzheimer_csf"""
    X, y = LOADERS["alzheimer_csf"](folder)
    ours = best_of(2, lambda: bp.cross_evaluate(bp.PanelClassifier(), X, y))
    return ours, "ten full fits", 10 * best_of(2, lambda: bp.PanelClassifier().fit(X, y))


FEATURES = (
    *(compiling, start_up, reading, cross_validating, evaluating, evaluating_all),
    *(searching, rejecting, ranking),
)


def beside_baselines(folder: Path) -> None:
    rows = []
    for feature in FEATURES:
        (seconds, baseline, baseline_seconds), peak = in_new_process(feature, folder)
        rows.append(
            {"feature": feature.__doc__, "cpu_seconds": seconds, "baseline": baseline}
            | {"its_seconds": baseline_seconds, "ratio": seconds / baseline_seconds}
            | {"peak_mib": peak}
        )
    show("Features; a ratio below 1 is quicker than the baseline", rows)
