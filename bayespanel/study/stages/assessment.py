"""The tables that judge one test: alone, against the current test, and in subgroups."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...base.result import Estimate
from ...evidence.comparison import interval_columns
from ...evidence.evaluation import Evaluation
from ...evidence.head_to_head import head_to_head, with_both
from ...evidence.operating import Focus
from ...evidence.trial import NEGATIVE, POSITIVE, UNDECIDED, Trial
from ...locked.panel import Panel
from ...outcomes.binary import BinaryOutcome
from ...outcomes.calls import INDETERMINATE
from ..inputs.questions import Asked
from ..results.assessment import OVERALL


def trial_of(panel: Panel, score: np.ndarray, calls: np.ndarray, outcome: BinaryOutcome) -> Trial:
    """`calls` are in the panel's words."""
    codes = {panel.case: POSITIVE, panel.control: NEGATIVE, INDETERMINATE: UNDECIDED}
    coded = np.select([calls == word for word in codes], list(codes.values()), np.nan)
    score = np.where(np.isnan(coded), np.nan, score)
    return Trial.of(outcome, score, coded, has_grey_zone=len(panel.guarantees) == 2)


def calibration_of(evaluation: Evaluation) -> dict[str, Estimate]:
    return {
        name: evaluation.estimate(name) for name in ("calibration_slope", "calibration_intercept")
    }


def estimates_table(found: Mapping[str, Estimate]) -> pd.DataFrame:
    return pd.DataFrame(found.values(), pd.Index(found, name="measure"))


def _groups(subgroups: pd.DataFrame) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    for column, cells in subgroups.items():
        for level in cells.cat.categories:
            yield (column, level), (cells == level).to_numpy()


def _with_other_class(among: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """A group of one class, such as a stage, is set against all of the other class."""
    classes = np.unique(is_case[among])
    return among if len(classes) == 2 else among | (is_case != classes[0])


def _table(rows: Mapping[Any, Any], *names: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=names))


def _by_subgroup(test: Trial, subgroups: pd.DataFrame, focus: Focus) -> pd.DataFrame:
    rows = {}
    for group, among in _groups(subgroups):
        own, judged = test.take(among), test.take(_with_other_class(among, test.is_case))
        row: dict[str, float] = dict(own.sizes)
        for name, estimate in (own.rates() | judged.curve_measures(focus)).items():
            row |= interval_columns(name, estimate)
        rows[group] = row
    return _table(rows, "column", "level")


def _against(
    test: Trial, current: Trial, subgroups: pd.DataFrame, focus: Focus, prevalence: float | None
) -> pd.DataFrame:
    rows = {}
    for group, among in (OVERALL, np.ones(len(test.score), bool)), *_groups(subgroups):
        pair = with_both(*(t.take(_with_other_class(among, test.is_case)) for t in (test, current)))
        for measure, paired in head_to_head(*pair, focus, prevalence).items():
            row: dict[str, float] = {**pair[0].sizes, "at": paired.at}
            for name in "test", "comparator", "difference":
                row |= interval_columns(name, getattr(paired, name))
            row |= {"p_value": paired.p_value, "comparator_has_cutoff": current.calls is not None}
            rows[*group, measure] = row
    return _table(rows, "column", "level", "measure")


def _curves(test: Trial, current: Trial | None, own: Mapping[str, Estimate]) -> pd.DataFrame:
    trials = {("all", "test"): (test, own)}
    if current is not None and (pair := with_both(test, current))[0].has_curve:
        named = zip(("test", "comparator"), pair, strict=True)
        trials |= {("with both", name): (trial, trial.rates()) for name, trial in named}
    parts = {}
    for key, (trial, rates) in trials.items():
        if key[1] == "test" or not trial.is_yes_or_no:
            parts[*key, "curve"] = trial.roc_curve()
        if trial.calls is not None:
            strictest = rates["sensitivity"].value, 1 - rates["controls_called_cases"].value
            other = [(1 - rates["cases_missed"].value, rates["specificity"].value)]
            points = [strictest, *other * trial.has_grey_zone]
            parts[*key, "cut-off"] = pd.DataFrame(points, columns=["sensitivity", "specificity"])
    return pd.concat(parts, names=["subjects", "of", "part"]).droplevel(-1)


def assess(
    test: Trial, asked: Asked, focus: Focus, prevalence: float | None, own: Mapping[str, Estimate]
) -> dict[str, pd.DataFrame]:
    """`own` has the estimates that do not come from the trial's scores alone."""
    found = {**test.curve_measures(focus), **own}
    tables = {
        "performance": estimates_table(found),
        "subgroups": _by_subgroup(test, asked.subgroups, focus),
        "roc": _curves(test, asked.comparator, own),
    }
    if asked.comparator is not None:
        tables["comparator"] = _against(test, asked.comparator, asked.subgroups, focus, prevalence)
    return tables
