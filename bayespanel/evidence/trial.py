"""One test's scores and calls for subjects of known outcome, some of whom may have no result."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..base.result import Estimate
from ..data.splits import row_shares
from ..outcomes.binary import BinaryOutcome
from . import measures
from .error_rates import count_errors, share_of
from .intervals import Linearised, Sample
from .operating import Focus, Reading, RocCurve, read_curve

POSITIVE, NEGATIVE, UNDECIDED = 1.0, 0.0, 0.5
CONFIDENCE = 0.95
FEWEST_FOR_A_CURVE = 5  # subjects of each class; with fewer, no spread can be estimated
UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True, eq=False)
class Trial:
    """Each array has an entry a row. `score` is higher in cases, and NaN where there is no result.

    `calls` is None for a score that has no cut-off.
    """

    is_case: np.ndarray
    subject: np.ndarray | None
    score: np.ndarray
    calls: np.ndarray | None = None
    training_noise: float = 0.0
    has_grey_zone: bool = False
    stands_for: np.ndarray | None = None  # as in `Outcome`

    @classmethod
    def of(
        cls,
        outcome: BinaryOutcome,
        score: np.ndarray,
        calls: Any = None,
        has_grey_zone: bool = False,
    ) -> Self:
        known = outcome.is_case, outcome.subject
        return cls(*known, score, calls, has_grey_zone=has_grey_zone, stands_for=outcome.stands_for)

    def take(self, rows: np.ndarray) -> Self:
        arrays = {
            name: getattr(self, name)
            for name in ("is_case", "subject", "score", "calls", "stands_for")
        }
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    @property
    def has_result(self) -> np.ndarray:
        return ~np.isnan(self.score)

    def called(self, call: float) -> np.ndarray:
        return np.asarray(self.calls == call)

    @property
    def is_yes_or_no(self) -> bool:
        return self.calls is not None and np.array_equal(self.score, self.calls, equal_nan=True)

    @cached_property
    def answered(self) -> Self:
        return self if self.has_result.all() else self.take(self.has_result)

    @cached_property
    def sample(self) -> Sample:
        weight = row_shares(self.is_case, self.subject)
        is_weighted = self.stands_for is not None
        weight = weight if self.stands_for is None else weight * self.stands_for
        return Sample(self.is_case, self.subject, weight, self.training_noise, is_weighted)

    @property
    def sizes(self) -> dict[str, int]:
        """In subjects, not rows."""
        sides = {"cases": self.is_case, "controls": ~self.is_case}
        return {name: self.sample.subjects(side) for name, side in sides.items()}

    @property
    def has_curve(self) -> bool:
        return min(self.answered.sizes.values()) >= FEWEST_FOR_A_CURVE

    def rates(self) -> dict[str, Estimate]:
        """Among those with a result, where an indeterminate call is neither right nor wrong."""
        own, everyone = self.answered, np.ones(len(self.score), bool)
        if own.calls is None:
            return {}
        events = {
            "sensitivity": (POSITIVE, own.is_case),
            "specificity": (NEGATIVE, ~own.is_case),
            "cases_missed": (NEGATIVE, own.is_case),
            "controls_called_cases": (POSITIVE, ~own.is_case),
        }
        if self.has_grey_zone:
            events["indeterminate_in_cases"] = UNDECIDED, own.is_case
            events["indeterminate_in_controls"] = UNDECIDED, ~own.is_case
        rates = {
            name: share_of(own.sample, (own.calls == call)[None], among, CONFIDENCE)
            for name, (call, among) in events.items()
        }
        counted = self.sample._replace(training_noise=0.0)
        return rates | {
            "no_result": share_of(counted, ~self.has_result[None], everyone, CONFIDENCE)
        }

    def predictive_values(self, prevalence: float | None) -> dict[str, Estimate]:
        """Of a positive call and of a negative one, with their likelihood ratios."""
        own, found = self.answered, dict[str, Estimate]()
        if own.calls is None:
            return {}
        for side, called in (
            ("positive", own.calls == POSITIVE),
            ("negative", own.calls != NEGATIVE),
        ):
            rates = count_errors(own.sample, called[None], "", prevalence, CONFIDENCE).estimates
            found |= {name: rate for name, rate in rates.items() if name.startswith(side)}
        return found

    @cached_property
    def area(self) -> Linearised:
        """C. Here and in `reading`, every row must have a result."""
        return measures.c_statistic(self.sample, self.score)

    def reading(self, measure: str, focus: Focus) -> Reading:
        return read_curve(measure, self.sample, self.score[None], focus, CONFIDENCE)

    def curve_measures(self, focus: Focus) -> dict[str, Estimate]:
        own, readings = self.answered, ("partial_c", f"{focus.other}_at")
        if not self.has_curve:
            return dict.fromkeys(("c_statistic", *readings), UNKNOWN)
        found = {name: own.reading(name, focus).estimate for name in readings}
        return {"c_statistic": own.sample.proportion(own.area, CONFIDENCE)} | found

    def roc_curve(self) -> pd.DataFrame:
        curve = RocCurve(self.answered.sample, self.answered.score)
        return pd.DataFrame({"sensitivity": curve.y, "specificity": 1 - curve.x})[curve.corners()]
