"""Numbers such as -999 that stand for "missing" and that nobody has declared."""

import numpy as np

_NINES = [10.0**digits - 1 for digits in range(2, 10)]
_POSITIVE = [
    *(*_NINES, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99),
    *(777, 888, 997, 998, 7777, 8888, 9997, 9998, 77777, 88888, 99997, 99998),
]
_SMALL = [-1, -7, -8, -9]
CODES = np.array([*_POSITIVE, *(-code for code in _POSITIVE), -77, -88, -97, -98, *_SMALL])
_FEWEST_VALUES = 5  # with fewer, a column is itself a code, such as -1, 1, 2


def lies_far(codes: np.ndarray, low: float, high: float) -> np.ndarray:
    """Whether each is further from a range of values than that is wide, or has the wrong sign."""
    above = (codes > 0) & (codes - high > high - low) & (codes > 2 * high)
    below = (codes < -1) & (low - codes > high - low) & (codes < 2 * low)
    return above | below | ((codes < 0) & (low > 0)) | ((codes < -1) & (low >= 0))


def _minus_one_is_odd(others: np.ndarray) -> bool:
    """Whether -1 has no place beside these distinct values, which are in order."""
    if len(others) < _FEWEST_VALUES or others[0] < 0:
        return False
    if others[2] < 8 and np.allclose(2 ** others[:3] % 1, 0.5, atol=0.05):  # log2(count + 0.5)
        return False
    return bool(others[0] > 0 or (others % 1).any())  # a score may well run -1, 0, 1, ...


def suspected_codes(values: np.ndarray) -> np.ndarray:
    """Which cells of a (row, column) array hold a repeated code, far from the rest of its column.

    One such cell is only a wild value.
    """
    far = np.zeros(values.shape, bool)
    values = np.where(np.isinf(values), np.nan, values)
    extremes = [np.fmin.reduce(values), np.fmax.reduce(values)]
    for j in np.flatnonzero(np.isin(extremes, CODES).any(axis=0)):
        is_code = np.isin(values[:, j], CODES)
        others = np.unique(values[~is_code & ~np.isnan(values[:, j]), j])
        if len(others) > 1:
            far[:, j] = is_code & lies_far(values[:, j], others[0], others[-1])
            far[values[:, j] == -1, j] = _minus_one_is_odd(others)
    for code in np.unique(values[far]):
        cells = values == code
        # In a table of counts, a number that is no commoner than its neighbours is a count.
        neighbours = np.isin(values, np.setdiff1d(code + np.array([-2, -1, 1, 2]), CODES)).sum()
        by_chance = code > 0 and neighbours >= cells.sum()
        # Among logarithms or z-scores, -1 is bound to be some columns' lowest value.
        if code in _SMALL and not np.isin(values[values < 0], CODES).all():
            far &= ~cells | (cells.sum(axis=0) > 1)
        if by_chance or (far & cells).sum() < 2:
            far &= ~cells
    return far
