"""The order of the rows: one for all tables that say the same, so that they give the same draws."""

import numpy as np
import pandas as pd

from ..problem import Rows

_COLUMNS = 64  # hashed at a time, to bound memory


def _keys(design: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """64 bits that depend on a row's values and not on where it stands."""
    rng, keys = np.random.default_rng(0), np.zeros(len(design), np.uint64)
    blocks = (design[:, j : j + _COLUMNS] for j in range(0, design.shape[1], _COLUMNS))
    for block in np.column_stack(others).astype(float), *blocks:
        bits = block.view(f"u{block.itemsize}").astype(np.uint64)
        keys += (bits ^ (bits >> np.uint64(29))) @ rng.integers(
            2**64, size=bits.shape[1], dtype=np.uint64
        )
    return keys


def distinct(rows: Rows) -> Rows:
    """With equal rows joined into one of greater weight."""
    sites = [rows.block] if rows.block.any() else []
    keys = _keys(rows.design, rows.response, rows.offset, *sites, rows.ramps)
    _, firsts, twins = np.unique(keys, return_index=True, return_inverse=True)
    return rows.take(firsts)._replace(weight=np.bincount(twins, rows.weight))


def by_site(rows: Rows) -> tuple[Rows, np.ndarray]:
    """And where each site starts, and the last ends."""
    starts = np.append(0, np.bincount(rows.block).cumsum())
    return rows.take(np.argsort(rows.block, kind="stable")), starts


def by_place_in_set(rows: Rows) -> tuple[Rows, np.ndarray]:
    """Every set's case, then every set's first control, and so on; and where each run starts.

    The largest sets come first in each run, so that loops over sets need no index.
    """
    rows = rows.take(np.lexsort((_keys(rows.design, rows.response), rows.response == 0)))
    sets = pd.factorize(rows.block)[0]
    place = pd.Series(sets).groupby(sets).cumcount().to_numpy()
    order = np.lexsort((sets, -np.bincount(sets)[sets], place))
    return rows.take(order), np.append(0, np.bincount(place).cumsum())
