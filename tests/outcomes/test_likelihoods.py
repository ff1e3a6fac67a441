"""Every likelihood, in NumPy and compiled, against numerical derivatives and its identities."""

from dataclasses import replace

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import assert_within_errors

from bayespanel.model.engines.embedded import likelihood as compiled
from bayespanel.model.engines.embedded import trajectory
from bayespanel.model.engines.embedded.state import Scratch, State, laid_out
from bayespanel.model.engines.problem import Problem, Shrinkage
from bayespanel.outcomes.likelihood import Likelihood
from bayespanel.outcomes.newton import newton_fit
from bayespanel.outcomes.reading import designed, read_continuous, read_outcome

ROWS = 37  # not a whole number of vectors
# One outcome for each likelihood. The others take no free weights, or have no one curvature a row.
OUTCOMES = [read_outcome(np.arange(ROWS) % 3 == 0)]
OTHERS = [
    read_continuous(np.sin(np.arange(ROWS))),
    designed(
        OUTCOMES[0], matched_sets=pd.Series((np.arange(ROWS) + np.isin(range(ROWS), [8, 35])) // 3)
    ),
]
WEIGHTS = np.resize([1, 0.25, 2, 0, 1 / 3, 7.5, 1], ROWS)
OFFSETS = np.sin(np.arange(ROWS)) - 0.5
DESIGN = np.random.default_rng(0).standard_normal((ROWS, 6)).astype(np.float32)
ETA = 2 * np.random.default_rng(1).standard_normal(ROWS)
SLAB = Shrinkage(0.4, 2.0, True, 1.5, True, 1.2, 5.0)


@pytest.fixture(params=OUTCOMES, ids=lambda outcome: type(outcome.likelihood).__name__)
def plain(request):
    return request.param


@pytest.fixture(params=["plain", "weights", "offsets", "both"])
def outcome(request, plain):
    return replace(
        plain,
        sample_weight=WEIGHTS if request.param in ("weights", "both") else None,
        offset=OFFSETS if request.param in ("offsets", "both") else None,
    )


def slope(function, at, step=1e-5):
    return (function(at + step) - function(at - step)) / (2 * step)


def gradient(function, at):
    return np.array([slope(lambda h, e=e: function(at + h * e), 0.0) for e in np.eye(len(at))])


def shifted(outcome, eta):
    return eta if outcome.offset is None else eta + outcome.offset


def expansion(outcome, eta):
    return outcome.likelihood.expand(outcome.response, shifted(outcome, eta), outcome.weight)


def fit(outcome, design):
    return newton_fit(
        *(outcome.likelihood, design.astype(float), outcome.response, outcome.weight),
        start=np.zeros((1, design.shape[1])),
        offset=shifted(outcome, 0.0),
    )


def test_every_likelihood_is_listed():
    listed = {type(each.trials.likelihood) for each in OUTCOMES + OTHERS}
    assert listed == set(Likelihood.__subclasses__())


@pytest.mark.parametrize("other", OTHERS, ids=["normal", "conditional"])
def test_the_other_likelihoods_agree_with_their_densities(other):
    likelihood, _, response, weight, *_ = other.trials
    near = likelihood.expand(response, ETA, weight)
    exact = gradient(lambda eta: likelihood.log_density(response, eta) @ weight, ETA)
    np.testing.assert_allclose(near.score, exact, atol=1e-7)
    drawn = likelihood.simulate(np.tile(ETA, (20_000, 1)), np.random.default_rng(0))
    assert_within_errors(drawn.mean(axis=0), likelihood.mean(ETA), stats.sem(drawn) + 1e-3, 4.5)

    coef = np.linspace(-1, 1, 7)
    data = laid_out(Problem(DESIGN, other, 1, 2.0, 1.5, SLAB))[0]
    density, residuals = _density_and_residuals(data, coef @ data.columns)
    near = likelihood.expand(response, DESIGN @ coef[1:] + coef[0], weight)
    assert density == pytest.approx(likelihood.least_loss(response * 1.0, weight) - near.loss)
    np.testing.assert_allclose(data.columns[1:, :ROWS] @ residuals, near.score @ DESIGN, atol=1e-3)


def test_the_expansion_is_of_the_density(outcome):
    def density(eta):
        each = outcome.likelihood.log_density(outcome.response, shifted(outcome, eta))
        return outcome.weight * each

    near = expansion(outcome, ETA)
    assert near.loss == pytest.approx(-density(ETA).sum())
    np.testing.assert_allclose(near.score, slope(density, ETA), atol=1e-8)
    bend = slope(lambda eta: expansion(outcome, eta).score, ETA)
    np.testing.assert_allclose(near.curvature, -bend, atol=1e-8)


def test_mean_link_variance_and_simulation_agree(plain):
    likelihood, mean = plain.likelihood, plain.likelihood.mean(ETA)
    np.testing.assert_allclose(likelihood.link(mean), ETA)
    np.testing.assert_allclose(likelihood.variance(mean), slope(likelihood.mean, ETA), atol=1e-8)
    drawn = likelihood.simulate(np.tile(ETA, (20_000, 1)), np.random.default_rng(0))
    error = (likelihood.variance(mean) / len(drawn)) ** 0.5
    assert_within_errors(drawn.mean(axis=0), mean, error, 4.5)


def test_the_predictive_has_the_mean_of_its_draws(plain):
    likelihood, draws = plain.likelihood, ETA[:, None] + DESIGN
    average = likelihood.mean(draws).mean(axis=1)
    np.testing.assert_allclose(likelihood.mean(likelihood.predictive(draws)), average)


def test_the_least_loss_is_that_of_a_perfect_fit(plain):
    likelihood, mean = plain.likelihood, plain.likelihood.mean(ETA)
    perfect = likelihood.expand(mean, ETA, WEIGHTS)
    assert likelihood.least_loss(mean, WEIGHTS) == pytest.approx(perfect.loss)
    np.testing.assert_allclose(perfect.score, 0, atol=1e-12)


def test_newton_finds_the_optimum(outcome):
    best = optimize.minimize(lambda coef: expansion(outcome, DESIGN @ coef).loss, np.zeros(6))
    assert np.abs(best.x).max() > 0.1
    np.testing.assert_allclose(fit(outcome, DESIGN).coef[0], best.x, atol=1e-4)


def test_a_whole_weight_is_so_many_rows(plain):
    counts = np.arange(ROWS) % 4
    rows = np.repeat(np.arange(ROWS), counts)
    weighted, repeated = replace(plain, sample_weight=1.0 * counts), plain.take(rows)
    np.testing.assert_allclose(fit(weighted, DESIGN).coef, fit(repeated, DESIGN[rows]).coef)
    assert weighted.information == pytest.approx(repeated.information)
    assert compiled_at(weighted, ETA)[0] == pytest.approx(compiled_at(repeated, ETA[rows])[0])


def test_an_offset_is_a_known_coefficient(plain):
    known = np.linspace(-1, 1, 6)
    moved = fit(replace(plain, offset=DESIGN @ known), DESIGN)
    np.testing.assert_allclose(moved.coef + known, fit(plain, DESIGN).coef, atol=1e-5)


def data_for(outcome, eta):
    """The kernels' data, which rows it kept, and `eta` laid out to match."""
    data = laid_out(Problem(np.resize(DESIGN, (len(eta), 6)), outcome, 1, 2.0, 1.5, SLAB))[0]
    kept, padded = outcome.weight > 0, np.zeros(len(data.outcome))
    padded[: data.n_subjects] = eta[kept]
    return data, kept, padded


@numba.njit
def _density_and_residuals(data, eta):
    residuals = eta.astype(np.float32)
    compiled.to_residuals(data, residuals)
    return compiled.log_likelihood(data, eta), residuals[: data.n_subjects]


def compiled_at(outcome, eta):
    data, _, padded = data_for(outcome, eta)
    return _density_and_residuals(data, padded)


@pytest.mark.parametrize("size", [0, 1, 100])
def test_the_compiled_likelihood_is_the_same(outcome, size):
    eta = size * ETA
    near, (data, kept, padded) = expansion(outcome, eta), data_for(outcome, eta)
    density, residuals = compiled_at(outcome, eta)
    assert density == pytest.approx(-near.loss, rel=1e-11)
    np.testing.assert_allclose(residuals, near.score[kept], atol=1e-4)
    curvature = compiled.working_weights(data, padded)
    np.testing.assert_allclose(curvature[: data.n_subjects], near.curvature[kept], atol=1e-5)
    assert not curvature[data.n_subjects :].any()


@numba.njit
def _augmented_scores(rng, data, eta, scores):
    omega, kappa = np.zeros(eta.size), np.zeros(eta.size)
    for draw in range(len(scores)):
        compiled.augment(rng, data, eta, omega, kappa)
        for i in range(data.n_subjects):
            scores[draw, i] = kappa[i] - omega[i] * eta[i]


def test_the_augmented_score_averages_to_the_score(outcome):
    """Fisher's identity, which holds for any exact augmentation."""
    data, kept, padded = data_for(outcome, ETA)
    scores = np.empty((20_000, data.n_subjects))
    _augmented_scores(np.random.default_rng(0), data, padded, scores)
    exact = expansion(outcome, ETA).score[kept]
    assert_within_errors(scores.mean(axis=0), exact, stats.sem(scores), 4.5)


@numba.njit
def _start_trajectory(rng, data, prior, state, work, threshold):
    count, resting_squares = trajectory.choose_active(rng, data, state, threshold, work)
    trajectory.pack(data, state, work, count)
    trajectory.set_force(data, prior, threshold, work, count)
    return count, resting_squares


@numba.njit
def _log_density(data, prior, work, threshold, count, resting_squares):
    total = trajectory.log_prior(data, prior, threshold, work, count, resting_squares)
    return total + trajectory.log_likelihood_at_position(data, work, count)


@pytest.mark.parametrize("has_slab", [True, False])
@pytest.mark.parametrize("threshold", [0.0, 1.0], ids=["all_active", "some_resting"])
def test_the_force_is_the_gradient(outcome, has_slab, threshold):
    """The accept step hides a wrong force from every other test."""
    rng, prior = np.random.default_rng(0), SLAB._replace(has_slab=has_slab)
    data = data_for(outcome, ETA)[0]._replace(first_half=5)
    coef, local = rng.normal(0, 0.5, 7), np.array([1, 1, 900, 1e-3, 0.7, 300, 2e-3])
    state = State(coef, local, *np.array([[0.3], [0.2], [0.6 * has_slab]]), coef @ data.columns)
    work = Scratch.for_data(data)
    work.information[:], work.centre[1:] = 1.3, 0.2
    count, resting_squares = _start_trajectory(rng, data, prior, state, work, threshold)
    assert (count < 7) == (threshold > 0)
    size = 2 * count + 2

    def density(position):
        work.position[:size] = position
        return _log_density(data, prior, work, threshold, count, resting_squares)

    compared = np.ones(size, bool)
    compared[count : count + 2] = False  # the intercept and the covariate have no lambda
    compared[-1] = has_slab
    if has_slab and threshold:
        compared[-2:] = False  # the force leaves out the slab's pull on resting markers
    exact = gradient(density, work.position[:size].copy())[compared]
    assert np.abs(exact).max() > 1
    np.testing.assert_allclose(work.force[:size][compared], exact, atol=2e-3)
