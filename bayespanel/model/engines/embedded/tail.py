"""Move 5: a trajectory whose settings suit the current tau.

With far more markers than subjects, a large tau fits any outcome, so the posterior has a long tail
there. Hundreds of markers are on and each subject is a steep wall, which takes short steps, many
of them, and more markers in the trajectory than move 1 has.

Settings that depended on tau itself would make the move irreversible. They depend instead on an
anchor, log tau plus a standard normal: an auxiliary variable whose density enters the accept step.
"""

import math

import numpy as np

from ..problem import Shrinkage
from .compiler import inlined, kernel
from .state import Data, Ladder, Scratch, State
from .sweep import gibbs_sweep
from .trajectory import accept_or_stay, choose_active, leapfrog, pack, set_force

# Of log lambda and log c squared, where z has 1.
_LOCAL_SCALE, _SLAB_SCALE = 1.5, 0.5


@inlined
def _set_steps(
    data: Data, prior: Shrinkage, ladder: Ladder, rung: int, step: float, work: Scratch, count: int
) -> None:
    for slot in range(count):
        is_marker = slot >= data.fixed_precision.size
        work.information[slot], work.centre[slot] = ladder.information[rung], 0.0
        work.step[slot] = step if is_marker else step * ladder.fixed_scale[rung]
        work.step[count + slot] = step * _LOCAL_SCALE * is_marker
    work.step[2 * count] = step * ladder.global_scale
    work.step[2 * count + 1] = step * _SLAB_SCALE * prior.has_slab


@kernel
def tail_move(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    ladder: Ladder,
    work: Scratch,
) -> None:
    """Draw an anchor and, with the chance of the rung below it, make one move in place."""
    noise = rng.standard_normal()
    anchor = 0.5 * math.log(state.global_variance[0]) + noise
    rung = -1
    for log_tau in ladder.log_tau:
        rung += log_tau < anchor
    if rung < 0 or rng.random() >= ladder.chance[rung]:
        return

    threshold = ladder.active_above[rung]
    chosen = choose_active(rng, data, state, threshold, work)
    count = chosen[0]
    _set_steps(data, prior, ladder, rung, ladder.step[rung] * (0.5 + rng.random()), work, count)
    pack(data, state, work, count)
    set_force(data, prior, threshold, work, count)
    log_ratio = leapfrog(rng, data, prior, state, work, threshold, chosen, ladder.steps[rung])
    log_ratio += 0.5 * (noise**2 - (anchor - work.position[2 * count]) ** 2)
    accept_or_stay(rng, prior, state, work, count, log_ratio)
    # The resting markers help to fit the outcome too, and would hold tau if they never changed.
    if rng.random() < ladder.sweep_chance:
        gibbs_sweep(rng, data, prior, state, work, work.every_column, rng.random() < 0.5)
