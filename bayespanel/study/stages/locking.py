"""Step 5 of a study: lock the test, and find what the whole procedure costs in the other class."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ...base.result import Estimate
from ...data.splits import Fold, count_subjects, partial_folds
from ...decision.targets import Target, TooFewSubjects
from ...evidence.intervals import exact_proportion
from ...fitting.cohort import Cohort
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE, NO_RESULT
from ...runtime.runner import run_tasks
from ...runtime.seeds import spawn_seeds
from ..inputs.plan import Plan
from .evidence import Execution


class Attempt(NamedTuple):
    """One run of the procedure. `panel` is None, and `failure` says why, if it set no cut-off."""

    panel: Panel | None
    failure: str
    calls: list[str]  # for the fold's test rows
    diagnostics: tuple[Any, ...]


def _attempt(
    procedure: Any, cohort: Cohort, fold: Fold, seed: int, prevalence: float | None
) -> Attempt:
    is_final = len(fold.test) == 0
    try:
        test = cohort.fit(procedure, fold.train, seed, as_fold=not is_final)
    except TooFewSubjects as error:
        return Attempt(None, str(error), [], ())
    X, y = cohort.X.iloc[fold.train], cohort.outcome.y[fold.train]
    panel, path = Panel.from_estimator(test, X, y, prevalence), test.estimator_.path_
    diagnostics = (test.diagnostics_, *(path.full.diagnostics if path else ()))
    return Attempt(panel, "", panel.predict(cohort.X.iloc[fold.test])["call"].tolist(), diagnostics)


def _outer_folds(plan: Plan, seed: int) -> list[Fold]:
    """With one target only the other class needs testing. A grey zone is tested in both."""
    is_case, groups = plan.cohort.outcome.is_case, plan.cohort.groups
    tested = (
        np.ones(len(is_case), bool)
        if len(plan.targets) == 2
        else is_case != plan.targets[0].protects_cases
    )
    n_folds = min(plan.settings.outer_splits, count_subjects(tested, groups))
    return partial_folds(tested, is_case, n_folds, groups, seed)


def _mean_over_splits(hits: np.ndarray, trials: np.ndarray, worth: float) -> Estimate:
    """The wider of two intervals: for the subjects tested, and for the spread between splits.

    The second carries the luck of each split's cut-off. `worth` is subjects per row.
    """
    pooled = exact_proportion(hits.sum() * worth, trials.sum() * worth, 0.95)
    rates = hits[trials > 0] / trials[trials > 0]
    reach = stats.t.ppf(0.975, len(rates) - 1) * stats.sem(rates) if len(rates) > 1 else 0
    lower, upper = min(pooled.lower, pooled.value - reach), max(pooled.upper, pooled.value + reach)
    return Estimate(float(pooled.value), float(max(lower, 0)), float(min(upper, 1)))


class Locked(NamedTuple):
    final: Attempt
    outer: list[Attempt]
    splits: pd.DataFrame  # for each outer split and class: how its subjects were called
    rates: dict[str, Estimate]


def lock(plan: Plan, how: Execution) -> Locked:
    seed, kept = plan.seed_of("locking"), how.checkpoints.under("locking")
    cohort, everyone = plan.cohort, np.arange(len(plan.cohort.X))
    folds = [Fold(everyone, everyone[:0]), *_outer_folds(plan, seed)]
    tasks = [
        (plan.locking_procedure, cohort, fold, own_seed, plan.settings.prevalence)
        for fold, own_seed in zip(folds, spawn_seeds(seed, len(folds)), strict=True)
    ]
    final, *outer = run_tasks(_attempt, tasks, n_jobs=how.n_jobs, label="Locking", checkpoints=kept)
    names = {plan.sides.case_name: "called_case", plan.sides.control_name: "called_control"}
    names |= {INDETERMINATE: "indeterminate", NO_RESULT: "no_result"}
    rows = {}
    for number, (fold, attempt) in enumerate(zip(folds[1:], outer, strict=True), 1):
        for side, member in ("cases", True), ("controls", False):
            tested = cohort.outcome.is_case[fold.test] == member
            if attempt.panel is not None and tested.any():
                calls = np.array(attempt.calls)[tested]
                counts = {column: int((calls == call).sum()) for call, column in names.items()}
                rows[number, side] = {"panel_size": len(attempt.panel.markers)} | counts
    index = pd.MultiIndex.from_tuples(rows, names=["split", "class"])
    splits = pd.DataFrame(list(rows.values()), index, ["panel_size", *names.values()])
    return Locked(final, outer, splits, _rates(splits, cohort, plan.targets))


def _rates(splits: pd.DataFrame, cohort: Cohort, targets: list[Target]) -> dict[str, Estimate]:
    rates = {}
    for side, counts in splits.groupby(level="class"):
        member = cohort.outcome.is_case == (side == "cases")
        worth = count_subjects(member, cohort.groups) / member.sum()
        answered = counts[["called_case", "called_control", "indeterminate"]].sum(axis=1).to_numpy()
        right, name = (
            ("called_case", "sensitivity") if side == "cases" else ("called_control", "specificity")
        )
        if answered.any():
            rates[name] = _mean_over_splits(counts[right].to_numpy(), answered, worth)
        if answered.any() and len(targets) == 2:
            rates[f"indeterminate_in_{side}"] = _mean_over_splits(
                counts["indeterminate"].to_numpy(), answered, worth
            )
    return rates
