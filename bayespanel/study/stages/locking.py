"""Step 5 of a study: lock the test, and refit it without each fold of the subjects."""

from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ...data.columns import column_list
from ...data.splits import Fold, class_folds, count_subjects
from ...decision.cross_fitting import FoldFit, refits
from ...decision.targets import TooFewSubjects
from ...decision.umbrella import Method
from ...fitting.cohort import Cohort
from ...locked.interval import Formulated
from ...locked.panel import Panel
from ...runtime.runner import Batch, ready
from ...runtime.seeds import spawn_seeds
from ...selection.estimator import ProjectedModel
from ..inputs.plan import Plan
from .evidence import Execution


class Attempt(NamedTuple):
    """`panel` is None, and `failure` says why, if no cut-off could be set."""

    panel: Any  # a `Panel`, or for a continuous outcome a `Formulated`
    failure: str
    held_out: list[np.ndarray]  # the rows drawn to set each cut-off
    training_rows: np.ndarray
    refits: list[FoldFit]
    diagnostics: tuple[Any, ...]

    @property
    def has_markers(self) -> bool:
        return self.panel is not None and bool(self.panel.markers)

    @property
    def is_a_test(self) -> bool:
        return self.panel is not None and bool(self.panel.columns)

    def as_trained(self, cohort: Cohort) -> Cohort:
        """With the weights that its training rows had."""
        return cohort.making_up_for(*self.held_out) if self.panel.is_proved else cohort


def _attempt(procedure: Any, cohort: Cohort, seed: int, prevalence: float | None) -> Attempt:
    everyone = np.arange(len(cohort.X))
    try:
        test = cohort.fit(procedure, everyone, seed, as_fold=False)
    except TooFewSubjects as error:
        return Attempt(None, str(error), [], everyone, [], ())
    path, split = test.estimator_.path_, test.split_
    subjects = cohort.X, cohort.outcome.y
    return Attempt(
        Formulated.from_estimator(test, *subjects)
        if cohort.is_continuous
        else Panel.from_estimator(test, *subjects, prevalence),
        "",
        split.held_out,
        split.training_rows,
        list(split.folds),
        (test.diagnostics_, *(path.full.diagnostics if path else ())),
    )


def _attempt_by(method: Method, plan: Plan, how: Execution) -> Batch:
    seed = spawn_seeds(plan.seed_of("locking"), 1)[0]
    task = plan.locking_procedure(method), plan.cohort, seed, plan.settings.prevalence
    return Batch(_attempt, [task], itemgetter(0), how.checkpoints.under(f"locking_{method}"))


def choose_test(plan: Plan, how: Execution) -> Batch:
    """It gives an `Attempt`, or None if nothing can be promised.

    Nothing here looks at the other stages, which have seen the subjects who set the cut-off.
    """
    if not plan.targets:
        return ready(None)
    first, *fallback = plan.cutoff_methods

    def or_fallback(attempt: Attempt) -> Attempt:
        if attempt.has_markers or not fallback or plan.settings.size == 0:
            return attempt
        second = _attempt_by(fallback[0], plan, how).run(how.n_jobs, f"Locking, {fallback[0]}")
        return second if second.has_markers or not attempt.is_a_test else attempt

    return _attempt_by(first, plan, how).then(or_fallback)


def _outer_folds(plan: Plan, training: np.ndarray) -> list[Fold]:
    """They test everyone, and train on none of the held-out subjects."""
    outcome = plan.cohort.outcome
    kinds = np.full(len(outcome), 2)
    kinds[training] = outcome.strata[training]
    if min(count_subjects(kinds == side, outcome.subject) for side in (0, 1)) < 2:
        return []
    seed = plan.seed_of("locking")
    folds = class_folds(kinds, plan.settings.outer_splits, outcome.subject, seed)
    return [Fold(np.intersect1d(train, training), test) for train, test in folds]


def panel_like(plan: Plan, markers: list[str]) -> ProjectedModel:
    """The selection once more, for as many markers."""
    panel = plan.small_panel
    size = len({*markers, *column_list(panel.forced)})
    return panel if panel.size == "all" else panel.set_params(size=size)


def with_refits(plan: Plan, chosen: Attempt | None, how: Execution) -> Batch:
    if chosen is None or not chosen.is_a_test or chosen.refits:
        return ready(chosen)
    panel, cohort = panel_like(plan, chosen.panel.markers), chosen.as_trained(plan.cohort)
    folds, seed = (
        _outer_folds(plan, chosen.training_rows),
        spawn_seeds(plan.seed_of("locking"), 2)[1],
    )
    batch = refits(panel, cohort, folds, seed).kept_in(how.checkpoints.under("outer"))
    return batch.then(lambda fits: chosen._replace(refits=fits))
