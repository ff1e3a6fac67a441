"""Move 4: tau alone, with every tau * lambda held fixed, or every standardised coefficient."""

import math

import numpy as np

from ..problem import Shrinkage
from .arithmetic import add_columns, log_half_t, sum_log1p
from .compiler import inlined, kernel
from .likelihood import log_likelihood
from .state import RESCALINGS, Data, Scratch, State, Tuning


@inlined
def _log_density(prior: Shrinkage, state: State, local: np.ndarray, growth: float) -> float:
    """The prior of log tau and every log lambda, after tau squared grows by `growth`."""
    total = log_half_t(growth * state.global_variance[0] / prior.global_scale**2, prior.global_df)
    total -= 0.5 * local.size * math.log(growth)
    return total - 0.5 * (prior.local_df + 1.0) * sum_log1p(local, 1.0 / (growth * prior.local_df))


@kernel
def global_scale_moves(
    rng: np.random.Generator, data: Data, prior: Shrinkage, state: State, count: int
) -> None:
    """Take `count` Metropolis steps along the ridge, where the likelihood does not change."""
    local = state.local_variance[data.fixed_precision.size :]
    # Each lambda gives about half a unit of information on log tau.
    stride = 2.0 * 2.4 * math.sqrt(2.0 / (local.size + 1.0))
    growth = 1.0
    current = _log_density(prior, state, local, growth)
    for _ in range(count):
        candidate = growth * math.exp(stride * rng.standard_normal())
        proposed = _log_density(prior, state, local, candidate)
        if rng.random() < math.exp(proposed - current):
            growth, current = candidate, proposed
    state.global_variance[0] *= growth
    for j in range(local.size):
        local[j] /= growth


@inlined
def depth_in_tail(global_variance: float, threshold: float) -> float:
    """From 0 to 1, as tau grows until even the markers that rest have sizeable effects.

    With far more markers than subjects, a large tau fits any outcome, so the posterior has a long
    tail there. It is too stiff for the moves that suit the bulk.
    """
    return 1.0 - 1.0 / (1.0 + 2.0 * global_variance * threshold)


@kernel
def rescaling_moves(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    tuning: Tuning,
    work: Scratch,
) -> None:
    """Metropolis steps in which each coefficient follows its prior scale.

    Each costs a pass over the table, so it is tried only with the chance `depth_in_tail`.
    """
    n_fixed, n_columns = data.fixed_precision.size, state.coef.size
    chosen, change = work.active[: (n_columns + 3) & ~3], work.coef
    for j in range(chosen.size):
        chosen[j], change[j] = min(j, n_columns - 1), 0.0
    current = log_likelihood(data, state.eta)
    for _ in range(tuning.mix[RESCALINGS]):
        variance, threshold = state.global_variance[0], tuning.active_above[0]
        if rng.random() >= depth_in_tail(variance, threshold):
            continue
        growth = math.exp(0.2 * 8.0 ** rng.random() * rng.standard_normal())
        slab_share = variance * state.slab_precision[0]
        for j in range(n_fixed, n_columns):
            held_in = slab_share * state.local_variance[j]
            factor = math.sqrt(growth * (1.0 + held_in) / (1.0 + growth * held_in))
            change[j] = state.coef[j] * (factor - 1.0)
        for i in range(work.eta.size):
            work.eta[i] = state.eta[i]
        add_columns(work.eta, data.columns, chosen, change)
        proposed, relative = log_likelihood(data, work.eta), variance / prior.global_scale**2
        log_ratio = proposed - current + log_half_t(growth * relative, prior.global_df)
        tries = depth_in_tail(growth * variance, threshold) / depth_in_tail(variance, threshold)
        if rng.random() < tries * math.exp(log_ratio - log_half_t(relative, prior.global_df)):
            current, state.global_variance[0] = proposed, growth * variance
            for j in range(n_fixed, n_columns):
                state.coef[j] += change[j]
            for i in range(work.eta.size):
                state.eta[i] = work.eta[i]
