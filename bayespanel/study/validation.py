"""A locked test, applied as it stands to a new cohort."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.columns import Columns, column_list, find_columns
from ..data.files import csv_text, write_text
from ..data.formula import NumericTerm
from ..data.frames import as_frame, subject_index
from ..data.labels import INDETERMINATE, NO_RESULT, label_key, label_keys
from ..data.messages import counted
from ..data.reading.table import Provenance, fingerprint, text_list
from ..data.result import Estimate, Result
from ..data.splits import hold_out
from ..evidence.comparison import interval_columns
from ..evidence.confidence_sets.goodness import risk_model_p_value
from ..evidence.error_rates import ErrorRates, error_rates, share_of
from ..evidence.evaluation import Evaluation, evaluate
from ..evidence.intervals import Sample
from .folder import staged
from .outcome import choose_sides
from .panel import LockedPanel, spread
from .record import StoredEstimate
from .subjects import connected, links_by_id

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1
NOTABLE_DRIFT_SD = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Result):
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

    panel: LockedPanel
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

    def plot(self, ax: "Axes | None" = None, kind: str = "calibration") -> "Axes":
        return self.evaluation.plot(ax, kind)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write `report.html`, `validation.json`, the tables and the figures."""
        from .report import write_validation_report

        folder = Path(folder)
        if (folder / "study.json").exists():
            raise FileExistsError(
                f"{folder} holds a study. Name another folder for the validation."
            )
        tables = {
            name: getattr(self, name)
            for name in ("labels", "calls", "counts", "drift", "subgroups")
        }
        tables |= {"rates": self.to_frame(), "evidence": self.evaluation.to_frame()}
        tables |= {"error_rates": self.error_rates.to_frame()} if self.error_rates else {}
        figures = self.rates | {name: Estimate(*row) for name, row in tables["evidence"].iterrows()}
        record = {
            "format_version": FORMAT_VERSION,
            "panel_sha256": self.panel.sha256,
            "data_sha256": self.data_sha256,
            "problems": self.problems,
            "notes": self.notes,
            "summary": self.sentences,
            "fit_p_value": self.fit_p_value,
            "headline": {
                name: StoredEstimate.of(estimate).model_dump() for name, estimate in figures.items()
            },
        }
        with staged(folder, "validation.json", overwrite) as stage:
            for name, table in tables.items():
                write_text(stage / "tables" / f"{name}.csv", csv_text(table))
            write_text(
                stage / "validation.json", json.dumps(record, indent=2, ensure_ascii=False) + "\n"
            )
            write_validation_report(self, stage)


def _rates(
    panel: LockedPanel, sample: Sample, calls: np.ndarray, among: np.ndarray
) -> dict[str, Estimate]:
    cases, controls = (
        among & (calls != NO_RESULT) & side for side in (sample.is_case, ~sample.is_case)
    )
    events = {
        "sensitivity": (panel.case, cases),
        "specificity": (panel.control, controls),
        "cases_missed": (panel.control, cases),
        "controls_called_cases": (panel.case, controls),
        "no_result": (NO_RESULT, among),
    }
    return {
        name: share_of(sample, (calls == call)[None], rows, 0.95)
        for name, (call, rows) in events.items()
    }


def _drift(panel: LockedPanel, values: pd.DataFrame, is_case: np.ndarray) -> pd.DataFrame:
    rows = {}
    for term, cells in panel.formula.read(values):
        if not isinstance(term, NumericTerm):
            continue
        points = term.transformed(cells)
        then, now = (
            np.array(list(dict(s).values()), float)
            for s in (panel.study_values[term.column], spread(points, is_case))
        )
        remarks = term.remarks(cells)
        outside = remarks["is below the training range"] | remarks["is above the training range"]
        rows[term.column] = (
            *((now[:2] - then[:2]) / then[2]),
            outside.mean(),
            np.isnan(points).mean(),
        )
    columns = ["shift_in_cases", "shift_in_controls", "out_of_range", "missing"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="column"), columns, dtype=float)


