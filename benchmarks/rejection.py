"""The rejection methods compared by zero-one-c risk on test subjects with clean labels."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold
from timing import show

import bayespanel as bp

METHODS = "hinge", "sigmoid", "logistic", "softmax", "defer", "angle"
COSTS = 0.1, 0.2, 0.3, 0.4
LABELS = "clean", "noisy", "noisy, rate known", "positive-unlabelled"
FLIP_RATE = 0.25


def _table(name: str, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    if name == "twonorm":
        y = np.arange(7400) % 2
        return np.random.default_rng(0).normal((4 * y[:, None] - 2) / 20**0.5, 1, (7400, 20)), y
    table = pd.read_csv(folder / f"{name}.csv.gz")
    y = np.unique(table.pop("outcome"), return_inverse=True)[1]
    return table.to_numpy(float), y


def _as_labelled(y: np.ndarray, labels: str, rng: np.random.Generator) -> tuple[np.ndarray, dict]:
    """The training labels that a method sees, and what it is told about them."""
    if labels == "positive-unlabelled":
        # The cases among a random third are labelled; the rest of that third is not used.
        third = rng.random(len(y)) < 1 / 3
        return np.where(third, np.where(y == 1, 1, -1), 0), {"positive_prior": y.mean()}
    if labels == "clean":
        return y, {}
    return y ^ (rng.random(len(y)) < FLIP_RATE), {"flip_rate": FLIP_RATE * ("known" in labels)}


def _risks(X: np.ndarray, y: np.ndarray, labels: str, cost: float, folds: int) -> dict:
    """Identical rows stay together, as phishing has thousands."""
    twins, rng = np.unique(X, axis=0, return_inverse=True)[1], np.random.default_rng(0)
    risks = dict.fromkeys(METHODS, 0.0)
    for train, test in StratifiedGroupKFold(folds, shuffle=True, random_state=0).split(X, y, twins):
        seen, told = _as_labelled(y[train], labels, rng)
        rows, seen = train[seen >= 0], seen[seen >= 0]
        for method in METHODS:
            fitted = bp.RejectingClassifier(cost, method, **told).fit(X[rows], seen, twins[rows])
            risks[method] += (
                bp.evaluate_rejection(fitted, X[test], y[test]).risk * len(test) / len(y)
            )
    return risks


def comparison(folder: Path) -> None:
    rows = []
    for name in "twonorm", "spambase", "phishing", "srbct":
        X, y = _table(name, folder)
        for labels, cost in product(LABELS[:1] if name == "srbct" else LABELS, COSTS):
            risks = _risks(X, y, labels, cost, folds=5 if name == "srbct" else 2)
            rows.append({"table": name, "labels": labels, "cost": cost} | risks)
            print(*rows[-1].values(), flush=True)
    show("Cross-validated zero-one-c risk", rows)
    means = pd.DataFrame(rows).drop(columns="cost").groupby(["table", "labels"], sort=False).mean()
    show("Averaged over the costs", means.reset_index().to_dict("records"))
