"""The rules by which warm-up sets scales, trajectory length and the mix of moves.

Costs are rough nanoseconds from a formula, never from a clock, so that a seed fixes the draws.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from ..problem import Shrinkage
from .ladder import MAX_STEPS, build_ladder
from .likelihood import augmentation_draws, rough_intercept, working_weights
from .state import (
    EXACT_EVERY,
    GAUSSIAN_CODE,
    ROUNDS,
    SWAPS,
    SWEEP_EVERY,
    TAU_STEPS,
    TRAJECTORIES,
    Data,
    State,
    Tuning,
)

POOL_SIZE = 200
TICKETS_BY_RANK = np.maximum(POOL_SIZE // (np.arange(POOL_SIZE) + 4), 1)
# A marker's own curvature overstates how well it is known, as others can make up for it.
INFORMATION_SHARE = 0.15
PATH_IN_WIDTHS = 3.0
LEAST_ACCEPTANCE = 0.6  # of a digest. Below it, rejections come in long runs


def initial_tuning(data: Data, prior: Shrinkage) -> Tuning:
    n_columns, n_fixed = len(data.columns), len(data.fixed_precision)
    n_markers = n_columns - n_fixed
    scale = np.ones(2 * n_columns + 2)  # 0 freezes the coordinates that this model lacks
    curvature = working_weights(data, rough_intercept(data)).sum()
    scale[:n_fixed] = (curvature + data.fixed_precision) ** -0.5
    scale[n_columns : n_columns + n_fixed] = 0
    scale[n_columns:-2] *= prior.has_local
    scale[-2:] = n_markers > 0, n_markers > 0 and prior.has_slab
    pool_size = min(n_markers, POOL_SIZE)
    # Under a normal likelihood too large a tau fits badly, so there is no long tail.
    is_wide = data.first_half - n_fixed > 2 * data.capacity and data.likelihood != GAUSSIAN_CODE
    tail_turns = 16 * (prior.has_local and is_wide)
    tuning = Tuning(
        step_size=np.array([0.1]),
        steps=np.array([6.0]),
        scale=scale,
        information=np.full(n_columns, INFORMATION_SHARE * curvature),
        centre=np.zeros(n_columns),
        active_above=np.array([max(n_markers / 64 - 1, 0) ** 2 * float(prior.has_local)]),
        pool=np.zeros(pool_size, np.int64),
        tickets=np.zeros(TICKETS_BY_RANK[:pool_size].sum(), np.int64),
        tickets_held=np.zeros(n_columns),
        mix=np.array([1, 1, 1, 0, 0, tail_turns, 3 * (data.first_half < n_columns), 1]),
        ladder=build_ladder(data, prior, curvature),
    )
    set_pool(tuning, data, np.abs(data.association))
    return tuning


def set_geometry(tuning: Tuning, data: Data, coefs: np.ndarray) -> None:
    """Set each column's centre and information from a few recent draws."""
    weights = working_weights(data, coefs @ data.columns).mean(axis=0).astype(np.float32)
    weights += np.float32(1e-30) * data.columns[0]  # tiny ones round to zero
    tuning.centre[1:] = data.columns[1:] @ weights / weights.sum()
    curvature = np.einsum("ji,ji,i->j", data.columns, data.columns, weights)
    curvature = (curvature - tuning.centre**2 * weights.sum()).clip(min=0)
    tuning.information[:] = INFORMATION_SHARE * curvature
    n_fixed = len(data.fixed_precision)
    tuning.scale[:n_fixed] = (curvature[:n_fixed] + data.fixed_precision) ** -0.5


def set_pool(tuning: Tuning, data: Data, importance: np.ndarray) -> None:
    """Pool the markers that rank high by association or by `importance`, favouring the first."""
    n_fixed = len(data.fixed_precision)
    ranks = [(-by[n_fixed:]).argsort().argsort() for by in (np.abs(data.association), importance)]
    tuning.pool[:] = n_fixed + np.minimum(*ranks).argsort(kind="stable")[: len(tuning.pool)]
    tuning.tickets[:] = np.repeat(tuning.pool, TICKETS_BY_RANK[: len(tuning.pool)])
    tuning.tickets_held[:] = np.bincount(tuning.tickets, minlength=len(data.columns))


def set_scales(tuning: Tuning, data: Data, moments: np.ndarray) -> float:
    """Scale each coordinate by (variance / mean squared force)^(1/4); return the path length.

    The path is a fixed multiple of the widest coordinate's spread in the new units.
    """
    count, total, squares, forces = moments.T
    spread, df = squares - total**2 / count.clip(min=1), (count - 1).clip(min=0)
    variance, curvature = spread / df.clip(min=1), forces / count.clip(min=1)
    n_columns, n_fixed = len(data.columns), len(data.fixed_precision)
    # A marker seldom seen in a trajectory borrows twenty visits from the average marker.
    for part in slice(n_fixed, n_columns), slice(n_columns + n_fixed, 2 * n_columns):
        for estimate, sums, visits in (variance, spread, df), (curvature, forces, count):
            average = sums[part].sum() / max(visits[part].sum(), 1)
            estimate[part] = (sums[part] + 20 * average) / (visits[part] + 20)
    known = (tuning.scale > 0) & (variance > 1e-12) & (curvature > 0)
    tuning.scale[known] = (variance[known] / curvature[known]) ** 0.25
    return PATH_IN_WIDTHS * np.max(variance[known] * curvature[known], initial=1.0) ** 0.25


