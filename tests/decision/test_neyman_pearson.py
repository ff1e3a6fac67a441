from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import FirstColumn, assert_share, assert_within_errors, named, simulate

import bayespanel as bp

TARGET = bp.Sensitivity(0.95)


def test_known_ranks_and_minimum_sizes():
    for confidence, sizes in (0.95, [299, 59, 29, 14]), (0.9, [230, 45, 22, 11]):
        assert [bp.Specificity(x, confidence).min_held_out for x in (0.99, 0.95, 0.9, 0.8)] == sizes
    for n, rank, bound in (
        (59, 59, 0.0485),
        (100, 99, 0.0371),
        (250, 244, 0.0314),
        (1000, 962, 0.0433),
    ):
        cutoff = bp.np_cutoff(np.arange(1, n + 1), bp.Specificity(0.95))
        assert (cutoff.threshold, round(cutoff.violation_bound, 4)) == (rank, bound)
    assert list(islice(TARGET.steps(), 6)) == [59, 93, 124, 153, 181, 208]
    assert [TARGET.held_out(size) for size in (69, 120, 180, 400)] == [59, 59, 93, 208]


def test_unattainable_target_is_refused_before_fitting():
    X, y = np.zeros((200, 1)), np.arange(200) < 58
    with pytest.raises(ValueError, match=r"needs 59 cases.*there are 58\. Ask for 90% or 85%"):
        bp.NeymanPearsonClassifier(bp.PanelClassifier(engine="never reached"), TARGET).fit(X, y)
    with pytest.raises(ValueError, match="which label is the case"):
        bp.NeymanPearsonClassifier(FirstColumn(), TARGET).fit(X, named(y))


@pytest.mark.parametrize("target", [bp.Sensitivity(0.8, 0.8), bp.Specificity(0.8, 0.8)], ids=str)
def test_guarantee_holds_with_repeated_subjects(target):
    rng, broken = np.random.default_rng(0), []
    subject = np.repeat(np.arange(80), 3)
    y = subject % 2
    for seed in range(600):
        x = 2 * y + 0.8 * rng.standard_normal(80)[subject] + 0.6 * rng.standard_normal(240)
        test = bp.NeymanPearsonClassifier(FirstColumn(), target, random_state=seed).fit(
            x[:, None], y, subject
        )
        achieved = (
            stats.norm.sf(test.threshold_, 2)
            if target.protects_cases
            else stats.norm.cdf(test.threshold_)
        )
        broken.append(achieved < 0.8)
    assert_share(broken, test.cutoff_.violation_bound)
    assert not set(test.estimator_.groups_) & set(subject[test.held_out_rows_])


def test_ties_go_to_the_protected_class():
    scores = np.repeat([0.0, 1.0], [60, 40])
    assert bp.np_cutoff(scores, TARGET).is_case([0.0, -1e-9]).tolist() == [True, False]
    assert bp.np_cutoff(-scores, bp.Specificity(0.95)).is_case([0.0, 1e-9]).tolist() == [
        False,
        True,
    ]


def test_held_out_subjects_teach_the_panel_nothing():
    X, y = simulate(300)
    test = bp.NeymanPearsonClassifier(
        bp.ProjectedClassifier(bp.PanelClassifier(case="case")), bp.Sensitivity(0.9)
    )
    formula, threshold = test.fit(X, named(y)).estimator_.formula_, test.threshold_
    assert (test.predict(X) == "case")[y == 1].mean() > 0.9
    np.testing.assert_array_equal(test.decision_function(X) > 0, test.predict(X) == "control")
    X.iloc[test.held_out_rows_] += 5
    assert test.fit(X, named(y)).estimator_.formula_ == formula
    assert test.threshold_ != threshold


def test_more_are_held_out_where_the_protected_class_has_gaps():
    X, y = simulate(200, 2)
    X.loc[np.flatnonzero(y)[::4], "m0"] = np.nan
    panel = bp.ProjectedClassifier(bp.PanelClassifier(), 1)
    test = bp.NeymanPearsonClassifier(panel, bp.Sensitivity(0.9), held_out=29, complete_only=True)
    assert 29 <= test.fit(X, y).cutoff_.held_out < len(test.held_out_rows_)


def test_voting_takes_the_majority():
    X, y = simulate(300)
    test = bp.NeymanPearsonClassifier(FirstColumn(), bp.Sensitivity(0.9), n_splits=5).fit(X, y)
    votes = sum(X["m0"] >= member.cutoffs[0].threshold for member in test.members_)
    assert set(votes) > {0, 5}
    np.testing.assert_array_equal(test.predict(X), votes >= 3)


def two_markers(n, seed=0):
    """Li's example. Controls, the protected class, are N(-5, 2²) on both markers."""
    rng, y = np.random.default_rng(seed), np.arange(2 * n) % 2
    return pd.DataFrame(
        {"x1": rng.normal(5 * y - 5, 2), "x2": rng.normal(6.5 * y - 5, 2 + 1.5 * y)}
    ), y


