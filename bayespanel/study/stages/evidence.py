"""Steps 2 to 4 of a study: the posterior, its cross-validation, and NPC."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from ...data.columns import column_list
from ...data.splits import make_folds
from ...decision.criterion import on_splits
from ...evidence.comparison import Comparison, compare
from ...evidence.cross_validation import gather, in_folds
from ...fitting.cohort import Cohort
from ...model.estimator import PanelModel
from ...runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from ...runtime.runner import Batch, ready
from ...selection.path import SelectionPath, search_in_folds
from ..inputs.plan import Plan
from ..inputs.promise import protected_count


class Execution(NamedTuple):
    """How a study's fits are run. Nothing here changes a result."""

    n_jobs: int | None = None
    checkpoints: Checkpoints = NO_CHECKPOINTS


def _fitted(model: PanelModel, cohort: Cohort) -> PanelModel:
    return model.fit(cohort.X, cohort.outcome.y, cohort.groups)


class Evidence(NamedTuple):
    path: SelectionPath
    comparison: Comparison  # of the "baseline" and the "full" model


def evidence_fits(plan: Plan, how: Execution) -> list[Batch]:
    """The longest first. Their results are the arguments of `weigh_evidence`."""
    cohort, seed, repeats = plan.cohort, plan.settings.random_state, plan.settings.repeats
    folds = make_folds(cohort.outcome.strata, plan.n_folds, cohort.groups, seed, repeats)
    baseline = in_folds(plan.model.baseline(), cohort, folds, seed)
    batches = {
        "posterior": Batch(_fitted, [(plan.model, cohort)], itemgetter(0)),
        "search": search_in_folds(plan.search, cohort, folds, seed),
        "baseline": baseline.then(lambda results: gather(results, None, cohort, folds)),
    }
    return [batch.kept_in(how.checkpoints.under(name)) for name, batch in batches.items()]


def weigh_evidence(
    plan: Plan, model: PanelModel, path_of: Callable[..., SelectionPath], baseline: Any
) -> Evidence:
    path = path_of(plan.search.search(model, plan.cohort.X, plan.cohort.outcome.fit_weight))
    return Evidence(path, compare({"baseline": baseline, "full": path.full}))


def compare_by_npc(plan: Plan, how: Execution) -> Batch:
    """It gives None if too few subjects can be held out, as NPC has no cross-fitted form."""
    if (
        plan.settings.continuous
        or not plan.targets
        or not plan.targets[0].can_hold_out(protected_count(plan.cohort, plan.targets[0]))
    ):
        return ready(None)
    search = plan.search
    usable = {*plan.findings.having("marker")} - {*column_list(search.banned)}
    search.set_params(max_size=min(search.max_size, len(usable)))
    return on_splits(
        {"baseline": plan.model.baseline(), "path": search},
        plan.cohort,
        (plan.targets[0],),
        plan.settings.npc_splits,
        plan.seed_of("npc"),
    ).kept_in(how.checkpoints.under("npc"))
