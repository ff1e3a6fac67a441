"""Rows that frame a table and are not samples: units above it, totals and remarks below it."""

import re

import numpy as np
import pandas as pd

from ..cells import parse_cells

_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median):?")
_EXAMINED = 200  # rows or columns


def _shape(cell: object) -> str:
    """What IDs of one series share: "Site A 003" and "Site B 17" are both "a a 0"."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", str(cell)))


def _is_like_one_of(cell: object, others: pd.Series) -> bool:
    return _shape(cell) in map(_shape, others.dropna())


def holds_units(frame: pd.DataFrame) -> bool:
    """Whether the first row has no number, no word that a sample shares, and heads numbers."""
    top, rest = frame.iloc[0], frame.iloc[1:_EXAMINED]
    first = top.dropna()
    cells = parse_cells(first)
    if not np.isnan(cells.values).all():
        return False
    if re.search(r"\d", str(top.iloc[0])) and _is_like_one_of(top.iloc[0], rest.iloc[:, 0]):
        return False
    words = first[cells.unread]
    if words.empty:  # dashes for no unit, unless they could be a sample's in a table without names
        named = (not parse_cells(column).mostly_numbers for _, column in rest.iloc[:, :5].items())
        return not first.empty and any(named)
    if (rest[words.index] == words).any(axis=None):
        return False
    below = (parse_cells(rest[name].dropna()) for name in words.index)
    return any(column.values.size and column.mostly_numbers for column in below)


def _adds_up(row: pd.Series, above: pd.DataFrame, decimal: str) -> bool:
    """Whether most of a row's numbers are the sum, mean or median of their columns."""
    stated, agree = parse_cells(row.iloc[:_EXAMINED], decimal).values, []
    for j in np.flatnonzero(np.isfinite(stated)):
        column = above.iloc[:, j]
        values = column if column.dtype.kind in "biuf" else parse_cells(column, decimal).values
        known = pd.Series(values, dtype=float).loc[np.isfinite]
        figures = known.sum(), known.mean(), known.median()
        agree.append(np.isclose(figures, stated[j], rtol=0.01, atol=0.005).any())
    return bool(2 * sum(agree) >= len(agree))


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
        return bool(lone and phrase) and not _is_like_one_of(names.iloc[row], usual)

    while end and (is_remark(end - 1) or _SUMMARY.fullmatch(str(names.iloc[end - 1]))):
        end -= 1
    for row in range(end, len(frame)):
        if not is_remark(row) and not _adds_up(frame.iloc[row], frame.iloc[:end], decimal):
            end = row + 1
    return end
