"""From a file's cells to columns of numbers or text, with nothing guessed silently."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...base.messages import counted, listed
from ..cells import GAP, GAPS, NUMBER, PERCENT, Cells, parse_cells
from .containers.grid import cell_text
from .decimals import is_ambiguous
from .sheet import Sheet

# Beside these, NA is North America.
_REGIONS = {"AF", "AS", "EU", "OC", "SA", "LA", "EMEA", "APAC", "LATAM", "ROW"}


class Notation(NamedTuple):
    """How a file writes its numbers."""

    decimal: str = "."
    is_stated: bool = False  # so the other mark can only group thousands

    def parse(self, cells: ArrayLike) -> Cells:
        return parse_cells(cells, *self)


def tidy_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\u200b", "").split())


def text_positions(frame: pd.DataFrame) -> list[int]:
    return [
        j
        for j, dtype in enumerate(frame.dtypes.tolist())
        if dtype.kind not in "biuf" and not isinstance(dtype, pd.CategoricalDtype)
    ]


def replaced(frame: pd.DataFrame, columns: Mapping[Any, Any]) -> pd.DataFrame:
    """With new contents for some columns, in a time that does not grow with their number."""
    if not columns:
        return frame
    new = pd.DataFrame(columns, frame.index)
    return pd.concat([frame.drop(columns=list(columns)), new], axis=1)[frame.columns]


def _tidy_cell(cell: object, gaps: Collection[str]) -> str | float:
    if isinstance(cell, float):  # a workbook's number, in a column that also holds text
        return cell
    text = "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).strip()
    text = text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text
    text = text if text.isascii() else unicodedata.normalize("NFC", text)
    return np.nan if text.lower() in gaps and text != "Na" else text  # that is sodium


def tidied(cells: pd.Series, as_written: bool = False) -> pd.Series:
    """Without stray spaces. An empty cell is NaN; so is a word for one, unless `as_written`."""
    codes, found = pd.factorize(cells, use_na_sentinel=False)
    distinct = found.tolist()
    gaps = {""} if as_written else GAPS
    tidy = np.array([_tidy_cell(cell, gaps) for cell in distinct], dtype=object)
    if len(distinct) < 12 and (others := {cell for cell in tidy if cell == cell}) <= _REGIONS:
        tidy[[bool(others) and isinstance(c, str) and c.strip() == "NA" for c in distinct]] = "NA"
    return pd.Series(tidy[codes], cells.index, object, cells.name)


def as_text(cells: pd.Series) -> pd.Series:
    values = cells.to_numpy(dtype=object)
    if pd.api.types.infer_dtype(values, skipna=True) != "string":
        values = np.array([np.nan if pd.isna(c) else cell_text(c) for c in values], dtype=object)
    return pd.Series(values, cells.index, name=cells.name).infer_objects()


def blank_codes(sheet: Sheet, codes: Sequence[str], notation: Notation, spared: set[str]) -> None:
    """Turn the declared missing codes into gaps, in all columns but those `spared`."""
    frame, stated = sheet.frame, parse_cells(list(codes))
    numbers, words = stated.values[stated.kinds == NUMBER], {c.strip().casefold() for c in codes}
    hit = frame.isin(numbers).to_numpy(copy=True)
    hit[:, [dtype.kind == "b" for dtype in frame.dtypes]] = False
    for j in text_positions(frame):
        cells = frame.iloc[:, j]
        parsed = notation.parse(cells)
        hit[:, j] = np.isin(parsed.values, numbers) & (parsed.kinds == NUMBER)
        hit[:, j] |= cells.notna() & cells.map(lambda cell: str(cell).casefold() in words)
    hit[:, frame.columns.isin(spared)] = False
    names = frame.columns[hit.any(axis=0)]
    sheet.frame = frame.mask(hit) if len(names) else frame
    sheet.notes.append(
        f"Missing codes ({', '.join(codes)}) made gaps of {counted(hit.sum(), 'cell')}"
        + (f", in {listed(names)}." if len(names) else ".")
    )


def _refuse_misreadable(name: str, cells: pd.Series, parsed: Cells) -> None:
    if (unread := cells[parsed.unread]).eq(name).any() and parsed.measured.any():
        raise ValueError(f"the header appears again among the rows, in column {name!r}. Remove it.")
    for cell in unread.unique().tolist():
        if is_ambiguous(cell):
            row = unread.eq(cell).idxmax()
            raise ValueError(
                f"{cell!r} in column {name!r}, data row {row + 1}, may have a thousands separator "
                "or a decimal mark. Say which is the decimal mark, with --decimal."
            )
    if PERCENT in parsed.kinds:
        bare = np.abs(parsed.values[parsed.kinds == NUMBER])
        if bare.any() and bare.max() <= 1:
            raise ValueError(
                f"column {name!r} has percentages and also {bare.max():g}, which may be a "
                "fraction. Write all its values in one way."
            )


def _is_zero_padded(cells: pd.Series) -> bool:
    """Codes such as 007 keep their spelling, also beside a few names."""
    text = cells.dropna().tolist()
    digits = all(isinstance(cell, str) and cell.isdigit() for cell in text)
    return digits and any(cell[0] == "0" != cell for cell in text)


def settle_types(sheet: Sheet, notation: Notation, text_columns: Collection[str]) -> None:
    """Make each column numbers or text. What has no number stays as text among the numbers."""
    frame = sheet.frame
    changed = {name: as_text(frame[name]) for name in text_columns}
    for name in frame.columns[text_positions(frame)].difference(changed, sort=False):
        parsed = notation.parse(cells := frame[name])
        _refuse_misreadable(name, cells, parsed)
        if not parsed.mostly_numbers or _is_zero_padded(cells[~parsed.unread]):
            changed[name] = as_text(cells)
            continue
        stays = parsed.unread | np.isinf(parsed.values)
        # With no measurement beside it, `<46` may be a band. Only a model can tell.
        if not parsed.measured.any():
            stays |= parsed.beyond_limit & (parse_cells(cells).values == parsed.values)
            stays |= (parsed.kinds == GAP) & cells.map(str).str.isalpha() & cells.notna()
        values = pd.Series(parsed.values, frame.index)
        changed[name] = values.astype(object).mask(stays, cells) if stays.any() else values
        if parsed.beyond_limit.any():
            stated = frame.index[parsed.beyond_limit]
            sheet.beyond_limit[name] = np.union1d(stated, sheet.beyond_limit.get(name, stated))
    sheet.frame = replaced(frame, changed)
