"""The five steps of a study, in order."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from ..data.formula import UnseenLevelWarning
from ..data.messages import counted, listed
from ..data.reading.table import TableSource, read_source
from ..data.splits import make_folds
from ..decision.criterion import npc
from ..evidence.comparison import Comparison, compare, paired_difference
from ..evidence.cross_validation import gather, run_folds
from ..evidence.evaluation import Evaluation
from ..model.classifier import PanelClassifier
from ..model.diagnostics import ConvergenceWarning
from ..parallel import progress_bars, remembering, spawn_seeds
from ..selection.path import NEGLIGIBLE_BITS, SelectionPath, validate_search
from . import tables as tabulate
from .checkpoints import Checkpoints
from .folder import working_in
from .locking import Locked, lock
from .panel import LockedPanel
from .plan import Plan, make_plan
from .record import Figure, Headline, Record
from .result import StudyResult
from .settings import Settings, from_toml
from .wording import answer

Table: TypeAlias = pd.DataFrame | TableSource | str | Path | None
_LIBRARIES = ("bayespanel", "numpy", "scipy", "pandas", "scikit-learn", "numba", "cmdstanpy")


def _gather_inputs(
    table: Table, settings: str | Path | None, options: dict[str, Any]
) -> tuple[Any, Settings]:
    if isinstance(table, str | Path) and Path(table).suffix.lower() == ".toml":
        table, settings = None, table
    stored, source = ({}, None) if settings is None else from_toml(Path(settings))
    if options.get("target"):
        stored |= {"sensitivity": None, "specificity": None}
    checked = Settings.checked(**stored | options)
    if isinstance(table, str | Path):
        source = TableSource(path=Path(table), id=checked.id)
    elif table is not None:
        return table, checked
    if source is None:
        raise ValueError("Name the table: the settings do not say where it is.")
    return source, checked


def _plan(table: Any, settings: Settings, n_jobs: int | None) -> Plan:
    frame = read_source(table) if isinstance(table, TableSource) else table
    return make_plan(frame, settings, effective_n_jobs(n_jobs))


def check_study(table: Table = None, *, settings: str | Path | None = None, **options: Any) -> Plan:
    """The first step of `run_study` alone: assign roles, audit the table, settle the target."""
    return _plan(*_gather_inputs(table, settings, options), None)


def _posterior(plan: Plan, saved: Path | None, n_jobs: int | None) -> PanelClassifier:
    if saved is not None:
        with suppress(FileNotFoundError, ValueError):
            return PanelClassifier.load(saved)
    model = plan.model.set_params(n_jobs=n_jobs).fit(plan.cohort.X, plan.cohort.outcome.labels)
    model.set_params(n_jobs=None)
    if saved is not None:
        model.save(saved)
    return model


def _seconds_expected(plan: Plan, workers: int) -> float:
    """A rough figure from the table's size and the number of fits, for one modern core a worker."""
    settings, (n, p) = plan.settings, plan.cohort.X.shape
    inner = {"auto": settings.inner_cv, "npc": settings.npc_splits}.get(str(settings.size), 0)
    later = settings.npc_splits + (1 + settings.outer_splits) * (1 + inner) if plan.targets else 0
    fold = 0.15 + 1.2e-4 * n + 3e-4 * p + 8e-7 * n * p
    return (6 + plan.n_folds + later) * fold * (
        1 if settings.engine == "embedded" else 15
    ) / workers + 3


def _withheld(plan: Plan, locked: Locked | None, informative: bool) -> str:
    """Why there is no locked test, or "" if there is one."""
    if locked is None:
        return plan.target_note
    panel = locked.final.panel
    if panel is None:
        return (
            "There is no locked test, because gaps in the chosen markers left too few subjects: "
            f"{locked.final.failure}"
        )
    if not panel.columns:
        return (
            "There is no locked test: among the subjects left for training, no marker was shown "
            "to help."
        )
    if panel.markers and not informative and plan.settings.size in ("auto", "npc"):
        return "There is no locked test, as any panel would rest on chance."
    return ""


def _ranks_better(full: Evaluation, baseline: Evaluation) -> bool:
    """A second look, so it is strict. Unlike log-likelihood, C is not undone by one outlier."""
    return paired_difference(replace(full, confidence=0.999), baseline, "c_statistic").lower > 0


def _overconfidence(full: Evaluation) -> str:
    rows = full.predictions
    worst = rows["log_odds"].where(rows["is_case"], -rows["log_odds"]).nsmallest(3).index
    return (
        "The markers clearly raise C, but confidently wrong predictions leave the gain in "
        f"log-likelihood in doubt. Check the values and labels of rows {listed(worst)}."
    )


