"""The locked formula for a continuous outcome: a prediction and its interval, with no cut-off."""

import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from ..base.stored import Stored, added_field
from ..features.formula import Formula
from ..outcomes.classes import upper_half
from .design import Design
from .fingerprints import Fingerprints
from .frozen import FORMAT, Frozen
from .spreads import Spread


class Interval(Stored):
    """With `confidence`, at least a share `coverage` lie within `half_width` of the prediction."""

    coverage: float
    confidence: float
    half_width: float
    held_out: int
    held_out_without_result: int
    allowed_misses: int
    violation_bound: float


class PredictedExample(Stored):
    values: dict[str, float | str]
    prediction: float
    lower: float
    upper: float

    def agrees_with(self, result: Any) -> bool:
        return math.isclose(result["prediction"], self.prediction, rel_tol=1e-11, abs_tol=1e-8)


class Formulated(Frozen):
    """A frozen prediction of a continuous outcome. It needs only its own columns, and no sampler.

    Attributes
    ----------
    outcome : str
        What is predicted.
    formula : Formula
        The prediction, in the units of the study's table.
    interval : Interval
        Its `half_width`, with the `coverage` and `confidence` that are promised.
    study_values : dict
        As in a `LockedPanel`, with the upper half of the outcome in the place of the cases.

    Examples
    --------
    >>> import bayespanel as bp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> panel = bp.ProjectedRegressor(bp.PanelRegressor(), size=2)
    >>> fit = bp.IntervalRegressor(panel, bp.Coverage(0.9)).fit(X, y)
    >>> bp.LockedFormula.from_estimator(fit, X, y).predict(X).columns.tolist()
    ['prediction', 'lower', 'upper', 'flags']
    """

    format_version: int = FORMAT.version
    written_by: str
    outcome: str
    formula: Formula
    interval: Interval
    cutoff_method: Literal["held-out", "cross-fitted"]
    design: Design | None = added_field()
    study_values: dict[str, Spread]
    never_negative: list[str]
    assay_ids: dict[str, str] | None = added_field()
    fingerprints: Fingerprints | None = added_field()
    units: dict[str, str] | None = added_field()
    assay_names: dict[str, str] | None = added_field()
    examples: list[PredictedExample] = []
    sha256: str = ""

    if not TYPE_CHECKING:  # it is never recut
        ancestors: ClassVar[None] = None
        lot: ClassVar[None] = None

    @classmethod
    def from_estimator(cls, test: Any, X: Any, y: Any) -> Self:
        """Freeze a fitted interval around a `ProjectedRegressor`.

        Parameters
        ----------
        test : IntervalRegressor
            Fitted.
        X : DataFrame or array of shape (subjects, columns)
            That of the fit.
        y : array of shape (subjects,)
            That of the fit.

        Returns
        -------
        LockedFormula
            Sealed with its checksum.
        """
        shared, cutoff = cls._from_fit(test, X, upper_half(np.ravel(y))), test.cutoff_
        interval = Interval(
            coverage=cutoff.target.level,
            confidence=cutoff.target.confidence,
            half_width=cutoff.threshold,
            held_out=cutoff.held_out,
            held_out_without_result=cutoff.without_result,
            allowed_misses=cutoff.misses,
            violation_bound=cutoff.violation_bound,
        )
        name = str(getattr(y, "name", None) or "outcome")
        return cls(outcome=name, interval=interval, **shared).sealed()

    @classmethod
    def _kind_of(cls, stored: dict[str, Any]) -> Any:
        return cls

    def _example(self, **fields: Any) -> PredictedExample:
        return PredictedExample(**fields)

    def _results(self, score: np.ndarray) -> dict[str, np.ndarray]:
        reach = self.interval.half_width
        return {"prediction": score, "lower": score - reach, "upper": score + reach}

    @property
    def promise(self) -> str:
        """What is promised, and on what grounds."""
        own = self.interval
        return (
            f"With {100 * own.confidence:g}% confidence, among subjects like these who get a "
            f"result, {self.outcome} is within {own.half_width:.4g} of the prediction for at least "
            f"{100 * own.coverage:g}%. {self.standing}"
        )

    def __repr__(self) -> str:
        return f"{self.formula}\nThe score predicts {self.outcome}.\n{self.promise}"

    __str__ = __repr__
