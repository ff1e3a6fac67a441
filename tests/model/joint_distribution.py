"""A test that one move leaves the posterior invariant, run as a script on some copy of the package.

Parameters drawn from the prior, with outcomes drawn from them, are a draw from those outcomes'
posterior. A valid move keeps that joint distribution, so no statistic's mean may change. For each
move named, this prints the largest change in standard errors and the share of states that moved.
"""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from bayespanel import TimeToEvent
from bayespanel.model.engines.embedded import digest as digest_module
from bayespanel.model.engines.embedded import extras as extras_module
from bayespanel.model.engines.embedded import state as state_module
from bayespanel.model.engines.embedded.chain import Chain
from bayespanel.model.engines.embedded.digest import digest_of
from bayespanel.model.engines.embedded.extras import with_extras
from bayespanel.model.engines.embedded.sets import conditional_of
from bayespanel.model.engines.embedded.state import EXACT_EVERY, Scratch, laid_out
from bayespanel.model.engines.embedded.tuning import set_pool
from bayespanel.model.engines.problem import Problem, Shrinkage
from bayespanel.outcomes.censored import TimeCurve
from bayespanel.outcomes.continuous import GAUSSIAN
from bayespanel.outcomes.reading import designed, read_continuous, read_outcome

SUBJECTS, MARKERS, HALVES = 20, 6, 3
HORSESHOE = Shrinkage(0.4, 2.0, True, 1.5, True, 1.2, 5.0, bend_scale=0.7)
RIDGE = Shrinkage(0.6, 5.0, bend_scale=0.7)
# rounds, trajectories, sweep every, swaps, tau steps, tail turns, bend steps; and the threshold
# for resting
MOVES = {
    "hamiltonian": ([1, 4, 0, 0, 0, 0, 0], 0.0),
    "partial_hamiltonian": ([1, 4, 0, 0, 0, 0, 0], 1.5),
    "sweep": ([3, 0, 1, 0, 0, 0, 0], 0.0),
    "swap": ([1, 0, 0, 12, 0, 0, 0], 0.0),
    "tau": ([1, 0, 0, 0, 4, 0, 0], 0.0),
    "tail": ([1, 0, 0, 0, 0, 6, 0], 0.0),
    "bend": ([1, 0, 0, 0, 0, 0, 4], 0.0),
    "all_weighted": ([1, 2, 1, 4, 1, 2, 2], 1.5),
    "ridge": ([1, 2, 1, 0, 0, 0, 3], 0.0),
    "shortcut": ([1, 1, 1, 2, 1, 0, 1], 1.5),
    "sweep_in_sets": ([3, 0, 1, 0, 0, 0, 0], 0.0),
    "sites_alone": ([1, 0, 0, 0, 0, 0, 0], 0.0),
    "times_alone": ([1, 0, 0, 0, 0, 0, 0], 0.0),
    **dict.fromkeys(
        ["all_in_sets", "all_times_sites", "all_continuous_sites"], ([1, 2, 1, 4, 1, 2, 2], 1.5)
    ),
}
CURVE = TimeCurve(np.array([-0.5, 0.5]), np.array([-0.5, 0.0, 0.5]))


def fit(chain, data):
    eta = chain.state.eta + chain.own(data).offset
    assert np.abs(chain.state.coef @ data.columns - chain.state.eta).max() < 1e-9
    if data.likelihood == GAUSSIAN.code:
        return chain.extras.noise_precision * (data.weight @ (data.outcome - eta) ** 2)
    return np.array([data.weight @ (data.outcome * eta - np.logaddexp(0, eta))])


def snapshot(chain, data):
    return np.concatenate([*chain.state[:-1], *chain.extras, fit(chain, data)])


def statistics(snapshots, chain):
    ends = np.cumsum([len(part) for part in (*chain.state[:-1], *chain.extras)])
    coef, local, tau, rho, slab, slopes, site, sd, noise, fits = np.split(snapshots, ends, axis=1)
    local = np.log(local[:, 2:])
    z = coef[:, 2:] ** 2 * (np.exp(-local) / tau + slab)
    scales = np.hstack([np.log(np.hstack([tau, slab + 1e-9, rho, sd, noise])), slopes])
    sums = [part.sum(axis=1, keepdims=True) for part in (z, local**2, (site / sd) ** 2)]
    return np.hstack([np.abs(coef), local, scales, scales**2, fits, *sums])


def problem_for(move, prior, rng):
    design = rng.standard_normal((SUBJECTS, 1 + MARKERS)) + rng.standard_normal((SUBJECTS, 1))
    outcome = read_outcome(np.arange(SUBJECTS) < 7)
    if move == "all_weighted":
        # Only a whole weight has outcomes to draw: the share of cases among so many trials.
        trials = np.resize([1.0, 2, 4], SUBJECTS)
        outcome = replace(outcome, sample_weight=trials, offset=rng.normal(1, 1, SUBJECTS))
    if "sets" in move:
        sets = pd.Series([*range(7), *range(7), 0, 0, 0, 1, 1, 2])
        outcome = designed(outcome, matched_sets=sets)
    if "continuous" in move:
        outcome = read_continuous(rng.standard_normal(SUBJECTS))
    if "times" in move:
        outcome = read_outcome(TimeToEvent(1 + np.arange(SUBJECTS), outcome.is_case, 10))
    if "sites" in move:
        outcome = designed(outcome, site=pd.Series(np.resize([0, 1, 0, 2, 0], SUBJECTS)))
    curve = CURVE if "times" in move else None
    return Problem(design, outcome, 1, 1.0, 0.8, prior, HALVES, curve)


