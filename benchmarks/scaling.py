"""How time and memory grow with the table, and the two largest tables that must work."""

import os
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from samplers import compile_engine
from sklearn.base import clone
from tables import simulated
from timing import best_of, command, first_release, in_new_process, show

import bayespanel as bp

USUAL = 400, 100
EFFECTS = [1.2, -1.0, 0.8]
TALL = 50_000, 3000, [0.5, -0.4, 0.3, -0.2, 0.2, 0.1, -0.1, 0.1, -0.05, 0.05]
TARGET = bp.Sensitivity(0.9)


def _table(subjects: int, markers: int, effects: list[float]) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = simulated(subjects, markers, effects, seed=2)
    return pd.DataFrame(X).add_prefix("m"), y


def _design_fits(X: pd.DataFrame, y: np.ndarray, model: bp.PanelClassifier) -> dict:
    rng, rows = np.random.default_rng(0), np.arange(len(X))
    times = bp.TimeToEvent(rng.exponential(5, len(X)), y, horizon=4)
    designs = {
        "site": (rows % 8, y),
        "matched_sets": (rows // 4, rows % 4 == 0),
        "sampling_weights": (1 + 2 * (1 - y), y),
    }
    fits = {
        f"fit, {role}": partial(
            clone(model).set_params(**{role: "design"}).fit, X.assign(design=column), labels
        )
        for role, (column, labels) in designs.items()
    }
    level, brief = rng.normal(X["m0"]), {"draws": model.draws, "max_draws": model.max_draws}
    return fits | {
        "fit, times": lambda: model.fit(X, times),
        "fit, continuous": lambda: bp.PanelRegressor(**brief).fit(X, level),
    }


def _stages(X: pd.DataFrame, y: np.ndarray, home: Path) -> dict:
    """Fits have a fixed number of iterations, so that their times are per iteration."""
    path, model = home / "table.csv", bp.PanelClassifier(draws=200, max_draws=200)
    X.assign(y=y).to_csv(path, index=False, float_format="%.5f")
    long = X.rename_axis(index="sample", columns="marker").stack().rename("value")
    long.to_csv(home / "long.csv", float_format="%.5f")
    fitted, small = bp.PanelClassifier(max_draws=1000).fit(X, y), X.iloc[:, :3]
    risk, search = fitted.predict_risk(X), bp.MarkerSearch(model, max_size=10)
    test = bp.NeymanPearsonClassifier(bp.ProjectedClassifier(model, 3), TARGET).fit(X, y)
    panel = bp.LockedPanel.from_estimator(test, X, y)
    panel.save(home / "panel.json")
    evaluation = bp.evaluate(y, risk, training_prevalence=0.5)
    quick = {"cv": 3, "size": 3, "npc_splits": 2, "outer_splits": 2, "draws": 200, "max_draws": 200}
    study = bp.run_study(path, outcome="y", progress=False, n_jobs=1, **quick)
    new, questions = (X * 1.1).assign(y=y), {"comparator": "m1>0", "subgroups": ["m2"]}
    to_results = "--out", home / "out", "--overwrite"
    return {
        "read_table": lambda: bp.read_table(path),
        "read_table, long": lambda: bp.read_table(
            home / "long.csv", layout="long", long_columns=("sample", "marker", "value")
        ),
        "check_study": lambda: bp.check_study(path, outcome="y"),
        "fit": lambda: model.fit(X, y),
        **_design_fits(X, y, model),
        "cross-fitted cut-off": lambda: clone(test).set_params(method="cross-fitted").fit(X, y),
        "summary": fitted.summary,
        "predict_interval": lambda: fitted.predict_interval(X),
        "loo": fitted.loo,
        "save and load": lambda: (fitted.save(home / "m.nc"), fitted.load(home / "m.nc")),
        "evaluate": lambda: bp.evaluate(y, risk, training_prevalence=0.5).to_frame(),
        "curves": lambda: (evaluation.densities(), evaluation.calibration_curve()),
        "lasso comparator": lambda: bp.PenalizedClassifier().fit(X, y),
        "ridge comparator": lambda: bp.PenalizedClassifier("ridge").fit(X, y),
        "forward search": lambda: search.set_params(method="forward").search(fitted, X),
        "backward search": lambda: search.set_params(method="backward").search(fitted, X),
        "project": lambda: bp.project(fitted, X, ["m0", "m10", "m20"]),
        "npc": lambda: bp.npc(bp.MarkerSearch(model, max_size=5), X, y, target=TARGET, n_splits=2),
        "np_roc": lambda: bp.np_roc(model, X, y),
        "rank_markers": lambda: bp.rank_markers(X, y, target=TARGET),
        "RejectingClassifier": lambda: bp.RejectingClassifier().fit(X, y),
        "ConfidenceSet.intervals": lambda: bp.ConfidenceSet().fit(small, y).intervals(),
        "validate": lambda: panel.validate(X.assign(y=y), "y"),
        "validate, comparator and subgroups": lambda: panel.validate(new, "y", **questions),
        "recut": lambda: panel.recut(new, "y", recalibrate=True),
        "lab pack": lambda: panel.lab_pack(home / "lab", overwrite=True),
        "results folder": lambda: study.save(home / "study", overwrite=True),
        "bayespanel check": lambda: command("check", path, "--outcome", "y"),
        "bayespanel predict": lambda: command("predict", home / "panel.json", path),
        "bayespanel validate": lambda: command(
            "validate", home / "panel.json", path, "--outcome", "y", *to_results
        ),
    }


def _costs(subjects: int, markers: int) -> pd.DataFrame:
    rows = {}
    with tempfile.TemporaryDirectory() as home, warnings.catch_warnings(action="ignore"):
        for name, stage in _stages(*_table(subjects, markers, EFFECTS), Path(home)).items():
            seconds = best_of(2, stage)
            tracemalloc.start()
            stage()
            allocated = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            rows[name] = seconds, np.nan if name.startswith("bayespanel") else allocated
    return pd.DataFrame(rows, ["seconds", "mib"]).T


def tenfold(_: Path) -> None:
    subjects, markers = USUAL
    shapes = USUAL, (10 * subjects, markers), (subjects, 10 * markers)
    usual, tall, wide = (in_new_process(_costs, *shape)[0] for shape in shapes)
    ratios = (tall / usual).add_prefix("subjects_x_"), (wide / usual).add_prefix("markers_x_")
    show(
        f"CPU seconds and MiB allocated at {subjects} x {markers}, and the factors at tenfold",
        pd.concat([usual, *ratios], axis=1).reset_index(names="stage").to_dict("records"),
    )


def _study(X: pd.DataFrame, y: np.ndarray, **options) -> tuple[float, bool, list[str]]:
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as out:
        found = bp.run_study(X.assign(y=y), outcome="y", out=out, **options).record.headline
    return time.perf_counter() - start, found.converged, found.ranking[:10]


def _wide_study() -> tuple[float, bool, list[str]]:
    return _study(*_table(285, 19_363, [1.5, -1.2, 1.0, -0.8, 0.6]), cv=5)


def _tall_study() -> tuple[float, bool, list[str]]:
    os.environ["SLURM_MEM_PER_NODE"] = "8192"  # the study plans to keep within this
    return _study(*_table(*TALL))


def _tall_fit() -> tuple[float, bool, list[str]]:
    X, y = _table(*TALL)
    start = time.perf_counter()
    search = bp.MarkerSearch(bp.PanelClassifier(n_jobs=-1), max_size=10).fit(X, y)
    return time.perf_counter() - start, search.diagnostics_.converged, search.ranking_


def _report(jobs: dict) -> None:
    in_new_process(compile_engine)
    for name, job in jobs.items():
        (seconds, converged, markers), peak = in_new_process(job)
        row = {"wall_seconds": seconds, "converged": converged, "peak_mib": peak}
        show(name, [row | {"first_markers": " ".join(markers)}])


def large(_: Path) -> None:
    _report({"fit and search, 50,000 x 3,000": _tall_fit, "study, 285 x 19,363": _wide_study})


def large_in_first_release(folder: Path) -> None:
    with first_release():
        large(folder)


def tall_study(_: Path) -> None:
    _report({"study in 8 GiB, 50,000 x 3,000": _tall_study})
