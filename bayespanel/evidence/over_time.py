"""How a score and its calls fare over the whole of follow-up, and not only by the horizon."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.result import Estimate
from ..outcomes.censored import CensoredOutcome
from . import measures
from .intervals import Sample

_STEPS = 200  # in a curve
_FEWEST = 10  # at risk, for a curve to go on; and of each class, for a slope


def incidence_curves(outcome: CensoredOutcome, groups: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each group's share with the event by each time, and how many are still followed then."""
    parts = {}
    for name, rows in groups.items():
        if len(own := outcome.take(rows)):
            times = np.sort(own.time)
            last = max(times[-min(_FEWEST, len(times))], min(outcome.horizon, times[-1]))
            events = np.unique(own.time[own.event & (own.time <= last)])
            grid = np.r_[0, events[:: len(events) // _STEPS + 1], min(outcome.horizon, last), last]
            grid = np.unique(grid)
            at_risk = len(times) - np.searchsorted(times, grid)
            columns = {"incidence": own.curves.incidence_by(grid), "at_risk": at_risk}
            parts[name] = pd.DataFrame(columns, grid)
    return pd.concat(parts, names=["group", "time"])


class TimeCheck(NamedTuple):
    """Under proportional odds, a score has the same slope for the event by any time."""

    slopes: pd.DataFrame
    change: Estimate  # from the first time to the last, with a 99% interval


def check_time(outcome: CensoredOutcome, log_odds: np.ndarray) -> TimeCheck:
    """At the quartiles of the events' times, and at the horizon."""
    quartiles = np.quantile(outcome.time[outcome.event], [0.25, 0.5, 0.75], method="lower")
    rows, slopes = {}, []
    for time in np.unique([*quartiles, outcome.horizon]):
        then = outcome.by(time)
        sample = Sample.of(then)
        cases, controls = (sample.subjects(side) for side in (then.is_case, ~then.is_case))
        if min(cases, controls) >= _FEWEST:
            slopes.append(slope := measures.calibration_slope(sample, log_odds))
            c_statistic = measures.c_statistic(sample, log_odds).value
            rows[time] = cases, then.mean, c_statistic, *sample.symmetric(slope, 0.95)
    columns = ["events", "incidence", "c_statistic", "value", "lower", "upper"]
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, float, name="time"), columns)
    if len(slopes) < 2:
        return TimeCheck(table, Estimate(np.nan, np.nan, np.nan))
    everyone = Sample(outcome.is_case, outcome.subject, outcome.frequency)
    return TimeCheck(table, everyone.symmetric(slopes[-1].minus(slopes[0]), 0.99))
