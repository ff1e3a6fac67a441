"""The five steps of a study, in order."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ..data.formula import UnseenLevelWarning
from ..data.reading.table import TableSource, read_source
from ..data.splits import make_folds
from ..decision.criterion import NPCResult, npc
from ..evidence.comparison import compare
from ..evidence.cross_validation import gather, run_folds
from ..model.classifier import PanelClassifier
from ..model.diagnostics import ConvergenceWarning
from ..parallel import (
    meanwhile,
    progress_bars,
    remembering,
    single_threaded_blas,
    spawn_seeds,
    worker_count,
)
from ..selection.path import validate_search
from . import tables as tabulate
from .checkpoints import Checkpoints
from .folder import working_in
from .locking import Locked, lock
from .plan import Plan, make_plan
from .result import StudyResult
from .settings import Settings, from_toml
from .verdict import conclude, worth_locking

Table: TypeAlias = pd.DataFrame | TableSource | str | Path | None


def _gather_inputs(
    table: Table, settings: str | Path | None, options: dict[str, Any]
) -> tuple[Any, Settings]:
    if isinstance(table, str | Path) and Path(table).suffix.lower() == ".toml":
        table, settings = None, table
    stored, source = ({}, None) if settings is None else from_toml(Path(settings))
    if any(options.get(name) for name in ("target", "sensitivity", "specificity")):
        stored |= {"sensitivity": None, "specificity": None}
    checked = Settings.checked(**stored | options)
    if isinstance(table, str | Path):
        table = TableSource(path=Path(table))
    if not isinstance(table, TableSource | None):
        return table, checked
    if table is None and source is None:
        raise ValueError("Name the table: the settings do not say where it is.")
    reading: dict[str, Any] = {"id": checked.id}
    for given in filter(None, (source, table)):
        reading |= given.model_dump(exclude_defaults=True)
    return TableSource(**reading), checked


def _plan(table: Any, settings: Settings, n_jobs: int | None) -> Plan:
    frame = read_source(table) if isinstance(table, TableSource) else table
    return make_plan(frame, settings, worker_count(n_jobs))


def check_study(table: Table = None, *, settings: str | Path | None = None, **options: Any) -> Plan:
    """The first step of `run_study` alone: assign roles, audit the table, settle the target."""
    return _plan(*_gather_inputs(table, settings, options), None)


def _posterior(plan: Plan, saved: Path | None, n_jobs: int | None) -> PanelClassifier:
    if saved is not None and saved.exists():
        with suppress(ValueError):  # damaged: fit it again
            return PanelClassifier.load(saved)
    model = plan.model.set_params(n_jobs=n_jobs).fit(plan.cohort.X, plan.cohort.outcome.labels)
    return model.set_params(n_jobs=None)


def _effects_once_saved(model: PanelClassifier, saved: Path | None) -> pd.DataFrame:
    if saved is not None:
        model.save(saved)
    return model.summary().to_frame()


def _seconds_expected(plan: Plan, workers: int) -> float:
    """A rough figure from the table's size and the number of fits, for one modern core a worker."""
    settings, (n, p) = plan.settings, plan.cohort.X.shape
    inner = {"auto": settings.inner_cv, "npc": settings.npc_splits}.get(str(settings.size), 0)
    later = settings.npc_splits + (1 + settings.outer_splits) * (1 + inner) if plan.targets else 0
    fold = 0.25 + 1e-4 * n + 2.5e-4 * p + 2.5e-6 * n * p
    slowness = 1 if settings.engine == "embedded" else 10
    return 5 + (6 + plan.n_folds + later) * fold * slowness / workers


def _criterion(plan: Plan, max_size: int, seed: int, n_jobs: int | None) -> NPCResult:
    return npc(
        {"baseline": plan.model.baseline(), "path": plan.search.set_params(max_size=max_size)},
        plan.cohort.X,
        plan.cohort.outcome.labels,
        target=plan.targets[0],
        n_jobs=n_jobs,
        n_splits=plan.settings.npc_splits,
        groups=plan.cohort.groups,
        random_state=seed,
    )


