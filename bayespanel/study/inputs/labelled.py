"""New subjects of known outcome, for a test that is already locked."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...data.columns import find_columns, folded
from ...data.frames import as_table, subject_index
from ...data.levels import label_key, label_keys
from ...data.splits import connected
from ...locked.design import Design
from ...locked.interval import Formulated
from ...locked.panel import Panel
from ...outcomes.binary import BinaryOutcome
from ...outcomes.outcome import Outcome
from ...outcomes.reading import designed, read_continuous, read_outcome
from .designs import (
    COLUMNS,
    by_horizon,
    column_of,
    design_cells,
    event_sides,
    measured_sides,
    observed,
)
from .settings import Labels
from .sides import Sides, choose_sides
from .subjects import links_by_id


class Labelled(NamedTuple):
    frame: pd.DataFrame  # the rows of known outcome alone
    outcome: Any
    sides: Sides
    notes: list[str]

    @property
    def is_case(self) -> np.ndarray:
        return self.outcome.strata

    @property
    def subjects(self) -> np.ndarray | None:
        return self.outcome.subject


def _one_side(panel: Panel, labels: pd.Series, stated: list[list[str]]) -> Sides | None:
    """The sides of a table whose every label is known to be a case's, or a control's."""
    keys = label_keys(labels)
    named = stated if any(stated) else [panel.case_labels, panel.control_labels]
    cases, controls = (keys.isin(list(map(label_key, side))).to_numpy() for side in named)
    if cases.any() == controls.any() or (keys.notna() & ~cases & ~controls).any():
        return None
    counts = labels.astype("string").where(keys.notna(), "(empty)").value_counts()
    side = np.where(counts.index == "(empty)", "set aside", "case" if cases.any() else "control")
    table = pd.DataFrame({"rows": counts.to_numpy(), "side": side}, counts.index.rename("label"))
    return Sides(cases, controls, panel.case, panel.control, table)


def _present(names: list[str] | None, labels: pd.Series) -> list[str]:
    present = set(label_keys(labels))
    return [name for name in names or () if label_key(name) in present]


def _both_sides(panel: Panel, labels: pd.Series, stated: list[list[str]]) -> Sides:
    if not any(stated):
        own = [_present(side, labels) for side in (panel.case_labels, panel.control_labels)]
        stated = own if all(own) else stated
    return choose_sides(labels, *stated)


def _timed_sides(panel: Panel, design: Design, frame: pd.DataFrame, settings: Labels) -> Sides:
    labels = column_of(frame, settings.outcome, "the outcome")
    stated = [settings.case, settings.control, settings.competing]
    if not any(stated):
        own = panel.case_labels, panel.control_labels, design.competing_labels
        stated = [_present(side, labels) for side in own]
    time = column_of(frame, str(settings.time), "time")
    sides = by_horizon(*event_sides(labels, *stated), labels, time, design.horizon or 0)
    return sides._replace(case_name=panel.case, control_name=panel.control)


def _with_own_design(
    design: Design, frame: pd.DataFrame, settings: Labels
) -> tuple[Any, list[str]]:
    """The settings, with the study's columns wherever the table has them and none is named."""
    present, found, notes = set(map(folded, frame.columns)), {}, []
    for role in {"time", *COLUMNS} & type(settings).model_fields.keys():
        name = getattr(design, role)
        if name and folded(name) in present and getattr(settings, role) is None:
            found[role] = name
            notes.append(f"As in the study, {name!r} gives the {role.replace('_', ' ')}.")
    settings = settings.model_copy(update=found)
    if design.horizon is not None and settings.time is None:
        raise ValueError(f"The test is for the event by {design.deadline}. Name the --time column.")
    if design.horizon is None and (settings.time or settings.competing):
        raise ValueError("This test has no horizon. Leave out --time and --competing.")
    return settings, sorted(notes)


def labelled(panel: Any, table: Any, settings: Labels, one_class: bool = False) -> Labelled:
    """By default the labels are the panel's. With `one_class`, either class may be absent."""
    frame, design = as_table(table), panel.design or Design()
    settings, notes = _with_own_design(design, frame, settings)
    labels = column_of(frame, settings.outcome, "the outcome")
    if isinstance(panel, Formulated):
        sides = measured_sides(labels, getattr(settings, "real_values", None) or ())
    elif design.horizon is not None:
        sides = _timed_sides(panel, design, frame, settings)
    else:
        asked = panel, labels, [settings.case, settings.control]
        sides = (_one_side(*asked) if one_class else None) or _both_sides(*asked)
    frame, notes = (
        frame.set_axis(subject_index(frame, settings.id))[sides.used],
        sides.notes + notes,
    )
    groups, id = (
        name and find_columns([name], frame.columns, "named as id or groups")[0]
        for name in (settings.groups, settings.id)
    )
    cells = design_cells(frame, settings)
    used = [labels.name, *panel.columns, *(column.name for column in cells.values())]
    subjects = connected(
        links_by_id(frame, groups, id, frame.columns.difference(used).tolist(), notes)
    )
    y = observed(frame, settings, sides, design.horizon)
    outcome: Outcome
    if isinstance(panel, Formulated):
        outcome = read_continuous(y, subjects)
    elif design.horizon is not None:
        outcome = read_outcome(y, None, subjects)
    else:
        is_case, classes = sides.is_case[sides.used], np.array([False, True])
        outcome = BinaryOutcome(
            response=is_case, subject=subjects, classes=classes, stated_case=None
        )
    return Labelled(frame, designed(outcome, **cells), sides, notes)
