"""The one runner for chains, folds and splits."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from ..base.cautions import silenced_categories
from .checkpoints import NO_CHECKPOINTS, Checkpoints
from .cluster import for_sending
from .cores import Cores, cores_of_task
from .progress import with_bar

Returned = TypeVar("Returned")


def worker_count(n_jobs: int | None) -> int:
    backend, configured = get_active_backend(prefer="threads")
    return backend.effective_n_jobs((configured or 1) if n_jobs is None else n_jobs)


def run_tasks(
    function: Callable[..., Returned],
    tasks: Sequence[tuple],
    *,
    n_jobs: int | None,
    label: str,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> list[Returned]:
    """Call `function` with each tuple of arguments, and return the results in order.

    Workers are threads, as the samplers release the GIL, unless `joblib.parallel_config` names
    another backend. Tasks started by a task ignore `n_jobs` and share the outermost call's cores.
    """
    if (lent := cores_of_task()) is not None:
        return lent.share(function, tasks)
    finished = [checkpoints.get(number) for number in range(len(tasks))]
    waiting = [number for number, result in enumerate(finished) if result is None]
    workers, quiet = worker_count(n_jobs), silenced_categories()
    # With one worker joblib runs the tasks here, whatever the backend.
    calls = [tuple(map(for_sending, tasks[n])) if workers > 1 else tasks[n] for n in waiting]
    cores = Cores(workers - len(calls))
    parallel = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator", batch_size=1)
    try:
        results = parallel(delayed(cores.occupy)(quiet, function, *call) for call in calls)
        results = with_bar(results, label, len(tasks), len(tasks) - len(waiting))
        for number, result in zip(waiting, results, strict=True):
            finished[number] = result
            checkpoints.put(number, result)
    except BaseException:
        cores.abandoned = True
        raise
    return finished
