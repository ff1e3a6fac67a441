"""Every design from a table to a locked test and its validation; and what is refused."""

import re

import numpy as np
import pandas as pd
import pytest
from support import DESIGNS, command, design_table, quick_study, stored_numbers

import bayespanel as bp

BASE = {"outcome": "group", "case": "case", "id": "id"}
CAVEATS = {
    "sets": "controls matched like",
    "weights": "sampling weights stand for",
    "continuous": "of the prediction for at least 90%",
    "everything": "censoring is unrelated.*mix of 3 sites.*sampling weights",
}


def as_flags(options):
    given = {name: value for name, value in options.items() if value and name != "horizon"}
    given.pop("continuous", None)
    return [word for name, x in given.items() for word in (f"--{name.replace('_', '-')}", x)]


@pytest.mark.parametrize("design", ["sets", "weights", "continuous", "everything"])
def test_a_design_goes_the_whole_way(design, tmp_path):
    options, folder = BASE | DESIGNS[design] | {"marker_shape": "linear"}, tmp_path / "results"
    result = quick_study(design_table(design, 300), out=folder, **options)
    assert set(result.panel.markers) >= {"m0", "m1"}
    assert "m3" not in result.panel.markers or "site" not in options
    assert re.search(CAVEATS[design], result.summary, re.DOTALL)
    assert ("sites" in result.tables) == ("site" in options)
    assert ("incidence" in result.tables) == ("time" in options)
    assert not re.search(
        r"\b(nan|None)\b", re.sub(r"<svg.*?</svg>|<[^>]*>", "", report(folder), flags=re.DOTALL)
    )

    loaded = bp.load_study(folder)
    assert loaded.summary == result.summary
    assert loaded.evidence.to_frame().round(6).equals(result.evidence.to_frame().round(6))

    new = design_table(design, 900, seed=1)
    results = loaded.panel.predict(new[["m0", "m1", "m2", "m3"]])
    assert ("risk" in results) == (design not in ("sets", "continuous"))
    assert results.iloc[:, 0].notna().all()
    asked = {name: x for name, x in options.items() if name not in ("horizon", "marker_shape")}
    asked = {name: x for name, x in asked.items() if x is not None and name != "continuous"}
    validation = loaded.panel.validate(new, **asked)
    validation.save(tmp_path / "validation")
    measure = "r_squared" if design == "continuous" else "c_statistic"
    assert getattr(validation.evaluation, measure) > 0.7
    assert validation.evaluation.calibration_slope == pytest.approx(1, abs=0.45)


def report(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_command_line_and_its_settings_file_give_one_study(tmp_path):
    design_table("everything", 300).to_csv(tmp_path / "cohort.csv", index=False)
    design_table("everything", 300, seed=1).to_csv(tmp_path / "new.csv", index=False)
    design = as_flags(BASE | DESIGNS["everything"])
    quick = ["--folds", 2, "--npc-splits", 2, "--outer-splits", 2, "--marker-shape", "linear"]
    printed = command(
        "run", "cohort.csv", *design, "--horizon", 5, *quick, "--out", "a", cwd=tmp_path
    )
    assert "'moved' is a competing event" in printed
    bp.run_study(tmp_path / "a" / "study.toml", out=tmp_path / "b", progress=False)
    assert stored_numbers(tmp_path / "a") == stored_numbers(tmp_path / "b")
    printed = command(
        "recut", "a/panel.json", "new.csv", "--outcome", "status", "--out", "c", cwd=tmp_path
    )
    assert "censoring is unrelated" in printed


def spoilt(design, column, rows, value):
    table = design_table(design)
    table.loc[rows, column] = value
    return table


@pytest.mark.parametrize(
    ("design", "table", "options", "message"),
    [
        (
            "times",
            spoilt("times", "years", [3], 0),
            {},
            "not a number above zero, in rows 'S0-003'",
        ),
        ("times", spoilt("times", "years", [3], np.nan), {}, "time is missing"),
        ("times", None, {"horizon": 40}, "beyond the longest follow-up"),
        ("times", None, {"horizon": 1e-4}, "No event happens by the horizon"),
        ("times", None, {"horizon": None}, "--time needs --horizon"),
        ("times", None, {"time": "id"}, "should hold numbers"),
        ("sets", spoilt("sets", "group", [0, 1, 2], "control"), {}, "has no case"),
        ("sets", spoilt("sets", "group", [0, 1, 2], "case"), {}, "more than one case"),
        ("sets", None, {"site": "id"}, "cannot be combined with --site"),
        ("sets", None, {"prevalence": 0.1}, "cannot be combined with --prevalence"),
        ("sites", spoilt("sites", "centre", [4], None), {}, "Name every row's site"),
        ("sites", spoilt("sites", "centre", slice(None), "one"), {}, "Leave out --site"),
        ("weights", spoilt("weights", "weight", [4], -1), {}, "one over its chance"),
        ("continuous", None, {"sensitivity": 0.9}, "cannot be combined with --sensitivity"),
        ("continuous", spoilt("continuous", "level", [4], -999), {}, "a code for missing"),
    ],
)
def test_what_cannot_be_studied_is_refused(design, table, options, message):
    table = design_table(design) if table is None else table
    with pytest.raises(ValueError, match=message):
        bp.check_study(table, **BASE | DESIGNS[design] | options)


def test_a_design_that_is_not_named_is_a_problem():
    censored = design_table("times").rename(columns={"years": "follow_up_years"})
    (problem,) = bp.check_study(censored, outcome="status", case="ill", id="id").problems
    assert "Give --time and --horizon" in problem
    (problem,) = bp.check_study(design_table("sets"), **BASE).problems
    assert "--matched-sets" in problem
    (problem,) = bp.check_study(design_table("sites"), **BASE).problems
    assert "give --site" in problem
    assert not bp.check_study(design_table("weights"), **BASE).problems


def test_a_marker_that_only_tells_sites_apart_is_chosen_only_if_they_are_ignored():
    table = design_table("sites", 600)
    X, y = table[["m0", "m1", "m2", "m3", "centre"]], table["group"]
    for site, columns in ("centre", X), (None, X.drop(columns="centre")):
        model = bp.PanelClassifier(case="case", site=site, converge_on="predictions")
        assert ("m3" in bp.ProjectedClassifier(model).fit(columns, y).markers_) == (site is None)


def test_stray_spaces_make_no_further_sites():
    table = design_table("sites")
    messy = table.assign(centre=table["centre"].mask(table.index % 2 == 0, table["centre"] + " "))
    first, second = (
        bp.check_study(t, **BASE, site="centre").cohort.outcome for t in (table, messy)
    )
    assert pd.Series(first.site).equals(pd.Series(second.site))
