"""How long a study should take."""

from .plan import MOST_SITES_LEFT_OUT, Plan


def seconds_expected(plan: Plan, workers: int) -> float:
    """A rough figure from the table's size and the number of fits, for one modern core a worker."""
    settings, (n, p) = plan.settings, plan.cohort.X.shape
    p *= plan.terms_a_marker
    inner = {"cv": settings.inner_cv, "npc": settings.npc_splits}.get(str(settings.size), 0)
    later = settings.npc_splits + 3 + inner + settings.outer_splits if plan.targets else 0
    sites = plan.cohort.outcome.site
    later += 0 if sites is None else min(len(set(sites)), MOST_SITES_LEFT_OUT)
    rows = min(n, 5 * p + n / 20)  # a tall table is sampled on its digest
    fold = 0.1 + 1.5e-4 * p + 1.2e-3 * (rows * p) ** 0.5 + 3.3e-7 * n * p
    slowness = 1 if settings.engine == "embedded" else 10
    return 5 + (6 + plan.n_folds * settings.repeats + later) * fold * slowness / workers


def expected_duration(plan: Plan, workers: int) -> str:
    seconds = seconds_expected(plan, workers)
    return f"{seconds / 60:.0f} minutes" if seconds > 100 else f"{5 * round(seconds / 5)} seconds"
