"""The measures of a score in matched sets. Each compares a case only with its own controls."""

import numpy as np

from ..outcomes.matched import MatchedOutcome
from ..outcomes.newton import newton_fit
from . import measures
from .intervals import Linearised


def undefined(outcome: MatchedOutcome, score: np.ndarray) -> Linearised:
    """Whatever needs an absolute risk."""
    return Linearised(np.nan, np.full(len(score), np.nan))


def _total_over_sets(outcome: MatchedOutcome, at_cases: np.ndarray, is_mean: bool) -> Linearised:
    counted = outcome.is_case & (outcome.conditional.size > 1)
    if not counted.any():
        return undefined(outcome, at_cases)
    values, scale = at_cases * counted, 1 / counted.sum() if is_mean else 1
    return Linearised(float(values.sum()), values - values[counted].mean() * counted).times(scale)


def _mean_of_own_controls(outcome: MatchedOutcome, values: np.ndarray) -> np.ndarray:
    sets = outcome.conditional
    return sets.over_own_set(np.add, values * ~outcome.is_case) / (sets.size - 1).clip(1)


def _lead_of_case(outcome: MatchedOutcome, score: np.ndarray) -> np.ndarray:
    return outcome.conditional.over_own_set(np.add, score * outcome.is_case) - score


def c_statistic(outcome: MatchedOutcome, score: np.ndarray) -> Linearised:
    """The share of its own controls that a case outscores, averaged over the sets."""
    ahead = (np.sign(_lead_of_case(outcome, score)) + 1) / 2
    return _total_over_sets(outcome, _mean_of_own_controls(outcome, ahead), True)


def lambda_bits(outcome: MatchedOutcome, score: np.ndarray) -> Linearised:
    """Half the gap between the classes' mean evidence, from which the unknown level cancels."""
    gaps = _mean_of_own_controls(outcome, _lead_of_case(outcome, score))
    return _total_over_sets(outcome, gaps * measures.BITS_PER_NAT / 2, True)


def log_likelihood_bits(outcome: MatchedOutcome, score: np.ndarray) -> Linearised:
    density = outcome.conditional.log_density(outcome.is_case, score)
    return _total_over_sets(outcome, density * measures.BITS_PER_NAT, False)


def calibration_slope(outcome: MatchedOutcome, score: np.ndarray) -> Linearised:
    sets, weight = outcome.conditional, outcome.fit_weight
    lead = _lead_of_case(outcome, score)[weight > 0]
    if lead.min(initial=0) >= 0 or lead.max(initial=0) <= 0:
        return undefined(outcome, score)
    centred = score - sets.over_own_set(np.add, score) / sets.size
    fit = newton_fit(sets, centred[:, None], outcome.is_case * 1.0, weight, np.ones((1, 1)))
    chance = sets.mean(fit.eta[0])
    surprise = centred - sets.over_own_set(np.add, chance * centred)
    influence = outcome.is_case * surprise / (chance @ surprise**2)
    return Linearised(float(fit.coef[0, 0]), influence)