def _record(
    plan: Plan, path: SelectionPath, evidence: Comparison, locked: Locked | None, fits: pd.DataFrame
) -> tuple[Record, LockedPanel | None]:
    full, baseline, is_case = (
        path.full,
        evidence.evaluations["baseline"],
        plan.cohort.outcome.is_case,
    )
    gain = evidence.difference("full")
    informative, problems = gain.lower > 0 and gain.value > NEGLIGIBLE_BITS, list(plan.problems)
    if not informative and _ranks_better(full, baseline):
        informative = True
        problems.append(_overconfidence(full))
    why_no_test, panel = _withheld(plan, locked, informative), None
    if locked is not None and locked.final.panel is not None and not why_no_test:
        by_side = plan.sides.counts.groupby("side").groups
        panel = locked.final.panel.sealed(
            case_labels=list(by_side["case"]), control_labels=list(by_side["control"])
        )
        if failed := sum(attempt.panel is None for attempt in locked.outer):
            problems.append(
                f"{counted(failed, 'outer split')} had too few subjects to set a cut-off and "
                "could not be counted."
            )
    if failed := int((~fits["converged"]).sum()):
        first = fits[~fits["converged"]].iloc[0]
        problems.insert(
            0,
            f"{failed} of {len(fits)} fits did not converge. In {first.name[0]}: "
            f"{first['message']}",
        )
    effective = path.search.model_.summary().effective_markers
    headline = Headline(
        markers_add_information=informative,
        gain_over_baseline_bits=Figure.of(gain),
        **{
            name: Figure.of(full.estimate(name))
            for name in ("c_statistic", "lambda_bits", "calibration_slope")
        },
        **{
            f"baseline_{name}": Figure.of(baseline.estimate(name))
            for name in ("c_statistic", "lambda_bits")
        },
        effective_markers=effective and Figure.of(effective),
        ranking=path.ranking,
        suggested_size=path.suggested_size if informative else path.sizes[0],
        locked_markers=panel.markers if panel else None,
        locked_test={name: Figure.of(rate) for name, rate in locked.rates.items()}
        if locked and panel
        else {},
        no_result_share=panel.predict(plan.cohort.X)["score"].isna().mean() if panel else None,
        converged=bool(fits["converged"].all()),
    )
    levels = {target.name: target.level for target in plan.targets}
    record = Record(
        versions={name: version(name) for name in _LIBRARIES} | {"python": sys.version.split()[0]},
        data_sha256=plan.data_sha256,
        settings=plan.settings,
        case=plan.sides.case_name,
        control=plan.sides.control_name,
        n_cases=int(is_case.sum()),
        n_controls=int((~is_case).sum()),
        n_subjects=len(is_case)
        if plan.cohort.groups is None
        else len(np.unique(plan.cohort.groups)),
        n_markers=len(plan.findings.having("marker")),
        n_folds=plan.n_folds,
        covariates=plan.findings.having("covariate"),
        sensitivity=levels.get("sensitivity"),
        specificity=levels.get("specificity"),
        target_note=plan.target_note,
        why_no_test=why_no_test,
        problems=problems,
        notes=plan.notes,
        headline=headline,
    )
    return record.model_copy(update={"summary": answer(record, panel)}), panel


def _conduct(plan: Plan, checkpoints: Checkpoints | None, n_jobs: int | None) -> StudyResult:
    cohort, settings, baseline = plan.cohort, plan.settings, plan.model.baseline()
    npc_seed, lock_seed = spawn_seeds(settings.random_state, 2)
    model = _posterior(plan, checkpoints.folder / "posterior.nc" if checkpoints else None, n_jobs)
    search = plan.search.search(model, cohort.X)

    folds = make_folds(cohort.outcome.is_case, plan.n_folds, cohort.groups, settings.random_state)
    path = validate_search(search, cohort, folds, n_jobs, settings.random_state)
    results = run_folds(
        baseline, cohort, folds, settings.random_state, n_jobs, "Baseline in each fold"
    )
    evidence = compare({"baseline": gather(results, None, cohort, folds), "full": path.full})
    fits = {"the posterior": (model.diagnostics_,), "cross-validation": path.full.diagnostics}
    fits["the baseline"] = evidence.evaluations["baseline"].diagnostics
    tables = tabulate.of_plan(plan) | tabulate.of_evidence(model, path, evidence)

    locked = None
    if plan.targets:
        capped = plan.search.set_params(max_size=len(path.ranking))
        criterion = npc(
            {"baseline": baseline, "path": capped},
            cohort.X,
            cohort.outcome.labels,
            target=plan.targets[0],
            n_jobs=n_jobs,
            n_splits=settings.npc_splits,
            groups=cohort.groups,
            random_state=npc_seed,
        )
        locked = lock(plan, lock_seed, n_jobs)
        tables |= tabulate.of_decision(criterion, locked)
        fits |= {"NPC": criterion.diagnostics, "locking": locked.final.diagnostics}
        fits["the outer splits"] = tuple(
            fit for attempt in locked.outer for fit in attempt.diagnostics
        )
    tables["convergence"] = tabulate.of_diagnostics(fits)
    record, panel = _record(plan, path, evidence, locked, tables["convergence"])
    return StudyResult(record, tables, model, panel, plan.record.source)


@contextmanager
def _quiet_fits() -> Iterator[None]:
    """The study reports convergence itself, once; and a rare level is bound to miss some fold."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", UnseenLevelWarning)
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
            expected = _seconds_expected(plan, effective_n_jobs(n_jobs))
            duration = (
                f"{expected / 60:.0f} minutes"
                if expected > 100
                else f"{5 * round(expected / 5)} seconds"
            )
            print(f"{plan}\nA fresh run should take roughly {duration}.\n", file=sys.stderr)
        with _quiet_fits(), progress_bars(progress), remembering(checkpoints):
            result = _conduct(plan, checkpoints, n_jobs)
        if out is not None:
            result.save(out, overwrite=True)
    if not result.record.headline.converged:
        warnings.warn(result.record.problems[0], ConvergenceWarning, stacklevel=2)
    return result
