"""Columns of qPCR cycles, in which less of a target gives a higher number."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .cells import HIGHEST_CT, NO_CT, parse_cells

_CT_NAME = re.compile(r"(?:^|[\W_])(d{1,2}|delta ?|δ{1,2})?c[tq](?:$|[\W_])")
_LOWEST_CT = 5  # a column called CT with lower values is more likely calcitonin


def cycle_columns(frame: pd.DataFrame, names: Sequence[str], values: np.ndarray) -> list[int]:
    """Which of `names` hold cycles, by their name or by a well that is Undetermined."""
    found, open_ended = [], (values == np.inf).any(axis=0)
    for j, name in enumerate(map(str.casefold, names)):
        named = ("ct" in name or "cq" in name) and _CT_NAME.search(name)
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
