"""Move 2: a Gibbs sweep in which each marker may jump between off and on.

Once augmented, the likelihood is Gaussian, so a coefficient can be integrated out while its lambda
is redrawn.
"""

import math

import numpy as np

from ..problem import Shrinkage
from .arithmetic import add_column, local_scale
from .compiler import inlined, kernel
from .likelihood import augment, log_likelihood
from .sets import stand_in
from .state import CONDITIONAL_CODE, Data, Scratch, State

_BLOCK = 16


@inlined
def _cauchy_squared(rng: np.random.Generator) -> float:
    """The slope to a point in the quarter disc, which is quicker to find than a tangent."""
    a, b = (1.0 - rng.random()) ** 2, (1.0 - rng.random()) ** 2
    for _ in range(100):  # the chance of missing it every time is below 1e-66
        if a + b < 1.0:
            break
        a, b = (1.0 - rng.random()) ** 2, (1.0 - rng.random()) ** 2
    return a / b


@inlined
def _tail_boost(local: float, tail_start: float, tail_share: float) -> float:
    """The proposal's density over the half-Cauchy's, at lambda squared = `local`."""
    if local < tail_start:
        return 1.0 - tail_share
    return 1.0 - tail_share + tail_share * 0.5 * math.pi * math.sqrt(tail_start) * (1 + 1 / local)


@inlined
def _redraw_local(
    rng: np.random.Generator,
    prior: Shrinkage,
    state: State,
    scale: float,
    current: float,
    a: float,
    r: float,
) -> float:
    """Metropolis step for lambda squared under the marginal likelihood of curvature a, score r.

    The proposal mixes a half-Cauchy with a Pareto tail where the marker would be on. The tail's
    share is a rough posterior probability, and does not depend on the current lambda.
    """
    local, slab_precision = current / scale, state.slab_precision[0]
    global_precision = 1.0 / (state.global_variance[0] * scale)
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
        return proposed * scale
    return current


@kernel
def _redraw_columns(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    work: Scratch,
    chosen: np.ndarray,
    backwards: bool,
) -> None:
    """Redraw the coefficient of each chosen column in turn, and a marker's lambda before it."""
    omega, kappa, eta = work.omega, work.kappa, state.eta
    for turn in range(chosen.size):
        j = chosen[chosen.size - 1 - turn if backwards else turn]
        column = data.columns[j]
        a, r = 0.0, 0.0
        for i in range(eta.size):
            a += omega[i] * column[i] * column[i]
            r += column[i] * (kappa[i] - omega[i] * eta[i])
        r += a * state.coef[j]
        if j < data.fixed_precision.size:
            precision = data.fixed_precision[j]
        else:
            local = state.local_variance[j]
            if prior.has_local:
                local = _redraw_local(rng, prior, state, local_scale(data, state, j), local, a, r)
                state.local_variance[j] = local
            precision = 1.0 / (state.global_variance[0] * local) + state.slab_precision[0]
        variance = 1.0 / (precision + a)
        coef = variance * r + math.sqrt(variance) * rng.standard_normal()
        add_column(eta, column, coef - state.coef[j])
        state.coef[j] = coef


@inlined
def _propose_block(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    work: Scratch,
    block: np.ndarray,
    current: float,
) -> float:
    """Sweep these columns under a Gaussian stand-in, and correct for it by a Metropolis step.

    The stand-in is fitted with their coefficients at zero, so that it is the same from either end,
    and a coin sets the direction, so that the sweep is reversible. Returns the log-likelihood.
    """
    eta, before = state.eta, work.resting_eta
    for i in range(eta.size):
        work.eta[i] = before[i] = eta[i]
    for slot, j in enumerate(block):
        work.coef[slot], work.inverse_local[slot] = state.coef[j], state.local_variance[j]
        add_column(work.eta, data.columns[j], -state.coef[j])
    stand_in(data, work.eta, work.omega, work.kappa)
    _redraw_columns(rng, data, prior, state, work, block, rng.random() < 0.5)
    proposed, assumed = log_likelihood(data, eta), 0.0
    for i in range(eta.size):
        midway = 0.5 * (eta[i] + before[i])
        assumed += (eta[i] - before[i]) * (work.kappa[i] - work.omega[i] * midway)
    if rng.random() < math.exp(proposed - current - assumed):
        return proposed
    for i in range(eta.size):
        eta[i] = before[i]
    for slot, j in enumerate(block):
        state.coef[j], state.local_variance[j] = work.coef[slot], work.inverse_local[slot]
    return current


@kernel
def gibbs_sweep(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    work: Scratch,
    chosen: np.ndarray,
    backwards: bool,
) -> None:
    if data.likelihood != CONDITIONAL_CODE:
        augment(rng, data, state.eta, work.omega, work.kappa)
        _redraw_columns(rng, data, prior, state, work, chosen, backwards)
        return
    current = log_likelihood(data, state.eta)
    for stop in range(1 + int(rng.random() * _BLOCK), chosen.size + _BLOCK, _BLOCK):
        block = chosen[max(stop - _BLOCK, 0) : stop]
        current = _propose_block(rng, data, prior, state, work, block, current)
