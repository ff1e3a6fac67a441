import numpy as np
import pandas as pd
import pytest
from support import study_table

import bayespanel as bp
from bayespanel.base.limits import require_within_limits


def check(table, **options):
    return bp.check_study(table, **{"outcome": "group", "case": "case"} | options)


def test_a_clean_table_has_no_problems_and_keeps_every_subject():
    table = study_table().assign(notes=np.resize(["haemolysed", None, None, None], 240))
    plan = check(table, covariates=["SEX"])
    assert plan.problems == []
    assert plan.cohort.X.columns.tolist() == ["sex", "m0", "m1", "m2", "m3", "m4", "m5"]
    assert len(plan.cohort.X) == 240


def test_leaks_and_clutter_are_named_and_never_used():
    table = study_table().sort_values("group", ignore_index=True)
    is_case = table["group"] == "case"
    reasons = {
        "order": (np.arange(240) + 1, "looks like an ID"),
        "sick": (is_case.astype(int), "copy of the outcome"),
        "stage": ((table["m2"] > 0).astype(int).where(is_case), "copy of the outcome"),
        "flat": (1.0, "constant"),
        "twin": (table["m3"], "duplicate of another column"),
        "plate": (np.arange(240) // 48, "describes the sample"),
    }
    plan = check(table.assign(**{name: values for name, (values, _) in reasons.items()}))
    for name, (_, reason) in reasons.items():
        assert plan.to_frame().loc[name, ["role", "reason"]].tolist() == ["left out", reason]
        assert repr(name) in str(plan)
    assert ["'plate'" in problem for problem in plan.problems] == [True]


def test_perfect_separation_and_uneven_gaps_are_problems():
    table = study_table()
    is_case = table["group"] == "case"
    table["m2"] += 100 * is_case
    table["m3"] = table["m3"].mask(~is_case & (table.index % 2 == 0))
    plan = check(table)
    assert "separated perfectly by 'm2'" in plan.problems[0]
    assert "Gaps in 'm3'" in plan.problems[1]
    gaps = plan.to_frame().loc["m3", ["missing_in_cases", "missing_in_controls"]]
    assert gaps.tolist() == [0, table["m3"][~is_case].isna().mean()]


def test_repeated_rows_and_subjects_stay_together():
    table = study_table()
    table["patient_id"] = [f"P{number // 2}" for number in range(240)]
    table.loc[100, "m0":"m5"] = table.loc[7, "m0":"m5"]
    groups = check(table).cohort.groups
    assert groups[0] == groups[1] != groups[2]
    assert groups[6] == groups[7] == groups[100] == groups[101]
    assert len(set(groups)) == 119


def test_a_placeholder_among_the_ids_is_not_one_subject():
    table = study_table()
    table["patient_id"] = table["id"].where(table["group"] == "case", "healthy")
    plan = check(table)
    assert plan.cohort.groups is None
    assert "'healthy' fills too many rows" in str(plan)


def test_sides_and_spellings_of_labels():
    table = study_table()
    table["group"] = np.resize(
        ["Lung", " lung", "liver", "Normal", "NORMAL", "QC", None, "QC"], 240
    )
    one_side = check(table, case=[], control="normal").sides
    assert (one_side.is_case.sum(), one_side.is_control.sum()) == (150, 60)
    both = check(table, case=["lung", "liver"], control="normal")
    assert both.cohort.outcome.is_case.tolist() == [True, True, True, False, False] * 30
    assert "Set aside 90 rows as neither case nor control: 60 QC, 30 (empty)." in both.notes


@pytest.mark.parametrize(
    ("cases", "levels"), [(118, [0.95]), (117, [0.9]), (57, [0.8]), (14, [0.8]), (13, []), (4, [])]
)
def test_default_target_leaves_cases_to_learn_from(cases, levels):
    table = study_table().assign(group=np.where(np.arange(240) < cases, "case", "control"))
    plan = check(table)
    assert [target.level for target in plan.targets] == levels
    assert ("only 4 folds" in str(plan)) == (cases == 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "grup"}, "no column 'grup'.*Did you mean 'group'"),
        ({"case": "ill"}, "no label 'ill'. Choose from 'case', 'control'"),
        ({"case": []}, "Say which labels"),
        ({"covariates": ["age"]}, "no column 'age'"),
        ({"outcome": "m2"}, "not class labels"),
        ({"sensitivity": 0.99}, "needs 299 cases.*Ask for 95% or 90%"),
        ({"sensitivity": 95}, "sensitivity: .*less than 1"),
        ({"size": 7}, "only 6 markers"),
        ({"forced": ["m9"]}, "no column 'm9'"),
        ({"folds": 5}, "no setting 'folds'"),
        ({"prior": {"expected_nonzero": 50}}, "below the number of markers"),
    ],
)
def test_refused_before_sampling(monkeypatch, options, message):
    monkeypatch.setattr(bp.PanelClassifier, "fit", None)
    with pytest.raises(ValueError, match=message):
        bp.run_study(study_table(), **{"outcome": "group", "case": "case"} | options)


def test_one_class_is_refused():
    with pytest.raises(ValueError, match=r"one class only.*Add subjects"):
        check(study_table().assign(group="case"))


def test_limits_are_checked_first(monkeypatch):
    for shape in (50_000, 3_000), (500, 20_000):
        require_within_limits(*shape)
    with pytest.raises(ValueError, match="the limit is 100,000"):
        check(pd.DataFrame(np.zeros((2, 100_001))))
    with pytest.raises(ValueError, match="GiB of memory"):
        check(study_table(), draws=10**10)


@pytest.mark.parametrize("name", ["ID", "sample_id", "Study ID"])
@pytest.mark.parametrize("spelling", ["{}", "P{}"])
def test_any_id_that_repeats_names_subjects_and_is_no_marker(name, spelling):
    subject = np.random.default_rng(0).permutation(240) // 2
    ids = subject if spelling == "{}" else [spelling.format(number) for number in subject]
    table = study_table().drop(columns="id").assign(**{name: ids})
    for plan in check(table), check(table.set_index(name)):
        np.testing.assert_array_equal(plan.cohort.groups, pd.factorize(subject)[0])
        assert name not in plan.cohort.X
        assert "120 subjects in 240 rows" in str(plan)


@pytest.mark.parametrize(("name", "rows"), [("plate_id", 8), ("well_id", 3), ("hospital_id", 20)])
def test_the_id_of_a_batch_does_not_name_subjects(name, rows):
    assert check(study_table().assign(**{name: np.arange(240) // rows})).cohort.groups is None


def test_a_label_is_not_confused_with_a_tests_own_calls():
    plan = check(study_table().replace("control", "indeterminate"))
    assert (plan.sides.case_name, plan.sides.control_name) == ("case", "control")


def test_stored_settings_apply_to_another_file_unless_overridden(tmp_path):
    study_table().assign(qc=np.resize(["ok", "ok", "ok", "failed"], 240)).to_csv(
        tmp_path / "new.csv", index=False
    )
    (tmp_path / "study.toml").write_text(
        'outcome = "group"\nspecificity = 0.8\n'
        '[table]\npath = "old.csv"\ndrop_rows = { qc = "failed" }\n'
    )
    plan = check(tmp_path / "new.csv", settings=tmp_path / "study.toml", sensitivity=0.8)
    assert len(plan.cohort.X) == 180
    assert plan.targets == [bp.Sensitivity(0.8)]
