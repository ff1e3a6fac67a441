"""What the text in a cell means: a number, a value beyond a detection limit, or a gap."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Gaps in any column. The second list would be real levels in a column of text.
GAPS = frozenset({"", "na", "n/a", "nan", "null", "#n/a", "<na>"})
NUMERIC_GAPS = GAPS | {
    *"-–—.?",
    *("--", "---", "none", "n.a.", "missing", "unknown", "not available", "no data"),
    *("#div/0!", "#value!", "#num!", "#ref!"),  # a workbook gives these as empty cells
    *("***", "tag"),  # Bio-Plex's and Nightingale's words for a value that could not be had
}
NON_DETECT = "Undetermined"
HIGHEST_CT = 60  # no qPCR run has more cycles

# The kinds of cell. `<5` is UNDER, `<LOD` is BELOW, and a well that never amplified is NO_CT.
GAP, UNREAD, NUMBER, PERCENT, STARRED, UNDER, OVER, BELOW, ABOVE, NO_CT = range(10)

_LIMIT_NAME = r"(?:[lu]?l?o[dq]|lld|dl|min|max|(?:limit of )?detection(?: limit)?)"
_WORDS = (
    (rf"(?:<=? ?|below ){_LIMIT_NAME}|b[dql]l|blo?q|bld|oor ?<", -math.inf, BELOW),
    (r"not detected|undetect(?:ed|able)|non-?detect|nd|n\.d\.?", -math.inf, BELOW),
    (rf"(?:>=? ?|above ){_LIMIT_NAME}|alo?q|oor ?>", math.inf, ABOVE),
    (r"undet(?:ermined|\.)?|no ?(?:c[tq]|amp(?:lification)?)", math.inf, NO_CT),
)
_ANY_WORDS = re.compile("|".join(pattern for pattern, _, _ in _WORDS))
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_PLAIN_SIGNS = str.maketrans("−≤≥", "-<>")
_LONGEST = 400  # characters; any float can be written out in fewer


class Cells(NamedTuple):
    values: np.ndarray  # NaN for a gap; -inf or inf for beyond a limit that is not stated
    kinds: np.ndarray

    @property
    def unread(self) -> np.ndarray:
        return self.kinds == UNREAD

    @property
    def beyond_limit(self) -> np.ndarray:
        return self.kinds >= STARRED

    @property
    def measured(self) -> np.ndarray:
        return (self.kinds >= NUMBER) & (self.kinds <= STARRED)

    @property
    def mostly_numbers(self) -> bool:
        """False for bands (`<46`, `>=46`) and for verdicts (Detected, Not detected)."""
        if self.measured.any():
            return bool((self.kinds >= NUMBER).sum() >= self.unread.sum())
        return not (self.unread.any() or (UNDER in self.kinds and OVER in self.kinds))


def _with_decimal_point(text: str, decimal: str, grouping_is_certain: bool) -> str:
    """Drop what can only be thousands separators, and write the decimal mark as a point."""
    mark, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    lead = r"[+-]?[1-9]\d{0,2}"
    if re.fullmatch(rf"{lead}(?:(?:{other}|[ '’])\d{{3}})+(?:{mark}\d*)?", text):
        if not grouping_is_certain and re.fullmatch(rf"{lead}{other}\d{{3}}", text):
            return "ambiguous"
        text = re.sub(rf"{other}|[ '’]", "", text)
    return text.replace(",", ".")


def _finite(value: float, kind: int) -> tuple[float, int]:
    return (value, kind) if math.isfinite(value) else (math.nan, UNREAD)


def _parse_words(text: str) -> tuple[float, int]:
    if _ANY_WORDS.fullmatch(text):
        return next((limit, kind) for words, limit, kind in _WORDS if re.fullmatch(words, text))
    return math.nan, GAP if text in NUMERIC_GAPS else UNREAD


def _parse(cell: object, decimal: str, grouping_is_certain: bool) -> tuple[float, int]:
    """One cell's entries in `Cells`."""
    if isinstance(cell, float) and math.isfinite(cell):
        return cell, NUMBER
    if decimal == "." and isinstance(cell, str) and _NUMBER.fullmatch(cell):
        return _finite(float(cell), NUMBER)
    if isinstance(cell, str) and cell[:1].isalpha() and cell.isascii():  # most often an ID
        return _parse_words(cell.rstrip().lower())
    text = "" if pd.isna(cell) else str(cell)
    # Normalising would turn a footnote's raised or circled digit into one more decimal.
    raised = not text.isascii() and "No" in map(unicodedata.category, text)
    if raised or len(text) > _LONGEST:
        return math.nan, UNREAD
    text = unicodedata.normalize("NFKC", text).strip().lower().translate(_PLAIN_SIGNS)
    bare = re.sub(r"^(?:[<>]=?|\*+) *| *(?:\*+|%)$", "", text)
    if _NUMBER.fullmatch(digits := _with_decimal_point(bare, decimal, grouping_is_certain)):
        value, plain = float(digits), PERCENT if text[-1] == "%" else NUMBER
        kind = {"<": UNDER, ">": OVER}.get(text[0], STARRED if "*" in text else plain)
        return _finite(value / 2 if kind == UNDER and value > 0 else value, kind)
    return _parse_words(text)


def parse_cells(cells: ArrayLike, decimal: str = ".", grouping_is_certain: bool = False) -> Cells:
    """Read a column of text as numbers.

    `<x` counts as x / 2 (as x if that is not positive), `>x` as x and `x%` as x. A starred number,
    which is how labs mark a limit put in place of a measurement, counts as it stands.
    """
    cells = np.asarray(cells, None if hasattr(cells, "dtype") else object)
    if cells.dtype.kind in "iuf":
        return Cells(cells.astype(float), np.where(np.isnan(cells), GAP, NUMBER))
    codes, distinct = pd.factorize(cells.astype(object, copy=False), use_na_sentinel=False)
    parsed = np.fromiter(
        (_parse(cell, decimal, grouping_is_certain) for cell in distinct), "f8,i1", len(distinct)
    )
    values, kinds = parsed["f0"], parsed["f1"]
    if NO_CT in kinds and (values[kinds == NUMBER] > HIGHEST_CT).any():
        values[kinds == NO_CT], kinds[kinds == NO_CT] = np.nan, UNREAD  # these are not cycles
    return Cells(values[codes], kinds[codes])
