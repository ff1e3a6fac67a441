import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    brier_score_loss,
    classification_report,
    confusion_matrix,
    log_loss,
    roc_auc_score,
)
from support import assert_share, assert_within_errors, named, public_file

import bayespanel as bp

LN2 = np.log(2)


def gaussian_evidence(n, bits=2.0, seed=0):
    """Calibrated log odds for equal classes, with a known Λ."""
    y, nats = np.arange(n) % 2, bits * LN2
    return y, np.random.default_rng(seed).normal((2 * y - 1) * nats, np.sqrt(2 * nats))


def evaluate(y, log_odds, **options):
    return bp.evaluate(y, log_odds=log_odds, training_prevalence=0.5, **options)


# From wevid 0.6.2: crude C, Λ and log-likelihood; model-based C and Λ, as given and recalibrated;
# shares of controls and cases below a Bayes factor of 4.
WEVID = {
    "cleveland": (0.895484, 2.493386, -119.17881, 0.9144, 2.6079, 0.8991, 2.2638, 0.958, 0.373),
    "pima": (0.836634, 1.327845, -364.32231, 0.8372, 1.3511, 0.8318, 1.2916, 0.952, 0.584),
    "fitonly": (0.892599, 3.084115, -73.26076, 0.9300, 3.0516, 0.9243, 2.8955, 0.963, 0.216),
}


@pytest.mark.parametrize("name", WEVID)
def test_reproduces_wevid(name):
    table, expected = pd.read_csv(public_file(f"reference/wevid_{name}.csv")), WEVID[name]
    result = bp.evaluate(table["y"], table["posterior.p"], training_prevalence=table["prior.p"])
    assert [result.c_statistic, result.lambda_bits] == pytest.approx(expected[:2], abs=5e-7)
    assert result.log_likelihood_bits * LN2 == pytest.approx(expected[2], abs=5e-6)
    for version, (c, bits) in (result, expected[3:5]), (result.recalibrated(), expected[5:7]):
        assert version.densities().c_statistic == pytest.approx(c, abs=0.02)
        assert version.densities().lambda_bits == pytest.approx(bits, rel=0.1)
    assert result.densities().has_spike == (name == "fitonly")
    assert result.densities().share_below(4)[["controls", "cases"]].tolist() == pytest.approx(
        expected[7:], abs=0.01
    )


@given(st.integers(0, 10**6))
def test_measures_match_scikit_learn_with_ties(seed):
    y, log_odds = gaussian_evidence(80, 0.5, seed)
    log_odds = log_odds.round()
    result, risk = evaluate(named(y), log_odds, case="case"), expit(log_odds)
    assert result.c_statistic == pytest.approx(roc_auc_score(y, risk))
    assert result.log_likelihood_bits == pytest.approx(-80 * log_loss(y, risk) / LN2)
    assert result.brier_score == pytest.approx(brier_score_loss(y, risk))
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(log_odds[:, None], y).coef_[0, 0]
    assert result.calibration_slope == pytest.approx(slope, abs=1e-3)
    assert expit(log_odds + result.calibration_intercept).mean() == pytest.approx(0.5, abs=1e-6)


def test_gaussian_evidence_has_its_known_properties():
    result = evaluate(*gaussian_evidence(200_000, bits=3))
    truth = {
        "lambda_bits": 3,
        "c_statistic": 0.92535,
        "variance_to_mean": 2,
        "calibration_slope": 1,
    }
    for name, value in truth.items():
        estimate = result.estimate(name)
        assert_within_errors(estimate.value, value, (estimate.upper - estimate.lower) / 3.92)
    misleading = result.beyond([1, 8]).query("misleading")["share"]
    assert misleading.tolist() == pytest.approx([0.154, 0.154, 0.021, 0.021], abs=0.004)
    assert result.densities().lambda_bits == pytest.approx(3, rel=0.02)
    curve = result.calibration_curve()
    assert np.abs(curve["observed"] - curve.index).max() < 0.01
    assert bp.lambda_bits_to_c(1) == pytest.approx(0.797, abs=5e-4)
    assert bp.c_to_lambda_bits(0.9) * LN2 == pytest.approx(1.642, abs=5e-4)


