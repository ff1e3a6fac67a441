"""Ordinary tables on which a careless study concludes, or promises, the wrong thing."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support import QUICK, FirstColumn, named, quick_study, simulate, study_table

import bayespanel as bp
from bayespanel.study.stages.evidence import Execution
from bayespanel.study.stages.locking import choose_test


def beside_a_covariate(n=300, seed=0):
    """A skewed covariate that tells the outcome, and markers that only echo it."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    level = rng.normal(2 * y)
    echoes = pd.DataFrame(level[:, None] + 0.5 * rng.normal(size=(n, 4))).add_prefix("m")
    return echoes.assign(psa=np.exp(2 * level), group=named(y))


def test_markers_that_echo_a_skewed_covariate_add_nothing():
    table, options = beside_a_covariate(), {"covariates": "psa", "size": 0}
    assert quick_study(
        table, marker_transform="none", **options
    ).record.headline.markers_add_information
    assert not quick_study(table, **options).record.headline.markers_add_information


def test_markers_take_no_credit_for_a_covariates_gaps():
    table = beside_a_covariate()
    table.loc[:139, "psa"] = np.nan
    result = quick_study(table, covariates="psa", size=0)
    assert not result.record.headline.markers_add_information
    assert "in the 160 rows that have them (140 do not)" in result.summary
    assert "Set aside 140 rows with no value of 'psa' (1, 2, 3" in " ".join(result.record.notes)
    assert result.tables["labels"]["rows"].tolist() == [80, 80, 70, 70]
    assert result.panel.case_labels == ["case"]
    assert result.record.headline.no_result_share == pytest.approx(140 / 300)


def test_the_separate_functions_judge_among_those_with_the_covariates():
    X = beside_a_covariate()
    y, folds = X.pop("group"), np.arange(300) // 2 % 3
    X.loc[:139, "psa"] = np.nan
    model = bp.PanelClassifier(case="case", covariates=["psa"])
    with pytest.warns(bp.MissingCovariateWarning, match="140 rows"):
        assert model.fit(X, y).summary().effects["mean"].iloc[1:].abs().max() < 0.5
    models = {
        "baseline": model.baseline(),
        "full": model,
        "alone": bp.PanelClassifier(markers=["m0"]),
    }
    everyone, complete = (
        bp.compare(
            {n: bp.cross_evaluate(m, X[at:], y[at:], cv=folds[at:]) for n, m in models.items()}
        )
        for at in (0, 140)
    )
    assert "lack of a covariate: 140 rows" in repr(everyone)
    assert everyone.difference("full") == pytest.approx(complete.difference("full"), abs=1.5)
    assert everyone.evaluations["alone"].data.outcome.weight.sum() == 160


def test_a_row_given_four_times_counts_once():
    table = study_table(120, 20).drop(columns="sex")
    once, often = (quick_study(t, id="id", size=2) for t in (table, pd.concat([table] * 4)))
    for name in "lambda_bits", "gain_over_baseline_bits", "effective_markers":
        first, second = (getattr(result.record.headline, name) for result in (once, often))
        assert first.lower < second.value < first.upper
        assert second.upper - second.lower == pytest.approx(first.upper - first.lower, rel=0.35)
    assert "case rows and" in often.record.methods
    assert "control rows from 120 subjects" in often.record.methods