def _subgroups(
    panel: LockedPanel, sample: Sample, calls: np.ndarray, by: pd.DataFrame
) -> pd.DataFrame:
    rows = {}
    for name, cells in by.items():
        if cells.dtype.kind in "iuf" and cells.nunique() > 10:
            cells = pd.qcut(cells, 3, duplicates="drop")
        elif cells.nunique() > 50:
            raise ValueError(
                f"{name!r} has {cells.nunique()} levels, too many for subgroups. Name a coarser "
                "column."
            )
        keys = label_keys(cells).fillna("").to_numpy()
        for first in np.unique(keys, return_index=True)[1]:
            among = keys == keys[first]
            row: dict[str, float] = {
                "cases": (among & sample.is_case).sum(),
                "controls": (among & ~sample.is_case).sum(),
            }
            for rate, estimate in _rates(panel, sample, calls, among).items():
                row |= interval_columns(rate, estimate)
            rows[name, str(cells.iloc[first]) if keys[first] else "(empty)"] = row
    return pd.DataFrame(
        list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["column", "level"])
    )


def validate_panel(
    panel: LockedPanel,
    table: Any,
    outcome: str,
    *,
    case: Any = None,
    control: Any = None,
    id: str | None = None,
    groups: str | None = None,
    subgroups: Columns = None,
    prevalence: float | None = None,
    random_state: int = 0,
) -> Validation:
    """Apply a locked test to subjects of known outcome. Nothing is refitted or recalibrated.

    Parameters
    ----------
    outcome : str
    case, control : label or list of labels, optional
        As in a study. By default the labels that the test was built on.
    id, groups : str, optional
        Columns that name each row, and each row's subject. Repeated IDs count as one subject.
    subgroups : list of str, optional
        Columns within whose levels (or thirds) the error rates are given too.
    prevalence : float, optional
        For predictive values and net benefit; by default this cohort's.
    """
    frame = as_frame(table)

    def column(name: str, role: str) -> pd.Series:
        return frame[find_columns([name], frame.columns, f"named as {role}")[0]]

    labels = column(outcome, "the outcome")
    stated = [text_list(case), text_list(control)]
    if not any(stated):
        present = set(label_keys(labels))
        stated = [
            [name for name in side if label_key(name) in present]
            for side in (panel.case_labels, panel.control_labels)
        ]
        stated = stated if all(stated) else [[], []]
    sides, notes, digest = (
        choose_sides(labels, *stated),
        Provenance.of(frame).notes,
        fingerprint(frame),
    )
    frame, is_case = frame.set_axis(subject_index(frame, id))[sides.used], sides.is_case[sides.used]
    notes += sides.notes
    groups, id = (name and column(name, "id or groups").name for name in (groups, id))
    unused = frame.columns.difference([labels.name, *panel.columns]).tolist()
    subjects = connected(links_by_id(frame, groups, id, unused, notes))

    results = panel.predict(frame)
    calls, score = results["call"].to_numpy(), results["score"].to_numpy()
    scored, definite = calls != NO_RESULT, np.isin(calls, [panel.case, panel.control])
    if len(np.unique(is_case[scored])) < 2:
        raise ValueError(
            f"Cases or controls all got no result: {results['flags'][~scored].iloc[0]}. Complete "
            "the table."
        )
    sample, names = Sample(is_case, subjects), [panel.case, panel.control, INDETERMINATE, NO_RESULT]
    counts = {
        side: [int((calls[member] == name).sum()) for name in names]
        for side, member in (("cases", is_case), ("controls", ~is_case))
    }

    def options(rows: np.ndarray) -> dict[str, Any]:
        return {"groups": None if subjects is None else subjects[rows], "prevalence": prevalence}

    two_way = None
    if len(np.unique(is_case[definite])) == 2:
        two_way = error_rates(is_case[definite], calls[definite] == panel.case, **options(definite))
    log_odds = score + panel.risk_shift
    one_each = hold_out(scored, len(frame), subjects, np.random.default_rng(random_state)).test
    return Validation(
        panel=panel,
        labels=sides.counts,
        calls=results.assign(is_case=is_case),
        counts=pd.DataFrame(counts, pd.Index(names, name="call")),
        rates=_rates(panel, sample, calls, np.ones(len(frame), bool)),
        error_rates=two_way,
        evaluation=evaluate(
            is_case[scored],
            log_odds=log_odds[scored],
            training_prevalence=panel.prevalence,
            **options(scored),
        ),
        fit_p_value=risk_model_p_value(
            is_case[one_each], log_odds=log_odds[one_each], random_state=random_state
        ),
        drift=_drift(panel, panel.own_columns(frame), is_case),
        subgroups=_subgroups(
            panel,
            sample,
            calls,
            frame[find_columns(column_list(subgroups), frame.columns, "named as a subgroup")],
        ),
        notes=notes,
        data_sha256=digest,
    )
