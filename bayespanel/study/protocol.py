"""The five steps of a study. Fits that do not wait for one another go to the runner together."""

import sys
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from ..base.cautions import caution, silenced
from ..base.messages import counted
from ..data.reading.source import TableSource
from ..data.reading.table import read_source
from ..features.categories import UnseenLevelWarning
from ..model.diagnostics import ConvergenceWarning
from ..runtime.blas import single_threaded_blas
from ..runtime.progress import progress_bars
from ..runtime.runner import run_together, worker_count
from .inputs.arguments import Table, gather_inputs
from .inputs.duration import expected_duration
from .inputs.plan import Plan, make_plan
from .result import StudyResult
from .results.study import Study
from .stages.evidence import Execution, compare_by_npc, evidence_fits, weigh_evidence
from .stages.locking import choose_test, with_refits
from .stages.price import price_promises
from .stages.sites import leave_sites_out
from .stages.verdict import conclude
from .storage.checkpoints import checkpoints_in
from .storage.folder import require_apart, require_unused
from .storage.study import STUDY_FILES


def check_study(table: Table = None, *, settings: str | Path | None = None, **options: Any) -> Plan:
    """The first step of `run_study` alone: assign roles, audit the table, settle the target.

    Parameters
    ----------
    table : DataFrame or path, optional
        One row a subject; or a `study.toml` that names its table.
    settings : path, optional
        A `study.toml` to start from; `options` override it.
    **options : dict
        The settings of `run_study`.

    Returns
    -------
    Plan
        It prints the audit.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> plan = bp.check_study(X.assign(diagnosis=y), outcome="diagnosis", case="malignant")
    >>> plan.problems
    []
    """
    source, checked = gather_inputs(table, settings, options)
    return make_plan(read_source(source) if isinstance(source, TableSource) else source, checked)


def _conduct(plan: Plan, how: Execution) -> Study:
    # The study reports convergence itself, once; and a rare level is bound to miss some fold.
    with silenced(ConvergenceWarning, UnseenLevelWarning), single_threaded_blas:
        first = [choose_test(plan, how), *evidence_fits(plan, how), compare_by_npc(plan, how)]
        chosen, *fits, criterion = run_together(first, how.n_jobs, "Fits")
        evidence = weigh_evidence(plan, *fits)
        later = [with_refits(plan, chosen, how), leave_sites_out(plan, evidence.path, chosen, how)]
        locked, without_sites = run_together(later, how.n_jobs, "Refits")
        return conclude(plan, evidence, criterion, locked, without_sites)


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
    table : DataFrame or path, optional
        One row a subject; or a `study.toml` that names its table.
    settings : path, optional
        A `study.toml` to start from; `options` override it.
    out : path, optional
        A folder for the results. Finished fits are kept there, so an interrupted run resumes.
    overwrite : bool, default=False
        Whether earlier results in `out` may be replaced.
    n_jobs : int, default=-1
        Fits to run at once; by default one a core. It does not change the results.
    progress : bool, default=True
        Print the audit and progress bars to standard error.
    **options : dict
        The settings in docs/study.md. `outcome` is needed, and `case` or `control` unless the
        labels are 0/1. `target` takes a `Sensitivity`, a `Specificity`, or both for a grey zone.

    Returns
    -------
    StudyResult
        It prints its summary.

    Raises
    ------
    ValueError
        Before any sampling, if the table or the settings cannot give a study.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> table = X.assign(diagnosis=y)
    >>> quick = {"size": 2, "cv": 3, "npc_splits": 2, "outer_splits": 2, "progress": False}
    >>> study = bp.run_study(table, outcome="diagnosis", case="malignant", **quick)
    >>> study.record.headline.markers_add_information, len(study.panel.markers)
    (True, 2)
    """
    plan = check_study(table, settings=settings, **options)
    folder = None if out is None else Path(out)
    asked, workers = worker_count(n_jobs), plan.workers(n_jobs)
    if folder is not None:
        require_unused(folder, overwrite)
        require_apart(folder, STUDY_FILES, plan.input_files)
    with checkpoints_in(folder, plan) as checkpoints:
        if progress:
            duration = expected_duration(plan, workers)
            fewer = f", with memory for {counted(workers, 'fit')} at once" * (workers < asked)
            print(f"{plan}\nA fresh run should take roughly {duration}{fewer}.\n", file=sys.stderr)
        with progress_bars(progress):
            result = StudyResult.of(_conduct(plan, Execution(workers, checkpoints)))
        if folder is not None:
            result.save(folder, overwrite=True)
    if not result.record.headline.converged:
        warnings.warn(result.record.problems[0], ConvergenceWarning, stacklevel=2)
    return result


def price_pilot(
    table: Table = None,
    *,
    settings: str | Path | None = None,
    n_jobs: int | None = -1,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """The rate to expect in the other class for each promise, judged from a pilot table.

    Parameters
    ----------
    table : DataFrame or path, optional
        One row a subject; or a `study.toml` that names its table.
    settings : path, optional
        A `study.toml` to start from; `options` override it.
    n_jobs : int, default=-1
        Fits to run at once; -1 is one a core. It does not change the result.
    progress : bool, default=True
        Print progress to standard error.
    **options : dict
        The settings of `run_study`.

    Returns
    -------
    DataFrame
        What that study's `tables["price"]` would be: a row for each level and multiple of the
        protected subjects, and a column for each method of setting the cut-off, with NaN where
        there are too few.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> prices = bp.price_pilot(X.assign(y=y == "malignant"), outcome="y", cv=3, progress=False)
    >>> bool(prices.loc[("sensitivity", 0.9, 1), "held-out"] > 0.8)
    True
    """
    plan = check_study(table, settings=settings, **options)
    how = Execution(plan.workers(n_jobs))
    if plan.settings.continuous:
        raise ValueError("A continuous outcome has no cut-off to put a price on. Run the study.")
    for problem in plan.problems:
        caution(problem, UserWarning)
    with (
        silenced(ConvergenceWarning, UnseenLevelWarning),
        single_threaded_blas,
        progress_bars(progress),
    ):
        path = weigh_evidence(
            plan, *run_together(evidence_fits(plan, how), how.n_jobs, "Fits")
        ).path
    if not path.full.converged:
        caution("Some of the pilot's fits did not converge.", ConvergenceWarning)
    return price_promises(plan, path)
