"""What the text in a cell means: a number, a value beyond a detection limit, or a gap."""

from typing import NamedTuple

import numpy as np
import pandas as pd

# Gaps in any column. The second list would be real levels in a column of text.
GAPS = ("", "na", "n/a", "nan", "null", "#n/a", "<na>")
NUMERIC_GAPS = (
    *GAPS,
    "-",
    "--",
    "–",
    "—",
    ".",
    "?",
    "none",
    "n.a.",
    "missing",
    "unknown",
    "not available",
)
_LIMIT_NAME = r"(?:[lu]?l?o[dq]|lld|dl|min|max)"
_BELOW = rf"<=? ?{_LIMIT_NAME}|below {_LIMIT_NAME}|b[dql]l|blo?q|bld|oor ?<|not detected"
_ABOVE = rf">=? ?{_LIMIT_NAME}|above {_LIMIT_NAME}|alo?q|oor ?>"
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"


class Cells(NamedTuple):
    values: np.ndarray  # NaN for a gap; -inf or inf for beyond a limit that is not stated
    beyond_limit: np.ndarray
    unread: np.ndarray

    @property
    def mostly_numbers(self) -> bool:
        return (~np.isnan(self.values)).sum() >= self.unread.sum()


def trimmed(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("").str.strip()


def _with_decimal_point(text: pd.Series, decimal: str, grouping_is_certain: bool) -> pd.Series:
    """Drop what can only be thousands separators, and write the decimal mark as a point."""
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    lead, fraction = r"[+-]?[1-9]\d{0,2}", rf"(?:{mark}\d*)"
    one_group = rf"{lead}{other}\d{{3}}"
    grouped = text.str.fullmatch(rf"{lead}(?:(?:{other}|[ '’])\d{{3}})+{fraction}?")
    ambiguous = text.str.fullmatch(one_group) & (not grouping_is_certain)
    text = text.mask(grouped & ~ambiguous, text.str.replace(rf"{other}|[ '’]", "", regex=True))
    return text.str.replace(",", ".").mask(ambiguous, "ambiguous")


def parse_cells(cells: pd.Series, decimal: str = ".", grouping_is_certain: bool = False) -> Cells:
    """Read a column of text as numbers.

    `<x` counts as x / 2 (as x if that is not positive) and `>x` as x. A starred number, which is
    how labs mark a limit put in place of a measurement, counts as it stands.
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = trimmed(pd.Series(distinct, dtype=object)).str.normalize("NFKC").str.lower()
    for odd, plain in ("−", "-"), ("≤", "<"), ("≥", ">"):
        text = text.str.replace(odd, plain)
    bare = text.str.replace(r"^(?:[<>]=?|\*+) *| *\*+$", "", regex=True)
    digits = _with_decimal_point(bare, decimal, grouping_is_certain)
    is_number = digits.str.fullmatch(_NUMBER).to_numpy(bool)
    values = np.full(len(text), np.nan)
    values[is_number] = digits[is_number].to_numpy(object).astype(float)
    values[text.str.startswith("<").to_numpy(bool) & (values > 0)] /= 2
    values[text.str.fullmatch(_BELOW).to_numpy(bool)] = -np.inf
    values[text.str.fullmatch(_ABOVE).to_numpy(bool)] = np.inf
    beyond = np.isinf(values) | (is_number & (bare != text).to_numpy(bool))
    unread = np.isnan(values) & ~text.isin(NUMERIC_GAPS).to_numpy(bool)
    return Cells(values[codes], beyond[codes], unread[codes])
