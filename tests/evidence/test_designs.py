"""Measures and cut-offs under censoring, matching and sampling weights, and for a measurement."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv
from support import FirstColumn, assert_share, assert_within_errors, follow_up, simulate

import bayespanel as bp
from bayespanel.outcomes.reading import designed, read_outcome


def test_c_and_the_brier_score_are_scikit_survivals():
    eta = np.random.default_rng(5).standard_normal(500)
    time, event, _ = follow_up(eta)
    risk, y = expit(eta.round(1)), Surv.from_arrays(event, time)
    for horizon in 2, 5:
        ours = bp.evaluate(bp.TimeToEvent(time, event, horizon), risk, training_prevalence=0.5)
        assert ours.c_statistic == pytest.approx(cumulative_dynamic_auc(y, y, risk, horizon)[1])
        assert ours.brier_score == pytest.approx(brier_score(y, y, 1 - risk, horizon)[1][0])


def test_weighted_measures_are_scikit_learns():
    X, y = simulate(400)
    risk, weight = expit(X["m0"]), np.resize([1, 3, 9.5], len(y))
    ours = bp.evaluate(y, risk, training_prevalence=0.5, sampling_weights=weight)
    assert ours.c_statistic == pytest.approx(metrics.roc_auc_score(y, risk, sample_weight=weight))
    expected = metrics.brier_score_loss(y, risk, sample_weight=weight)
    assert ours.brier_score == pytest.approx(expected)


def test_matched_measures_look_only_within_sets():
    rng = np.random.default_rng(0)
    score, y, sets = (
        rng.normal([1, 0, 0], size=(50, 3)),
        np.tile([1, 0, 0], 50),
        np.arange(150) // 3,
    )
    for shift in 0, 5 * rng.standard_normal((50, 1)):
        log_odds = (score + shift).ravel()
        ours = bp.evaluate(y, log_odds=log_odds, training_prevalence=1 / 3, matched_sets=sets)
        assert ours.c_statistic == pytest.approx((score[:, :1] > score[:, 1:]).mean())
        assert ours.log_likelihood_bits == pytest.approx(np.log2(softmax(score, 1)[:, 0]).sum())


def test_a_regressors_measures_are_scikit_learns():
    X = simulate(200)[0]
    y = X["m0"] + np.random.default_rng(1).standard_normal(len(X))
    ours = bp.cross_evaluate(LinearRegression(), X, y)
    predicted = ours.predictions["prediction"]
    assert ours.r_squared == pytest.approx(metrics.r2_score(y, predicted))
    assert ours.rmse == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert ours.calibration_slope == pytest.approx(stats.linregress(predicted, y).slope)


@pytest.mark.parametrize("design", ["censored", "weighted"])
def test_intervals_cover(design):
    def evaluation(n, seed):
        rng = np.random.default_rng([seed, 7])
        eta = rng.standard_normal(n)
        if design == "censored":
            y, weight = bp.TimeToEvent(*follow_up(eta, seed)[:2], 5), None
        else:
            y, weight = rng.random(n) < expit(eta), np.where(eta > 0, 1.0, 4.0)
            kept = rng.random(n) * weight < 1
            y, eta, weight = y[kept], eta[kept], weight[kept]
        return bp.evaluate(y, log_odds=eta, training_prevalence=0.5, sampling_weights=weight)

    truth, samples = evaluation(400_000, 0), [evaluation(300, seed) for seed in range(1, 301)]
    for name in "c_statistic", "calibration_slope":
        _, lower, upper = np.transpose([each.estimate(name) for each in samples])
        assert_share((lower < getattr(truth, name)) & (getattr(truth, name) < upper), 0.95)


def test_thinning_leaves_a_plain_sample_of_the_cases():
    eta = np.random.default_rng(3).standard_normal(200_000)
    is_case_chance = expit(eta + 1.5 * np.log(8 / 4))
    expected = np.average(eta, weights=is_case_chance)
    weight = np.where(eta > 0, 1.0, 3.0)
    sampled = np.random.default_rng(4).random(len(eta)) * weight < 1
    time, event, _ = follow_up(eta)
    outcome = read_outcome(bp.TimeToEvent(time[sampled], event[sampled], 8))
    outcome = designed(outcome, sampling_weights=pd.Series(weight[sampled]))
    seen, fair = (eta[sampled][outcome.is_case & rows] for rows in (True, outcome.fair))
    assert_within_errors(fair.mean(), expected, stats.sem(fair))
    assert seen.mean() > expected + 0.3


def test_a_cut_off_keeps_its_promise_under_censoring():
    class Marker(FirstColumn):
        def fit(self, X, y, sample_weight=None):
            return super().fit(X, y)

    grid, broken = stats.norm.ppf(np.linspace(0, 1, 4001)[1:-1]), []
    among_cases = expit(2 * grid + 1.5 * np.log(8 / 4))
    for seed in range(400):
        marker = np.random.default_rng([seed, 1]).standard_normal((300, 1))
        y = bp.TimeToEvent(*follow_up(2 * marker[:, 0], seed)[:2], 8)
        test = bp.NeymanPearsonClassifier(Marker(), bp.Sensitivity(0.8), held_out=30).fit(marker, y)
        broken.append(np.average(grid >= test.threshold_, weights=among_cases) < 0.8)
    assert_share(broken, test.cutoff_.violation_bound)


def test_an_interval_keeps_its_promise():
    broken = []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        X, y = np.zeros((100, 1)), rng.standard_t(3, 100)
        test = bp.IntervalRegressor(LinearRegression(), bp.Coverage(0.9)).fit(X, y)
        lower, upper = test.predict_interval(X[:1]).iloc[0][["lower", "upper"]]
        broken.append(stats.t.cdf(upper, 3) - stats.t.cdf(lower, 3) < 0.9)
    assert_share(broken, test.cutoff_.violation_bound)
