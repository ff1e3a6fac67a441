"""From the columns that describe a study's design to its sides and its outcome."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...base.messages import listed
from ...data.columns import find_columns
from ...data.frames import category_columns, numeric_values
from ...data.levels import label_key, label_keys
from ...data.missing_codes import CODES
from ...outcomes.classes import upper_half
from ...outcomes.follow_up import TimeToEvent
from .settings import Labels, Settings
from .sides import CENSORED, COMPETING, EVENT, MEASURED, Sides, choose_sides

_LOOKS_CENSORED = re.compile(
    r"0|false|no|none|.*\b(alive|living|cens\w*|lost|ltfu|withdr\w+|free|no event)\b.*|0:.*"
)
# Each setting that names a column, and the estimators' name for it.
COLUMNS = {"site": "site", "matched_sets": "matched_sets", "weights": "sampling_weights"}


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def refuse_combinations(settings: Settings) -> None:
    stated = {name for name, value in settings if value not in (None, [], False)}
    for name, needed in ("time", "horizon"), ("horizon", "time"), ("competing", "time"):
        if name in stated and needed not in stated:
            raise ValueError(
                f"{_option(name)} needs {_option(needed)}. For an event within five years, give "
                "--time YEARS_COLUMN --horizon 5."
            )
    if "coverage" in stated and "continuous" not in stated:
        raise ValueError("--coverage is for a continuous outcome. Add --continuous, or drop it.")
    by_class = "case control sensitivity specificity prevalence comparator subgroups"
    by_class += " label_names case_name control_name"
    clashes = {
        "matched_sets": ("time continuous site weights prevalence", "compares only within sets"),
        "continuous": (f"time {by_class}", "has no cases, controls or cut-off"),
    }
    for name, (others, reason) in clashes.items():
        if name in stated and (clash := [each for each in others.split() if each in stated]):
            raise ValueError(
                f"{_option(name)} cannot be combined with {_option(clash[0])}, as such a study "
                f"{reason}. Leave one of them out."
            )
    if settings.size == "npc" and (clash := sorted(stated & {"time", "weights", "continuous"})):
        raise ValueError(f'With {_option(clash[0])} the size cannot be chosen by NPC. Use "auto".')


def column_of(table: pd.DataFrame, name: str, role: str) -> pd.Series:
    return table[find_columns([name], table.columns, f"named as {role}")[0]]


def design_cells(table: pd.DataFrame, settings: Labels) -> dict[str, pd.Series]:
    """The columns of sites, sets and weights, under the estimators' names for them."""
    named = {role: getattr(settings, setting, None) for setting, role in COLUMNS.items()}
    return {role: column_of(table, name, role) for role, name in named.items() if name}


def numbers_in(cells: pd.Series) -> pd.Series:
    frame = cells.to_frame()
    if cells.dtype.kind in "mM" or category_columns(frame):
        found = listed(cells.dropna().astype(str).unique(), 3)
        raise ValueError(f"{cells.name!r} should hold numbers, but has {found}. Name another.")
    return pd.Series(numeric_values(frame, [cells.name])[:, 0], cells.index, name=cells.name)


def measured_sides(cells: pd.Series, real_values: Sequence[float] = ()) -> Sides:
    """The audit compares the upper half of a continuous outcome with the lower."""
    values = numbers_in(cells).to_numpy()
    if np.isinf(values).any():
        raise ValueError(
            f"{cells.name!r} is beyond a limit that is not stated in {np.isinf(values).sum()} "
            "rows. Write each as a number, or as < or > its limit."
        )
    known = ~np.isnan(values)
    is_code = np.isin(values, np.setdiff1d(CODES, real_values))
    if len(np.unique(usual := values[known & ~is_code])) < 3:
        raise ValueError(f"{cells.name!r} has under three values. Leave out --continuous.")
    beyond = np.maximum(values - usual.max(), usual.min() - values) > np.ptp(usual)
    if len(codes := values[is_code & beyond]):
        raise ValueError(
            f"{cells.name!r} has the value {codes[0]:g}, which looks like a code for missing. Give "
            f"--missing-code {codes[0]:g}, or --real-value {codes[0]:g}."
        )
    upper = known.copy()
    upper[known] = upper_half(values[known])
    rows = {MEASURED: (known.sum(), MEASURED), "(empty)": ((~known).sum(), "set aside")}
    counts = pd.DataFrame(list(rows.values()), pd.Index(rows, name="label"), ["rows", "side"])
    return Sides(upper, known & ~upper, "", "", counts[counts["rows"] > 0])


def event_sides(
    labels: pd.Series, case: Sequence[str], censored: Sequence[str], competing: Sequence[str]
) -> tuple[Sides, list[str]]:
    """With the event as the case; and the labels of competing events, as stated or as they seem."""
    if not case and censored:
        rest = set(label_keys(labels).dropna()) - set(map(label_key, [*censored, *competing]))
        case = sorted(rest)
    sides = choose_sides(labels, case, [*censored, *competing] if censored and competing else [])
    choose_sides(labels, sides.labels_on("case"), [*censored, *competing])  # are they all there?
    others = sides.labels_on("control")
    if competing or (len(others) == 1 and not censored):
        return sides, [name for name in others if label_key(name) in map(label_key, competing)]
    ended = set(map(label_key, censored)) or {
        key for key in map(label_key, others) if _LOOKS_CENSORED.fullmatch(key)
    }
    if not ended:
        raise ValueError(
            f"Beside the event, {labels.name!r} has {listed(others)}. Name those that mean "
            "censored with --control, or those that rule out the event with --competing."
        )
    return sides, [name for name in others if label_key(name) not in ended]


def by_horizon(
    sides: Sides, competing: list[str], labels: pd.Series, time: pd.Series, horizon: float
) -> Sides:
    """A case has the event by then. Every other row that is followed stays, as not a case."""
    is_competing = label_keys(labels).isin(list(map(label_key, competing))).to_numpy()
    ending = np.select([sides.is_case, is_competing], [EVENT, COMPETING], CENSORED)
    is_case = sides.is_case & (numbers_in(time).to_numpy() <= horizon)
    side = sides.counts["side"].replace({"case": EVENT, "control": CENSORED})
    event = EVENT if sides.case_name.isdigit() or sides.case_name in ("case", "True") else ""
    name = f"{event or sides.case_name} by {horizon:g}"
    return sides._replace(
        is_case=is_case,
        is_control=sides.used & ~is_case,
        case_name=name,
        control_name=f"{'no' if event else 'not'} {name}",
        counts=sides.counts.assign(side=side.mask(side.index.isin(competing), COMPETING)),
        ending=ending,
    )


def observed(rows: pd.DataFrame, settings: Labels, sides: Sides, horizon: float | None) -> Any:
    """`y` for the rows that `sides` uses."""
    if not sides.case_name:
        return numbers_in(column_of(rows, settings.outcome, "the outcome"))
    names = sides.control_name, sides.case_name
    if sides.ending is None or horizon is None:
        return np.array(names, dtype=object)[sides.is_case[sides.used].astype(int)]
    time, ending = numbers_in(column_of(rows, str(settings.time), "time")), sides.ending[sides.used]
    return TimeToEvent(time, ending == EVENT, horizon, ending == COMPETING, names)
