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
from tables import as_published, collinear
from timing import best_of, in_new_process, show

import bayespanel as bp

TABLES = "alzheimer_csf", "cancerseek", "ovarian_blood", "lung_gcms", "colon", "collinear"


def table_of(name: str, folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = collinear(250, 750) if name == "collinear" else as_published(name, folder)
    return pd.DataFrame(X).select_dtypes("number").rename(columns=str).copy(), y


def nested_lasso(X: pd.DataFrame, y: np.ndarray) -> None:
    lasso = LogisticRegressionCV(
        Cs=np.logspace(-2.5, 0.5, 10), cv=5, l1_ratios=[1], solver="liblinear", random_state=0
    )
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), lasso)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        cross_val_predict(model, X, y, cv=folds, method="predict_proba")


def study(X: pd.DataFrame, y: np.ndarray, cores: int = 1) -> None:
    with tempfile.TemporaryDirectory() as out:
        bp.run_study(X.assign(y=y), outcome="y", out=out, n_jobs=cores, progress=False)


def _seconds(name: str, folder: Path) -> dict:
    compile_engine()
    study(*table_of("pancreatic_urine", folder))  # so that no import is timed
    X, y = table_of(name, folder)
    jobs = {
        "lasso": lambda: nested_lasso(X, y),
        "one_core": lambda: study(X, y),
        "two_cores": lambda: study(X, y, 2),
    }
    return {job: best_of(1, run, time.perf_counter) for job, run in jobs.items()}


def in_lassos(folder: Path) -> None:
    rows = []
    for name in TABLES:
        found, peak = in_new_process(_seconds, name, folder)
        ratios = {"lassos": found["one_core"] / found["lasso"]}
        ratios["second_core"] = found["one_core"] / found["two_cores"]
        rows.append({"table": name} | found | ratios | {"peak_mib": peak})
        print(*rows[-1].values(), flush=True)
    show("Wall seconds; the lasso has one core", rows)
    print(f"Geometric mean: {np.exp(np.log([row['lassos'] for row in rows]).mean()):.1f} lassos")
