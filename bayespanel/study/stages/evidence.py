"""Steps 2 to 4 of a study: the posterior, its cross-validation, and NPC."""

from typing import NamedTuple

from ...data.splits import make_folds
from ...decision.criterion import NPCResult, compare_on_splits
from ...evidence.comparison import Comparison, compare
from ...evidence.cross_validation import gather, run_folds
from ...model.estimator import PanelModel
from ...runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from ...selection.path import SelectionPath, validate_search
from ..inputs.plan import Plan
from ..inputs.promise import protected_count


class Execution(NamedTuple):
    """How a study's fits are run. Nothing here changes a result."""

    n_jobs: int | None = None
    checkpoints: Checkpoints = NO_CHECKPOINTS


def fit_posterior(plan: Plan, how: Execution) -> PanelModel:
    kept, cohort = how.checkpoints.under("posterior"), plan.cohort
    if (model := kept.get(0)) is None:
        model = plan.model.set_params(n_jobs=how.n_jobs)
        model.fit(cohort.X, cohort.outcome.y, cohort.groups).set_params(n_jobs=None)
        kept.put(0, model)
    return model


class Evidence(NamedTuple):
    path: SelectionPath
    comparison: Comparison  # of the "baseline" and the "full" model


def weigh_evidence(plan: Plan, model: PanelModel, how: Execution) -> Evidence:
    cohort, seed, repeats = plan.cohort, plan.settings.random_state, plan.settings.repeats
    search = plan.search.search(model, cohort.X, cohort.outcome.fit_weight)
    folds = make_folds(cohort.outcome.strata, plan.n_folds, cohort.groups, seed, repeats)
    path = validate_search(search, cohort, folds, how.n_jobs, seed, how.checkpoints.under("search"))
    results = run_folds(
        plan.model.baseline(),
        cohort,
        folds,
        seed,
        how.n_jobs,
        "Baseline in each fold",
        checkpoints=how.checkpoints.under("baseline"),
    )
    baseline = gather(results, None, cohort, folds)
    return Evidence(path, compare({"baseline": baseline, "full": path.full}))


def compare_by_npc(plan: Plan, evidence: Evidence, how: Execution) -> NPCResult | None:
    """None if too few subjects can be held out, as NPC has no cross-fitted form."""
    if (
        plan.settings.continuous
        or not plan.targets
        or not plan.targets[0].can_hold_out(protected_count(plan.cohort, plan.targets[0]))
    ):
        return None
    search = plan.search.set_params(max_size=len(evidence.path.ranking))
    return compare_on_splits(
        {"baseline": plan.model.baseline(), "path": search},
        plan.cohort,
        (plan.targets[0],),
        plan.settings.npc_splits,
        how.n_jobs,
        plan.seed_of("npc"),
        how.checkpoints.under("npc"),
    )
