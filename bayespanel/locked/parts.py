"""What `panel.json` holds beside its formula."""

from typing import Any, Literal, Self

import numpy as np

from ..base.stored import Stored, added_field
from .spreads import Spread


class Guarantee(Stored):
    """One cut-off. A subject is on the case's side if `score` `inequality` `threshold`."""

    measure: Literal["sensitivity", "specificity"]
    at_least: float
    threshold: float
    inequality: Literal[">=", ">"]
    held_out: int  # those with a result, on whom the promise rests
    held_out_without_result: int | None = added_field()
    allowed_misses: int
    violation_bound: float

    @classmethod
    def of(cls, cutoff: Any) -> Self:
        """From a `Cutoff`, whose module scoring does not load."""
        return cls(
            measure=cutoff.target.name,
            at_least=cutoff.target.level,
            threshold=cutoff.threshold,
            inequality=cutoff.inequality,
            held_out=cutoff.held_out,
            held_out_without_result=cutoff.without_result,
            allowed_misses=cutoff.misses,
            violation_bound=cutoff.violation_bound,
        )

    def on_case_side(self, scores: np.ndarray) -> np.ndarray:
        return scores >= self.threshold if self.inequality == ">=" else scores > self.threshold


class Example(Stored):
    """Made-up values, with what any correct implementation must return for them."""

    values: dict[str, float | str]
    score: float
    risk: float | None = added_field()
    call: str

    def agrees_with(self, result: Any) -> bool:
        return abs(result["score"] - self.score) <= 1e-8 and result["call"] == self.call


class Calibration(Stored):
    """Where a share `prevalence` are cases, the log odds are `intercept` + `slope` * score."""

    intercept: float
    slope: float
    prevalence: float


class Measured(Stored):
    """A numeric column in a new lot, before the formula's limits hide how far it has moved."""

    range: tuple[float, float]
    spread: Spread
    below_limits: float  # the share of values, as is the next
    above_limits: float


class Lot(Stored):
    """The samples on which a panel was recut."""

    data_sha256: str
    columns: dict[str, Measured]
    recalibrated: bool
    notes: list[str]
