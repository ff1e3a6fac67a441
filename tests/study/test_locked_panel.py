import json
import math

import numpy as np
import pandas as pd
import pytest
from support import study_table

import bayespanel as bp


@pytest.mark.parametrize("target", [bp.Sensitivity(0.9), bp.Specificity(0.9)])
@pytest.mark.parametrize("tied", [False, True])
def test_gives_the_calls_of_the_fitted_estimator(tmp_path, target, tied):
    table = study_table().drop(columns="id")
    y = table.pop("group")
    X = table.round({"m0": -2, "m1": 0}) if tied else table
    panel = bp.ProjectedClassifier(bp.PanelClassifier(case="case", covariates=["sex"]), 2)
    test = bp.NeymanPearsonClassifier(panel, target, complete_only=True).fit(X, y)
    bp.LockedPanel.from_estimator(test, X, y).save(tmp_path / "panel.json")
    calls = bp.LockedPanel.load(tmp_path / "panel.json").predict(X[["m1", "sex", "m0"]])
    answered = calls["call"] != "no result"
    assert calls.index[~answered].tolist() == [5]
    assert calls["call"][answered].tolist() == test.predict(X)[answered].tolist()
    assert ((calls["score"] == test.threshold_).sum() > 1) == tied


def test_can_be_worked_by_hand_from_the_file(study):
    result, folder, table = study
    stored, subject = json.loads((folder / "panel.json").read_text("utf-8")), table.iloc[0]
    score = stored["formula"]["intercept"]
    for term in stored["formula"]["terms"]:
        value = subject[term["column"]]
        if term["kind"] == "category":
            score += term["levels"][value]
        else:
            assert not {"coefficient", "log_floor"} & term.keys()  # older programs must fail
            value = min(max(value, term["limits"][0]), term["limits"][1])
            score += term["slope"] * (math.log(value) if term["log"] else value)
    odds = [stored[name] / (1 - stored[name]) for name in ("prevalence", "training_prevalence")]
    row = result.panel.predict(table).iloc[0]
    assert row["score"] == pytest.approx(score, abs=1e-8)
    assert row["risk"] == pytest.approx(1 / (1 + math.exp(-score) * odds[1] / odds[0]))
    assert stored["prevalence"] == (table["group"] == "case").mean() > stored["training_prevalence"]


def test_flags_what_it_was_not_built_for(study):
    rows = {"m0": [90, 1e6, "<LOD", None, 90], "m1": 0, "sex": [" f", "F", "F", "F", "X"]}
    calls = study[0].panel.predict(pd.DataFrame(rows))
    assert calls["flags"].tolist() == [
        "",
        "m0 is above the training range",
        "m0 is beyond a detection limit",
        "m0 is missing",
        "sex has an unknown level",
    ]
    assert calls["call"].tolist()[1:] == ["case", "control", "no result", "no result"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"prevalence": 0.3}, "changed since it was locked"), ({"format_version": 99}, "newer")],
)
def test_an_edited_file_is_refused(study, tmp_path, change, message):
    (tmp_path / "panel.json").write_text(json.dumps(json.loads(study[0].panel.to_json()) | change))
    with pytest.raises(ValueError, match=f"panel.json.*{message}"):
        bp.LockedPanel.load(tmp_path / "panel.json")


def test_worked_examples_catch_a_different_arithmetic(study, monkeypatch):
    monkeypatch.setattr(np, "log", np.log10)
    with pytest.raises(ValueError, match="worked examples"):
        bp.LockedPanel.load(study[1] / "panel.json")


def test_the_printed_formula_and_rule_give_the_same_calls_to_tied_subjects():
    table = study_table()
    X, y = (table[["m1", "m2"]] > 0).assign(m0=table["m0"] > 100) * 3.7, table["group"]
    panel = bp.ProjectedClassifier(bp.PanelClassifier(case="case"), 2)
    test = bp.NeymanPearsonClassifier(panel, bp.Sensitivity(0.9)).fit(X, y)
    locked = bp.LockedPanel.from_estimator(test, X, y)
    names = dict(X.items()) | {"min": np.minimum, "max": np.maximum}
    by_hand = eval(" ".join(str(locked.formula).split()[2:]), names).round(9)
    threshold = float(locked.rule.split()[4].rstrip(";"))
    assert (by_hand == threshold).sum() > 10
    assert (by_hand >= threshold).equals(locked.predict(X)["call"] == "case")


def test_the_rule_of_a_closed_grey_zone_leaves_ties_indeterminate(study):
    panel, row = study[0].panel, study[2].head(1)
    rule_out = panel.guarantees[0].model_copy(update={"threshold": panel.predict(row)["score"][0]})
    rule_in = rule_out.model_copy(update={"measure": "specificity", "inequality": ">"})
    closed = panel.sealed(guarantees=[rule_out, rule_in])
    assert closed.predict(row)["call"][0] == "indeterminate"
    assert closed.rule.endswith("otherwise indeterminate")


def test_a_wild_value_counts_as_its_limit(study):
    panel, rows = study[0].panel, study[2].head(2)
    (term,) = (term for term in panel.formula.terms if term.column == "m1")
    assert term.training_range[0] < term.limits[0] < term.limits[1] < term.training_range[1]
    wild, held = (panel.predict(rows.assign(m1=pair)) for pair in ([-1e9, 1e9], term.limits))
    assert wild["score"].equals(held["score"])
    assert wild["flags"].str.contains("training range").all()