def test_groups_are_not_called_subjects_or_cases():
    table, options = (
        study_table().assign(family=np.arange(240) // 2),
        {"outcome": "group", "case": "case"},
    )
    result = quick_study(table, groups="family", size=2)
    assert "from 120 groups" in result.record.methods
    assert re.search(r"one case row from each of \d+ held-out groups", result.record.methods)
    sites = table.assign(family=np.arange(240) // 20)
    assert "typically has 20 rows" in bp.check_study(sites, groups="family", **options).problems[0]
    with pytest.raises(ValueError, match=r"there are 12.*rows of one group count as one"):
        bp.check_study(sites, groups="family", sensitivity=0.9, **options)


@pytest.mark.parametrize(("side", "wild"), [("control", 9999), ("case", -999), ("case", 1e300)])
def test_one_wild_cell_is_named_and_hides_nothing(side, wild):
    X, y = simulate(160, 5, [2.0])
    table = X.assign(m0=20 * np.exp(X["m0"]), group=named(y), id=[f"S{n}" for n in range(160)])
    row = table.index[table["group"] == side][0]
    table.loc[row, "m0"] = wild
    record = quick_study(table, id="id", size=1).record
    assert record.headline.gain_over_baseline_bits.lower > 0
    assert record.problems == []
    assert f"'m0' in row 'S{row}' is {wild:g}." in " ".join(record.notes)


def test_columns_of_the_design_are_used_only_when_named():
    rng = np.random.default_rng(0)
    whole, measured = (
        (lambda *span: rng.integers(*span, size=240)),
        (lambda: rng.gamma(9, size=240)),
    )
    design = {"time": whole(4000), "OS.months": measured(), "days_to_death": whole(900)}
    design |= {"FollowUpYears": measured(), "pooled.stratum": whole(60), "set": whole(80)}
    design |= {"sample.yr": whole(1995, 2004), "visit_date": whole(44000, 45000)}
    design |= {"hospital": whole(5), "labs_complete": whole(3)}
    timed = "Time (days)", "obs_time", "rfstime", "lenfol", "PFI.time", "person_years"
    design |= {name: measured() for name in (*timed, "timetoevent", "overall survival")}
    design |= {name: whole(7) for name in ("matchid", "site_code", "inst", "crf_status")}
    design |= {"EXAMDATE": whole(18000, 19000), "visit_dt": whole(20200101, 20200131)}
    names = (
        "arachidate",
        "Survival motor neuron protein",
        "R time",
        "SET",
        "EFS",
        "protime",
        "thrombin time",
        "survivin",
        "time to peak",
        "pack years",
    )
    table = study_table().assign(**design, **{name: measured() for name in names})
    options = {"outcome": "group", "case": "case"}
    plan = bp.check_study(table, **options)
    assert plan.cohort.X.columns.tolist()[6:] == list(names)
    assert plan.to_frame().loc[list(design), "reason"].str.startswith("looks like").all()
    assert "Left out (looks like follow-up): 'time', " in str(plan)
    asked = bp.check_study(table, markers=["m*", "time"], covariates="hospital", **options)
    assert {"time", "hospital"} < set(asked.cohort.X)


def test_folds_do_not_part_subjects_whom_a_category_ties():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = pd.DataFrame({"flag": 1.0 * (rng.random(200) < 0.3 + 0.4 * y)})
    result = bp.cross_evaluate(LogisticRegression(), X, y)
    folds = result.predictions["fold"]
    areas = [roc_auc_score(y[folds == k], X["flag"][folds == k]) for k in range(1, 11)]
    assert result.c_statistic == pytest.approx(np.mean(areas))
    assert roc_auc_score(y, result.predictions["risk"]) < result.c_statistic - 0.03


def test_the_held_out_cases_have_no_say_in_whether_a_test_is_released():
    X, y = simulate(240, 3, [3.0])
    table = X.assign(group=named(y))
    plan = bp.check_study(table, outcome="group", case="case", **QUICK)
    held = choose_test(plan, Execution()).run(1, "").held_out[0]
    first = quick_study(table, marker_shape="linear")
    table.loc[held, "m0"] = -1 - table["m0"].abs()
    second = quick_study(table, marker_shape="linear")
    assert first.record.headline.markers_add_information
    assert not second.record.headline.markers_add_information
    assert second.panel.formula == first.panel.formula
    assert "cross-validation does not show that any adds" in second.summary


def test_the_other_error_rate_is_the_shipped_tests_own():
    new, errors = study_table(20_000, 3, seed=99).query("group == 'control'"), []
    for seed in range(6):
        result = quick_study(study_table(400, 3, seed), size=2, sensitivity=0.95, cv=2)
        truth = (result.panel.predict(new)["call"] == "control").mean()
        estimate = result.record.headline.locked_test["specificity"].value
        errors.append((estimate - truth) / np.sqrt(truth * (1 - truth) / result.record.n_controls))
    assert np.sum(np.square(errors)) < stats.chi2.isf(1e-4, 6)


def test_those_held_out_without_a_result_are_reported():
    table = study_table(400)
    table.loc[::25, "m0"] = np.nan
    result = quick_study(table, size=2, specificity=0.95)
    (guarantee,) = result.panel.guarantees
    assert guarantee.held_out >= bp.Specificity(0.95).held_out(result.record.n_controls)
    total = guarantee.held_out + guarantee.held_out_without_result
    assert (
        f"{total} held-out controls ({guarantee.held_out} with a result)" in result.record.methods
    )


def test_without_limits_a_wild_cell_is_a_problem():
    table = study_table()
    table.loc[3, "m1"] = 500
    plan = bp.check_study(table, outcome="group", case="case", id="id", marker_transform="none")
    assert "'m1' in row 'S003' is 500" in plan.problems[0]


@pytest.mark.parametrize("carriers", [1, 2])
def test_a_rare_forced_marker_is_in_the_test_or_is_named(carriers):
    table, options = study_table(), {"forced": ["rare", "m0"], "size": 2}
    plan = bp.check_study(table, outcome="group", case="case", **QUICK)
    final = choose_test(plan, Execution()).run(1, "")
    rows = [final.held_out[0][0], final.training_rows[0]][:carriers]
    result = quick_study(table.assign(rare=table.index.isin(rows) * 1.0), **options)
    assert ("rare" in result.panel.markers) == (carriers == 2)
    assert ("lacks 'rare'" in result.summary) == (carriers == 1)


def test_a_grey_zone_on_matched_pairs_leaves_pairs_to_learn_from():
    y, pair = np.arange(200) % 2, np.arange(200) // 2
    X = np.random.default_rng(0).normal(y)[:, None]
    test = bp.GreyZoneClassifier(FirstColumn(), bp.Sensitivity(0.8), bp.Specificity(0.8))
    assert len(test.fit(X, y, pair).estimator_.seen_) >= 90
    assert len(set(pair[test.held_out_rows_])) == len(test.held_out_rows_)


def test_npc_leaves_out_those_who_lack_a_covariate():
    X = beside_a_covariate()
    y, model = X.pop("group"), bp.PanelClassifier(case="case", covariates=["psa"], markers=[])
    X.loc[:139, "psa"], options = np.nan, {"target": bp.Sensitivity(0.9), "n_splits": 2}
    with pytest.warns(bp.MissingCovariateWarning, match="140 rows"):
        everyone = bp.npc(model, X, y, **options)
    np.testing.assert_array_equal(
        everyone.errors, bp.npc(model, X[140:], y[140:], **options).errors
    )
