"""Exact draws from the Polya-Gamma distribution PG(b, z), for any b above zero."""

import math

import numpy as np

from .compiler import inlined

# At least half of all proposals are kept, so only a z that is not a number uses these up.
_PROPOSALS = 200
_TERMS = 40  # for x below 40, the last is under 1e-30


@inlined
def _is_below_series(uniform: float, b: float, x: float) -> bool:
    """Compare with the density over its first term (Polson, Scott and Windle 2013, section 2.3).

    That is the sum of (-1)^n c_n (2n + b) / b exp(-2n (n + b) / x), with c_0 = 1 and
    c_n = c_(n-1) (n - 1 + b) / n. Once the terms fall they keep falling, and each bounds the rest.
    """
    decay = math.exp(-4.0 / x)
    step = decay if b == 1.0 else math.exp(-2.0 * (1.0 + b) / x)
    total, last, factor = 1.0, 1.0, -step
    for n in range(1, _TERMS):
        term = factor * (2.0 * n + b)
        if abs(term) <= min(last, abs(total - uniform)):
            break
        total, last = total + term, abs(term)
        step *= decay
        factor *= -step * (n + b) / (n + 1.0)
    return uniform < total


@inlined
def polya_gamma_up_to_one(rng: np.random.Generator, b: float, z: float) -> float:
    """By rejection from the first term of the density's series, for b in (0, 1].

    That term is an inverse Gaussian, and a share expit(|z|)^b of the proposals is kept.
    """
    tilt = 0.5 * abs(z) * b
    for _ in range(_PROPOSALS):
        half_chi2 = 0.5 * rng.standard_normal() ** 2
        x = 1.0 / (tilt + half_chi2 + math.sqrt(half_chi2 * (2.0 * tilt + half_chi2)))
        if rng.random() * (1.0 + tilt * x) > 1.0:
            x = 1.0 / (tilt * tilt * x)
        x *= b * b
        # Beyond 40, the chance of keeping it is below 1e-18.
        if x < 40.0 and _is_below_series(rng.random(), b, x):
            return 0.25 * x
    return math.nan


@inlined
def polya_gamma(rng: np.random.Generator, b: float, z: float) -> float:
    """A sum of draws, since PG(a, z) + PG(b, z) is PG(a + b, z)."""
    total, parts = 0.0, math.ceil(b)
    for _ in range(parts):
        total += polya_gamma_up_to_one(rng, b / parts, z)
    return total
