"""Move 6: the scale of the lines, tau, or that of the bends, tau * rho, with the other held.

Within the group that moves, a column that the data have switched on keeps its coefficient. The
others rest: they grow with the scale, and together cost one column. Who rests is an auxiliary
variable, as in a trajectory. The ridge has no lambdas of its own, so there a coin decides for all.
"""

import math
from typing import NamedTuple

import numpy as np

from ..problem import Shrinkage
from .arithmetic import add_column, local_scale, log_half_t, sum_log1p
from .compiler import inlined, kernel
from .likelihood import log_likelihood
from .state import Data, Scratch, State, Tuning

_INFORMATION_SHARE = 3.0  # of what a trajectory assumes


class _Group(NamedTuple):
    is_lines: bool
    resting: np.ndarray  # (column of the group,) tau squared lambda squared, or 0 if it is on
    on: np.ndarray  # lambda squared over its prior's scale, for those that are on
    resting_squares: float  # of the coefficients
    on_squares: float  # of the coefficients over their prior variances
    information: float  # a column rests with chance 1 / (1 + variance * information)


@inlined
def _log_density(
    data: Data, prior: Shrinkage, state: State, work: Scratch, group: _Group, growth: float
) -> float:
    """After the group's squared scale grows by `growth`."""
    tau = state.global_variance[0] * (growth if group.is_lines else 1.0)
    rho = state.bend_variance[0] * (1.0 / growth if group.is_lines else growth)
    total = log_half_t(tau / prior.global_scale**2, prior.global_df)
    total += 0.5 * (math.log(rho) - rho / prior.bend_scale**2 - group.on.size * math.log(growth))
    if prior.has_local:
        total -= 0.5 * (prior.local_df + 1.0) * sum_log1p(group.on, 1.0 / (growth * prior.local_df))
        total -= sum_log1p(group.resting, growth * group.information)
    else:
        total -= 0.5 * group.on_squares / growth
    slab_share = growth * state.slab_precision[0]
    total += 0.5 * (sum_log1p(group.resting, slab_share) - slab_share * group.resting_squares)
    change = math.sqrt(growth) - 1.0
    for i in range(work.eta.size):
        work.eta[i] = state.eta[i] + change * work.resting_eta[i]
    return total + log_likelihood(data, work.eta)


@inlined
def _columns(data: Data, is_lines: bool) -> tuple[int, int]:
    if is_lines:
        return data.fixed_precision.size, data.first_half
    return data.first_half, len(data.columns)


@inlined
def _divide(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    work: Scratch,
    is_lines: bool,
    information: float,
) -> _Group:
    first, stop = _columns(data, is_lines)
    count, resting_squares, on_squares, coin = 0, 0.0, 0.0, rng.random() < 0.5
    for i in range(work.resting_eta.size):
        work.resting_eta[i] = 0.0
    for j in range(first, stop):
        variance = state.global_variance[0] * state.local_variance[j]
        if rng.random() * (1.0 + variance * information) < 1.0 if prior.has_local else coin:
            work.resting_variance[j] = variance
            resting_squares += state.coef[j] ** 2
            add_column(work.resting_eta, data.columns[j], state.coef[j])
        else:
            work.resting_variance[j] = 0.0
            work.inverse_local[count] = state.local_variance[j] / local_scale(data, state, j)
            on_squares += state.coef[j] ** 2 / variance
            count += 1
    resting, on = work.resting_variance[first:stop], work.inverse_local[:count]
    return _Group(is_lines, resting, on, resting_squares, on_squares, information)


@inlined
def _grow(
    data: Data, prior: Shrinkage, state: State, work: Scratch, is_lines: bool, growth: float
) -> None:
    (first, stop), factor = _columns(data, is_lines), math.sqrt(growth)
    for j in range(first, stop):
        rests = work.resting_variance[j] > 0.0
        state.coef[j] *= factor if rests else 1.0
        state.local_variance[j] *= growth if rests or not prior.has_local else 1.0
    add_column(state.eta, work.resting_eta, factor - 1.0)
    state.bend_variance[0] *= 1.0 / growth if is_lines else growth
    if is_lines:
        state.global_variance[0] *= growth
        for j in range(first, state.coef.size):
            state.local_variance[j] /= growth


@kernel
def bend_scale_moves(
    rng: np.random.Generator,
    data: Data,
    prior: Shrinkage,
    state: State,
    tuning: Tuning,
    work: Scratch,
    count: int,
    backwards: bool,
) -> None:
    """Take `count` Metropolis steps in the log of each of the two scales."""
    information = _INFORMATION_SHARE * tuning.information[0]
    for turn in range(2):
        group = _divide(rng, data, prior, state, work, turn == backwards, information)
        growth, stride = 1.0, 4.0 / math.sqrt(1.0 + group.on.size)
        current = _log_density(data, prior, state, work, group, growth)
        for _ in range(count):
            candidate = growth * math.exp(stride * rng.standard_normal())
            proposed = _log_density(data, prior, state, work, group, candidate)
            if rng.random() < math.exp(proposed - current):
                growth, current = candidate, proposed
        _grow(data, prior, state, work, group.is_lines, growth)
