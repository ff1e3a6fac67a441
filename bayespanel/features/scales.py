"""The scale on which a column of numbers enters the model: its limits, and whether it is logged."""

from typing import Any, NamedTuple, Self

import numpy as np

from ..base.messages import listed
from .terms import as_printed
from .weighted import Ranked, moments

TRANSFORMS = ("auto", "log", "none")
LOG_IF_POSSIBLE = "log if possible"
LARGEST_LOGARITHM = 35  # above any assay's log2 intensity
_TAIL = 0.05
_ROUNDING = 1e-9  # values that differ by no more than this share are the same


def transformed(
    values: np.ndarray, below: Any, above: Any, lower: Any, upper: Any, logged: Any
) -> np.ndarray:
    """The one transform, in place, of a design's columns and of a formula's single column.

    `below` and `above` stand for values beyond a detection limit. Gaps stay NaN.
    """
    if np.isinf(values).any():
        np.copyto(values, below, where=values == -np.inf)
        np.copyto(values, above, where=values == np.inf)
    np.clip(values, lower, upper, out=values)
    return np.log(values, out=values, where=logged) if np.any(logged) else values


class Survey(NamedTuple):
    """What the choice of scale rests on, for each column and in its own units."""

    low: np.ndarray
    high: np.ndarray
    below_limit: np.ndarray
    floor: np.ndarray  # what a value at or below 0 is logged as; NaN if none is positive
    lower: np.ndarray
    low_tail: np.ndarray
    median: np.ndarray
    high_tail: np.ndarray
    upper: np.ndarray
    skewness: np.ndarray
    log_skewness: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray, limited: np.ndarray) -> Self:
        """In a `limited` column, the most extreme subject at either end decides nothing."""
        ranked, measured = Ranked(values, weight), np.where(np.isinf(values), np.nan, values)
        low, high = (np.nan_to_num(extreme.reduce(measured)) for extreme in (np.fmin, np.fmax))
        spare = limited * np.minimum(1, ranked.total / 5)
        lowest, positive, highest = (
            np.nan_to_num(end(weight @ passed + spare)).clip(low, high)
            for end, passed in (
                (ranked.lowest_after, values == -np.inf),
                (ranked.lowest_after, values <= 0),
                (ranked.highest_after, values == np.inf),
            )
        )
        below = np.where(lowest > 0, lowest / 2, lowest)
        floor = np.where(positive > 0, positive / 2, np.nan)
        masses = spare, np.maximum(spare, _TAIL * ranked.total), ranked.total / 2
        marks = np.array([*map(ranked.lowest_after, masses), *map(ranked.highest_after, masses)])
        marks = np.nan_to_num(transformed(marks, below, highest, -np.inf, np.inf, False))
        lower, low_tail, left, right, high_tail, upper = np.sort(marks, axis=0)
        median = left / 2 + right / 2
        # With all other values alike, an odd one can act only as a flag, whatever its size.
        lower, upper = np.where(lower < upper, [lower, upper], [np.minimum(low, lower), high])

        plain = transformed(values.copy(order="F"), below, high, lower, upper, False)
        np.copyto(plain, median, where=np.isnan(plain))
        skewness, log_skewness = moments(plain, weight)[2], np.full(len(low), np.inf)
        if (skewed := (skewness > 1) & (floor > 0)).any():
            logs = np.log(np.maximum(plain[:, skewed], floor[skewed]))
            log_skewness[skewed] = moments(logs, weight)[2]
        marked = lower, low_tail, median, high_tail, upper
        return cls(low, high, below, floor, *marked, skewness, log_skewness)

    def varies(self) -> np.ndarray:
        size = np.maximum(np.abs(self.lower), np.abs(self.upper))
        return self.upper / 2 - self.lower / 2 > np.maximum(_ROUNDING * size / 2, 1e-290)

    def to_log(
        self, columns: np.ndarray, transforms: np.ndarray, is_marker: np.ndarray
    ) -> np.ndarray:
        """Which columns to log. A few negative values, as blank subtraction leaves, count as 0.

        "auto" logs a column if its skewness is above 1 and logs reduce it. It spares markers that
        are on a log scale already, as Olink's NPX is: there some go negative and the typical one
        is not skewed. Values too large to be logarithms are not spared. Nor are covariates, which
        must be the same with and without the markers.
        """
        negative, auto = self.low_tail < 0, transforms == "auto"
        if (impossible := negative & (transforms == "log")).any():
            raise ValueError(
                f"{listed(columns[impossible])} cannot be logged: over {_TAIL:.0%} of the values "
                'are negative. Use marker_transform="auto", or "none" for those columns.'
            )
        judged = auto & is_marker
        on_log_scale = negative[judged].any() and np.median(self.skewness[judged]) < 0.5
        spared = on_log_scale & is_marker & (self.upper <= LARGEST_LOGARITHM)
        helped = np.abs(self.log_skewness) < 0.99 * self.skewness
        asked = (transforms == "log") | (transforms == LOG_IF_POSSIBLE)
        return (asked | (auto & helped & ~spared)) & ~negative & (self.floor > 0)

    def limits(self, logged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The second most extreme values; or, should several be wild, fences on the model's scale.

        A fence lies as far beyond the central 90% as that is wide: 4.9 SD out for normal values.
        """
        floor = np.where(logged, self.floor, -np.inf)
        lower, low, high, upper = np.maximum(
            [self.lower, self.low_tail, self.high_tail, self.upper], floor
        )
        with np.errstate(all="ignore"):
            fences = np.where(
                logged, [low * (low / high), high * (high / low)], [2 * low - high, 2 * high - low]
            )
        wide = high - low > _ROUNDING * np.abs(high)
        for j in np.flatnonzero(wide & (fences[0] > lower)):
            lower[j] = min(as_printed(fences[0, j]), low[j])
        for j in np.flatnonzero(wide & (fences[1] < upper)):
            upper[j] = max(as_printed(fences[1, j]), high[j])
        return lower, upper