def test_intervals_cover():
    results = [evaluate(*gaussian_evidence(200, seed=seed)) for seed in range(1000)]
    for name, truth in ("lambda_bits", 2), ("c_statistic", bp.lambda_bits_to_c(2)):
        assert_share(
            [r.estimate(name).lower < truth < r.estimate(name).upper for r in results], 0.95
        )


def test_paired_intervals_match_a_bootstrap_of_subjects():
    y, first = gaussian_evidence(600)
    second = first + np.random.default_rng(1).normal(0, 0.8, 600)
    twice = np.repeat(np.arange(600), 2)
    both = {n: evaluate(y[twice], s[twice], groups=twice) for n, s in (("a", first), ("b", second))}
    difference = bp.compare(both).difference("b", "c_statistic")

    def gap(cases, controls):
        areas = [
            stats.mannwhitneyu(s[cases], s[controls], axis=-1).statistic / 300**2
            for s in (second, first)
        ]
        return areas[0] - areas[1]

    rng = np.random.default_rng(2)
    resampled = gap(*(rng.choice(np.flatnonzero(y == side), (2000, 300)) for side in (1, 0)))
    assert (difference.upper - difference.lower) / 3.92 == pytest.approx(resampled.std(), rel=0.1)


def test_overconfidence_raises_lambda_but_loses_the_comparison():
    y, log_odds = gaussian_evidence(2000)
    honest, loud = evaluate(y, log_odds), evaluate(y, 3 * log_odds)
    assert loud.lambda_bits == pytest.approx(3 * honest.lambda_bits)
    assert loud.calibration_slope == pytest.approx(honest.calibration_slope / 3, rel=1e-4)
    comparison = bp.compare({"loud": loud, "honest": honest})
    assert comparison.best == "honest"
    assert "Calibration slope" in repr(comparison)
    assert loud.recalibrated().kind == "apparent"
    with pytest.raises(ValueError, match="same subjects"):
        bp.compare({"a": honest, "b": evaluate(y[::-1], log_odds)})


def test_nothing_is_flipped_or_clipped():
    y, log_odds = gaussian_evidence(500)
    reversed_ = evaluate(y, -log_odds)
    assert reversed_.c_statistic < 0.5
    assert reversed_.lambda_bits < 0
    assert evaluate([0, 1], [800, 800]).log_likelihood_bits * LN2 == pytest.approx(-800)
    with pytest.raises(ValueError, match="positions 0, 2, 3"):
        bp.evaluate([0, 1, 0, 1], [0, 0.5, np.nan, 1], training_prevalence=0.5)
    with pytest.raises(ValueError, match="which label is the case"):
        evaluate(y + 1, log_odds)


def test_prevalence_moves_risks_but_not_evidence():
    sample = evaluate(*gaussian_evidence(100_000))
    rare = sample.at_prevalence(0.02)
    assert (rare.c_statistic, rare.lambda_bits) == (sample.c_statistic, sample.lambda_bits)
    np.testing.assert_allclose(
        logit(rare.predictions["risk"]), logit(sample.predictions["risk"]) + logit(0.02), atol=1e-6
    )
    # Closed forms for normal evidence, at a risk cut-off of 10%.
    cut, nats = logit(0.1) - logit(0.02), 2 * LN2
    true, false = stats.norm.sf(cut, [nats, -nats], np.sqrt(2 * nats)) * [0.02, 0.98]
    ppv = rare.error_rates(0.1).estimates["positive_predictive_value"]
    assert ppv.lower < true / (true + false) < ppv.upper < ppv.lower + 0.05
    benefit = rare.decision_curve([0.1]).iloc[0]
    assert benefit.tolist() == pytest.approx([true - false / 9, 0.02 - 0.98 / 9, 0], abs=3e-4)
    strata = rare.risk_strata([0.1])
    assert strata["share_of_population"].tolist() == pytest.approx(
        [1 - true - false, true + false], abs=3e-3
    )


