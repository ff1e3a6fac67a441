"""What a study or a validation of times to an event adds: curves by call, and a check on time."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...evidence.over_time import check_time, incidence_curves
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE
from ...outcomes.censored import CensoredOutcome
from ..results.clinical_wording import in_words

_NOTABLE_CHANGE = 0.25  # in the slope, which is ideally 1


class FollowUp(NamedTuple):
    tables: dict[str, pd.DataFrame]
    sentences: list[str]
    problems: list[str]


def _groups(log_odds: np.ndarray, panel: Panel | None, calls: np.ndarray | None) -> dict:
    if panel is not None and calls is not None:
        names = panel.control, INDETERMINATE, panel.case
        titles = "called negative", INDETERMINATE, "called positive"
        return {title: calls == name for name, title in zip(names, titles, strict=True)}
    third = np.searchsorted(np.quantile(log_odds, [1 / 3, 2 / 3]), log_odds)
    return {
        f"{name} third of risk": third == k for k, name in enumerate(["lowest", "middle", "top"])
    }


def follow_up(
    outcome: CensoredOutcome,
    log_odds: np.ndarray,
    panel: Panel | None,
    calls: np.ndarray | None,
) -> FollowUp:
    """`log_odds` come from fits that left their subjects out, and are NaN for no result."""
    groups, known = _groups(log_odds, panel, calls), ~np.isnan(log_odds)
    risks = [
        f"{outcome.take(rows).curves.incidence_by(outcome.horizon):.1%} of those {name}"
        for name, rows in groups.items()
        if rows.any()
    ]
    sentences = [f"Allowing for censoring, {in_words(risks)} have the event by the horizon."]
    check = check_time(outcome.among(known), np.nan_to_num(log_odds))
    tables = {"incidence": incidence_curves(outcome, groups)}
    tables |= {"time_check": check.slopes} if len(check.slopes) else {}
    sentences, (change, lower, upper) = sentences * (calls is not None), check.change
    if not (abs(change) > _NOTABLE_CHANGE and lower * upper > 0):
        return FollowUp(tables, sentences, [])
    (early, first), (late, last) = check.slopes["value"].iloc[[0, -1]].items()
    problem = (
        f"Effects {'grow' if change > 0 else 'fade'} with time: the score's slope is {first:.2f} "
        f"for the event by {early:.4g}, and {last:.2f} by {late:.4g}. The model takes them to be "
        "constant, so trust its risks only where calibration is shown, at the horizon. The promise "
        "does not rest on this."
    )
    return FollowUp(tables, sentences, [problem])