def test_two_marker_example():
    X, y = two_markers(1_000_000)
    for alpha, expected in (0.01, [0.431, 0.299]), (0.2, [0.049, 0.084]):
        cutoffs = [bp.np_cutoff(X[name][y == 0], bp.Specificity(1 - alpha, 0.5)) for name in X]
        missed = [
            1 - cutoff.is_case(X[name][y == 1]).mean()
            for cutoff, name in zip(cutoffs, X, strict=True)
        ]
        assert missed == pytest.approx(expected, abs=0.005 if alpha == 0.01 else 0.0015)
    classical = bp.rank_markers(X[:400_000], y[:400_000], target=bp.Specificity(0.8), n_splits=2)[
        "s_cc"
    ]
    assert classical[["x1", "x2"]].tolist() == pytest.approx([0.106, 0.113], abs=0.003)


def test_npc_preference_depends_on_alpha():
    X, y = two_markers(2000)
    candidates = {
        name: make_pipeline(
            FunctionTransformer(pd.DataFrame.filter, kw_args={"items": [name]}),
            LinearDiscriminantAnalysis(),
        )
        for name in X
    }
    result = bp.npc(candidates, X, y, target=[bp.Specificity(0.99), bp.Specificity(0.8)])
    table = result.to_frame()
    assert [table.loc[alpha, "npc"].idxmin() for alpha in (0.01, 0.2)] == ["x2", "x1"]
    assert table.loc[0.2, "classical_error"].tolist() == pytest.approx([0.106, 0.114], abs=0.015)
    assert table.loc[(0.2, "x2"), "delta_best_lower"] > 0
    assert [bp.rank_markers(X, y, target=target).index[0] for target in result.targets] == [
        "x2",
        "x1",
    ]


def test_npc_of_a_path_fits_once_a_split_and_equals_separate_panels():
    X, y = simulate(240, 4)
    model, options = bp.PanelClassifier(), {"target": bp.Sensitivity(0.9), "n_splits": 3}
    path = bp.npc(bp.select_markers(model, X, y, max_size=2, cv=2), X, y, **options)
    separate = bp.npc({2: bp.ProjectedClassifier(model, 2), "full": model}, X, y, **options)
    assert path.candidates == (0, 1, 2, "full")
    assert len(path.diagnostics) == 3
    np.testing.assert_array_equal(path.errors[:, 2:], separate.errors)
    assert (path.errors[0, 0] == 1).all()  # a constant score must call everyone a case


def test_npc_of_few_subjects_is_not_certain():
    y = np.arange(71) >= 11
    row = bp.npc(FirstColumn(), y[:, None] * 1.0, y, target=bp.Sensitivity(0.8)).to_frame().iloc[0]
    assert row["npc"] == 0
    assert row["upper"] == pytest.approx(stats.binomtest(0, 11).proportion_ci().high)


def test_size_by_npc_keeps_the_markers_that_matter():
    by_npc = bp.ProjectedClassifier(bp.PanelClassifier(), bp.SmallestNPC(bp.Sensitivity(0.9), 4))
    assert {"m0", "m1"} <= set(by_npc.fit(*simulate(600, 4, (2, -2))).markers_)


def test_np_roc_bounds_hold_at_their_confidence():
    rng, alpha, below, above = np.random.default_rng(0), 0.1, [], []
    for _ in range(1000):
        cases, controls = rng.normal(2, 1, 50), rng.normal(0, 1, 40)
        band = bp.np_roc_from_scores(cases, controls, confidence=0.9).to_frame().loc[alpha]
        specificity = stats.norm.cdf(bp.np_cutoff(cases, bp.Sensitivity(0.9, 0.9)).threshold)
        below.append(specificity < band["lower"])
        above.append(specificity > band["upper"])
    assert 0.02 < np.mean(below) < 0.1 + 3 * 0.0095
    assert np.mean(above) < 0.1 + 3 * 0.0095


def test_np_roc_says_where_each_marker_wins():
    X, y = two_markers(20_000)
    first, second = (bp.np_roc(FirstColumn(), X[[name]], y, protect="controls") for name in X)
    assert (
        max(high for _, high in second.better_than(first))
        < 0.0668
        < first.better_than(second)[0][0]
    )
    assert first.choose_alpha(at_least=1 - 0.0486) == pytest.approx(0.2, abs=0.03)


def test_both_grey_zone_guarantees_hold_together():
    rng, y, broken = np.random.default_rng(0), np.arange(160) % 2, []
    targets = bp.Sensitivity(0.9, 0.7), bp.Specificity(0.9, 0.7)
    for seed in range(800):
        test = bp.GreyZoneClassifier(FirstColumn(), *targets, random_state=seed).fit(
            rng.normal(y)[:, None], y
        )
        rule_out, rule_in = test.cutoffs_
        broken.append(
            max(stats.norm.cdf(rule_out.threshold, 1), stats.norm.sf(rule_in.threshold)) > 0.1
        )
    exact = 1 - (1 - rule_out.violation_bound) * (1 - rule_in.violation_bound)
    assert exact <= 0.3
    assert_within_errors(np.mean(broken), exact, (exact * (1 - exact) / 800) ** 0.5)
    assert test.reject(np.array([[-3], [0.5], [4]])).tolist() == [False, True, False]


def test_crossed_cutoffs_leave_no_grey_zone():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(10 * y)[:, None]
    test = bp.GreyZoneClassifier(FirstColumn(), bp.Sensitivity(0.9), bp.Specificity(0.9)).fit(X, y)
    assert not test.reject(np.linspace(0, 10, 999)[:, None]).any()
    np.testing.assert_array_equal(test.predict(X), y)


def test_a_target_needs_a_level():
    with pytest.raises(ValueError, match="level"):
        bp.Sensitivity(None)