def test_error_rates_of_the_textbook_example():
    truth, predicted = [1, 0, 1, 1, 0, 1], [0, 0, 1, 0, 0, 1]
    report = classification_report(truth, predicted, output_dict=True)
    for case, expected in (1, (1, 0.5, 2 / 3)), (0, (0.5, 1, 2 / 3)):
        rates = bp.error_rates(truth, predicted, case=case)
        found = rates.positive_predictive_value, rates.sensitivity, rates.f1
        assert (
            found
            == pytest.approx(expected)
            == [report[str(case)][k] for k in ("precision", "recall", "f1-score")]
        )
    rates = bp.error_rates(truth, predicted)
    assert (
        rates.counts.to_numpy().tolist()
        == confusion_matrix(truth, predicted, labels=[1, 0]).tolist()
    )
    assert rates.estimates["sensitivity"][1:] == pytest.approx(
        stats.binomtest(2, 4).proportion_ci()
    )
    assert (
        rates.false_negative_rate,
        rates.false_positive_rate,
        rates.negative_likelihood_ratio,
    ) == (0.5, 0, 0.5)


def test_repeated_rows_do_not_narrow_exact_intervals():
    y, scores = gaussian_evidence(100)
    rows = np.repeat(np.arange(100), 3)
    once, thrice = (
        bp.error_rates(y, scores, cutoff=0),
        bp.error_rates(y[rows], scores[rows], cutoff=0, groups=rows),
    )
    assert thrice.estimates["sensitivity"] == pytest.approx(once.estimates["sensitivity"])


def test_power_functions_of_the_textbook_example():
    rates = [0.25, 0.5, 0.75]
    assert bp.power_function(5, 5, rates).tolist() == pytest.approx(
        [0.00098, 0.03125, 0.23730], abs=5e-6
    )
    assert bp.power_function(5, 3, rates).tolist() == pytest.approx(
        [0.10352, 0.5, 0.89648], abs=5e-6
    )


def test_the_area_under_the_roc_curve_is_c_whatever_each_rows_training_prevalence():
    rng = np.random.default_rng(0)
    risk, priors = rng.uniform(0.05, 0.95, (2, 200))
    result = bp.evaluate(rng.random(200) < risk, risk, training_prevalence=priors)
    curve = result.roc_curve()
    area = np.trapezoid(curve["sensitivity"], 1 - curve["specificity"])
    assert area == pytest.approx(result.c_statistic)


def test_a_subject_counts_once_however_many_rows_it_has():
    y, log_odds = gaussian_evidence(120)
    rows = np.repeat(np.arange(120), np.where(log_odds > 1, 6, 1))
    once, often = evaluate(y, log_odds), evaluate(y[rows], log_odds[rows], groups=rows)
    for table in bp.Evaluation.to_frame, bp.Evaluation.risk_strata, bp.Evaluation.decision_curve:
        pd.testing.assert_frame_equal(table(often), table(once), atol=1e-6)
    pd.testing.assert_frame_equal(often.roc_curve(), once.roc_curve())
    assert often.error_rates().sensitivity == pytest.approx(once.error_rates().sensitivity)


def test_a_spike_of_evidence_is_smoothed_apart():
    """A marker is detected in 80% of cases and 20% of controls, and only then says more."""
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    detected = rng.random(4000) < np.where(y, 0.8, 0.2)
    further = np.log(4) + gaussian_evidence(4000)[1]
    densities = evaluate(
        y, np.where(detected, further, rng.normal(-np.log(4), 0.01, 4000))
    ).densities()
    assert densities.has_spike
    assert densities.lambda_bits == pytest.approx(0.6 * 2 + 0.5 * 2, rel=0.1)