def set_steps(tuning: Tuning, path_length: float) -> None:
    tuning.steps[0] = min(path_length / tuning.step_size[0], MAX_STEPS)


def set_active_share(
    tuning: Tuning, data: Data, prior: Shrinkage, states: list[State], prior_sds: np.ndarray
) -> None:
    """Let trajectories take the markers that the data have switched on, and some dozens more."""
    n_fixed = len(data.fixed_precision)
    local = np.array([state.local_variance[n_fixed:] for state in states])
    freedom = prior_sds.astype(float) ** 2 * tuning.information[n_fixed:] / INFORMATION_SHARE
    wanted = 56 + 1.5 * (freedom / (1 + freedom)).sum(axis=1).mean()
    tuning.active_above[0] = 0.0
    if prior.has_local and local.shape[1] > 1.5 * wanted:
        wanted *= len(states)
        log_threshold = brentq(lambda t: (local / (local + np.exp(t))).sum() - wanted, -200, 200)
        tuning.active_above[0] = np.exp(log_threshold)


class Costs(NamedTuple):
    trajectory: float
    sweep: float
    swap: float
    heavy_rows: float  # what weights above 1 add to a sweep

    @classmethod
    def estimate(cls, tuning: Tuning, data: Data, state: State, rows: int = 0) -> "Costs":
        """With `rows`, for a digest of so many."""
        n_columns, n_subjects = len(data.columns), rows or len(data.outcome)
        local = state.local_variance
        active = (local / (local + tuning.active_above[0])).sum() + len(data.fixed_precision)
        step = 150 + 0.5 * n_subjects + active * (5 + 0.06 * n_subjects)
        return cls(
            trajectory=(tuning.steps[0] + 4) * step + 60 * active + 4 * n_columns,
            sweep=40 * n_subjects + n_columns * (40 + 0.2 * n_subjects),
            swap=40 + n_subjects,
            heavy_rows=0 if rows else 40 * (augmentation_draws(data) - data.n_subjects),
        )

    def iteration(self, mix: np.ndarray) -> float:
        one_round = mix[TRAJECTORIES] * self.trajectory + mix[SWAPS] * self.swap
        one_round += self.heavy_rows / max(mix[SWEEP_EVERY], 1)
        return mix[ROUNDS] * one_round + self.sweep


def shortcut_gain(tuning: Tuning, data: Data, state: State) -> float:
    """How many times quicker an iteration on a digest would be, with its check."""
    n_columns, n_subjects = data.columns.shape
    rank = (n_columns + data.first_half) // 2
    exact, short = (Costs.estimate(tuning, data, state, n).iteration(tuning.mix) for n in (0, rank))
    return exact / (short + n_subjects * (6 + 0.12 * n_columns))


def set_shortcuts(tuning: Tuning, gain: float, acceptance: float) -> None:
    """Exact iterations go on, to leave any tail where the digest is poor."""
    pays = acceptance > LEAST_ACCEPTANCE and gain * acceptance / (2 - acceptance) > 1.2
    tuning.mix[EXACT_EVERY] = round(gain * (16 if acceptance > 0.9 else 2)) if pays else 1


def set_mix(
    tuning: Tuning, data: Data, prior: Shrinkage, state: State, handover_rate: float
) -> None:
    """Share the time among the moves.

    Where every marker is in the trajectory, the other moves only guard against separate modes.
    Where most rest, sweeps and swaps are what switches markers on and off.
    """
    costs = Costs.estimate(tuning, data, state)
    n_markers = len(data.columns) - len(data.fixed_precision)
    mix, sweep_in_trajectories = tuning.mix, costs.sweep / costs.trajectory
    if tuning.active_above[0] > 0:
        mix[ROUNDS], mix[SWEEP_EVERY] = np.clip(round(sweep_in_trajectories), 1, 8), 1
    else:
        mix[ROUNDS], mix[SWEEP_EVERY] = 1, np.clip(round(4 * sweep_in_trajectories), 1, 16)
    # Sweeps are spaced out until large weights cost no more than the rest of an iteration.
    usual = costs.trajectory + costs.sweep / mix[ROUNDS]
    mix[SWEEP_EVERY] = max(mix[SWEEP_EVERY], np.ceil(costs.heavy_rows / usual))
    if prior.has_local and n_markers > 1:
        # Stand-ins are common once markers outnumber subjects. Swaps get no more time than it
        # takes to hand over every other round, and little if they never succeed.
        affordable = costs.trajectory / costs.swap
        enough = 0.5 / handover_rate if handover_rate else 0
        lines = data.first_half - len(data.fixed_precision)
        share = np.clip(min(lines / data.n_subjects / 4, enough / affordable), 0.05, 1)
        mix[SWAPS] = max(round(share * affordable), 1)
    mix[TAU_STEPS] = 0 if not (prior.has_local and n_markers) else 3 if n_markers < 500 else 1
