"""From a file's cells to named columns of numbers or text, with nothing guessed silently."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...base.messages import listed
from ..cells import GAPS, parse_cells
from ..frames import as_frame
from .formats import Raw
from .margins import end_of_samples, holds_units


@dataclass
class Sheet:
    """A table while it is being read. Steps that drop or move cells treat both frames alike."""

    frame: pd.DataFrame
    beyond_limit: pd.DataFrame  # booleans, for those columns that have any such cell
    notes: list[str] = field(default_factory=list)
    descriptors: list[str] = field(default_factory=list)


def _tidy_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\u200b", "").split())


def _is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "biuf" and not isinstance(cells.dtype, pd.CategoricalDtype)


def _tidy_cell(cell: object, decimal: str) -> str | float:
    text = "" if pd.isna(cell) else str(cell).strip()
    if isinstance(cell, float):  # a workbook's number, in a column that also holds text
        text = text.replace(".", decimal)
    text = text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
    return np.nan if text.lower() in GAPS and text != "Na" else text  # that is sodium


def _as_text(cells: pd.Series, decimal: str = ".") -> pd.Series:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    tidy = np.array([_tidy_cell(cell, decimal) for cell in distinct.tolist()], dtype=object)
    return pd.Series(tidy[codes], cells.index, name=cells.name).infer_objects()


def _without_empty_parts(raw: Raw) -> tuple[pd.DataFrame, list[str]]:
    names = [_tidy_name(name) for name in raw.frame.columns]
    frame = raw.frame.set_axis(range(len(names)), axis=1).reset_index(drop=True)
    text = {
        j: _as_text(frame[j], raw.decimal)
        for j, dtype in frame.dtypes.items()
        if dtype.kind not in "biuf" and _is_text(frame[j])
    }
    frame = pd.concat([frame.drop(columns=list(text)), *text.values()], axis=1).sort_index(axis=1)
    filled = frame.notna().to_numpy()
    kept = [j for j, name in enumerate(names) if name or filled[:, j].any()]
    names = [names[j] or f"column {number}" for number, j in enumerate(kept, 1)]
    frame, counts = as_frame(frame.iloc[:, kept].set_axis(names, axis=1)), filled.sum(axis=1)
    start, end, notes = 0, end_of_samples(frame, counts, raw.decimal), []
    if remarks := [str(cell)[:60] for cell in frame.iloc[end:, 0].dropna()]:
        notes.append(f"Skipped under the table: {listed(remarks, 3)}.")
    if end and holds_units(frame):
        notes.append(f"Skipped as a row of units: {listed(frame.iloc[0].dropna(), 3)}.")
        start = 1
    if start == end:
        raise ValueError("it has a header but no rows.")
    return frame.iloc[start:end].reset_index(drop=True), notes


def _refuse_misreadable(name: str, cells: pd.Series, unread: np.ndarray) -> None:
    if not unread.any():
        return
    if (cells == name).any():
        raise ValueError(f"the header appears again among the rows, in column {name!r}. Remove it.")
    ambiguous = cells[unread][cells[unread].str.fullmatch(r"[+-]?\d{1,3}[.,]\d{3}")]
    if len(ambiguous):
        raise ValueError(
            f"{ambiguous.iloc[0]!r} in column {name!r}, data row {ambiguous.index[0] + 1}, may "
            "have a thousands separator or a decimal mark. Say which is the decimal mark, with "
            "`decimal`."
        )


def clean(raw: Raw, text_columns: Collection[str], decimal_is_stated: bool) -> Sheet:
    frame, notes = _without_empty_parts(raw)
    if (
        all(re.fullmatch(r"-?\d+\.\d+", name) for name in frame.columns[-3:])
        and frame.shape[1] < 50
    ):
        raise ValueError("its first row holds numbers. Add a header row that names the columns.")
    replaced, beyond = {}, {}
    for name, dtype in frame.dtypes.items():
        if name.casefold() in text_columns:
            replaced[name] = _as_text(frame[name].convert_dtypes())
        elif dtype.kind not in "biuf" and _is_text(cells := frame[name]):
            values, beyond_limit, unread = parsed = parse_cells(
                cells, raw.decimal, decimal_is_stated
            )
            _refuse_misreadable(name, cells, unread)
            text = cells.dropna().tolist()
            zero_padded = all(map(str.isdigit, text)) and any(c[0] == "0" != c for c in text)
            if zero_padded or not parsed.mostly_numbers:
                continue
            # What has no number stays as text, for the model to resolve or to refuse by name.
            stays = unread | np.isinf(values)
            replaced[name] = (
                pd.Series(values, dtype=object).mask(stays, cells)
                if stays.any()
                else pd.Series(values)
            )
            if beyond_limit.any():
                beyond[name] = beyond_limit
    if replaced:
        frame = pd.concat([frame.drop(columns=list(replaced)), pd.DataFrame(replaced)], axis=1)[
            frame.columns
        ]
    return Sheet(frame, pd.DataFrame(beyond, frame.index), raw.notes + notes, list(raw.descriptors))
