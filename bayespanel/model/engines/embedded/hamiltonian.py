"""Move 1: a Hamiltonian trajectory with the scales and the step that warm-up has learnt."""

import math

import numpy as np

from ..problem import Shrinkage
from .compiler import inlined, kernel
from .state import Data, Scratch, State, Tuning
from .trajectory import accept_or_stay, choose_active, leapfrog, pack, set_force


@inlined
def _chance_of_caution(global_variance: float, threshold: float) -> float:
    """It rises as tau grows until even the markers that rest have sizeable effects."""
    return 0.05 + 0.85 * (1.0 - 1.0 / (1.0 + 2.0 * global_variance * threshold)) ** 2


@kernel
def hamiltonian_move(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    tuning: Tuning,
    work: Scratch,
    moments: np.ndarray,
) -> tuple[float, int]:
    """Make one move in place; return its acceptance probability and its number of steps.

    Unless `moments` is empty, each coordinate's count, sum, sum of squares and sum of squared
    forces are added to it for warm-up.
    """
    threshold = tuning.active_above[0]
    chosen = choose_active(rng, data, state, threshold, work)
    count = chosen[0]
    for slot in range(count):
        j = work.active[slot]
        work.information[slot], work.centre[slot] = tuning.information[j], tuning.centre[j]
    pack(data, state, work, count)
    set_force(data, prior, threshold, work, count)

    n_steps = 1 + int(tuning.steps[0] * (0.5 + rng.random()))
    step_size = tuning.step_size[0] * (0.75 + 0.5 * rng.random())
    chance = _chance_of_caution(state.global_variance[0], threshold)
    cautious = rng.random() < chance
    if cautious:
        step_size *= 0.25  # the way out of a corner too stiff for the usual step
    for k in range(2 * count + 2):
        work.step[k] = step_size * tuning.scale[work.coordinate[k]]
        if moments.size > 0:
            row = moments[work.coordinate[k]]
            row[0] += 1.0
            row[1] += work.position[k]
            row[2] += work.position[k] ** 2
            row[3] += work.force[k] ** 2

    log_ratio = leapfrog(rng, data, prior, state, work, threshold, chosen, n_steps)
    reverse = _chance_of_caution(math.exp(2.0 * work.position[2 * count]), threshold)
    log_ratio += math.log(reverse / chance if cautious else (1.0 - reverse) / (1.0 - chance))
    return accept_or_stay(rng, prior, state, work, count, log_ratio), n_steps
