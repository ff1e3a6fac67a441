"""Loops over subjects and markers, written so that they compile to vector instructions."""

import math

import numpy as np

from .compiler import inlined, kernel
from .state import Data, Scratch, State

_TAYLOR = tuple(1.0 / math.factorial(power) for power in range(13, -1, -1))
_ATANH = tuple(1.0 / power for power in range(27, 0, -2))


@inlined
def bounded_exp(x: float) -> float:
    """exp(x) to 12 digits, with x clipped to ±40. The library's exp does not vectorise."""
    x = min(max(x, -40.0), 40.0) / 64.0
    value = 0.0
    for coefficient in _TAYLOR:
        value = value * x + coefficient
    for _ in range(6):
        value *= value
    return value


@inlined
def unit_log1p(x: float) -> float:
    """log(1 + x) to 14 digits for x in [0, 1], as 2 atanh(x / (2 + x)), which vectorises."""
    ratio = x / (2.0 + x)
    value = 0.0
    for coefficient in _ATANH:
        value = value * (ratio * ratio) + coefficient
    return 2.0 * ratio * value


@inlined
def rough_expit(eta: np.float32) -> np.float32:
    """expit to about five digits: enough for a force, whose errors the accept step removes."""
    one = np.float32(1.0)
    x = min(max(eta, np.float32(-16.0)), np.float32(16.0)) * np.float32(-1 / 32)
    odds = one + x * (
        one + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24)))
    )
    for _ in range(5):
        odds *= odds
    return one / (one + odds)


@kernel
def sum_log1p(values: np.ndarray, factor: float) -> float:
    """The sum of log(1 + factor * value), with one logarithm for many terms where that is safe."""
    total = 0.0
    for start in range(0, values.size, 128):
        block = values[start : start + 128]
        product = 1.0
        for j in range(block.size):
            product *= 1.0 + factor * block[j]
        if product < 1e300:
            total += math.log(product)
        else:
            for j in range(block.size):
                total += math.log1p(factor * block[j])
    return total


@inlined
def add_column(total: np.ndarray, column: np.ndarray, weight: float) -> None:
    for i in range(total.size):
        total[i] += weight * column[i]


@kernel
def add_columns(
    total: np.ndarray, columns: np.ndarray, chosen: np.ndarray, weights: np.ndarray
) -> None:
    """Add the chosen columns, a multiple of four, to `total`, in `total`'s own precision."""
    real = total.dtype.type
    for j in range(0, chosen.size, 4):
        a, b = columns[chosen[j]], columns[chosen[j + 1]]
        c, d = columns[chosen[j + 2]], columns[chosen[j + 3]]
        wa, wb = real(weights[j]), real(weights[j + 1])
        wc, wd = real(weights[j + 2]), real(weights[j + 3])
        for i in range(total.size):
            total[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@kernel
def set_predictor(eta: np.ndarray, data: Data, coef: np.ndarray, work: Scratch) -> None:
    whole = coef.size & ~3
    for i in range(eta.size):
        eta[i] = 0.0
    add_columns(eta, data.columns, work.every_column[:whole], coef)
    for j in range(whole, coef.size):
        add_column(eta, data.columns[j], coef[j])


@kernel
def dot_columns(
    products: np.ndarray, columns: np.ndarray, chosen: np.ndarray, vector: np.ndarray
) -> None:
    """Write each chosen column's float32 dot product with `vector` into `products`."""
    for j in range(0, chosen.size, 4):
        a, b = columns[chosen[j]], columns[chosen[j + 1]]
        c, d = columns[chosen[j + 2]], columns[chosen[j + 3]]
        sa = sb = sc = sd = np.float32(0.0)
        for i in range(vector.size):
            sa += a[i] * vector[i]
            sb += b[i] * vector[i]
            sc += c[i] * vector[i]
            sd += d[i] * vector[i]
        products[j], products[j + 1], products[j + 2], products[j + 3] = sa, sb, sc, sd


@inlined
def local_scale(data: Data, state: State, column: int) -> float:
    """The squared scale of the prior on this column's lambda."""
    return state.bend_variance[0] if column >= data.first_half else 1.0


@inlined
def log_half_t(square: float, df: float) -> float:
    """Log density, up to a constant, of log x for a unit half-t variable x, given x squared."""
    return 0.5 * math.log(square) - 0.5 * (df + 1.0) * math.log1p(square / df)
