"""From a file's cells to named columns of numbers or text, with nothing guessed silently."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..cells import GAPS, parse_cells, trimmed
from ..frames import as_frame
from ..messages import listed
from .formats import Raw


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


def _as_text(cells: pd.Series) -> pd.Series:
    text = trimmed(cells).str.replace(r'^"(.*)"$', r"\1", regex=True)
    return text.astype(object).mask(text.str.lower().isin(GAPS).to_numpy(bool)).infer_objects()


def _without_empty_parts(raw: Raw) -> tuple[pd.DataFrame, list[str]]:
    names = [_tidy_name(name) for name in raw.frame.columns]
    frame = raw.frame.set_axis(range(len(names)), axis=1).reset_index(drop=True)
    text = {
        j: _as_text(frame[j])
        for j, dtype in frame.dtypes.items()
        if dtype.kind not in "biuf" and _is_text(frame[j])
    }
    frame = pd.concat([frame.drop(columns=list(text)), *text.values()], axis=1).sort_index(axis=1)
    filled = frame.notna().to_numpy()
    kept = [j for j, name in enumerate(names) if name or filled[:, j].any()]
    names = [names[j] or f"column {number}" for number, j in enumerate(kept, 1)]
    frame, counts = frame.iloc[:, kept].set_axis(names, axis=1), filled.sum(axis=1)

    # A remark under the table is a lone phrase in the first column.
    end, remarks = len(frame), []
    while end and counts[end - 1] <= (len(names) > 2):
        if counts[end - 1] and not re.search(r"\S+ \S+ \S", first := str(frame.iat[end - 1, 0])):
            break
        remarks += [first[:60]] if counts[end - 1] else []
        end -= 1
    notes = [f"Skipped under the table: {listed(remarks[::-1], 3)}."] if remarks else []
    keep = (counts > 0) & (np.arange(len(frame)) < end)
    if not keep.any():
        raise ValueError("it has a header but no rows.")
    return as_frame(frame if keep.all() else frame[keep].reset_index(drop=True)), notes


def _refuse_misreadable(name: str, cells: pd.Series, unread: np.ndarray) -> None:
    if (cells == name).any():
        raise ValueError(f"the header appears again among the rows, in column {name!r}. Remove it.")
    ambiguous = cells[
        unread & trimmed(cells).str.fullmatch(r"[+-]?\d{1,3}[.,]\d{3}").to_numpy(bool)
    ]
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
            text = trimmed(cells)
            zero_padded = text.str.fullmatch(r"0\d+").any() and text.str.fullmatch(r"\d*").all()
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
