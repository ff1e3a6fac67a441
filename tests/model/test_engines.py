"""What both engines promise: weights and offsets, a guarded door, and an untouched process."""

import json
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import k0, log_expit
from support import assert_within_errors, simulate

from bayespanel.model.engines.embedded.chain import Chain
from bayespanel.model.engines.embedded.sampler import EmbeddedSampler, load_kernels
from bayespanel.model.engines.embedded.state import SWEEP_EVERY, laid_out
from bayespanel.model.engines.problem import Problem, Shrinkage
from bayespanel.model.engines.stan import StanEngine, StanSampler
from bayespanel.outcomes.reading import read_outcome
from bayespanel.runtime.cores import Ambient, Cores

HORSESHOE = Shrinkage(0.3, 1.0, True, 1.0, True, 2.0, 4.0)


def posed(rows, terms, n_covariates=0, prior=HORSESHOE, **per_row):
    X, y = simulate(rows, terms, (1.0, -1.0)[:terms], seed=3)
    outcome = replace(read_outcome(y), **per_row)
    return Problem(X.to_numpy(np.float32), outcome, n_covariates, 5.0, 2.5, prior)


def sampler_for(engine, problem, seeds=(0, 1, 2, 3)):
    if engine == "stan":
        return StanSampler(StanEngine(), problem, list(seeds), 1)
    return EmbeddedSampler(problem, list(seeds), 1)


def coefficients(sampler, draws=1500):
    """The intercept and then each term; (chain, draw, coefficient)."""
    posterior = sampler.sample(draws, 1).posterior
    return np.dstack([posterior["intercept"], posterior["coef"]]).astype(float)


def mcse(draws):
    return array_stats.mcse(draws, chain_axis=0, draw_axis=1)


def assert_matches_quadrature(draws, problem, log_prior):
    """For one term, on a grid that spans ten of the draws' standard deviations each way."""
    centre, spread = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))
    axes = (
        centre + spread * np.linspace(-10, 10, 160 if len(problem.design) < 1000 else 50)[:, None]
    )
    grid, outcome = np.dstack(np.meshgrid(*axes.T)).reshape(-1, 2), problem.outcome
    eta = grid[:, :1] + grid[:, 1:] * problem.design[:, 0] + outcome.offset
    log_density = log_expit(np.where(outcome.response, eta, -eta)) @ outcome.weight
    log_density += stats.norm.logpdf(grid[:, 0], 0, 5) + log_prior(grid[:, 1])
    mass = np.exp(log_density - log_density.max())
    assert abs(centre[1]) > 0.3
    for moment in (lambda b: b, lambda b: (b - centre) ** 2):
        exact = np.average(moment(grid), axis=0, weights=mass)
        assert_within_errors(moment(draws).mean(axis=(0, 1)), exact, mcse(moment(draws)))


@pytest.mark.parametrize("weights", [[1.0], [0.25, 1 / 3, 0, 1, 2.6]], ids=["equal", "unequal"])
def test_an_offset_matches_quadrature(engine, weights):
    offset = 1 + 1.5 * np.sin(np.arange(60))
    problem = posed(60, 1, 1, sample_weight=np.resize(weights, 60), offset=offset)
    draws = coefficients(sampler_for(engine, problem))
    assert_matches_quadrature(draws, problem, stats.norm(0, 2.5).logpdf)


def test_a_shrunk_marker_with_weights_and_an_offset_matches_quadrature(engine):
    # With so many degrees of freedom tau is half-normal, and the marker's prior is Bessel's K0.
    weights, offset = np.resize([0.5, 3.2, 1.7], 80), np.cos(np.arange(80)) - 1
    problem = posed(80, 1, 0, Shrinkage(0.5, 1e6), sample_weight=weights, offset=offset)
    draws = coefficients(sampler_for(engine, problem))
    assert_matches_quadrature(draws, problem, lambda b: np.log(k0(np.abs(b) / 0.5)))


def test_a_weight_of_two_is_a_repeated_row(engine):
    counts = np.resize([2, 1, 2, 0], 60)
    weighted = posed(60, 4, 1, sample_weight=1.0 * counts)
    rows = np.repeat(np.arange(60), counts)
    repeated = weighted._replace(
        design=weighted.design[rows], outcome=posed(60, 4).outcome.take(rows)
    )
    ours = coefficients(sampler_for(engine, weighted), 1000)
    theirs = coefficients(sampler_for(engine, repeated, range(4, 8)), 1000)
    assert np.abs(ours.mean(axis=(0, 1))[2:]).max() > 0.3
    for power in 1, 2:
        a, b = ours**power, theirs**power
        assert_within_errors(a.mean(axis=(0, 1)), b.mean(axis=(0, 1)), np.hypot(mcse(a), mcse(b)))


