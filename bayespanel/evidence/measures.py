"""The measures of one set of predictions, each with every subject's influence on it."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from ..outcomes.binary import LOGISTIC
from ..outcomes.newton import newton_fit
from .intervals import Linearised, Sample

BITS_PER_NAT = 1 / math.log(2)


def c_to_lambda_bits(c_statistic: float) -> float:
    """The Λ, in bits, of a calibrated predictor with Gaussian evidence and this C-statistic.

    Parameters
    ----------
    c_statistic : float
        From 0.5 to 1.

    Returns
    -------
    float
        Λ in bits.

    Examples
    --------
    >>> import bayespanel as bp
    >>> round(bp.c_to_lambda_bits(0.925), 1)
    3.0
    """
    if not 0.5 <= c_statistic <= 1:
        raise ValueError(f"c_statistic must lie between 0.5 and 1, not {c_statistic!r}.")
    return float(ndtri(c_statistic) ** 2 * BITS_PER_NAT)


def lambda_bits_to_c(lambda_bits: float) -> float:
    """The C-statistic of a calibrated predictor with Gaussian evidence and this Λ, in bits.

    Parameters
    ----------
    lambda_bits : float
        Not negative.

    Returns
    -------
    float
        The C-statistic.

    Examples
    --------
    >>> import bayespanel as bp
    >>> round(bp.lambda_bits_to_c(1), 2)
    0.8
    """
    if not lambda_bits >= 0:
        raise ValueError(f"lambda_bits cannot be negative, but is {lambda_bits!r}.")
    return float(ndtr(math.sqrt(lambda_bits / BITS_PER_NAT)))


def towards_truth(sample: Sample, values: np.ndarray) -> np.ndarray:
    return np.where(sample.is_case, values, -values)


def c_statistic(sample: Sample, score: np.ndarray, fold: np.ndarray | None = None) -> Linearised:
    """The share of case-control pairs in the right order, ties counting half (DeLong's form).

    Given each row's `fold`, only pairs that one model scored are counted.
    """
    order = np.argsort(score) if fold is None else np.lexsort((score, fold))
    ordered, is_case, weight = score[order], sample.is_case[order], sample.weight[order]
    block = np.zeros(len(score), int) if fold is None else fold[order]
    starts = np.append(True, (ordered[1:] != ordered[:-1]) | (block[1:] != block[:-1]))
    tie, block = np.cumsum(starts) - 1, block[starts]

    def below_and_all(side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tied = np.bincount(tie, side * weight)
        totals = np.bincount(block, tied)
        return (np.cumsum(tied) - tied / 2 - (np.cumsum(totals) - totals)[block])[tie], totals[
            block
        ][tie]

    (cases_below, cases), (controls_below, controls) = map(below_and_all, (is_case, ~is_case))
    right = weight * np.where(is_case, controls_below, cases - cases_below)
    pairs = weight * np.where(is_case, controls, cases)
    value, influence = right.sum() / pairs.sum(), np.empty(len(score))
    influence[order] = 2 * (right - value * pairs) / pairs.sum()
    return Linearised(float(value), influence)


def lambda_bits(sample: Sample, evidence_nats: np.ndarray) -> Linearised:
    return sample.class_average(towards_truth(sample, evidence_nats) * BITS_PER_NAT)


def log_likelihood_bits(sample: Sample, log_odds: np.ndarray) -> Linearised:
    return sample.class_sum(LOGISTIC.log_density(sample.is_case, log_odds) * BITS_PER_NAT)


def brier_score(sample: Sample, log_odds: np.ndarray) -> Linearised:
    return sample.class_sum((sample.is_case - LOGISTIC.mean(log_odds)) ** 2 / sample.weight.sum())


def variance_to_mean(sample: Sample, evidence_nats: np.ndarray) -> Linearised:
    """var(W) / mean(W) in nats, within classes: 2 for calibrated Gaussian evidence."""
    evidence = towards_truth(sample, evidence_nats)
    mean = sample.class_average(evidence)
    variance = sample.class_average(sample.centred(evidence) ** 2)
    if not mean.value > 0.01:  # with no evidence to speak of, the ratio is noise
        return _unknown(sample)
    ratio = variance.value / mean.value
    return Linearised(ratio, (variance.influence - ratio * mean.influence) / mean.value)


def _unknown(sample: Sample) -> Linearised:
    return Linearised(np.nan, np.full(len(sample.is_case), np.nan))


def _last_coefficient(
    sample: Sample, design: np.ndarray, start: list[float], offset: float | np.ndarray
) -> Linearised:
    response, weight = sample.is_case.astype(float), sample.weight
    fits = newton_fit(
        LOGISTIC, design, response, weight, np.array([start]), offset=offset, tolerance=1e-8
    )
    near = LOGISTIC.expand(response, fits.eta[0], weight)
    direction = np.linalg.pinv((design.T * near.curvature) @ design)[-1]
    return Linearised(float(fits.coef[0, -1]), design @ direction * near.score)


def calibration_intercept(sample: Sample, log_odds: np.ndarray) -> Linearised:
    """What must be added to every log odds to make the mean risk right; ideally 0."""
    return _last_coefficient(sample, np.ones((len(log_odds), 1)), [0.0], log_odds)


def calibration_slope(sample: Sample, log_odds: np.ndarray) -> Linearised:
    """The slope of the outcome on the log odds: ideally 1, and below 1 if overconfident."""
    cases, controls = (
        log_odds[side & (sample.weight > 0)] for side in (sample.is_case, ~sample.is_case)
    )
    if cases.min() >= controls.max() or cases.max() <= controls.min():
        return _unknown(sample)  # constant or perfectly separating predictions have no finite slope
    design = np.array([np.ones(len(log_odds)), log_odds]).T
    return _last_coefficient(sample, design, [0.0, 1.0], 0.0)
