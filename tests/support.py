"""Simulated subjects, and access to the public data that some tests compare against."""

import io
import os
import subprocess
import sys
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin

import bayespanel as bp
from bayespanel import cli
from bayespanel.model.predictive import LinearPosterior
from bayespanel.outcomes.binary import LOGISTIC
from bayespanel.selection.reference import Reference, Targets

ROOT = Path(__file__).parents[1]
PUBLIC = Path(os.environ.get("BAYESPANEL_TEST_DATA", ROOT.parent / "shared"))
AWKWARD_NAMES = [
    r"$\nosuch{$",
    "<script>alert(0)</script>",
    "TNF-α",
    "Pulmonary_and_Activation_Regulated_Chemokine_PARC_isoform_2",
    "_tau",
    "PC(16:0/18:1)",
]


def public_file(name):
    if not (PUBLIC / name).exists():
        pytest.skip(f"{name} is not distributed with the project; set BAYESPANEL_TEST_DATA")
    return PUBLIC / name


def public_table(name):
    table = pd.read_csv(public_file(f"data/{name}.csv.gz"))
    return table, table.pop("outcome")


def simulate(n=200, p=8, effects=(1.5, -1.0), seed=0, intercept=0.0):
    """Independent normal markers m0, m1, ..., of which the first few have these effects."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("m")
    risk = expit(intercept + X.iloc[:, : len(effects)].to_numpy() @ np.array(effects, float))
    return X, (rng.random(n) < risk).astype(int)


def named(y):
    """Labels whose case sorts first, which is where sign errors show."""
    return np.where(y == 1, "case", "control")


def assert_within_errors(estimate, truth, error, limit=4.0):
    worst = np.max(np.abs((np.asarray(estimate) - truth) / error))
    assert worst < limit, f"off by {worst:.1f} standard errors"


def assert_share(events, expected):
    events = np.asarray(events)
    assert_within_errors(events.mean(), expected, np.sqrt(expected * (1 - expected) / events.size))


class FirstColumn(ClassifierMixin, BaseEstimator):
    """Scores by the first column, and remembers whom it was fitted to."""

    def fit(self, X, y, groups=None):
        self.classes_, self.seen_, self.groups_ = np.unique(y), np.asarray(X), groups
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 0]


class Traveller:
    """A table that counts how often it has been packed for sending."""

    def __init__(self, values):
        self.values, self.shape, self.departures = values, values.shape, 0

    def __getitem__(self, rows):
        return self.values[rows]

    def __getstate__(self):
        self.departures += 1
        return vars(self)


# Few folds and splits, so that a whole study takes seconds.
QUICK = {"cv": 3, "inner_cv": 2, "npc_splits": 2, "outer_splits": 2, "max_size": 3}


def study_table(n=240, p=6, seed=0):
    """A lab's table: an ID, a category, one skewed marker with a gap, and text labels."""
    X, y = simulate(n, p, (2.0, -1.5), seed)
    X["m0"] = 100 * np.exp(X["m0"])
    X.loc[5, "m1"] = np.nan
    ids, sex = [f"S{number:03}" for number in range(n)], np.resize(["F", "M", "M"], n)
    return X.assign(id=ids, sex=sex, group=named(y))


def quick_study(table, **options):
    defaults = {"outcome": "group", "case": "case", "n_jobs": 1, "progress": False}
    return bp.run_study(table, **defaults | QUICK | options)


