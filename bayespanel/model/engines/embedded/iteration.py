"""The compiled loop that takes a chain through a block of iterations."""

import math

import numpy as np

from ..problem import Shrinkage
from .arithmetic import add_column
from .bend_scale import bend_scale_moves
from .compiler import entry_point, inlined
from .extras import extra_moves, record_extras
from .global_scale import global_scale_moves
from .hamiltonian import hamiltonian_move
from .likelihood import log_likelihood
from .state import (
    BEND_STEPS,
    ROUNDS,
    SWAPS,
    SWEEP_EVERY,
    TAIL_TURNS,
    TAU_STEPS,
    TRAJECTORIES,
    Data,
    Extras,
    Layout,
    Scratch,
    State,
    Tuning,
)
from .swap import swap_moves
from .sweep import gibbs_sweep
from .tail import tail_move

TARGET_ACCEPTANCE = 0.8
RECORDED = (
    "tau",
    "slab",
    "total_log_likelihood",
    "acceptance_rate",
    "n_steps",
    "step_size",
    "handovers",
    "rho",
)


@inlined
def _refresh_eta(data: Data, state: State) -> None:
    """The moves update eta by differences, whose rounding errors must not build up."""
    for i in range(state.eta.size):
        state.eta[i] = 0.0
    for j in range(state.coef.size):
        add_column(state.eta, data.columns[j], state.coef[j])


@inlined
def _keep_out_of_tail(data: Data, state: State, ceiling: float) -> None:
    """For warm-up alone, which need not be exact. What it learnt there would not suit the bulk."""
    factor = ceiling / math.sqrt(state.global_variance[0])
    if factor < 1.0:
        state.global_variance[0] = ceiling**2
        for j in range(data.fixed_precision.size, state.coef.size):
            state.coef[j] *= factor
        _refresh_eta(data, state)


@entry_point
def advance(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    tuning: Tuning,
    work: Scratch,
    layout: Layout,
    extras: Extras,
    iterations: tuple[int, int, int],
    moments: np.ndarray,
    coefs: np.ndarray,
    prior_sds: np.ndarray,
    records: np.ndarray,
    extra_draws: np.ndarray,
) -> None:
    """Run iterations (first, stop, thin), writing iteration i to row i // thin of the outputs.

    In warm-up, when `moments` is not empty, the step size adapts as well.
    """
    first, stop, thin = iterations
    mix = tuning.mix
    for iteration in range(first, stop):
        if iteration % 32 == 0:
            _refresh_eta(data, state)
        total_acceptance, total_steps, handovers = 0.0, 0, 0
        for turn in range(mix[ROUNDS]):
            for _ in range(mix[TRAJECTORIES]):
                acceptance, steps = hamiltonian_move(rng, data, prior, state, tuning, work, moments)
                total_acceptance += acceptance
                total_steps += steps
                if moments.size > 0:
                    gain = moments[0, 0] ** -0.6
                    tuning.step_size[0] *= math.exp(gain * (acceptance - TARGET_ACCEPTANCE))
            if mix[SWEEP_EVERY] > 0 and iteration % mix[SWEEP_EVERY] == 0:
                chosen = work.every_column if turn == 0 else tuning.pool
                gibbs_sweep(rng, data, prior, state, work, chosen)
            if mix[SWAPS] > 0:
                handovers += swap_moves(rng, data, prior, state, tuning, work, mix[SWAPS])
            if mix[TAU_STEPS] > 0:
                global_scale_moves(rng, data, prior, state, mix[TAU_STEPS])

        extra_moves(rng, data, layout, extras, state, work)
        if mix[BEND_STEPS] > 0:
            bend_scale_moves(rng, data, prior, state, tuning, work, mix[BEND_STEPS])
        if moments.size == 0:
            for _ in range(mix[TAIL_TURNS]):
                tail_move(rng, data, prior, state, tuning.ladder, work)
        elif mix[TAIL_TURNS] > 0:
            _keep_out_of_tail(data, state, tuning.ladder.warm_up_ceiling)

        row = iteration // thin
        record_extras(extras, extra_draws[row])
        coef, prior_sd, record = coefs[row], prior_sds[row], records[row]
        global_variance, slab_precision = state.global_variance[0], state.slab_precision[0]
        local = state.local_variance[data.fixed_precision.size :]
        for j in range(coef.size):
            coef[j] = state.coef[j]
        for j in range(prior_sd.size):
            prior_sd[j] = 1.0 / math.sqrt(1.0 / (global_variance * local[j]) + slab_precision)
        record[0] = math.sqrt(global_variance)
        record[1] = 1.0 / math.sqrt(slab_precision)
        record[2] = log_likelihood(data, state.eta)
        record[3] = total_acceptance / (mix[ROUNDS] * mix[TRAJECTORIES])
        record[4] = total_steps
        record[5] = tuning.step_size[0]
        record[6] = handovers
        record[7] = math.sqrt(state.bend_variance[0])
