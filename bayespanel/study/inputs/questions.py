"""Against what, and in whom, a test is to be judged."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.columns import find_columns
from ...data.frames import category_columns
from ...data.reading.provenance import Provenance
from ...evidence.trial import Trial
from .cell_checks import check_numbers
from .comparator import Rule, comparator_trial, doubts_about, read_rule
from .settings import Questions
from .sides import Sides
from .subgroups import read_grouping, subgroup_of


class Asked(NamedTuple):
    """Each part has a row for each row that is analysed."""

    labels: pd.Series  # the outcome as the table has it
    subgroups: pd.DataFrame
    notes: list[str]
    problems: list[str]
    rule: Rule | None = None
    comparator: Trial | None = None
    comparator_cells: pd.Series | None = None


def _subgroups(
    rows: pd.DataFrame, asked: list[str], named_labels: pd.Series, notes: list[str]
) -> pd.DataFrame:
    groups, times = {}, Counter[str]()
    for column, pooling in dict.fromkeys(read_grouping(text, rows.columns) for text in asked):
        times[column] += 1
        cells = named_labels if column == named_labels.name and not pooling else rows[column]
        name = column if times[column] == 1 else f"{column} ({times[column]})"
        groups[name] = subgroup_of(cells, pooling, notes).array
    return pd.DataFrame(groups, rows.index)


def ask(
    rows: pd.DataFrame,
    settings: Questions,
    sides: Sides,
    outcome: Any,
    record: Provenance,
) -> Asked:
    """`rows` are the cases and controls of `sides`."""
    name = find_columns([settings.outcome], rows.columns, "named as the outcome")[0]
    notes: list[str] = []
    subgroups = _subgroups(rows, settings.subgroups, sides.named(rows[name]), notes)
    if settings.comparator is None:
        return Asked(rows[name], subgroups, notes, [])
    rule = read_rule(settings.comparator, rows.columns)
    if rule.column == name:
        raise ValueError(f"{name!r} cannot be both the outcome and the comparator.")
    if not category_columns(rows, [rule.column]):
        beyond = np.isin(np.flatnonzero(sides.used), record.beyond_limit.get(rule.column, []))
        real = settings.real_values or ()
        check_numbers(rows, [rule.column], (), rows.index, real, {rule.column: beyond})
    trial = comparator_trial(rule, rows, outcome.is_case, outcome.subject)
    trial = replace(trial, stands_for=outcome.stands_for)
    return Asked(
        rows[name], subgroups, notes, doubts_about(rule, trial), rule, trial, rows[rule.column]
    )