def _in_this_process(words, cwd):
    """Starting Python takes longer than most commands."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        pytest.MonkeyPatch.context() as patch,
        warnings.catch_warnings(action="default", category=UserWarning),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        patch.chdir(cwd)
        patch.setattr(sys, "argv", words)
        patch.setattr(warnings, "formatwarning", warnings.formatwarning)  # main sets it
        warnings.showwarning = lambda *parts: err.write(warnings.formatwarning(*parts))
        with pytest.raises(SystemExit) as ended:
            cli.main()
    said = (stream.buffer.getvalue().decode() for stream in (out, err))
    return subprocess.CompletedProcess(words, ended.value.code, *said)


def command(*arguments, status=0, cwd=".", **options):
    """Run the command line, and return all that it printed. `options` need a new process."""
    words = ["bayespanel", *map(str, arguments)]
    if options:
        words = [sys.executable, "-m", *words]
        done = subprocess.run(words, capture_output=True, text=True, cwd=cwd, **options)
    else:
        done = _in_this_process(words, cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def stored_numbers(folder):
    """What must be equal between two runs of one study."""
    paths = [folder / "panel.json", *folder.glob("tables/*.csv")]
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


class NoPosterior(bp.PanelClassifier):
    """A reference model that has a design and no draws, for imitating given risks."""

    def linear_posterior(self):
        return LinearPosterior(LOGISTIC, self.preprocessor_, None, None)


def reference_for(X, marker_shape="linear", **options):
    model = NoPosterior(**options)
    model.preprocessor_ = bp.Preprocessor(marker_shape=marker_shape, **options).fit(X)
    return Reference(
        model, model.preprocessor_.transform(X), np.ones(len(X)), model.preprocessor_.gaps(X)
    )


def targets_of(risk, weight=None):
    risk = np.atleast_2d(risk)
    weight = np.ones(risk.shape[1]) if weight is None else weight
    return Targets(LOGISTIC, risk, np.full(len(risk), 1 / len(risk)), weight)


def follow_up(eta, seed=0, competing_rate=0.0):
    """Log-logistic times, some censored; as `time`, `event` and `competing`."""
    rng, n = np.random.default_rng(seed), len(eta)
    onset = 4 * np.exp((rng.logistic(size=n) - np.asarray(eta)) / 1.5)
    other, lost = rng.exponential(size=n) / (competing_rate + 1e-12), rng.uniform(0.5, 12, n)
    ends = np.array([onset, other, lost])
    return ends.min(axis=0), ends.argmin(axis=0) == 0, ends.argmin(axis=0) == 1


DESIGNS = {
    "times": {"outcome": "status", "case": "ill", "time": "years", "horizon": 5},
    "sets": {"matched_sets": "set"},
    "sites": {"site": "centre"},
    "weights": {"weights": "weight"},
    "continuous": {"outcome": "level", "case": None, "continuous": True},
}
DESIGNS["everything"] = DESIGNS["times"] | DESIGNS["sites"] | DESIGNS["weights"]


def design_table(design, n=240, seed=0):
    """A table for each of `DESIGNS`. m0 and m1 matter, and with sites m3 only tells them apart."""
    rng, options = np.random.default_rng([seed, 19]), DESIGNS[design]
    X = simulate(n, 4, seed=seed)[0]
    eta, columns = (X[["m0", "m1"]] @ [1.5, -1.0]).to_numpy(copy=True), {}
    if "site" in options:
        level = np.resize([-1.5, 0, 1.5], n)
        eta, columns["centre"] = eta + level, np.resize(["north", "east", "south"], n)
        X["m3"] = level + 0.3 * X["m3"]
    if "weights" in options:
        columns["weight"] = np.where(X["m2"] > 0, 1.0, 2.0)
    if "time" in options:
        columns["years"], *ends = follow_up(eta, seed + 1, competing_rate=0.03)
        columns["status"] = np.select(ends, ["ill", "moved"], "censored")
    elif design == "continuous":
        columns["level"] = 50 + 10 * rng.normal(eta)
    elif design == "sets":
        utility = rng.gumbel(eta).reshape(-1, 3)
        columns["group"] = named((utility == utility.max(axis=1, keepdims=True)).ravel())
        columns["set"] = np.arange(n) // 3
        X += rng.standard_normal((n // 3, 1)).repeat(3, axis=0)
    else:
        columns["group"] = named(rng.random(n) < expit(eta))
    return X.assign(**columns, id=[f"S{seed}-{number:03}" for number in range(n)])
