"""The compiled loop that takes a chain through a block of iterations."""

import math

import numpy as np

from ..problem import Shrinkage
from .arithmetic import set_predictor
from .bend_scale import bend_scale_moves
from .compiler import entry_point, inlined, kernel
from .digest import Shortcut
from .extras import extra_moves, record_extras
from .global_scale import global_scale_moves
from .hamiltonian import hamiltonian_move
from .likelihood import log_likelihood
from .state import (
    BEND_STEPS,
    EXACT_EVERY,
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
    "shortcuts",
)


@inlined
def _keep_out_of_tail(data: Data, state: State, work: Scratch, ceiling: float) -> None:
    """For warm-up alone, which need not be exact. What it learnt there would not suit the bulk."""
    factor = ceiling / math.sqrt(state.global_variance[0])
    if factor < 1.0:
        state.global_variance[0] = ceiling**2
        for j in range(data.fixed_precision.size, state.coef.size):
            state.coef[j] *= factor
        set_predictor(state.eta, data, state.coef, work)


@kernel
def _main_moves(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    tuning: Tuning,
    work: Scratch,
    moments: np.ndarray,
    may_sweep: bool,
    backwards: bool,
) -> tuple[float, int, int]:
    """Returns the trajectories' total acceptance and steps, and the swaps' handovers."""
    mix, total_acceptance, total_steps, handovers = tuning.mix, 0.0, 0, 0
    last = 4 * mix[ROUNDS]
    for stage in range(last + 1):
        turn, move = divmod(last - stage if backwards else stage, 4)
        if turn == mix[ROUNDS]:
            if mix[BEND_STEPS] > 0:
                bend_scale_moves(rng, data, prior, state, tuning, work, mix[BEND_STEPS], backwards)
        elif move == 0:
            for _ in range(mix[TRAJECTORIES]):
                acceptance, steps = hamiltonian_move(rng, data, prior, state, tuning, work, moments)
                total_acceptance += acceptance
                total_steps += steps
                if moments.size > 0:
                    gain = moments[0, 0] ** -0.6
                    tuning.step_size[0] *= math.exp(gain * (acceptance - TARGET_ACCEPTANCE))
        elif move == 1 and may_sweep:
            chosen = work.every_column if turn == 0 else tuning.pool
            gibbs_sweep(rng, data, prior, state, work, chosen, backwards)
        elif move == 2 and mix[SWAPS] > 0:
            handovers += swap_moves(rng, data, prior, state, tuning, work, mix[SWAPS])
        elif move == 3 and mix[TAU_STEPS] > 0:
            global_scale_moves(rng, data, prior, state, mix[TAU_STEPS])
    return total_acceptance, total_steps, handovers


@inlined
def _copy_parameters(source: State, target: State) -> None:
    for j in range(source.coef.size):
        target.coef[j], target.local_variance[j] = source.coef[j], source.local_variance[j]
    target.global_variance[0] = source.global_variance[0]
    target.bend_variance[0] = source.bend_variance[0]
    target.slab_precision[0] = source.slab_precision[0]


@inlined
def _set_out(shortcut: Shortcut) -> float:
    """Returns the digest's log-likelihood."""
    _copy_parameters(shortcut.state, shortcut.before)
    set_predictor(shortcut.state.eta, shortcut.data, shortcut.state.coef, shortcut.work)
    return log_likelihood(shortcut.data, shortcut.state.eta)


@inlined
def _check_shortcut(
    rng: np.random.Generator,
    data: Data,
    state: State,
    work: Scratch,
    shortcut: Shortcut,
    assumed_before: float,
) -> bool:
    """The Metropolis step that corrects for the digest."""
    set_predictor(work.eta, data, state.coef, work)
    gain = log_likelihood(data, work.eta) - log_likelihood(data, state.eta)
    assumed = log_likelihood(shortcut.data, shortcut.state.eta) - assumed_before
    if not rng.random() < math.exp(gain - assumed):
        _copy_parameters(shortcut.before, state)
        return False
    for i in range(state.eta.size):
        state.eta[i] = work.eta[i]
    return True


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
    shortcut: Shortcut,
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
        cycle, place = divmod(iteration, mix[EXACT_EVERY])
        is_short, taken = place < mix[EXACT_EVERY] - 1, False
        if iteration % 32 == 0 and not is_short:
            # The moves update eta by differences, whose rounding errors must not build up.
            set_predictor(state.eta, data, state.coef, work)
        may_sweep = mix[SWEEP_EVERY] > 0 and (is_short or cycle % mix[SWEEP_EVERY] == 0)
        on = shortcut if is_short else Shortcut(data, state, work, state)
        assumed = _set_out(shortcut) if is_short else 0.0
        # A coin for the order of the moves makes the whole reversible, as a proposal must be.
        backwards = is_short and rng.random() < 0.5
        total_acceptance, total_steps, handovers = _main_moves(
            rng, on.data, prior, on.state, tuning, on.work, moments, may_sweep, backwards
        )
        if is_short:
            taken = _check_shortcut(rng, data, state, work, shortcut, assumed)

        extra_moves(rng, data, layout, extras, state, work)
        if moments.size == 0:
            for _ in range(mix[TAIL_TURNS]):
                tail_move(rng, data, prior, state, tuning.ladder, work)
        elif mix[TAIL_TURNS] > 0:
            _keep_out_of_tail(data, state, work, tuning.ladder.warm_up_ceiling)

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
        record[8] = taken
