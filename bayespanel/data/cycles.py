"""Columns of qPCR cycles, in which less of a target gives a higher number."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .cells import HIGHEST_CT, NO_CT, parse_cells

# As a word in any case, or at the end of one as in miR21Ct.
_CT_NAME = re.compile(r"(?i:(?:^|[\W_])(d{1,2}|delta ?|δ{1,2})?c[tq](?:$|[\W_]))|C[tq](?![^\W_])")
_LOWEST_CT = 5  # a column called CT with lower values is more likely calcitonin


def _ct_name(name: str) -> re.Match[str] | None:
    folded = name.casefold()
    return _CT_NAME.search(name) if "ct" in folded or "cq" in folded else None


def zero_is_a_code(name: str, others: ArrayLike) -> bool:
    """Some instruments write 0 for a well that did not amplify, which would read as the most."""
    if not (named := _ct_name(name)) or named[1]:
        return False
    cycles = np.asarray(others)
    cycles = cycles[np.isfinite(cycles) & (cycles != 0)]
    return bool(len(cycles) and cycles.min() >= 2 * _LOWEST_CT and cycles.max() <= HIGHEST_CT)


def cycle_columns(frame: pd.DataFrame, names: Sequence[str], values: np.ndarray) -> list[int]:
    """Which of `names` hold cycles, by their name or by a well that is Undetermined."""
    found, open_ended = [], (values == np.inf).any(axis=0)
    for j, name in enumerate(names):
        named = _ct_name(name)
        if not (named or open_ended[j]) or not len(known := values[np.isfinite(values[:, j]), j]):
            continue
        plausible = named and known.max() <= HIGHEST_CT and (named[1] or known.min() >= _LOWEST_CT)
        if plausible or NO_CT in parse_cells(frame[names[j]]).kinds:
            found.append(j)
    return found


def place_non_detects(values: np.ndarray, columns: Sequence[int]) -> None:
    """In place: a well that did not amplify lies one cycle beyond the last that did."""
    for j in columns:
        cycles = values[:, j]
        cycles[np.isinf(cycles)] = cycles[np.isfinite(cycles)].max() + 1