def _conduct(
    plan: Plan, checkpoints: Checkpoints | None, n_jobs: int | None
) -> tuple[StudyResult, dict[str, str]]:
    """The result and, for a study that is to be saved, its figures."""
    cohort, settings, baseline = plan.cohort, plan.settings, plan.model.baseline()
    npc_seed, lock_seed = spawn_seeds(settings.random_state, 2)
    saved = checkpoints.folder / "posterior.nc" if checkpoints else None
    model = _posterior(plan, saved, n_jobs)
    search = plan.search.search(model, cohort.X)
    folds = make_folds(cohort.outcome.is_case, plan.n_folds, cohort.groups, settings.random_state)
    with meanwhile(n_jobs, lambda: _effects_once_saved(model, saved)) as effects:
        path = validate_search(search, cohort, folds, n_jobs, settings.random_state)
    results = run_folds(
        baseline, cohort, folds, settings.random_state, n_jobs, "Baseline in each fold"
    )
    evidence = compare({"baseline": gather(results, None, cohort, folds), "full": path.full})
    fits = {"the posterior": (model.diagnostics_,), "cross-validation": path.full.diagnostics}
    fits["the baseline"] = evidence.evaluations["baseline"].diagnostics
    with meanwhile(n_jobs, lambda: tabulate.of_evidence(path, evidence)) as evidence_tables:
        criterion = _criterion(plan, len(path.ranking), npc_seed, n_jobs) if plan.targets else None
    tables = tabulate.of_plan(plan) | {"effects": effects.result()} | evidence_tables.result()
    if criterion is not None:
        tables["npc"], fits["NPC"] = criterion.to_frame().rename(str), criterion.diagnostics

    def concluded(locked: Locked | None) -> StudyResult:
        whole = tables | {"convergence": tabulate.of_diagnostics(fits)}
        record, panel = conclude(plan, path, evidence, locked, whole["convergence"])
        return StudyResult(record, whole, model, panel, plan.record.source)

    # No figure shows the locked test, so they can all be drawn while it is made.
    with meanwhile(n_jobs, concluded(None)._drawings if checkpoints else dict) as drawings:
        locked = lock(plan, lock_seed, n_jobs) if worth_locking(plan, evidence) else None
    if locked is not None:
        tables["outer_splits"], fits["locking"] = locked.splits, locked.final.diagnostics
        fits["the outer splits"] = tuple(
            fit for attempt in locked.outer for fit in attempt.diagnostics
        )
    return concluded(locked), drawings.result()


@contextmanager
def _quiet_fits() -> Iterator[None]:
    """The study reports convergence itself, once; and a rare level is bound to miss some fold."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UnseenLevelWarning)
        # The figures' own filter can be undone by a fit that runs beside them.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def run_study(
    table: Table = None,
    *,
    settings: str | Path | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    n_jobs: int | None = -1,
    progress: bool = True,
    **options: Any,
) -> StudyResult:
    """Check the table, fit, cross-validate, rank the markers, compare by NPC, and lock a test.

    Parameters
    ----------
    table : DataFrame or path
        One row a subject; or a `study.toml` that names its table.
    **options
        The settings in docs/study.md. `outcome` is needed, and `case` or `control` unless the
        labels are 0/1. `target` takes a `Sensitivity`, a `Specificity`, or both for a grey zone.
    settings : path, optional
        A `study.toml` to start from; `options` override it.
    out : path, optional
        A folder for the results. Finished fits are kept there, so an interrupted run resumes.
    overwrite : bool
        Whether earlier results in `out` may be replaced.
    n_jobs : int
        Fits to run at once; by default one a core. It does not change the results.
    progress : bool
        Print the audit and progress bars to standard error.
    """
    source, checked = _gather_inputs(table, settings, options)
    plan = _plan(source, checked, n_jobs)
    with working_in(out, plan, overwrite) as checkpoints:
        if progress:
            expected = _seconds_expected(plan, worker_count(n_jobs))
            duration = (
                f"{expected / 60:.0f} minutes"
                if expected > 100
                else f"{5 * round(expected / 5)} seconds"
            )
            print(f"{plan}\nA fresh run should take roughly {duration}.\n", file=sys.stderr)
        with (
            _quiet_fits(),
            progress_bars(progress),
            remembering(checkpoints),
            single_threaded_blas(),
        ):
            result, drawings = _conduct(plan, checkpoints, n_jobs)
        if out is not None:
            result._write(Path(out), True, drawings)
    if not result.record.headline.converged:
        warnings.warn(result.record.problems[0], ConvergenceWarning, stacklevel=2)
    return result
