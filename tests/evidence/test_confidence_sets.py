import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support import assert_share, simulate

import bayespanel as bp

RANKINGS = ["score", "neighbours", "kernel"]
TRUTH = np.array([0, 1.5, -1.0])


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("tied", [False, True])
def test_coverage_is_exact_in_tiny_samples_sorted_by_outcome(ranking, tied):
    rng, covered = np.random.default_rng(0), []
    for seed in range(500):
        x = np.resize([0.0, 1.0], 6) if tied else rng.standard_normal(20)
        y = rng.random(len(x)) < expit(x - 0.5)
        order = np.argsort(y)
        region = bp.ConfidenceSet(0.6, ranking=ranking, resamples=5, random_state=seed)
        covered.append(region.fit(x[order, None], y[order]).contains([-0.5, 1]))
    assert_share(covered, 0.6)


def test_score_p_values_match_a_plain_computation():
    X, y = simulate(61, 2)
    region = bp.ConfidenceSet().fit(X, y)
    design, uniforms = np.column_stack([np.ones(61), region._X]), region._resamples.uniforms[:61]
    candidates = TRUTH + np.random.default_rng(0).normal(0, 0.4, (30, 3))
    expected = []
    for theta in candidates:
        risk = expit(design @ theta)
        scores = ((uniforms < risk[:, None]) - risk[:, None]).T @ design
        sizes = np.vecdot(scores @ np.linalg.inv(design.T * (risk * (1 - risk)) @ design), scores)
        expected.append((sizes >= sizes[0]).mean())
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose(region.p_value(candidates), expected)
    assert region.p_value(candidates[7]) == expected[7]


@pytest.mark.parametrize("ranking", RANKINGS)
def test_sets_shrink_and_exclude_wrong_parameters(ranking):
    candidates = TRUTH + np.random.default_rng(0).uniform(-1.2, 1.2, (150, 3))
    small, large = (bp.ConfidenceSet(ranking=ranking).fit(*simulate(n, 2)) for n in (60, 1500))
    assert large.contains(candidates).mean() < small.contains(candidates).mean() / 4
    assert not large.contains([0, 0.5, -1.0])


def test_intervals_agree_with_a_grid_and_with_large_sample_theory():
    X, y = simulate(400, 1, [1.0])
    region = bp.ConfidenceSet(resamples=1000).fit(X, y)
    limits, grid = region.intervals(), region.p_value_grid(120)
    slopes = grid.index[(grid > 0.05 + 1e-9).any(axis=1)]
    assert limits.loc["m0", ["lower", "upper"]].tolist() == pytest.approx(
        [slopes.min(), slopes.max()], abs=0.015
    )
    oracle = LogisticRegression(C=1e9).fit(X, y)
    assert limits.loc["m0", "estimate"] == pytest.approx(oracle.coef_[0, 0], abs=1e-3)
    design, risk = np.column_stack([np.ones(400), X]), oracle.predict_proba(X)[:, 1]
    error = np.linalg.inv(design.T * (risk * (1 - risk)) @ design)[1, 1] ** 0.5
    assert limits.loc["m0", "upper"] - limits.loc["m0", "lower"] == pytest.approx(
        2 * 2.448 * error, rel=0.12
    )
    band = region.risk_band(pd.DataFrame({"m0": [0.0]})).iloc[0]
    assert band[["lower", "upper"]].tolist() == pytest.approx(
        expit(limits.iloc[0, 1:]).tolist(), abs=0.005
    )


def test_separated_classes_leave_the_slope_unbounded():
    limits = bp.ConfidenceSet().fit(np.arange(20.0)[:, None], np.arange(20) > 9).intervals()
    assert limits["upper"].iloc[1] > 10


def test_class_conditional_and_custom_families():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.3
    laplace = rng.laplace(2 * y - 1.0)[:, None]
    built_in = bp.families.Laplace(case_location=1, control_location=-1)
    own = bp.families.Custom(
        lambda t, X: expit(
            np.log(t[0] / (1 - t[0])) + (abs(X[:, 0] + 1) - abs(X[:, 0] - 1)) / t[1]
        ),
        [0.4, 1.2],
    )
    for family in built_in, own:
        region = bp.ConfidenceSet(0.99, family=family).fit(laplace, y)
        assert region.contains([[0.3, 1], [0.5, 1], [0.3, 2]]).tolist() == [True, False, False]
    assert bp.ConfidenceSet(family=built_in).fit(laplace, y).p_value([0.3, -1]) == 0
    lognormal = rng.lognormal(y, 1 - 0.4 * y)[:, None]
    family = bp.families.LogNormal(control_mean=0, control_sd=1)
    assert bp.ConfidenceSet(0.99, family=family).fit(lognormal, y).contains([0.3, 1, 0.6])
    with pytest.raises(ValueError, match="Fix the others"):
        bp.families.Normal(prevalence=0.5)


def test_goodness_of_fit_finds_an_omitted_term():
    X, y = simulate(400, 2)
    curved = np.random.default_rng(1).random(400) < expit(X["m0"] + X["m1"] ** 2 - 1)
    assert (
        bp.ConfidenceSet().fit(X, curved).goodness_of_fit()
        < 0.02
        < bp.ConfidenceSet().fit(X, y).goodness_of_fit()
    )


def test_a_fixed_risk_model_gets_an_exact_test():
    rng = np.random.default_rng(0)
    risk = expit(rng.normal(0, 1, 30).round())
    assert_share(
        [
            bp.risk_model_p_value(rng.random(30) < risk, risk, random_state=s) <= 0.2
            for s in range(800)
        ],
        0.2,
    )
    X, y = simulate(500, 1, [1.0])
    assert bp.risk_model_p_value(y, log_odds=2 * X["m0"]) < 0.01


@pytest.mark.parametrize("ranking", RANKINGS)
def test_memory_is_linear_in_subjects(ranking):
    peaks = []
    for n in 100, 4000, 16_000:
        X, y = simulate(n, 2)
        tracemalloc.start()
        bp.ConfidenceSet(ranking=ranking).fit(X, y).p_value(TRUTH)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 4.6 * peaks[1]


def test_bad_input_is_refused():
    X, y = simulate(30, 2)
    with pytest.raises(ValueError, match="whole number"):
        bp.ConfidenceSet(0.95, resamples=30).fit(X, y)
    with pytest.raises(ValueError, match="Rows 4 lack"):
        bp.ConfidenceSet().fit(X.assign(m0=X["m0"].mask(X.index == 4)), y)
    with pytest.raises(ValueError, match=r"\(intercept\)"):
        bp.ConfidenceSet().fit(X, y).contains([1, 2])
