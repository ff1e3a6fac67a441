"""Differences between two tests that were applied to the same subjects."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, ndtri, stdtrit

from ..base.result import Estimate, tail_probabilities
from .intervals import Linearised, Sample
from .operating import Reading

_FEWEST_FOR_DELONG = 40
_UNSEEN = 0.35  # the share of the other class by which two tests may differ on one more subject
_LEAST_P = 1e-12


def combined(first: Estimate, second: Estimate, correlation: float = 0.0) -> Estimate:
    """`first` minus `second`, from their own limits (Zou and Donner's recovery of variances)."""

    def reach(a: float, b: float) -> float:
        return float(np.sqrt(max(a * a + b * b - 2 * correlation * a * b, 0)))

    value = first.value - second.value
    return Estimate(
        value,
        value - reach(first.value - first.lower, second.upper - second.value),
        value + reach(first.upper - first.value, second.value - second.lower),
    )


def reading_difference(sample: Sample, first: Reading, second: Reading) -> Estimate:
    a, b = (sample.by_subject(each.influence) for each in (first, second))
    # As in Newcombe's interval, one subject's worth of agreement is not believed.
    spare = 0.5 / min(sample.subjects(side) for side in (sample.is_case, ~sample.is_case)) ** 2
    correlation = a @ b / np.sqrt((a @ a + spare) * (b @ b + spare))
    return combined(first.estimate, second.estimate, float(correlation))


def c_difference(
    sample: Sample, first: Linearised, second: Linearised, confidence: float
) -> Estimate:
    """With DeLong's variance, which a small class, or an easy one, understates."""
    difference = first.minus(second)
    smaller = min(sample.subjects(side) for side in (sample.is_case, ~sample.is_case))
    error = sample.standard_error(difference)
    if smaller >= _FEWEST_FOR_DELONG and error > 0:
        return sample.estimate(difference, confidence)
    reach = np.hypot(error, _UNSEEN / smaller) * stdtrit(
        smaller - 1, tail_probabilities(confidence)
    )
    return Estimate(difference.value, *(difference.value + reach).clip(-1, 1).tolist())


def p_value_of(interval: Callable[[float], Estimate]) -> float:
    """One minus the confidence at which the interval reaches 0, so that the two always agree."""

    def clearance(log_p: float) -> float:
        _, lower, upper = interval(-np.expm1(log_p))
        return max(lower, -upper)

    least, most = np.log(_LEAST_P), -1e-6
    if not clearance(most) > 0:
        return 1.0
    return _LEAST_P if clearance(least) > 0 else float(np.exp(brentq(clearance, least, most)))


class Discordance(NamedTuple):
    difference: Estimate
    p_value: float


def mcnemar(
    sample: Sample, first: np.ndarray, second: np.ndarray, among: np.ndarray, confidence: float
) -> Discordance:
    """The difference between the shares of two events, with Bonett and Price's interval.

    The test is McNemar's exact one. A subject with several rows gives their mean difference, and
    the number of discordant pairs is then what those means are worth.
    """
    weight = sample.as_counts(among)
    each = sample.by_subject((first * 1.0 - second) * weight)
    count, net, gross = weight.sum(), each.sum(), np.abs(each).sum()
    squares, inflation = each @ each, 1 + sample.training_noise
    centre = net / (count + 2)
    error = np.sqrt(inflation * ((squares + 2) / (count + 2) - centre**2) / (count + 2))
    limits = (centre + error * ndtri(tail_probabilities(confidence))).clip(-1, 1)
    difference = Estimate(float(net / count), *limits.tolist())
    if not gross:
        return Discordance(difference, 1.0)
    pairs = gross**2 / squares / inflation
    fewer = pairs * (1 - abs(net) / gross) / 2
    return Discordance(difference, min(2 * float(betainc(pairs - fewer, fewer + 1, 0.5)), 1.0))
