"""Rows that frame a table and are not samples: units above it, totals and remarks below it."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..cells import parse_cells

_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median):?")
_SCATTER = re.compile(r"(?i)(sd|st(d|andard)?\.? ?dev(iation)?\.?|sem?|min(imum)?|max(imum)?):?")
_UNIT = re.compile(
    r"(?i).*[/%^×].*|\W*(units?|y(ea)?rs?|days|[cmnpuµμ]m(ol|hg)?|kg|npx|c[tq]|[ar]f?u|mfi)\W*"
)
_MARKED_NUMBER = re.compile(r"[<>+-]?\d[\d.,]*[^\d=]*")  # 12.3a or 5 H, but not 0-10 or 1=yes
_EXAMINED = 200  # rows or columns


def _shape(cell: object) -> str:
    """What IDs of one series share: "Site A 003" and "Site B 17" are both "a a 0"."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", str(cell)))


def is_like_one_of(cell: object, others: Iterable[object]) -> bool:
    return not pd.isna(cell) and _shape(cell) in map(_shape, filter(pd.notna, others))


def holds_units(frame: pd.DataFrame) -> bool:
    """Whether the first row has no number, no word that a sample shares, and heads numbers."""
    top, rest = frame.iloc[0], frame.iloc[1:_EXAMINED]
    first = top.dropna()
    cells = parse_cells(first)
    if not np.isnan(cells.values).all():
        return False
    words = first[cells.unread]
    has_unit = any(_UNIT.fullmatch(str(word)) for word in words)
    if not has_unit and any(_MARKED_NUMBER.fullmatch(str(word)) for word in words):
        return False
    is_numbered = re.search(r"\d", str(top.iloc[0]))
    if (is_numbered or not has_unit) and is_like_one_of(top.iloc[0], rest.iloc[:, 0]):
        return False
    if words.empty:  # dashes for no unit, unless they could be a sample's in a table without names
        named = (not parse_cells(column).mostly_numbers for _, column in rest.iloc[:, :5].items())
        return not first.empty and any(named)
    if (rest[words.index] == words).any(axis=None):
        return False
    below = (parse_cells(rest[name].dropna()) for name in words.index)
    return any(column.values.size and column.mostly_numbers for column in below)


def _adds_up(row: pd.Series, above: pd.DataFrame, decimal: str) -> bool:
    """Whether most of a row's numbers are the figures of their columns that its name promises."""
    stated, agree = parse_cells(row.iloc[:_EXAMINED], decimal).values, []
    for j in np.flatnonzero(np.isfinite(stated)):
        column = above.iloc[:, j]
        values = column if column.dtype.kind in "biuf" else parse_cells(column, decimal).values
        known = pd.Series(values, dtype=float).loc[np.isfinite]
        figures = [known.sum(), known.mean(), known.median()]
        if _SCATTER.fullmatch(str(row.iloc[0])):
            figures = [known.std(), known.std(ddof=0), known.sem(), known.min(), known.max()]
        agree.append(np.isclose(figures, stated[j], rtol=0.01, atol=0.005).any())
    return bool(2 * sum(agree) >= len(agree) if agree else row.count() == 1)


def end_of_samples(frame: pd.DataFrame, counts: np.ndarray, decimal: str) -> int:
    """Where the closing remarks and totals begin. `counts` has each row's filled cells.

    A remark is a lone phrase in the first column, unlike the names there. A row that is called a
    total must add up.
    """
    names = frame.iloc[:, 0]
    usual, end = names[counts > 1].tail(_EXAMINED), len(frame)

    def is_remark(row: int) -> bool:
        lone = counts[row] == 1 and frame.shape[1] > 2
        phrase = re.search(r"\S+ \S+ \S", str(names.iloc[row]))
        return bool(lone and phrase) and not is_like_one_of(names.iloc[row], usual)

    def is_called(pattern: re.Pattern, row: int) -> bool:
        return bool(pattern.fullmatch(str(names.iloc[row])))

    while end and (
        is_remark(end - 1) or is_called(_SUMMARY, end - 1) or is_called(_SCATTER, end - 1)
    ):
        end -= 1
    # Without a mean or a total beside them, MAX is a gene and Se is selenium.
    summarised = any(is_called(_SUMMARY, row) for row in range(end, len(frame)))
    for row in range(end, len(frame)):
        if not is_remark(row) and not (
            summarised and _adds_up(frame.iloc[row], frame.iloc[:end], decimal)
        ):
            end = row + 1
    return end
