"""The figures of one test, which a study and a validation share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ...evidence.utility import benefit_curves, usual_thresholds
from ...plots import effects, evidence
from ..results.assessment import OVERALL, Assessment, estimate_in

Routines = dict[str, Callable[[], Any]]
MOST_ROWS = 40  # in a forest plot


def _parts(found: Assessment, subjects: str, part: str) -> dict[str, pd.DataFrame]:
    table, names = found.tables["roc"], {"test": found.name, "comparator": found.comparator}
    groups = table.groupby(level=["subjects", "of", "part"], sort=False)
    return {str(names[key[1]]): rows for key, rows in groups if key[::2] == (subjects, part)}


def _roc(found: Assessment, subjects: str, zoom: bool, ax: Axes | None) -> Axes:
    curves, cutoffs = (_parts(found, subjects, part) for part in ("curve", "cut-off"))
    return evidence.roc(curves, ax, cutoffs, found.focus if zoom else None)


def _net_benefit(found: Assessment, prevalence: float, ax: Axes | None) -> Axes:
    treated = {
        name: (points["sensitivity"].iloc[0], 1 - points["specificity"].iloc[0])
        for name, points in _parts(found, "with both", "cut-off").items()
    }
    thresholds = usual_thresholds(prevalence)
    return evidence.decision_curve(benefit_curves(treated, thresholds, prevalence), ax)


def _forest(found: Assessment, measures: list[str], ax: Axes | None) -> Axes:
    groups, overall = found.subgroups.head(MOST_ROWS), found.performance
    series = {
        found.title_of(name): pd.DataFrame(
            [overall[name], *(estimate_in(row, name) for _, row in groups.iterrows())]
        )
        for name in measures
        if len(measures) == 1 or groups[name].notna().any()
    }
    return effects.by_group(series, [("All", ""), *groups.index], ax, measures != ["c_statistic"])


def _gains(found: Assessment, measure: str, ax: Axes | None) -> Axes:
    contests = dict(list(found.contests.items())[:MOST_ROWS])
    gains = [estimate_in(contest.loc[measure], "difference") for contest in contests.values()]
    title = "Gain in C" if measure == "c_statistic" else "Gain in matched sensitivity"
    groups = [("All", "") if group == OVERALL else group for group in contests]
    return effects.by_group({title: pd.DataFrame(gains)}, groups, ax, measure != "c_statistic", 0)


def clinical_figures(found: Assessment, ax: Axes | None) -> Routines:
    routines: Routines = {
        "test_roc": partial(_roc, found, "all", False, ax),
        "test_roc_zoom": partial(_roc, found, "all", True, ax),
    }
    if contests := found.contests:
        routines["comparator_roc"] = partial(_roc, found, "with both", False, ax)
        routines["comparator_roc_zoom"] = partial(_roc, found, "with both", True, ax)
        if "sensitivity" in contests[OVERALL].index and found.prevalence:
            routines["comparator_benefit"] = partial(_net_benefit, found, found.prevalence, ax)
        for name, measure in ("sensitivity", "matched_sensitivity"), ("c", "c_statistic"):
            if len(contests) > 1 and measure in contests[OVERALL].index:
                routines[f"subgroup_gain_in_{name}"] = partial(_gains, found, measure, ax)
    if len(groups := found.subgroups.head(MOST_ROWS)):
        if found.has_calls and groups[["sensitivity", "specificity"]].notna().any(axis=None):
            routines["subgroup_rates"] = partial(_forest, found, ["sensitivity", "specificity"], ax)
        routines["subgroup_c"] = partial(_forest, found, ["c_statistic"], ax)
        routines["subgroup_at_target"] = partial(_forest, found, [f"{found.focus.other}_at"], ax)
    return routines
