"""The locked test: a formula and its cut-offs, complete in one JSON file."""

import math
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ..base.checks import require_share
from ..base.stored import added_field
from ..features.formula import Formula
from ..outcomes.calls import INDETERMINATE, NO_RESULT, NO_RISK
from ..outcomes.follow_up import TimeToEvent
from .design import Design
from .fingerprints import Fingerprints
from .frozen import FORMAT, Frozen
from .interval import Formulated
from .lineage import Ancestor
from .parts import Calibration, Example, Guarantee, Lot
from .spreads import Spread


class Panel(Frozen):
    """A frozen diagnostic test. Scoring needs only its own columns, and no sampler.

    Attributes
    ----------
    case : str
        The call for a case. `case_labels` are the outcome labels behind it.
    control : str
        The same for a control.
    formula : Formula
        The score, in the units of the study's table.
    guarantees : list of Guarantee
        One cut-off, or a rule-out and a rule-in cut-off with "indeterminate" between. They hold
        together with probability `confidence`, among subjects who get a result.
    cutoff_method : {"held-out", "cross-fitted"}
        Only a held-out cut-off is proved. Version 1 has no other, and leaves this out.
    design : Design
        The study's horizon, matched sets, sites and weights, which qualify the promise.
    training_prevalence : float
        That at which the score is log odds. A test from matched sets has none.
    prevalence : float
        That to which `risk` refers.
    calibration : Calibration
        Takes the place of `training_prevalence` once the risk is recalibrated, so that a program
        that knows nothing of it fails. `log_odds` serves for both.
    units : dict
        By column, for the lab pack.
    assay_names : dict
        The same.
    ancestors : list
        Of a recut panel: those that it came from, the study's first.
    lot : Lot
        Of a recut panel: its own samples.
    never_negative : list of str
        The columns in which a negative value gives no result.
    assay_ids : dict
        The vendor's ID of each column that has one, by which it is found in a new export.
    sha256 : str
        The checksum that names this very test.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> panel = bp.ProjectedClassifier(bp.PanelClassifier(case="malignant"), size=2)
    >>> fit = bp.NeymanPearsonClassifier(panel, bp.Sensitivity(0.9)).fit(X[::2], y[::2])
    >>> test = bp.LockedPanel.from_estimator(fit, X[::2], y[::2])
    >>> test.save("panel.json")
    >>> bp.LockedPanel.load("panel.json").predict(X[1:2])["call"].tolist()
    ['malignant']
    """

    format_version: int = FORMAT.version
    written_by: str
    case: str
    control: str
    case_labels: list[str]
    control_labels: list[str]
    formula: Formula
    guarantees: list[Guarantee]
    cutoff_method: Literal["held-out", "cross-fitted"] | None = added_field()
    confidence: float
    design: Design | None = added_field()
    training_prevalence: float | None = added_field()
    calibration: Calibration | None = added_field()
    prevalence: float | None = added_field()
    study_values: dict[str, Spread]
    never_negative: list[str] | None = added_field()
    assay_ids: dict[str, str] | None = added_field()
    fingerprints: Fingerprints | None = added_field()
    units: dict[str, str] | None = added_field()
    assay_names: dict[str, str] | None = added_field()
    ancestors: list[Ancestor] | None = added_field()
    lot: Lot | None = added_field()
    examples: list[Example] = []
    sha256: str = ""

    @model_validator(mode="after")
    def _has_one_rule_for_risk(self) -> Self:
        rules = (self.training_prevalence is not None) + (self.calibration is not None)
        if rules != self.gives_risk:
            raise ValueError("A panel has either a training_prevalence or a calibration.")
        return self

    @classmethod
    def _kind_of(cls, stored: dict[str, Any]) -> Any:
        return Formulated if "interval" in stored else cls

    @classmethod
    def from_estimator(cls, test: Any, X: Any, y: Any, prevalence: float | None = None) -> Self:
        """Freeze a fitted cut-off around a `ProjectedClassifier`.

        Parameters
        ----------
        test : NeymanPearsonClassifier or GreyZoneClassifier
            Fitted.
        X : DataFrame or array of shape (subjects, columns)
            That of the fit.
        y : array of shape (subjects,), or TimeToEvent
            That of the fit.
        prevalence : float, optional
            The share of cases where the test will be used; by default the sample's.

        Returns
        -------
        LockedPanel
            Sealed with its checksum.
        """
        is_timed = isinstance(y, TimeToEvent)
        is_case = y.is_case if is_timed else np.asarray(y) == getattr(test, "case_", None)
        shared = cls._from_fit(test, X, is_case)
        case, control = str(test.case_), str(test.classes_[int(test.classes_[0] == test.case_)])
        if is_timed and case == "True":
            case, control = f"event by {y.horizon:g}", f"no event by {y.horizon:g}"
        if reserved := {case, control} & {INDETERMINATE, NO_RESULT}:
            raise ValueError(f"{reserved.pop()!r} is one of a test's own calls. Rename that label.")
        if shared["design"] is None or shared["design"].matched_sets is None:
            shared["training_prevalence"] = test.estimator_.prevalence_
            shared["prevalence"] = test.cohort_prevalence_ if prevalence is None else prevalence
        elif prevalence is not None:
            raise ValueError(NO_RISK)
        return cls(
            case=case,
            control=control,
            case_labels=["1" if is_timed else case],
            control_labels=["0" if is_timed else control],
            guarantees=list(map(Guarantee.of, test.cutoffs_)),
            confidence=round(math.prod(cutoff.target.confidence for cutoff in test.cutoffs_), 12),
            **shared,
        ).sealed()

    def sealed(self, **changes: Any) -> Self:
        require_share(changes.get("prevalence", self.prevalence), "prevalence")
        return super().sealed(**changes)

    def _example(self, **fields: Any) -> Example:
        return Example(**fields)

    def _results(self, score: np.ndarray) -> dict[str, np.ndarray]:
        results = {"score": score}
        if self.prevalence is not None:
            results["risk"] = 0.5 + 0.5 * np.tanh(self.log_odds(score, self.prevalence) / 2)
        return results | {"call": self.calls(score)}

    @property
    def gives_risk(self) -> bool:
        return self.prevalence is not None

    @property
    def risk_is_inherited(self) -> bool:
        """Whether the cut-off was set on later samples than the risk was."""
        return self.lot is not None and not self.lot.recalibrated

    @property
    def risk_slope(self) -> float:
        return self.calibration.slope if self.calibration else 1.0

    @property
    def risk_shift(self) -> float:
        """What is added to `risk_slope` * score to give log odds at `prevalence`."""
        return self.log_odds(0.0, self.prevalence) if self.prevalence else 0.0

    def log_odds(self, score: Any, prevalence: float) -> Any:
        """What a score implies where this share of subjects are cases."""
        line = self.calibration
        intercept, fitted_at = (
            (line.intercept, line.prevalence) if line else (0.0, self.training_prevalence)
        )
        assert fitted_at is not None
        odds = [share / (1 - share) for share in (prevalence, fitted_at)]
        return self.risk_slope * score + (intercept + math.log(odds[0] / odds[1]))

    @property
    def risk_formula(self) -> str:
        """How a score becomes a risk."""
        score = f"{self.risk_slope:.15g} * score" if self.calibration else "score"
        shift = f"{'-+'[self.risk_shift >= 0]} {abs(self.risk_shift):.7g}"
        return f"1 / (1 + exp(-({score} {shift})))"

    @property
    def rule(self) -> str:
        """How a score becomes a call, in words."""
        first, last = self.guarantees[0], self.guarantees[-1]
        if len(self.guarantees) == 1:
            return (
                f"{self.case} if score {last.inequality} {last.threshold:.15g}; otherwise "
                f"{self.control}"
            )
        return (
            f"{self.control} if score < {first.threshold:.15g}; {self.case} if score > "
            f"{last.threshold:.15g}; otherwise {INDETERMINATE}"
        )

    @property
    def promise(self) -> str:
        """What is promised, and on what grounds."""
        first = self.guarantees[0]
        claim = f"{first.measure} is at least {100 * first.at_least:g}%"
        if len(self.guarantees) == 2:
            cases, controls = (f"{100 * (1 - each.at_least):g}%" for each in self.guarantees)
            claim = (
                f"at most {cases} of cases are ruled out and at most {controls} of controls are "
                "ruled in"
            )
        return (
            f"With {100 * self.confidence:g}% confidence, among subjects like these who get a "
            f"result, {claim}. {self.standing}"
        )

    def __repr__(self) -> str:
        notes = self.lot.notes if self.lot else []
        return "\n".join([str(self.formula), f"Call {self.rule}.", self.promise, *notes])

    __str__ = __repr__

    def calls(self, scores: np.ndarray) -> np.ndarray:
        sides = sum(guarantee.on_case_side(scores).astype(int) for guarantee in self.guarantees)
        outcomes = [np.isnan(scores), sides == len(self.guarantees), sides == 0]
        return np.select(outcomes, [NO_RESULT, self.case, self.control], INDETERMINATE)
