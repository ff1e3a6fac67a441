"""What the audit finds in single cells and rows: missing codes, empty samples and spellings."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from ...base.messages import counted, listed
from ...data.cycles import cycle_columns, zero_is_a_code
from ...data.frames import numeric_values
from ...data.levels import label_keys
from ...data.missing_codes import suspected_codes
from .subjects import ID_NAME, SUBJECT_NAME

_CELLS = 2**21  # examined at a time
_VISIT = re.compile(
    r"(?i)(.*\d.*?)[ _.-]((v|t|tp|d|m|w|wk|visit|day|week|month|rep)[ _]?\d+|pre|post|baseline)"
)


def row_names(table: pd.DataFrame, vendors_id: str | None) -> pd.Index:
    """What a message calls each row: its ID if the table seems to have one, or else its number."""
    if table.index.name != "row":
        return table.index
    likely = (n for n in table.columns[:20] if ID_NAME.fullmatch(n) or SUBJECT_NAME.fullmatch(n))
    for name in (*filter(table.columns.__contains__, [vendors_id]), *likely):
        if table[name].is_unique and not table[name].hasnans:
            return pd.Index(table[name])
    return table.index


def _refuse_codes(values: np.ndarray, names: Sequence[str], rows: pd.Index) -> None:
    coded = suspected_codes(values)
    for j in np.flatnonzero((values == 0).any(axis=0)).tolist():
        if zero_is_a_code(names[j], values[:, j]):
            coded[:, j] |= values[:, j] == 0
    if not coded.any():
        return
    code = values[coded][0]
    cells = coded & (values == code)
    places = [
        f"{names[j]!r} in {listed(rows[cells[:, j]], 5)}"
        for j in np.flatnonzero(cells.any(axis=0)).tolist()
    ]
    options = " ".join(f"--missing-code {c:.10g}" for c in np.unique(values[coded]))
    raise ValueError(
        f"{code:.10g} fills {counted(cells.sum(), 'cell')} and lies far from the other values: "
        f"{'; '.join(places[:5])}. If it means missing, give {options} (missing_codes in "
        f"read_table). If it is a measurement, give --real-value {code:.10g} (real_values). For "
        "a qPCR well that did not amplify, write Undetermined."
    )


def check_numbers(
    table: pd.DataFrame,
    columns: Sequence[str],
    markers: Collection[str],
    rows: pd.Index,
    real_values: Sequence[float],
    stated_limits: Mapping[str, np.ndarray],
) -> list[str]:
    """Refuse undeclared missing codes. The notes name empty samples and qPCR's non-detects."""
    width, cycles = max(_CELLS // len(table), 1), list[str]()
    measured, present = np.zeros((2, len(table)), int)
    for start in range(0, len(columns), width):
        names = columns[start : start + width]
        values = numeric_values(table, names)
        own = values[:, [name in markers for name in names]]
        present += (known := ~np.isnan(own)).sum(axis=1)
        measured += (known & (own != 0)).sum(axis=1)
        cycles += [
            names[j] for j in cycle_columns(table, names, values) if np.isinf(values[:, j]).any()
        ]
        for j, name in enumerate(names):
            if name in stated_limits:
                values[stated_limits[name], j] = np.nan
        for value in real_values:
            values[values == value] = np.nan
        _refuse_codes(values, names, rows)
    # Where zeros are common, as among indicators, a row of them is an ordinary subject.
    zeros_are_odd = measured.sum() > 0.75 * present.sum() or np.median(measured) >= 10
    empty = (measured if zeros_are_odd and present.max() > 1 else present) == 0
    notes = []
    if empty.any() and present.any():
        notes.append(
            f"Every marker is empty or 0 in {counted(empty.sum(), 'sample')} "
            f"({listed(rows[empty], 20)}). If they failed, leave them out with --drop-rows."
        )
    if cycles:
        notes.append(f"In {listed(cycles)}, a non-detect counts as one cycle above the highest Ct.")
    return notes


def merged_spellings(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    notes = []
    for name in columns:
        labels = pd.Series(table[name].dropna().unique()).astype(str).str.strip().drop_duplicates()
        alike = labels.groupby(label_keys(labels, keep_case=True)).agg(list)
        if merged := [" = ".join(same) for same in alike if len(same) > 1]:
            notes.append(f"In {name!r}, these spellings count as one level: {listed(merged, 5)}.")
    return notes


def visits_in_ids(ids: pd.Index) -> list[str]:
    """A hint if IDs differ only by a suffix such as _V1 and _V2."""
    if ids.dtype.kind in "iuf":
        return []
    visits: dict[str, list[str]] = {}
    for match in filter(None, (_VISIT.fullmatch(str(id)[:100]) for id in ids.unique().tolist())):
        visits.setdefault(match[1], []).append(match[0])
    repeated = [same for same in visits.values() if len(same) > 1]
    return [
        f"IDs such as {listed(same[:2])} may be visits of one subject ({len(repeated)} such sets). "
        "If so, put the subject in a column and name it with --groups, or the results will flatter."
        for same in repeated[:1]
    ]
