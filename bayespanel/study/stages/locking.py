"""Step 5 of a study: lock the test, and find its own error rate in the other class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...base.result import Estimate
from ...data.splits import Fold, count_subjects, partial_folds
from ...decision.cutoff import Cutoff
from ...decision.grey_zone import as_cut, uncrossed
from ...decision.targets import Target, TooFewSubjects
from ...decision.umbrella import set_cutoffs
from ...fitting.cohort import Cohort
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE, NO_RESULT
from ...runtime.runner import run_tasks
from ...runtime.seeds import spawn_seeds
from ..inputs.plan import Plan
from .evidence import Execution
from .own_rate import own_rate

_CALLS = {1: "called_case", 0: "called_control", 0.5: "indeterminate"}


class Attempt(NamedTuple):
    """`panel` is None, and `failure` says why, if no cut-off could be set."""

    panel: Panel | None
    failure: str
    held_out: list[list[int]]
    training_rows: list[int]
    diagnostics: tuple[Any, ...]


class Refit(NamedTuple):
    """The panel fitted again without some subjects, and cut on the same held-out ones."""

    calls: np.ndarray | None  # of every row; None if no cut-off could be set
    size: int
    diagnostics: tuple[Any, ...]


class Locked(NamedTuple):
    final: Attempt
    outer: list[Refit]
    splits: pd.DataFrame  # for each outer split and class: how its subjects were called
    rates: dict[str, Estimate]


def _calls(fitted: Any, cutoffs: Sequence[Cutoff], X: pd.DataFrame) -> np.ndarray:
    """A key of `_CALLS` for each row, or NaN for no result."""
    scores = fitted.formula_.score(X, impute=False)
    sides = np.mean([cutoff.is_case(scores) for cutoff in cutoffs], axis=0)
    return np.where(np.isnan(scores), np.nan, sides)


def _attempt(procedure: Any, cohort: Cohort, seed: int, prevalence: float | None) -> Attempt:
    try:
        test = cohort.fit(procedure, np.arange(len(cohort.X)), seed, as_fold=False)
    except TooFewSubjects as error:
        return Attempt(None, str(error), [], [], ())
    path, split = test.estimator_.path_, test.split_
    return Attempt(
        Panel.from_estimator(test, cohort.X, cohort.outcome.y, prevalence),
        "",
        [rows.tolist() for rows in split.held_out],
        split.training_rows.tolist(),
        (test.diagnostics_, *(path.full.diagnostics if path else ())),
    )


def _refit(
    panel: Any, cohort: Cohort, targets: list[Target], held: list[Any], rows: np.ndarray, seed: int
) -> Refit:
    fitted = cohort.fit(panel, rows, seed)
    size, diagnostics = len(fitted.markers_), (fitted.diagnostics_,)
    try:
        cutoffs = set_cutoffs(fitted, cohort, targets, held, complete_only=True)
    except TooFewSubjects:
        return Refit(None, size, diagnostics)
    final = uncrossed(*cutoffs) if len(cutoffs) == 2 else cutoffs
    return Refit(_calls(fitted, final, cohort.X), size, diagnostics)


def _tested_classes(targets: list[Target]) -> dict[str, bool]:
    """With one target only the other class needs testing. A grey zone is tested in both."""
    sides = {"cases": True, "controls": False}
    return (
        sides
        if len(targets) == 2
        else {n: s for n, s in sides.items() if s != targets[0].protects_cases}
    )


def _outer_folds(plan: Plan, training: np.ndarray, seed: int) -> list[Fold]:
    own = plan.cohort.outcome.take(training)
    tested = np.isin(own.is_case, list(_tested_classes(plan.targets).values()))
    n_folds = min(plan.settings.outer_splits, count_subjects(tested, own.subject))
    folds = partial_folds(tested, own.is_case, n_folds, own.subject, seed)
    return [Fold(training[train], training[test]) for train, test in folds]


def _split_counts(plan: Plan, folds: list[Fold], outer: list[Refit]) -> pd.DataFrame:
    rows = {}
    for number, (fold, refit) in enumerate(zip(folds, outer, strict=True), 1):
        for name, side in _tested_classes(plan.targets).items():
            tested = fold.test[plan.cohort.outcome.is_case[fold.test] == side]
            if refit.calls is not None and len(tested):
                counts = [int((refit.calls[tested] == call).sum()) for call in _CALLS]
                rows[number, name] = refit.size, *counts, len(tested) - sum(counts)
    index = pd.MultiIndex.from_tuples(rows, names=["split", "class"])
    return pd.DataFrame(list(rows.values()), index, ["panel_size", *_CALLS.values(), "no_result"])


def _rates(plan: Plan, panel: Panel, folds: list[Fold], outer: list[Refit]) -> dict[str, Estimate]:
    named = {panel.case: 1, panel.control: 0, INDETERMINATE: 0.5, NO_RESULT: np.nan}
    shipped = panel.predict(plan.cohort.X)["call"].map(named).to_numpy(dtype=float)
    refits = [(fold, r.calls) for fold, r in zip(folds, outer, strict=True) if r.calls is not None]
    rates = {}
    for name, side in _tested_classes(plan.targets).items():
        events = {"sensitivity" if side else "specificity": float(side)}
        events |= {f"indeterminate_in_{name}": 0.5} if len(plan.targets) == 2 else {}
        member = plan.cohort.outcome.is_case == side
        for rate, call in events.items():
            if estimate := own_rate(plan.cohort.outcome, member, call, shipped, refits):
                rates[rate] = estimate
    return rates


def lock(plan: Plan, how: Execution) -> Locked:
    """Nothing here looks at the other stages, which have seen the subjects who set the cut-off."""
    cohort, procedure, kept = plan.cohort, plan.locking_procedure, how.checkpoints
    seed, *seeds = spawn_seeds(plan.seed_of("locking"), 1 + plan.settings.outer_splits)
    (final,) = run_tasks(
        _attempt,
        [(procedure, cohort, seed, plan.settings.prevalence)],
        n_jobs=how.n_jobs,
        label="Locking",
        checkpoints=kept.under("locking"),
    )
    if final.panel is None or not final.panel.columns:
        return Locked(final, [], _split_counts(plan, [], []), {})
    size: Any = len({*final.panel.markers, *procedure.estimator.forced})
    size = "all" if plan.settings.size == "all" else size
    shared = procedure.estimator.set_params(size=size), cohort, as_cut(plan.targets), final.held_out
    folds = _outer_folds(plan, np.array(final.training_rows), plan.seed_of("locking"))
    outer = run_tasks(
        _refit,
        [(*shared, fold.train, own) for fold, own in zip(folds, seeds, strict=False)],
        n_jobs=how.n_jobs,
        label="Outer splits",
        checkpoints=kept.under("outer"),
    )
    counts, rates = _split_counts(plan, folds, outer), _rates(plan, final.panel, folds, outer)
    return Locked(final, outer, counts, rates)
