"""Move 2: a Gibbs sweep in which each marker may jump between off and on.

Given Polya-Gamma weights (Polson, Scott and Windle 2013) the likelihood is Gaussian, so a
coefficient can be integrated out while its lambda is redrawn.
"""

import math

import numpy as np

from ..problem import Shrinkage
from .arithmetic import add_column
from .compiler import inlined, kernel
from .state import Data, Scratch, State


@inlined
def polya_gamma(rng: np.random.Generator, eta: float) -> float:
    """An exact PG(1, eta) draw, by rejection from the first term of its density's series.

    That term is an inverse Gaussian, and a share expit(|eta|) of the proposals is kept.
    """
    tilt = 0.5 * abs(eta)
    while True:
        half_chi2 = 0.5 * rng.standard_normal() ** 2
        x = 1.0 / (tilt + half_chi2 + math.sqrt(half_chi2 * (2.0 * tilt + half_chi2)))
        if rng.random() * (1.0 + tilt * x) > 1.0:
            x = 1.0 / (tilt * tilt * x)
        if not x < 40.0:  # the chance of keeping it is below 1e-18
            continue
        # The density over its first term is the sum of (-1)^n (2n + 1) q^(n (n + 1) / 2).
        q = math.exp(-4.0 / x)
        ratio, power, term, odd = 1.0, q, -q, 3.0
        while abs(term) > 1e-17:
            ratio += odd * term
            power *= q
            term *= -power
            odd += 2.0
        if rng.random() < ratio:
            return 0.25 * x


@inlined
def _cauchy_squared(rng: np.random.Generator) -> float:
    while True:
        a, b = (1.0 - rng.random()) ** 2, (1.0 - rng.random()) ** 2
        if a + b < 1.0:
            return a / b


@inlined
def _tail_boost(local: float, tail_start: float, tail_share: float) -> float:
    """The proposal's density over the half-Cauchy's, at lambda squared = `local`."""
    if local < tail_start:
        return 1.0 - tail_share
    return 1.0 - tail_share + tail_share * 0.5 * math.pi * math.sqrt(tail_start) * (1 + 1 / local)


@inlined
def _redraw_local(
    rng: np.random.Generator, prior: Shrinkage, state: State, local: float, a: float, r: float
) -> float:
    """Metropolis step for lambda squared under the marginal likelihood of curvature a, score r.

    The proposal mixes a half-Cauchy with a Pareto tail where the marker would be on. The tail's
    share is a rough posterior probability, and does not depend on the current lambda.
    """
    global_precision, slab_precision = 1.0 / state.global_variance[0], state.slab_precision[0]
    tail_share, tail_start = 0.0, math.inf
    if r * r > 3.0 * a:
        tail_start = max(1.0 / a, (0.5 * r / a) ** 2) * global_precision
        odds = 0.2 * math.exp(min(0.5 * r * r / (a + slab_precision), 50.0)) * a / (r * r)
        odds /= math.sqrt(tail_start)
        tail_share = min(0.9, odds / (1.0 + odds))
    if tail_share > 0.0 and rng.random() < tail_share:
        proposed = tail_start / (1.0 - rng.random()) ** 2
    else:
        proposed = _cauchy_squared(rng)

    old, new = (
        global_precision / local + slab_precision,
        global_precision / proposed + slab_precision,
    )
    old_variance, new_variance = 1.0 / (old + a), 1.0 / (new + a)
    ratio = math.sqrt(new * new_variance / (old * old_variance))
    if tail_share > 0.0:
        ratio *= _tail_boost(local, tail_start, tail_share)
        ratio /= _tail_boost(proposed, tail_start, tail_share)
    df = prior.local_df
    if df != 1.0:
        ratio *= ((df + local) / (df + proposed)) ** (0.5 * df + 0.5)
        ratio *= (1.0 + proposed) / (1.0 + local)
    exponent, uniform = 0.5 * r * r * (new_variance - old_variance), rng.random()
    # exp(x) >= 1 + x settles nearly every marker without calling exp.
    if uniform < ratio * (1.0 + exponent) or uniform < ratio * math.exp(exponent):
        return proposed
    return local


@kernel
def gibbs_sweep(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    work: Scratch,
    chosen: np.ndarray,
) -> None:
    """Redraw the coefficient of each chosen column in turn, and a marker's lambda before it."""
    omega, eta = work.omega, state.eta
    for i in range(data.n_subjects):
        omega[i] = polya_gamma(rng, eta[i])
    for j in chosen:
        column = data.columns[j]
        a, r = 0.0, 0.0
        for i in range(eta.size):
            a += omega[i] * column[i] * column[i]
            r += column[i] * (data.outcome[i] - 0.5 - omega[i] * eta[i])
        r += a * state.coef[j]
        if j < data.fixed_precision.size:
            precision = data.fixed_precision[j]
        else:
            local = state.local_variance[j]
            if prior.has_local:
                local = state.local_variance[j] = _redraw_local(rng, prior, state, local, a, r)
            precision = 1.0 / (state.global_variance[0] * local) + state.slab_precision[0]
        variance = 1.0 / (precision + a)
        coef = variance * r + math.sqrt(variance) * rng.standard_normal()
        add_column(eta, column, coef - state.coef[j])
        state.coef[j] = coef
