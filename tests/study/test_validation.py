import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit
from support import assert_share, command, public_file, quick_study, study_table

import bayespanel as bp


def test_validation_counts_and_intervals(study):
    panel, new = study[0].panel, study_table(600, seed=2)
    new.loc[:59, "m0"] = np.nan
    result = panel.validate(new, "group", subgroups="sex")
    calls = panel.predict(new)["call"][(new["group"] == "case") & new["m0"].notna()]
    exact = stats.binomtest((calls == "case").sum(), len(calls))
    assert result.rates["sensitivity"] == pytest.approx((exact.statistic, *exact.proportion_ci()))
    assert result.rates["no_result"].value == 0.1
    assert result.subgroups[["cases", "controls"]].to_numpy().sum() == 600
    assert result.evaluation.kind == "external"
    assert result.problems == []


def test_validation_notices_other_units(study):
    new = study_table(600, seed=2)
    result = study[0].panel.validate(new.assign(m0=new["m0"] / 1000), "group")
    assert "does not hold" in result.problems[0]
    assert result.problems[1].startswith("m0 moved")
    assert result.evaluation.estimate("calibration_intercept").lower > 1


def test_pancreatic_cohorts(tmp_path):
    path, shared = public_file("data/pancreatic_urine.csv.gz"), ["--outcome", "outcome"]
    table = bp.read_table(path, keep_rows={"patient_cohort": "Cohort1"})
    roles = {"covariates": ["age", "sex"], "exclude": ["REG1A", "sample_origin"]}
    quick_study(table, outcome="outcome", case=3, out=tmp_path / "locked", **roles)
    later = ["--keep-rows", "patient_cohort=Cohort2", "--out", tmp_path / "new"]
    printed = command("validate", tmp_path / "locked" / "panel.json", path, *shared, *later)
    cohort = pd.read_csv(path).query("patient_cohort == 'Cohort2'")
    needed = bp.LockedPanel.load(tmp_path / "locked" / "panel.json").columns
    assert f"({cohort[needed].isna().any(axis=1).mean():.1%}) got no result" in printed
    stored = json.loads((tmp_path / "new" / "validation.json").read_text("utf-8"))
    assert stored["headline"]["c_statistic"]["lower"] > 0.5


def test_validation_finds_repeated_subjects_unasked(study):
    new = study_table(300, seed=2)
    once, twice = (study[0].panel.validate(t, "group") for t in (new, pd.concat([new, new])))
    assert "300 subjects in 600 rows" in str(twice)
    assert twice.rates["sensitivity"] == pytest.approx(once.rates["sensitivity"], abs=0.005)


def case_control(cases, controls, seed):
    table = study_table(4000, seed=seed).drop(columns="id")
    sizes = {"case": cases, "control": controls}
    return pd.concat(table[table["group"] == side].head(size) for side, size in sizes.items())


def test_the_test_of_fit_is_exact_at_any_share_of_cases():
    rng, y = np.random.default_rng(0), np.arange(120) < 20

    def p_value(slope, seed):  # the risks refer to equal classes
        log_odds = slope * rng.normal(np.where(y, 1, -1), 2**0.5)
        return bp.risk_model_p_value(y, log_odds=log_odds, given_cases=True, random_state=seed)

    right = np.array([p_value(1, seed) for seed in range(200)])
    for level in 0.05, 0.5:
        assert_share(right <= level, level)
    assert np.median([p_value(4, seed) for seed in range(20)]) < 0.01


def test_calibration_refers_to_the_cohort_whatever_prevalence_is_stated(study):
    new = case_control(150, 1500, seed=3)
    plain = study[0].panel.validate(new, "group").evaluation
    rare = study[0].panel.sealed(prevalence=0.01).validate(new, "group", prevalence=0.02).evaluation
    assert rare.brier_score == plain.brier_score < 150 * 1500 / 1650**2
    assert abs(plain.calibration_intercept) < 0.7 < -logit(150 / 1650)
    pd.testing.assert_frame_equal(rare.calibration_curve(), plain.calibration_curve())
    assert rare.decision_curve([0.01])["treat all"].iloc[0] == pytest.approx(0.02 - 0.98 / 99)


def test_the_studys_own_subjects_are_not_called_external(study, tmp_path):
    result, _, table = study
    shuffled = table.sample(frac=1, random_state=0).drop(columns="id")
    mixed = pd.concat([shuffled.head(100), case_control(150, 150, seed=4)])
    for cohort, share in (
        (shuffled, 1),
        (shuffled.head(80), 1),
        (mixed, 0.25),
        (pd.concat([shuffled.head(20), mixed[100:]]), 0.06),
    ):
        validation = result.panel.validate(cohort, "group")
        assert validation.own_subjects == pytest.approx(share, abs=0.12)
        assert "the study's own subjects" in validation.problems[0]
        assert validation.evaluation.kind == "apparent"
    validation.save(tmp_path)
    assert '"kind">external' not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_values_that_match_by_chance_are_not_the_studys_subjects():
    first, later = (study_table(300, seed=seed).round({"m1": 2}) for seed in (0, 1))
    panel = bp.ProjectedClassifier(bp.PanelClassifier(case="case", markers=["m1"]), 1)
    test = bp.NeymanPearsonClassifier(panel, bp.Sensitivity(0.9), complete_only=True)
    locked = bp.LockedPanel.from_estimator(test.fit(first, first["group"]), first, first["group"])
    assert later["m1"].isin(first["m1"]).mean() > 0.3
    assert locked.validate(later, "group").own_subjects == 0
