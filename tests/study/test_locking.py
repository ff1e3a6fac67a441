"""Which test a study locks, what it says of it, and what it says a promise costs."""

import json

import numpy as np
import pandas as pd
import pytest
from support import QUICK, command, named, quick_study, simulate, study_table

import bayespanel as bp
from bayespanel.study.stages.evidence import Execution
from bayespanel.study.stages.locking import choose_test


def with_cases(cases, controls=60):
    by_class = study_table(400).dropna().groupby("group")
    return pd.concat([by_class.get_group("case")[:cases], by_class.get_group("control")[:controls]])


def planned(table, **options):
    return bp.check_study(table, outcome="group", case="case", **QUICK | options)


@pytest.mark.parametrize(
    ("cases", "options", "methods"),
    [
        (60, {}, ["held-out", "cross-fitted"]),
        (28, {}, ["cross-fitted"]),
        (13, {}, []),
        (24, {"cutoff_method": "held-out"}, ["held-out"]),
        (23, {"cutoff_method": "held-out"}, []),
        (39, {"sensitivity": 0.9}, ["held-out", "cross-fitted"]),
        (38, {"sensitivity": 0.9}, ["cross-fitted"]),
        (60, {"cutoff_method": "cross-fitted"}, ["cross-fitted"]),
    ],
)
def test_held_out_comes_first_wherever_there_are_cases_enough(cases, options, methods):
    assert planned(with_cases(cases), **options).cutoff_methods == methods


def test_a_stated_method_is_never_replaced():
    with pytest.raises(ValueError, match="10 more to learn from"):
        planned(with_cases(38), sensitivity=0.9, cutoff_method="held-out")


def test_a_small_study_locks_a_cross_fitted_test_and_never_calls_it_a_guarantee(tmp_path):
    result = quick_study(with_cases(22), out=tmp_path)
    assert result.panel.markers == result.record.headline.ranking[: len(result.panel.markers)]
    assert result.panel.guarantees[0].held_out == 22
    assert json.loads((tmp_path / "panel.json").read_text())["cutoff_method"] == "cross-fitted"
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in result.summary, result.record.methods, report:
        assert "cross-fitted" in text
        assert "not proved" in text
        assert "is a guarantee" not in text
    assert "guarantee" not in result.summary
    assert bp.load_study(tmp_path).summary == result.summary


def test_signal_that_only_the_whole_table_shows_is_cross_fitted():
    X, _ = simulate(60, 4)
    table = pd.concat([X, X + 1e-3], ignore_index=True).assign(group=named(np.arange(120) < 60))
    held = choose_test(planned(table, size=1), Execution()).run(1, "").held_out[0]
    table.loc[held, "m0"] += 3
    result = quick_study(table)
    assert (result.panel.cutoff_method, result.panel.markers[0]) == ("cross-fitted", "m0")
    assert quick_study(table, cutoff_method="held-out").panel is None


def test_a_cross_fitted_grey_zone_has_all_four_rates():
    result = quick_study(with_cases(24, 24), sensitivity=0.8, specificity=0.8)
    rates = {name: rate.value for name, rate in result.record.headline.locked_test.items()}
    assert not result.panel.is_proved
    assert 0.8 < rates["sensitivity"] + rates["indeterminate_in_cases"] <= 1.05
    assert 0.8 < rates["specificity"] + rates["indeterminate_in_controls"] <= 1.05


def test_a_test_of_little_use_is_a_problem_with_what_would_help():
    X, y = simulate(300, 3, [2.5])
    table = X.assign(group=named(y))
    assert quick_study(table, sensitivity=0.8).record.problems == []
    # One case in eight is like the most ordinary of controls.
    table.loc[table.index[y == 1][::8], "m0"] = -2.5
    (problem,) = quick_study(table, sensitivity=0.95, marker_shape="linear", size=1).record.problems
    assert "hardly better than calling everyone positive" in problem
    assert "by promising 80% sensitivity" in problem


def test_a_pilots_price_is_its_studys(study):
    result, folder, _ = study
    prices = bp.price_pilot(folder / "study.toml", n_jobs=1, progress=False)
    pd.testing.assert_frame_equal(prices, result.tables["price"])
    by_level = prices.xs(4, level="times")["cross-fitted"]
    assert by_level.is_monotonic_decreasing
    printed = command("plan", folder / "study.toml", "--quiet")
    assert f"{by_level.iloc[0]:.0%}" in printed
    assert "not both" in command("plan", folder / "study.toml", "--markers", 5, status=1)


def test_each_markers_curve_is_its_term_over_its_values(study):
    result, _, table = study
    figure = result.plot(kind="curves").figure
    assert [ax.get_xlabel() for ax in figure.axes] == result.panel.markers
    for ax in figure.axes:
        values, points = ax.lines[0].get_data()
        subjects = table.iloc[[0] * len(values)].assign(**{ax.get_xlabel(): values})
        scores = result.panel.formula.score(subjects, impute=False)
        np.testing.assert_allclose(np.diff(scores), np.diff(points), atol=1e-8)
    shares = result.tables["marker_values"].groupby("marker")[["cases", "controls"]].sum()
    np.testing.assert_allclose(shares, 1)
