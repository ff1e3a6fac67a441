"""What the text in a cell means: a number, a value beyond a detection limit, or a gap."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Gaps in any column. The second list would be real levels in a column of text.
GAPS = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")
NUMERIC_GAPS = (*GAPS, *"-–—.?", "--", "none", "n.a.", "missing", "unknown", "not available")
_LIMIT_NAME = r"(?:[lu]?l?o[dq]|lld|dl|min|max)"
_BELOW = rf"<=? ?{_LIMIT_NAME}|below {_LIMIT_NAME}|b[dql]l|blo?q|bld|oor ?<|not detected"
_ABOVE = rf">=? ?{_LIMIT_NAME}|above {_LIMIT_NAME}|alo?q|oor ?>"
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?")
_PLAIN_SIGNS = str.maketrans("−≤≥", "-<>")


class Cells(NamedTuple):
    values: np.ndarray  # NaN for a gap; -inf or inf for beyond a limit that is not stated
    beyond_limit: np.ndarray
    unread: np.ndarray

    @property
    def mostly_numbers(self) -> bool:
        return (~np.isnan(self.values)).sum() >= self.unread.sum()


def _with_decimal_point(text: str, decimal: str, grouping_is_certain: bool) -> str:
    """Drop what can only be thousands separators, and write the decimal mark as a point."""
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    lead = r"[+-]?[1-9]\d{0,2}"
    if re.fullmatch(rf"{lead}(?:(?:{other}|[ '’])\d{{3}})+(?:{mark}\d*)?", text):
        if not grouping_is_certain and re.fullmatch(rf"{lead}{other}\d{{3}}", text):
            return "ambiguous"
        text = re.sub(rf"{other}|[ '’]", "", text)
    return text.replace(",", ".")


def _parse(cell: object, decimal: str, grouping_is_certain: bool) -> tuple[float, bool, bool]:
    """One cell's entries in `Cells`."""
    if isinstance(cell, float) and math.isfinite(cell):
        return cell, False, False
    if decimal == "." and isinstance(cell, str) and _NUMBER.fullmatch(cell):
        return float(cell), False, False
    text = "" if pd.isna(cell) else unicodedata.normalize("NFKC", str(cell)).strip().lower()
    text = text.translate(_PLAIN_SIGNS)
    bare = re.sub(r"^(?:[<>]=?|\*+) *| *\*+$", "", text)
    if _NUMBER.fullmatch(digits := _with_decimal_point(bare, decimal, grouping_is_certain)):
        value = float(digits)
        return value / 2 if text[0] == "<" and value > 0 else value, bare != text, False
    for pattern, limit in (_BELOW, -math.inf), (_ABOVE, math.inf):
        if re.fullmatch(pattern, text):
            return limit, True, False
    return math.nan, False, text not in NUMERIC_GAPS


def parse_cells(cells: ArrayLike, decimal: str = ".", grouping_is_certain: bool = False) -> Cells:
    """Read a column of text as numbers.

    `<x` counts as x / 2 (as x if that is not positive) and `>x` as x. A starred number, which is
    how labs mark a limit put in place of a measurement, counts as it stands.
    """
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object), use_na_sentinel=False)
    parsed = np.fromiter(
        (_parse(cell, decimal, grouping_is_certain) for cell in distinct), "f8,?,?", len(distinct)
    )
    return Cells(*(parsed[field][codes] for field in ("f0", "f1", "f2")))
