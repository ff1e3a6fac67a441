"""Censored times under proportional odds: logit P(event by t) = a(t) + eta.

A subject censored at t is a control with the offset a(t), and an event is one success in two
trials with that offset, times the slope of a. So the logistic likelihood serves.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import logit

from .binary import LOGISTIC, BinaryOutcome
from .continuous import GAUSSIAN
from .follow_up import Curves, TimeToEvent
from .likelihood import Likelihood
from .outcome import Trials, discount

EVENT = 0.5  # the response of its two trials
MOST_PERIODS, EVENTS_A_PERIOD = 5, 20
# Of the normal priors on the first period's log slope, and on each later one's change from that.
FIRST_SLOPE_SD, SLOPE_CHANGE_SD = 1.5, 0.5
_ENDINGS = 3  # times at which someone with a competing event might have been censored
_GOLDEN = (5**0.5 - 1) / 2


class TimeCurve(NamedTuple):
    """a(t) is straight in log t within each period, and is `ramps(t)` times their slopes."""

    knots: np.ndarray  # log times
    origin: np.ndarray  # (period,) which sets where a(t) is 0
    rough_slope: float = 1.0

    def ramps(self, time: Any) -> np.ndarray:
        edges = np.r_[-np.inf, self.knots, np.inf]
        return np.log(time)[..., None].clip(edges[:-1], edges[1:]) - self.origin

    def period(self, time: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.knots, np.log(time))

    def zero_at(self, time: float) -> "TimeCurve":
        return self._replace(origin=self.origin + self.ramps(time))


@dataclass(frozen=True, eq=False, kw_only=True)
class CensoredOutcome(BinaryOutcome):
    """`response` says who had the event by the horizon.

    Those who were censored before it have no `weight`, and the others stand for them.
    """

    time: np.ndarray
    event: np.ndarray
    competing: np.ndarray
    horizon: float

    per_row = (*BinaryOutcome.per_row, "time", "event", "competing")

    @property
    def y(self) -> TimeToEvent:
        control = self.classes[int(self.classes[0] == self.case)]
        return TimeToEvent(
            self.time, self.event, self.horizon, self.competing, (control, self.case)
        )

    @property
    def labels(self) -> np.ndarray:
        return np.where(self.is_case | self.is_control, super().labels.astype(object), "censored")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        own = {"time": self.time, "event": self.event, "competing": self.competing}
        return own | super().columns

    def by(self, horizon: float) -> Self:
        return replace(self, horizon=horizon, response=self.event & (self.time <= horizon))

    @property
    def is_control(self) -> np.ndarray:
        return ~self.is_case & (self.competing | (self.time >= self.horizon))

    @cached_property
    def curves(self) -> Curves:
        """From every row, as even those that are not counted show how censoring goes."""
        everyone = self if self.counted is None else replace(self, counted=None)
        sampled = 1 if self.sampling_weight is None else self.sampling_weight
        return Curves.of(self.time, self.event, self.competing, everyone.frequency * sampled)

    def _one_over_uncensored(self, time: Any) -> np.ndarray:
        return 1 / self.curves.uncensored_before(time).clip(1e-12)

    @cached_property
    def stands_for(self) -> np.ndarray:
        sampled = 1 if self.sampling_weight is None else self.sampling_weight
        known = self.is_case | self.is_control
        return sampled * known * self._one_over_uncensored(self.time.clip(max=self.horizon))

    def _most_stood_for(self) -> np.ndarray:
        return super()._most_stood_for() * self._one_over_uncensored(self.horizon)

    def _endings(self) -> np.ndarray:
        """After a competing event, a subject stays at risk until they would have been censored.

        That time is unknown, so they are shared among quantiles of it; (subject, ending).
        """
        time, curves = self.time[self.competing], self.curves
        # The quantiles differ between subjects, so that their errors cancel.
        phase = (np.unique(time, return_inverse=True)[1] * _GOLDEN + 0.5) % 1
        shares = (np.arange(_ENDINGS) + phase[:, None]) / _ENDINGS
        levels = curves.uncensored_before(time)[:, None] * shares
        at = np.searchsorted(-curves.uncensored, -levels)
        return curves.time[at.clip(max=len(curves.time) - 1)]

    @cached_property
    def _unweighted_trials(self) -> Trials:
        # An event that is recorded to the month happened, on average, half a month before.
        resolution = np.diff(self.curves.time, prepend=0).min()
        own = np.flatnonzero(~self.competing)
        row = np.append(own, np.flatnonzero(self.competing).repeat(_ENDINGS))
        time = np.append((self.time - self.event * resolution / 2)[own], self._endings())
        weight = np.where(self.competing, 1 / _ENDINGS, 1.0 + self.event)[row]
        return Trials(LOGISTIC, row, EVENT * self.event[row], weight, np.zeros(len(row)), time)

    @cached_property
    def trials(self) -> Trials:
        trials = self._unweighted_trials
        return trials._replace(weight=trials.weight * self.fit_weight[trials.row])

    @cached_property
    def _null_risk(self) -> np.ndarray:
        return self.curves.incidence_by(self._unweighted_trials.time).clip(1e-6, 1 - 1e-6)

    @cached_property
    def _null_scores(self) -> np.ndarray:
        trials = self._unweighted_trials
        return np.bincount(trials.row, trials.weight * (trials.response - self._null_risk))

    def _discount(self, weight: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """One scale for all, as no intercept can make up for the weight of the events."""
        return np.full(len(self), discount(weight * self._null_scores**2, factor))

    @property
    def fit_shift(self) -> float:
        return 0.0

    @property
    def as_regression(self) -> tuple[Likelihood, np.ndarray]:
        return GAUSSIAN, self._null_scores

    @property
    def _null_curvature(self) -> np.ndarray:
        return self.trials.weight * LOGISTIC.variance(self._null_risk)

    @property
    def information(self) -> float:
        return float(self._null_curvature.sum())

    @cached_property
    def time_curve(self) -> TimeCurve:
        """Its knots are at quantiles of the events, and its origin where the data fix it best."""
        trials, curvature = self.trials, self._null_curvature
        log_time = np.log(np.asarray(trials.time))
        events = log_time[(trials.response == EVENT) & (trials.weight > 0)]
        count = np.clip(len(events) // EVENTS_A_PERIOD, 1, MOST_PERIODS)
        # The last period is long, and is where competing events level the curve off.
        shares = [*np.arange(1, count) / count, *[0.95] * (len(events) >= 10 * EVENTS_A_PERIOD)]
        knots = np.unique(np.quantile(events, shares, method="lower"))
        curve = TimeCurve(knots[(knots > events.min()) & (knots < events.max())], np.zeros(1))
        origin = np.average(curve.ramps(trials.time), axis=0, weights=curvature)
        spread = np.cov(log_time, logit(self._null_risk), aweights=curvature, ddof=0)
        slope = np.clip(spread[0, 1] / max(spread[0, 0], 1e-12), 0.05, 50)
        return TimeCurve(curve.knots, origin, float(slope))

    def log_likelihood(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any]
    ) -> np.ndarray:
        place = np.full(len(self), -1)
        place[rows] = np.arange(len(rows))
        own = np.flatnonzero(place[self.trials.row] >= 0)
        row, response, weight, _, time = (np.asarray(part)[own] for part in self.trials[1:])
        curve, slopes = draws["time_curve"], draws["time_slope"].reshape(len(eta), -1)
        density = LOGISTIC.log_density(response, eta[:, place[row]] + slopes @ curve.ramps(time).T)
        density += response * np.log(slopes[:, curve.period(time)] / time)
        total = np.zeros(eta.shape[::-1])
        np.add.at(total, place[row], (weight * density).T)
        return total.T
