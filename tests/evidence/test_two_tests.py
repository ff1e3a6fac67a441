"""Points of the ROC curve, paired comparisons, and each marker alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import Table2x2, mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.nonparametric import rank_compare_2indep

import bayespanel as bp
from bayespanel.evidence.each_marker import each_marker
from bayespanel.evidence.head_to_head import head_to_head
from bayespanel.evidence.intervals import exact_proportion
from bayespanel.evidence.operating import Focus
from bayespanel.evidence.predictive_values import predictive_values
from bayespanel.evidence.trial import Trial

FOCUS, SHIFTS, CUTOFFS = Focus("specificity", 0.9), np.array([1.8, 1.2]), np.array([0.7, 1.1])


def two_tests(seed, cases=60, controls=90):
    is_case, rng = np.arange(cases + controls) < cases, np.random.default_rng(seed)
    noise = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], len(is_case)).T
    scores = noise + np.outer(SHIFTS, is_case)
    return [Trial(is_case, None, s, 1.0 * (s > c)) for s, c in zip(scores, CUTOFFS, strict=True)]


def evaluation_of(trial):
    return bp.evaluate(trial.is_case, log_odds=trial.score, training_prevalence=0.4)


def test_partial_c_is_scikit_learns_whichever_rate_is_held():
    y, score = (test := two_tests(0)[0]).is_case, test.score.round(1)
    found = evaluation_of(Trial(y, None, score))
    assert found.partial_c(specificity=0.85).value == pytest.approx(
        roc_auc_score(y, score, max_fpr=0.15)
    )
    assert found.partial_c(sensitivity=0.85).value == pytest.approx(
        roc_auc_score(~y, -score, max_fpr=0.15)
    )


def test_a_reading_needs_the_right_rate():
    both = dict(zip("ab", map(evaluation_of, two_tests(0)), strict=True))
    for call, message in (
        (lambda: both["a"].partial_c(), "either specificity or sensitivity"),
        (lambda: both["a"].sensitivity_at(90), "specificity"),
        (
            lambda: bp.compare(both).difference("b", "sensitivity_at", sensitivity=0.9),
            "needs a spec",
        ),
        (lambda: bp.compare(both).difference("b", "c_statistic", specificity=0.9), "Only"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_mcnemars_test_and_net_benefit_among_those_with_both_results():
    test, current = two_tests(1)
    current.score[::5] = current.calls[::5] = np.nan
    found, both = head_to_head(test, current, FOCUS, 0.2), current.has_result
    rates = {}
    for name, side in ("sensitivity", test.is_case), ("specificity", ~test.is_case):
        calls = [each.calls[both & side] for each in (test, current)]
        assert found[name].p_value == pytest.approx(mcnemar(pd.crosstab(*calls), exact=True).pvalue)
        rates[name] = calls[0].mean() - calls[1].mean()
    assert found["sensitivity"].p_value < 0.05
    benefit = 0.2 * rates["sensitivity"] - 0.8 * 0.2 / 0.8 * rates["specificity"]
    assert found["net_benefit"].difference.value == pytest.approx(benefit)


def test_a_row_given_three_times_counts_once():
    once = two_tests(2)
    rows = np.append(np.arange(150), np.repeat(np.arange(0, 150, 2), 2))
    thrice = [Trial(t.is_case[rows], rows, t.score[rows], t.calls[rows]) for t in once]
    plain, repeated = (head_to_head(*pair, FOCUS, 0.1) for pair in (once, thrice))
    for name, paired in plain.items():
        assert repeated[name].difference == pytest.approx(paired.difference, abs=1e-3)
        assert repeated[name].p_value == pytest.approx(paired.p_value, nan_ok=True)


@pytest.mark.parametrize("cases", [15, 60])
def test_intervals_cover_and_are_not_idle(cases):
    sensitivity, specificity = ndtr(SHIFTS - CUTOFFS), ndtr(CUTOFFS)
    heights = ndtr(SHIFTS + ndtri(np.arange(0.5, 4000)[:, None] / 40_000)).mean(axis=0)
    truths = {
        "c_statistic": ndtr(SHIFTS / 2**0.5),
        "partial_c": 0.5 + (heights - 0.05) / 1.9,
        "matched_sensitivity": ndtr(SHIFTS - CUTOFFS[1]),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "net_benefit": 0.2 * (sensitivity + specificity - 1),
    }
    found = [head_to_head(*two_tests(seed, cases), FOCUS, 0.2) for seed in range(200)]
    for name, (ours, theirs) in truths.items():
        for part, truth in ("test", ours), ("difference", ours - theirs):
            value, lower, upper = np.array([getattr(each[name], part) for each in found]).T
            covered = np.mean((lower <= truth) & (truth <= upper))
            assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(found)), (name, part)
            assert np.median(upper - lower) < 1.6 * 2 * 1.96 * value.std(), (name, part)


def test_each_marker_agrees_with_statsmodels_and_scipy():
    rng, y = np.random.default_rng(3), np.arange(120) < 50
    values = pd.DataFrame(rng.normal(np.outer(y, [1, -0.6, 0.5, 0]), 1), columns=list("abcd"))
    values[["a", "b"]] = (10 * 2 ** values[["a", "b"]]).round()
    values = values.mask(rng.random(values.shape) < 0.1)
    table = each_marker(values, y, np.zeros(4, bool))
    assert table["per"].tolist() == ["doubling", "doubling", "SD", "SD"]
    for name, row in table.iterrows():
        x, own = values[name].dropna(), y[values[name].notna()]
        steps = np.log2(x) if row["per"] == "doubling" else x / x.std()
        fit = sm.Logit(own, sm.add_constant(steps)).fit(disp=0)
        expected = np.exp([fit.params[name], *fit.conf_int().loc[name]])
        assert row.filter(like="odds_ratio").tolist() == pytest.approx(expected, rel=1e-3)
        assert row["p_value"] == pytest.approx(stats.mannwhitneyu(x[own], x[~own]).pvalue)
        ranks = rank_compare_2indep(x[own].to_numpy(), x[~own].to_numpy())
        expected = ranks.prob1, *ranks.conf_int()
        assert row.filter(like="c_statistic").tolist() == pytest.approx(expected, abs=0.02)
        assert row["lower_quartile_in_controls"] == pytest.approx(x[~own].quantile(0.25))
    adjusted = multipletests(table["p_value"], method="fdr_bh")[1]
    assert table["adjusted_p_value"].tolist() == pytest.approx(adjusted)


def test_a_marker_that_separates_or_is_empty_has_no_odds_ratio():
    y = np.arange(20) < 10
    values = pd.DataFrame({"apart": np.arange(20.0), "flat": 1.0, "half": np.where(y, 2, np.nan)})
    table = each_marker(values, y, np.zeros(3, bool))
    assert table["odds_ratio"].isna().all()
    assert table["c_statistic"].tolist() == pytest.approx([0, 0.5, np.nan], nan_ok=True)


def test_predictive_values_from_rates_are_those_of_the_two_by_two_table():
    def called(positive, size):
        return tuple(exact_proportion(n, size, 0.95) for n in (positive, size - positive))

    found = predictive_values(called(240, 300), called(90, 600), 0.05)
    table = np.array([[240, 60], [90, 510]])
    for side, counts in ("positive", table), ("negative", table[:, ::-1]):
        ratio = Table2x2(counts)
        expected = ratio.riskratio, *ratio.riskratio_confint()
        assert found[f"{side}_likelihood_ratio"] == pytest.approx(expected, rel=0.03)
    assert found["positive_predictive_value"].value == pytest.approx(0.04 / (0.04 + 0.95 * 0.15))
    assert found["negative_predictive_value"].value == pytest.approx(
        1 - 0.01 / (0.01 + 0.95 * 0.85)
    )
    certain = predictive_values(called(20, 20), called(0, 50), 0.05)["positive_predictive_value"]
    assert certain.lower < 0.5 < certain.value == certain.upper == 1