def draw_extras(extras, rng):
    steps = np.where(np.arange(len(extras.log_time_slope)) == 0, 1.5, 0.5)
    extras.log_time_slope[:] = rng.normal(0, steps).cumsum()
    extras.site_sd[0] = abs(rng.standard_normal())
    extras.site[:] = rng.normal(0, extras.site_sd[0], len(extras.site))


def draw_times(chain, data, rng):
    """Everyone is censored at the time 2."""
    layout, slopes = chain.layout, np.exp(chain.extras.log_time_slope)
    layout.ramps[:] = 0
    eta = (chain.state.eta + with_extras(data, layout, chain.extras).offset)[:SUBJECTS]
    reached, edges = rng.logistic(size=SUBJECTS) - eta, np.r_[CURVE.knots, np.log(2)]
    heights = CURVE.ramps(np.exp(edges)) @ slopes
    log_time = np.interp(reached, heights, edges) + (reached - heights[0]).clip(max=0) / slopes[0]
    event = reached < heights[-1]
    data.outcome[:SUBJECTS], data.weight[:SUBJECTS] = event / 2, 1 + event
    ramps = log_time[:, None].clip([-np.inf, *CURVE.knots], [*CURVE.knots, np.inf]) - CURVE.origin
    layout.ramps[:, :SUBJECTS] = ramps.T
    layout.events[:] = np.bincount(np.searchsorted(CURVE.knots, log_time), event, len(slopes))


def draw_outcome(move, chain, data, rng):
    if "times" in move:
        return draw_times(chain, data, rng)
    eta = (chain.state.eta + with_extras(data, chain.layout, chain.extras).offset)[:SUBJECTS]
    if "continuous" in move:
        sigma = rng.lognormal(-0.5, 1)
        chain.extras.noise_precision[0], data.outcome[:SUBJECTS] = sigma**-2, rng.normal(eta, sigma)
    elif "sets" in move:
        # The case of each set must stand first, so it changes places with whoever is there.
        sets = conditional_of(data)
        drawn = np.flatnonzero(sets.simulate(chain.state.eta, rng)[:SUBJECTS])
        cases, first = drawn[np.argsort(sets.sets[drawn])], np.arange(len(drawn))
        order = np.arange(len(data.outcome))
        order[first], order[cases] = cases, first
        data.columns[:], chain.state.eta[:] = data.columns[:, order], chain.state.eta[order]
    else:
        trials = data.weight[:SUBJECTS].astype(int)
        data.outcome[:SUBJECTS] = rng.binomial(trials, expit(eta)) / trials


def changes(move, replicates):
    rng, prior = np.random.default_rng(0), RIDGE if move == "ridge" else HORSESHOE
    data, layout = laid_out(problem_for(move, prior, rng))
    chain = Chain(data, layout, prior, seed=1)
    ladder = chain.tuning.ladder
    ladder.chance[:] = np.linspace(0.3, 1, len(ladder.chance))
    chain.tuning = tuning = chain.tuning._replace(ladder=ladder._replace(sweep_chance=0.0))
    tuning.mix[:EXACT_EVERY], tuning.active_above[0] = MOVES[move]
    tuning.mix[EXACT_EVERY], digest = 1 + (move == "shortcut"), None
    tuning.step_size[0], tuning.centre[1:] = 0.35, 0.3
    set_pool(tuning, data, np.abs(data.association))
    before, after = [], []
    for _ in range(replicates):
        state = chain.state
        state.global_variance[0] = (prior.global_scale * rng.standard_t(prior.global_df)) ** 2
        state.bend_variance[0] = (prior.bend_scale * rng.standard_normal()) ** 2
        state.local_variance[2:] = 1.0
        if prior.has_local:
            unit_slab = rng.chisquare(prior.slab_df) / prior.slab_df
            state.slab_precision[0] = unit_slab / prior.slab_scale**2
            state.local_variance[2:] = rng.standard_t(prior.local_df, MARKERS) ** 2
        state.local_variance[-HALVES:] *= state.bend_variance[0]
        precision = 1 / (state.global_variance * state.local_variance[2:]) + state.slab_precision
        state.coef[:] = rng.normal(0, np.append(data.fixed_precision, precision) ** -0.5)
        state.eta[:] = state.coef @ data.columns
        draw_extras(chain.extras, rng)
        draw_outcome(move, chain, data, rng)
        before.append(snapshot(chain, data))
        if move == "shortcut":
            digest = digest_of(data, np.zeros((1, len(state.coef))), data.offset)
        chain.run(data, 1, digest=digest)
        after.append(snapshot(chain, data))
    differences = statistics(np.array(after), chain) - statistics(np.array(before), chain)
    varied = differences[:, differences.std(axis=0) > 1e-9]
    worst = np.abs(varied.mean(axis=0) / varied.std(axis=0)).max() * replicates**0.5
    return worst, (np.abs(differences).max(axis=1) > 1e-9).mean()


def skip_the_layout():
    """It only fixes the rounding, and would take far longer than one iteration."""
    for module in state_module, extras_module, digest_module:
        module.isolated_zeros = np.zeros
    spaces, fresh = {}, Scratch.for_data
    Scratch.for_data = lambda data: (
        spaces.get(data.columns.shape) or spaces.setdefault(data.columns.shape, fresh(data))
    )


if __name__ == "__main__":
    skip_the_layout()
    print(json.dumps({move: changes(move, int(sys.argv[1])) for move in sys.argv[2:]}))
