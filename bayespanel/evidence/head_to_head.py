"""A new test against the current one, among the subjects who have a result from both."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..base.result import Estimate
from .error_rates import share_of
from .intervals import score_interval
from .operating import Focus, Reading, sensitivity_at
from .paired import c_difference, combined, mcnemar, p_value_of, reading_difference
from .trial import CONFIDENCE, NEGATIVE, POSITIVE, Trial
from .utility import net_benefit


class Paired(NamedTuple):
    test: Estimate
    comparator: Estimate
    difference: Estimate
    p_value: float = np.nan
    at: float = np.nan  # the rate, or the risk, that is held fixed


def with_both(test: Trial, current: Trial) -> tuple[Trial, Trial]:
    both = test.has_result & current.has_result
    return test.take(both), current.take(both)


def _of_readings(test: Trial, ours: Reading, theirs: Reading, at: float) -> Paired:
    difference = reading_difference(test.sample, ours, theirs)
    return Paired(ours.estimate, theirs.estimate, difference, at=at)


def _of_c(test: Trial, current: Trial) -> Paired:
    difference = partial(c_difference, test.sample, test.area, current.area)
    ours, theirs = (each.sample.proportion(each.area, CONFIDENCE) for each in (test, current))
    return Paired(ours, theirs, difference(CONFIDENCE), p_value_of(difference))


def _own_sensitivity(trial: Trial) -> Reading:
    sample, called = trial.sample, trial.called(POSITIVE) * 1.0
    shares = sample.weight * trial.is_case / (sample.weight @ trial.is_case)
    value = float(shares @ called)
    estimate = score_interval(value, sample.trials(called, trial.is_case), CONFIDENCE)
    return Reading(estimate, shares * (called - value))


def _at_same_specificity(test: Trial, current: Trial, focus: Focus) -> Paired:
    """At the current test's own specificity; if it has no cut-off, at the new test's."""
    if current.calls is None and test.calls is None:
        level = focus if focus.rate == "specificity" else Focus("specificity", 0.9)
        ours, theirs = (each.reading("sensitivity_at", level) for each in (test, current))
        return _of_readings(test, ours, theirs, level.level)
    fixed, moved = (test, current) if current.calls is None else (current, test)
    sample = test.sample
    own = _own_sensitivity(fixed)
    matched = sensitivity_at(sample, moved.score, fixed.called(POSITIVE) * 1.0, CONFIDENCE)
    pair = (own, matched) if fixed is test else (matched, own)
    return _of_readings(test, *pair, 1 - fixed.rates()["controls_called_cases"].value)


def _of_calls(test: Trial, current: Trial, call: float, among: np.ndarray) -> Paired:
    events = test.called(call), current.called(call)
    ours, theirs = (
        share_of(trial.sample, event[None], among, CONFIDENCE)
        for trial, event in zip((test, current), events, strict=True)
    )
    return Paired(ours, theirs, *mcnemar(test.sample, *events, among, CONFIDENCE))


def _net_benefit(true: Paired, false: Paired, prevalence: float, threshold: float) -> Paired:
    """From the shares of cases and of controls who would be treated."""
    gain, harm = net_benefit(1, 0, prevalence, threshold), -net_benefit(0, 1, prevalence, threshold)
    ours, theirs, difference = (
        combined(Estimate(*gain * np.array(cases)), Estimate(*harm * np.array(controls)))
        for cases, controls in zip(true[:3], false[:3], strict=True)
    )
    return Paired(ours, theirs, difference, at=threshold)


def head_to_head(
    test: Trial, current: Trial, focus: Focus, prevalence: float | None
) -> dict[str, Paired]:
    """Each measure that the two tests allow; nothing if too few subjects have both results.

    Net benefit is at a threshold equal to the prevalence, which favours neither test.
    """
    test, current = with_both(test, current)
    if not test.has_curve:
        return {}
    found = {}
    # A yes-or-no test has one point and no curve, and an area would understate it.
    if not current.is_yes_or_no:
        found["c_statistic"] = _of_c(test, current)
        ours, theirs = (each.reading("partial_c", focus) for each in (test, current))
        found["partial_c"] = _of_readings(test, ours, theirs, focus.level)
    found["matched_sensitivity"] = _at_same_specificity(test, current, focus)
    if test.calls is not None and current.calls is not None:
        found["sensitivity"] = _of_calls(test, current, POSITIVE, test.is_case)
        found["specificity"] = _of_calls(test, current, NEGATIVE, ~test.is_case)
    if prevalence is None or test.calls is None:
        return found
    if current.calls is not None:
        true, false = found["sensitivity"], _of_calls(test, current, POSITIVE, ~test.is_case)
    else:
        # Cut to the same specificity, the two do the same harm.
        same = _of_calls(test, test, POSITIVE, ~test.is_case)
        true, false = found["matched_sensitivity"], same._replace(difference=Estimate(0, 0, 0))
    return found | {"net_benefit": _net_benefit(true, false, prevalence, prevalence)}
