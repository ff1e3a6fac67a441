"""How a locked test did in a new cohort."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...base.messages import counted
from ...base.result import Estimate, Result
from ...evidence.error_rates import ErrorRates
from ...evidence.evaluation import Evaluation
from ...evidence.regression import RegressionEvaluation
from ...locked.frozen import Frozen
from ...locked.interval import Formulated
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE, NO_RESULT
from .assessment import Assessment, estimate_in, focus_of
from .clinical_wording import (
    against_comparator,
    discrimination,
    in_subgroups,
    predictive_values,
    what_it_uses,
)
from .design_wording import accuracy, across_sites, sample_note

NOTABLE_DRIFT_SD = 0.5


def not_external(own_subjects: float, panel: Frozen) -> list[str]:
    which = "These" if own_subjects > 0.95 else f"About {own_subjects:.0%} of these"
    whose = "the study's own subjects" + " or set the cut-off" * bool(panel.lot)
    problem = f"{which} are {whose}, so this is no external validation, and its figures flatter"
    return [f"{problem} the test."] * bool(own_subjects)


def drifted(drift: pd.DataFrame) -> list[str]:
    shifts = drift[["shift_in_cases", "shift_in_controls"]]
    moved = (shifts.min(axis=1) > NOTABLE_DRIFT_SD) | (shifts.max(axis=1) < -NOTABLE_DRIFT_SD)
    problem = (
        f"{', '.join(shifts.index[moved])} moved by over {NOTABLE_DRIFT_SD} SD in both classes."
    )
    return [f"{problem} Check the units and the assay."] * bool(moved.any())


@dataclass(frozen=True, repr=False, eq=False)
class Validated(Result):
    """How a locked test did on new subjects.

    Attributes
    ----------
    rates : dict of Estimate
        Among subjects with a result, the shares of cases and controls called rightly
        (`sensitivity`, `specificity`) and wrongly (`cases_missed`, `controls_called_cases`); and
        among all subjects, the share with `no_result`.
    error_rates : ErrorRates or None
        Among subjects with a definite call.
    fit_p_value : float or None
        For the hypothesis that the risks are right at this cohort's share of cases. It is exact.
    evaluation : Evaluation
        Its risks are those that the test's evidence implies at that share.
    own_subjects : float
        About what share of the rows were in the study. Unless it is 0, the figures are apparent.
    drift : DataFrame
        For each numeric column, the change of mean in each class in the study's SDs, and the share
        of values outside the training range.
    subgroups : DataFrame
        Each subgroup's rates and C.
    comparator : DataFrame or None
        The paired differences from the current test.
    tables : dict of DataFrame
        Those two, and "performance", "roc", "flow", "characteristics" and "each_marker".
    counts : DataFrame
        The calls, against the true class.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> panel = bp.ProjectedClassifier(bp.PanelClassifier(case="malignant"), size=2)
    >>> fit = bp.NeymanPearsonClassifier(panel, bp.Sensitivity(0.9)).fit(X[::2], y[::2])
    >>> test = bp.LockedPanel.from_estimator(fit, X[::2], y[::2])
    >>> validation = test.validate(X[1::2].assign(diagnosis=y[1::2]), "diagnosis")
    >>> validation.rates["sensitivity"].upper > 0.9
    True
    """

    panel: Panel
    labels: pd.DataFrame
    calls: pd.DataFrame
    counts: pd.DataFrame
    rates: dict[str, Estimate]
    error_rates: ErrorRates | None
    evaluation: Evaluation
    fit_p_value: float | None
    drift: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    comparator_rule: str | None
    class_names: tuple[str, str]
    doubts: list[str]  # about the comparator, and the design
    more: list[str]  # what the design adds to the sentences
    notes: list[str]
    data_sha256: str
    own_subjects: float
    inputs: list[Path]

    @property
    def subgroups(self) -> pd.DataFrame:
        return self.tables["subgroups"]

    @property
    def comparator(self) -> pd.DataFrame | None:
        return self.tables.get("comparator")

    @property
    def assessment(self) -> Assessment:
        panel, evaluation = self.panel, self.evaluation
        return Assessment(
            self.tables,
            evaluation.kind,
            *self.class_names,
            focus_of(panel),
            None
            if evaluation.data.is_matched
            else evaluation.prevalence or evaluation.data.outcome.mean,
            self.comparator_rule,
            panel.units,
            sample_note(evaluation.data.outcome.columns),
        )

    @property
    def problems(self) -> list[str]:
        """What should stop the test from being used, such as a broken promise."""
        found = not_external(self.own_subjects, self.panel)
        for guarantee in self.panel.guarantees:
            wrong = self.rates[
                "cases_missed" if guarantee.measure == "sensitivity" else "controls_called_cases"
            ]
            if wrong.lower > 1 - guarantee.at_least:
                found.append(
                    f"The promised {guarantee.measure} of {guarantee.at_least:.0%} does not hold "
                    "in this cohort. `bayespanel recut` sets a new cut-off on new samples."
                )
        return found + drifted(self.drift) + self.doubts

    @property
    def sentences(self) -> list[str]:
        """The summary."""
        rates, evaluation, totals = self.rates, self.evaluation, self.counts.sum()
        is_plain = evaluation.data.outcome.subject is None or evaluation.data.is_matched
        rows = "" if is_plain else " row"
        cases, controls = (counted(totals[f"{side}s"], side + rows) for side in ("case", "control"))
        found, lacking = self.assessment, self.counts.loc[NO_RESULT].sum()
        sentences = [
            f"The locked test uses {what_it_uses(self.panel)}. Its promise was: "
            f"{self.panel.promise}",
            f"Of {cases} and {controls}, "
            f"{lacking} ({lacking / totals.sum():.1%}) got no result. "
            f"Among the rest, sensitivity is {rates['sensitivity']:.1%} and specificity "
            f"{rates['specificity']:.1%}.",
        ]
        if len(self.panel.guarantees) == 2:
            sentences.append(
                f"{rates['cases_missed']:.1%} of cases were ruled out and "
                f"{rates['controls_called_cases']:.1%} of controls ruled in; "
                f"{self.counts.loc[INDETERMINATE].sum():,} were indeterminate."
            )
        information = (
            "The expected information for discrimination, Λ, is "
            f"{evaluation.estimate('lambda_bits'):.1f} bits."
        )
        if self.fit_p_value is not None:
            information += (
                " An exact test that the risks are right, at this cohort's "
                f"{evaluation.data.outcome.mean:.1%} of cases, gives p = {self.fit_p_value:.3g}. "
                f"The risks that the test itself prints are for {self.panel.prevalence:.1%}."
            )
        return [
            *sentences,
            discrimination(found),
            *predictive_values(found, evaluation.prevalence is not None),
            *self.more,
            *against_comparator(found),
            *in_subgroups(found),
            information,
        ]

    def to_frame(self) -> pd.DataFrame:
        """The rates.

        Returns
        -------
        DataFrame
            With the columns `value`, `lower` and `upper`.
        """
        return pd.DataFrame(self.rates.values(), pd.Index(self.rates, name="rate"))

    def _heading(self) -> str:
        return "\n".join(
            [*(f"PROBLEM: {problem}" for problem in self.problems), *self.notes, *self.sentences]
        )

    def __repr__(self) -> str:
        return self._heading()


@dataclass(frozen=True, repr=False, eq=False)
class ValidatedFormula(Result):
    """How a locked formula for a continuous outcome did on new subjects.

    Attributes
    ----------
    evaluation : RegressionEvaluation
    tables : dict of DataFrame
        "performance", which has the interval's coverage; "predictions", "labels" and "drift", as
        for a test, with the upper half of the outcome as the cases; and "sites", if any are named.
    own_subjects : float
        About what share of the rows were in the study. Unless it is 0, the figures are apparent.
    """

    panel: Formulated
    evaluation: RegressionEvaluation
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    data_sha256: str
    own_subjects: float
    inputs: list[Path]

    @property
    def performance(self) -> dict[str, Estimate]:
        return {name: estimate_in(row) for name, row in self.to_frame().iterrows()}

    @property
    def problems(self) -> list[str]:
        promised, found = self.panel.interval.coverage, not_external(self.own_subjects, self.panel)
        if self.performance["coverage"].upper < promised:
            found.append(f"The promised coverage of {promised:.0%} does not hold in this cohort.")
        moved = drifted(self.tables["drift"])
        return found + [text.replace("both classes", "high and low outcomes") for text in moved]

    @property
    def sentences(self) -> list[str]:
        predicted, sites = self.tables["predictions"]["prediction"], self.tables.get("sites")
        return [
            f"The locked formula uses {what_it_uses(self.panel)}. Its promise was: "
            f"{self.panel.promise}",
            f"Of {counted(len(predicted), 'row')}, {predicted.isna().sum():,} got no result. Among "
            f"the rest, {accuracy(self.performance)}",
            *([] if sites is None else across_sites(sites, self.panel, is_left_out=False)),
        ]

    def to_frame(self) -> pd.DataFrame:
        return self.tables["performance"]

    def _heading(self) -> str:
        problems = (f"PROBLEM: {problem}" for problem in self.problems)
        return "\n".join([*problems, *self.notes, *self.sentences])

    def __repr__(self) -> str:
        return self._heading()
