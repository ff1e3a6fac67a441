"""ROC, precision-recall and calibration curves."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from sklearn import metrics

from ..base.result import tail_probabilities
from ..data.splits import group_codes
from ..outcomes.newton import newton_fit
from .measures import BITS_PER_NAT
from .predictions import Predictions


def roc_curve(data: Predictions, prevalence: float | None) -> pd.DataFrame:
    # Where C ranks by risk, one shift turns every cut-off into evidence and keeps the order.
    by_risk = data.log_odds - data.prior_log_odds.mean()
    evidence, is_case, weight = data.pooled(by_risk if data.fold is None else data.ranking)
    false_positive, sensitivity, cutoffs = metrics.roc_curve(
        is_case, evidence, sample_weight=weight, drop_intermediate=False
    )
    share = data.outcome.mean if prevalence is None else prevalence
    called = share * sensitivity + (1 - share) * false_positive
    columns = {
        "sensitivity": sensitivity,
        "specificity": 1 - false_positive,
        "precision": share * sensitivity / np.where(called > 0, called, np.nan),
    }
    return pd.DataFrame(columns, pd.Index(cutoffs * BITS_PER_NAT, name="evidence_bits"))


def _natural_spline(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """A basis for cubic splines that are straight beyond the outer knots."""
    cubes = (x[:, None] - knots).clip(min=0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), x, slopes[:, :-1] - slopes[:, -1:]])


def calibration_curve(data: Predictions, confidence: float) -> pd.DataFrame:
    """Logistic regression of the outcome on a spline of the log odds."""
    data.require_risks()
    log_odds, is_case, weight = data.pooled(data.log_odds)
    low, high = np.quantile(log_odds, [0.005, 0.995]).clip(-7, 7)
    grid = np.linspace(low, high, 101)
    # Knots go where risks are told apart by eye, whatever share of subjects lies beyond.
    knots = np.unique(np.quantile(log_odds.clip(low, high), [0.05, 0.35, 0.65, 0.95]))
    design = _natural_spline(log_odds, knots)
    penalty = np.array([1e-4, 1e-4] + [1.0] * (design.shape[1] - 2))
    likelihood, start = data.outcome.likelihood, np.zeros((1, len(penalty)))
    fits = newton_fit(likelihood, design, is_case * 1.0, weight, start, penalty=penalty)
    near = likelihood.expand(is_case * 1.0, fits.eta[0], weight)
    covariance = np.linalg.inv((design.T * near.curvature) @ design + np.diag(penalty))
    if data.outcome.subject is not None or data.sample.is_weighted:
        subjects = np.tile(group_codes(data.outcome.subject, len(data.outcome)), data.repeats)
        totals = np.column_stack([np.bincount(subjects, near.score * x) for x in design.T])
        covariance = covariance @ (totals.T @ totals) @ covariance
    basis, covariance = _natural_spline(grid, knots), covariance * (1 + data.sample.training_noise)
    fitted, error = basis @ fits.coef[0], np.sqrt(np.vecdot(basis @ covariance, basis).clip(min=0))
    lower, upper = (expit(fitted + z * error) for z in ndtri(tail_probabilities(confidence)))
    columns = {"observed": expit(fitted), "lower": lower, "upper": upper}
    return pd.DataFrame(columns, pd.Index(expit(grid), name="predicted"))
