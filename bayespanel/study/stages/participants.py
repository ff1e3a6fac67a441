"""The tables that describe the subjects: their flow, their characteristics, and each marker."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...data.frames import category_columns, numeric_values
from ...data.reading.provenance import Provenance
from ...data.splits import count_subjects, hold_out
from ...evidence.each_marker import each_marker, quantiles
from ...evidence.trial import NEGATIVE, POSITIVE, UNDECIDED, Trial
from ...outcomes.binary import BinaryOutcome
from ...outcomes.calls import INDETERMINATE, NO_RESULT
from ...outcomes.matched import MatchedOutcome
from ..inputs.questions import Asked
from ..inputs.sides import Sides
from ..inputs.subgroups import EMPTY, is_continuous, levels_of
from ..results.assessment import MEASURED, OVERALL

Steps = Mapping[tuple[str, str], np.ndarray]  # the analysed rows under each stage and step


def _left_out(record: Provenance, sides: Sides) -> Iterator[tuple[str, int]]:
    if record.source is not None:  # or the table has been changed since it was read
        yield from record.filtered.items()
        yield from Counter(record.set_aside.values()).items()
    for label, rows in sides.counts["rows"][sides.counts["side"] == "set aside"].items():
        own, _, reason = label.rpartition(", without ")
        if reason and own:
            yield f"{sides.name_of(own)}, without {reason}", rows
        else:
            neither = f"{sides.name_of(label)}: neither case nor control"
            yield "no outcome" if label == EMPTY else neither, rows


def _result_steps(test: Trial, asked: Asked) -> Steps:
    steps = {}
    if test.calls is not None:
        calls = {"positive": POSITIVE, "negative": NEGATIVE}
        calls |= {INDETERMINATE: UNDECIDED} if test.has_grey_zone else {}
        steps = {("result", name): test.called(call) for name, call in calls.items()}
        steps["result", NO_RESULT] = ~test.has_result
    if asked.comparator is not None:
        both = test.has_result & asked.comparator.has_result
        steps["comparison", "a result from both tests"] = both
        steps["comparison", "a result from one or neither"] = ~both
    return steps


def _flow(
    record: Provenance, sides: Sides, is_control: np.ndarray, subjects: Any, steps: Steps
) -> pd.DataFrame:
    """In rows. Each stage after "analysed" divides all of those rows in its own way."""
    is_case, gone = sides.is_case[sides.used], list(_left_out(record, sides))
    unknown = [np.nan] * 3
    rows = {("received", "all"): [len(is_case) + sum(count for _, count in gone), *unknown]}
    rows |= {("left out", reason): [count, *unknown] for reason, count in gone}
    for step, among in {("analysed", "all"): np.ones(len(is_case), bool), **steps}.items():
        by_class = (among & is_case).sum(), (among & is_control).sum()
        rows[step] = [among.sum(), *by_class, count_subjects(among, subjects)]
    index = pd.MultiIndex.from_tuples(rows, names=["stage", "step"])
    return pd.DataFrame(list(rows.values()), index, ["rows", "cases", "controls", "subjects"])


def _one_row_each(is_case: np.ndarray, subjects: np.ndarray | None, seed: int) -> np.ndarray:
    """Of each subject in each class, drawn at random."""
    rng, sides = np.random.default_rng(seed), (is_case, ~is_case)
    return np.sort(np.concatenate([hold_out(s, len(s), subjects, rng).test for s in sides]))


def _measured(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """A value beyond an unstated limit counts as half the lowest, or as the highest."""
    values = numeric_values(frame, columns)
    for j in np.flatnonzero(np.isinf(values).any(axis=0)):
        known = values[np.isfinite(values[:, j]), j]
        low, high = (known.min(), known.max()) if len(known) else (np.nan, np.nan)
        values[:, j] = values[:, j].clip(min(low, low / 2), high)
    return values


def _describe(cells: pd.Series, is_case: np.ndarray) -> Iterator[tuple[str, dict[str, Any]]]:
    sides = {"cases": is_case, "controls": ~is_case}
    if is_continuous(cells):
        values = _measured(cells.to_frame(), [cells.name])
        counted, row = {EMPTY: np.isnan(values[:, 0])}, dict[str, Any]()
        for name, side in sides.items():
            found = quantiles(values[side], [0.5, 0.25, 0.75])[:, 0]
            parts = (f"{part}_in_{name}" for part in ("median", "lower_quartile", "upper_quartile"))
            row |= {name: (side & ~counted[EMPTY]).sum(), **dict(zip(parts, found, strict=True))}
        yield MEASURED, row
    else:
        levels = levels_of(cells)
        counted = {level: (levels == level).to_numpy() for level in levels.cat.categories}
        counted[EMPTY] = counted.pop(EMPTY, False) | levels.isna().to_numpy()
    for level, among in counted.items():
        if among.any():
            yield level, {name: (side & among).sum() for name, side in sides.items()}


def _characteristics(
    frame: pd.DataFrame, covariates: list[str], asked: Asked, sides: Sides, rows: np.ndarray
) -> pd.DataFrame:
    """The labels if a class has several, the covariates, the comparator and the subgroups."""
    is_case, labels = sides.is_case[sides.used][rows], sides.named(asked.labels)
    columns = {labels.name: labels.astype("category")} if levels_of(labels).nunique() > 2 else {}
    columns |= {name: frame[name] for name in covariates}
    if asked.comparator_cells is not None:
        columns[asked.comparator_cells.name] = asked.comparator_cells
    found = {OVERALL: {"cases": is_case.sum(), "controls": (~is_case).sum()}}
    for name, cells in (*columns.items(), *asked.subgroups.items()):
        found |= {(name, level): row for level, row in _describe(cells.iloc[rows], is_case)}
    order = list(dict.fromkeys(name for name, _ in found))
    found = dict(sorted(found.items(), key=lambda item: order.index(item[0][0])))
    index = pd.MultiIndex.from_tuples(found, names=["characteristic", "level"])
    return pd.DataFrame(list(found.values()), index)


def _markers_alone(
    frame: pd.DataFrame,
    markers: list[str],
    is_case: np.ndarray,
    rows: np.ndarray,
    logs: Collection[str],
) -> pd.DataFrame:
    """Those that are numbers, the smallest p first. `logs` may be logarithms already."""
    text = set(category_columns(frame, markers))
    names = [name for name in markers if name not in text]
    values = pd.DataFrame(_measured(frame, names)[rows], columns=names)
    table = each_marker(values, is_case[rows], values.columns.isin(list(logs)))
    return table.sort_values("p_value", kind="stable")


def describe_participants(
    frame: pd.DataFrame,
    markers: list[str],
    asked: Asked,
    sides: Sides,
    record: Provenance,
    outcome: BinaryOutcome,
    test: Trial,
    seed: int,
    uses: Steps | None = None,
) -> dict[str, pd.DataFrame]:
    """`frame` has the analysed rows of the markers, and of the covariates."""
    is_matched = isinstance(outcome, MatchedOutcome)
    subjects = None if is_matched else outcome.subject
    rows, steps = _one_row_each(test.is_case, subjects, seed), _result_steps(test, asked)
    rows = rows[(outcome.is_case | outcome.is_control)[rows]]
    covariates = frame.columns.difference(markers, sort=False).tolist()
    alone = _markers_alone(frame, markers, test.is_case, rows, record.assay_ids)
    if is_matched:  # an odds ratio that ignores the sets is too small
        alone[alone.filter(like="odds_ratio").columns], alone["per"] = np.nan, ""
    return {
        "flow": _flow(record, sides, outcome.is_control, subjects, {**(uses or {}), **steps}),
        "characteristics": _characteristics(frame, covariates, asked, sides, rows),
        "each_marker": alone,
    }