def test_large_weights_are_exact_and_make_sweeps_rare():
    problem = posed(40, 1, 1, sample_weight=np.full(40, 2500.5), offset=np.zeros(40))
    sampler = sampler_for("embedded", problem)
    assert_matches_quadrature(coefficients(sampler), problem, stats.norm(0, 2.5).logpdf)
    assert all(chain.tuning.mix[SWEEP_EVERY] > 100 for chain in sampler.chains)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e30])
def test_the_door_names_what_cannot_be_computed_with(engine, bad):
    good, spoilt = posed(10, 3), np.where(np.arange(10) == 4, bad, 1.0)
    design = good.design.copy()
    design[:, 2] *= spoilt
    for problem, message in [
        (good._replace(design=design), "design .* rows 4, terms 2"),
        (posed(10, 3, sample_weight=spoilt), "weight .* rows 4"),
        (posed(10, 3, offset=spoilt), "offset .* rows 4"),
        (good._replace(intercept_scale=bad), "prior's intercept_scale"),
        (good._replace(shrinkage=HORSESHOE._replace(global_scale=bad)), "prior's global_scale"),
    ]:
        with pytest.raises(ValueError, match=message):
            sampler_for(engine, problem)


@pytest.mark.parametrize("weights", [[1, -0.1], [0.0], [1e6]])
def test_the_door_refuses_impossible_weights(engine, weights):
    with pytest.raises(ValueError, match="No weight may be negative"):
        sampler_for(engine, posed(10, 3, sample_weight=np.resize(weights, 10)))


@pytest.mark.parametrize("weight", [1.0, 2.5])
def test_kernels_return_even_if_nan_gets_past_the_door(weight):
    load_kernels()
    data, layout = laid_out(posed(10, 30, sample_weight=np.full(10, weight)))
    chain = Chain(data, layout, HORSESHOE, seed=0)
    data.columns[2, 4] = np.nan
    with pytest.raises(FloatingPointError, match="overflowed"):
        chain.run(data, 5)


def test_a_long_run_stops_when_its_caller_has_gone(engine):
    sampler, cores = sampler_for(engine, posed(2000, 3), [0]), Cores()
    sampler.sample(10, 1)
    before, start = set(psutil.Process().children()), time.monotonic()
    threading.Timer(0.3, setattr, (cores, "abandoned", True)).start()
    with pytest.raises(KeyboardInterrupt):
        cores.occupy(
            Ambient.here(), sampler.sample, 1000, 10_000
        )  # many minutes, if it were left to run
    assert time.monotonic() - start < 30
    assert set(psutil.Process().children()) <= before


def test_the_process_is_left_as_it_was(engine):
    script = Path(__file__).with_name("process_state.py")
    done = subprocess.run([sys.executable, script, engine], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == []


def test_the_tail_of_tau_gets_its_share():
    """With next to no weight on the rows the posterior is the prior, whose tail is known."""
    problem = posed(20, 400, prior=HORSESHOE._replace(global_scale=0.01))
    nothing = replace(problem.outcome, sample_weight=np.full(20, 1e-9))
    tau = (
        sampler_for("embedded", problem._replace(outcome=nothing)).sample(1500, 1).posterior["tau"]
    )
    for multiple in 1, 10, 50:
        beyond = 1.0 * (tau > 0.01 * multiple)
        assert_within_errors(beyond.mean(), stats.halfcauchy.sf(multiple), mcse(beyond))


@pytest.mark.parametrize("cases", [6, 1500], ids=["rare", "common"])
def test_a_tall_table_is_sampled_on_its_digest_and_matches_quadrature(cases):
    """With six cases the likelihood is far from normal, and the digest alone would be wrong."""
    problem = posed(3000, 1, 1, offset=np.zeros(3000))
    is_case = problem.outcome.response & (problem.outcome.response.cumsum() <= cases)
    problem = problem._replace(outcome=replace(problem.outcome, response=is_case))
    sampler = sampler_for("embedded", problem)
    assert_matches_quadrature(coefficients(sampler), problem, stats.norm(0, 2.5).logpdf)
    assert sampler.sample(200, 1).sample_stats["shortcuts"].mean() > 0.4
