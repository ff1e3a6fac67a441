"""The figures of a design, which a study and a validation share."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ...plots import designs, effects
from ..results.assessment import estimate_in
from .clinical_figures import MOST_ROWS, Routines

_TITLES = {
    "c_statistic": "C",
    "r_squared": "R²",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "coverage": "Share of values within the interval",
}


def _by_site(table: pd.DataFrame, measures: list[str], line: float | None, ax: Any) -> Axes:
    shown = table.head(MOST_ROWS)
    series = {
        _TITLES[name]: pd.DataFrame([estimate_in(row, name) for _, row in shown.iterrows()])
        for name in measures
    }
    is_share = measures[0] not in ("c_statistic", "r_squared")
    return effects.by_group(series, [("", site) for site in shown.index], ax, is_share, line)


def _time_check(table: pd.DataFrame, time: str, ax: Axes | None) -> Axes:
    slopes = table.rename(lambda by: f"by {by:.4g}")
    return effects.intervals(slopes, f"The score's slope for the event, by {time}", ax, line_at=1)


def design_figures(
    tables: Mapping[str, pd.DataFrame], panel: Any, time: Any, horizon: Any, ax: Axes | None
) -> Routines:
    routines: Routines = {}
    if "incidence" in tables:
        routines["incidence"] = partial(designs.incidence, tables["incidence"], time, horizon, ax)
    if "time_check" in tables:
        routines["time_check"] = partial(_time_check, tables["time_check"], time, ax)
    if (sites := tables.get("sites")) is not None:
        measure, chance = ("r_squared", 0.0) if "r_squared" in sites else ("c_statistic", 0.5)
        if sites[measure].notna().any():
            routines["site_accuracy"] = partial(_by_site, sites, [measure], chance, ax)
        if rates := [name for name in ("sensitivity", "specificity", "coverage") if name in sites]:
            promised = (
                panel.interval.coverage if "coverage" in rates else panel.guarantees[0].at_least
            )
            routines["site_rates"] = partial(_by_site, sites, rates, promised, ax)
    return routines


def formula_figure(predicted: pd.Series, observed: pd.Series, panel: Any, ax: Any) -> Axes:
    known = predicted.notna().to_numpy()
    points = predicted.to_numpy()[known], observed.to_numpy()[known]
    return designs.observed_against_predicted(*points, ax, panel.interval.half_width)
