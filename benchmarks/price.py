"""The price of a whole default study, in nested lassos: what users would run instead."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from samplers import compile_engine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import as_published, collinear, simulated
from timing import best_of, command, first_release, in_new_process, show

import bayespanel as bp

TABLES = "alzheimer_csf", "cancerseek", "ovarian_blood", "lung_gcms", "colon", "collinear"
FURTHER_TABLES = "independent", "pancreatic_urine", "olink_covid_serum", "flchain_1yr", "long"
SIMULATED = {
    "collinear": lambda: collinear(250, 750),
    "independent": lambda: simulated(250, 750, [1.2, -1.0, 0.8, -0.5], correlation=0),
    "long": lambda: simulated(4000, 80, [0.5, -0.3, 0.2]),
}


def table_of(name: str, folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = SIMULATED[name]() if name in SIMULATED else as_published(name, folder)
    return pd.DataFrame(X).select_dtypes("number").rename(columns=str).copy(), y


def nested_lasso(X: pd.DataFrame, y: np.ndarray) -> None:
    lasso = LogisticRegressionCV(
        Cs=np.logspace(-2.5, 0.5, 10), cv=5, l1_ratios=[1], solver="liblinear", random_state=0
    )
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), lasso)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        cross_val_predict(model, X, y, cv=folds, method="predict_proba")


def study(X: pd.DataFrame, y: np.ndarray, n_jobs: int = 1, **options) -> None:
    with tempfile.TemporaryDirectory() as out:
        bp.run_study(X.assign(y=y), outcome="y", out=out, n_jobs=n_jobs, progress=False, **options)


def _by_command(X: pd.DataFrame, y: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as home:
        X.assign(y=y).to_csv(table := Path(home, "table.csv"), index=False)
        words = "run", table, "--outcome", "y", "--out", Path(home, "out"), "--quiet", "--jobs", 2
        return best_of(1, lambda: command(*words), time.perf_counter)


def _seconds(name: str, folder: Path, *wanted: str) -> dict:
    X, y = table_of(name, folder)
    compile_engine()
    study(X.iloc[::3, :2], y[::3], cv=2, npc_splits=2, size=1)  # so that no import is timed
    jobs = {
        "lasso": lambda: nested_lasso(X, y),
        "one_core": lambda: study(X, y),
        "two_cores": lambda: study(X, y, n_jobs=2),
    }
    return {job: best_of(1, jobs[job], time.perf_counter) for job in wanted}


def _stated(name: str, folder: Path) -> dict:
    from bayespanel.study.inputs.duration import seconds_expected  # the first release has none

    X, y = table_of(name, folder)
    return {"stated": seconds_expected(bp.check_study(X.assign(y=y), outcome="y"), workers=2)}


def in_lassos(folder: Path) -> None:
    with first_release():
        earlier = {name: in_new_process(_seconds, name, folder, "one_core")[0] for name in TABLES}
    rows = []
    for name in TABLES:
        found, peak = in_new_process(_seconds, name, folder, "lasso", "one_core", "two_cores")
        ratios = {"lassos": found["one_core"] / found["lasso"]}
        ratios["second_core"] = found["one_core"] / found["two_cores"]
        ratios["gain_on_0.1.0"] = earlier[name]["one_core"] / found["one_core"]
        rows.append({"table": name} | found | _stated(name, folder) | ratios | {"peak_mib": peak})
        print(*rows[-1].values(), flush=True)
    show("Wall seconds; the lasso has one core", rows)
    print(f"Geometric mean: {np.exp(np.log([row['lassos'] for row in rows]).mean()):.1f} lassos")
    print(f"{TABLES[0]} by command: {_by_command(*table_of(TABLES[0], folder)):.1f} s")
    further = [
        {"table": name}
        | in_new_process(_seconds, name, folder, "two_cores")[0]
        | _stated(name, folder)
        for name in FURTHER_TABLES
    ]
    show("Wall seconds on further tables", further)
