"""The coverage and size of exact confidence sets, and two families compared on real data."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from timing import show

import bayespanel as bp

TRUE, WRONG = np.array([-0.5, 1.0]), np.array([-0.5, 0.3])
RANKINGS = "score", "neighbours", "kernel"
SIMULATIONS = 5000


def _sample(subjects: int, tied: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    x = rng.integers(2, size=subjects) if tied else rng.standard_normal(subjects)
    return x[:, None], rng.random(subjects) < expit(TRUE[0] + TRUE[1] * x)


def _shares_held(subjects: int, tied: bool, ranking: str) -> dict:
    rng, held = np.random.default_rng([subjects, RANKINGS.index(ranking)]), []
    for seed in range(SIMULATIONS):
        region = bp.ConfidenceSet(ranking=ranking, resamples=20, random_state=seed)
        held.append(region.fit(*_sample(subjects, tied, rng)).contains([TRUE, WRONG]))
    return dict(zip(("holds_true", "holds_wrong"), np.mean(held, axis=0), strict=True))


def _slope_width(subjects: int, ranking: str) -> float:
    rng, region = np.random.default_rng(0), bp.ConfidenceSet(ranking=ranking)
    slopes = [region.fit(*_sample(subjects, False, rng)).intervals().iloc[1] for _ in range(5)]
    return np.median([slope["upper"] - slope["lower"] for slope in slopes])


def _churn(folder: Path) -> list[dict]:
    """Churn against age. Three free parameters span all the risks that each family allows."""
    table, rows = pd.read_csv(folder / "bank_churn.csv.gz").sample(4000, random_state=0), []
    for subjects in 200, 4000:
        X, y = table[["Age"]].head(subjects), table["outcome"].head(subjects)
        for kind, ages in (bp.families.Normal, X["Age"]), (bp.families.LogNormal, np.log(X["Age"])):
            family = kind(control_mean=ages[y == 0].mean(), control_sd=ages[y == 0].std())
            region = bp.ConfidenceSet(family=family, ranking="kernel").fit(X, y)
            eta = family.log_odds(region.estimate_.to_numpy()[None], X.to_numpy(float))[0]
            fit = bp.evaluate(y, log_odds=eta, training_prevalence=y.mean(), kind="apparent")
            rows.append(
                {
                    "subjects": subjects,
                    "family": kind.__name__,
                    "log_likelihood_bits": fit.log_likelihood_bits,
                    "p_value_of_best_fit": region.p_value(region.estimate_),
                    "goodness_of_fit": region.goodness_of_fit(),
                }
            )
    return rows


def coverage(folder: Path) -> None:
    show(
        f"Share of {SIMULATIONS} sets at level 0.95 that hold the true slope, 1, and 0.3",
        [
            {"subjects": subjects, "binary_marker": tied, "ranking": ranking}
            | _shares_held(subjects, tied, ranking)
            for subjects, tied in ((20, False), (500, False), (8, True))
            for ranking in RANKINGS
        ],
    )
    show(
        "Median width of the slope's interval",
        [{"subjects": n} | {r: _slope_width(n, r) for r in RANKINGS} for n in (100, 400, 1600)],
    )
    show("Bank churn against age", _churn(folder))
