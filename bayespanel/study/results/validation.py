"""How a locked test did in a new cohort."""

from dataclasses import dataclass

import pandas as pd

from ...base.messages import counted
from ...base.result import Estimate, Result
from ...evidence.error_rates import ErrorRates
from ...evidence.evaluation import Evaluation
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE, NO_RESULT

NOTABLE_DRIFT_SD = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class Validated(Result):
    """How a locked test did on new subjects. All of it is external.

    Attributes
    ----------
    rates : dict of Estimate
        Among subjects with a result, the shares of cases and controls called rightly
        (`sensitivity`, `specificity`) and wrongly (`cases_missed`, `controls_called_cases`); and
        among all subjects, the share with `no_result`.
    error_rates : ErrorRates or None
        Among subjects with a definite call.
    fit_p_value : float
        For the hypothesis that the risks are right. It is exact if subjects were recruited
        regardless of their outcome, and not if the numbers of cases and controls were fixed.
    drift : DataFrame
        For each numeric column, the change of mean in each class in the study's SDs, and the
        share of values outside the training range.
    """

    panel: Panel
    labels: pd.DataFrame
    calls: pd.DataFrame
    counts: pd.DataFrame
    rates: dict[str, Estimate]
    error_rates: ErrorRates | None
    evaluation: Evaluation
    fit_p_value: float
    drift: pd.DataFrame
    subgroups: pd.DataFrame
    notes: list[str]
    data_sha256: str

    @property
    def problems(self) -> list[str]:
        found = []
        for guarantee in self.panel.guarantees:
            wrong = self.rates[
                "cases_missed" if guarantee.measure == "sensitivity" else "controls_called_cases"
            ]
            if wrong.lower > 1 - guarantee.at_least:
                found.append(
                    f"The promised {guarantee.measure} of {guarantee.at_least:.0%} does not hold "
                    "in this cohort."
                )
        shifts = self.drift[["shift_in_cases", "shift_in_controls"]]
        moved = (shifts.min(axis=1) > NOTABLE_DRIFT_SD) | (shifts.max(axis=1) < -NOTABLE_DRIFT_SD)
        if moved.any():
            names = ", ".join(shifts.index[moved])
            found.append(
                f"{names} moved by over {NOTABLE_DRIFT_SD} SD in both classes. Check the units "
                "and the assay."
            )
        return found

    @property
    def sentences(self) -> list[str]:
        rates, evaluation, totals = self.rates, self.evaluation, self.counts.sum()
        sentences = [
            f"Of {counted(totals['cases'], 'case')} and {counted(totals['controls'], 'control')}, "
            f"{self.counts.loc[NO_RESULT].sum()} ({rates['no_result'].value:.1%}) got no result.",
            f"Among the rest, sensitivity was {rates['sensitivity']:.1%} and specificity "
            f"{rates['specificity']:.1%}.",
        ]
        if len(self.panel.guarantees) == 2:
            sentences.append(
                f"{rates['cases_missed']:.1%} of cases were ruled out and "
                f"{rates['controls_called_cases']:.1%} of controls ruled in; "
                f"{counted(self.counts.loc[INDETERMINATE].sum(), 'subject')} were indeterminate."
            )
        return [
            *sentences,
            f"The test's promise was: {self.panel.promise}",
            f"C was {evaluation.estimate('c_statistic'):.3f} and Λ "
            f"{evaluation.estimate('lambda_bits'):.1f} bits, with a calibration slope of "
            f"{evaluation.estimate('calibration_slope'):.2f}.",
            f"A test that the risks are right gives p = {self.fit_p_value:.3g}. It is exact only "
            "if subjects were recruited regardless of their outcome, not as fixed numbers of "
            "cases and controls.",
        ]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rates.values(), pd.Index(self.rates, name="rate"))

    def _heading(self) -> str:
        return "\n".join(
            [*(f"PROBLEM: {problem}" for problem in self.problems), *self.notes, *self.sentences]
        )

    def __repr__(self) -> str:
        return self._heading()
