"""The one runner for chains, folds and splits."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from .checkpoints import NO_CHECKPOINTS, Checkpoints
from .cluster import active_client, memory_for_a_task, on_cluster
from .cores import Ambient, Cores, cores_of_task
from .memory import memory_allowed, require_memory
from .progress import with_bar

Returned = TypeVar("Returned")


def worker_count(n_jobs: int | None) -> int:
    backend, configured = get_active_backend(prefer="threads")
    return backend.effective_n_jobs((configured or 1) if n_jobs is None else n_jobs)


def affordable_workers(n_jobs: int | None, shared: float, each: float, advice: str) -> int:
    """How many tasks there is memory for at once, if they need `each` beside what is `shared`."""
    workers = worker_count(n_jobs)
    if (client := active_client()) is not None:
        require_memory(shared, advice)
        advice = f"Give the workers more, or fewer threads. {advice}"
        require_memory(each, advice, memory_for_a_task(client), "a worker's thread")
        return workers
    require_memory(shared + each, advice)
    return min(workers, int((memory_allowed() - shared) // each))


class Batch(NamedTuple):
    """Calls of one function, with what to make of their results."""

    function: Callable[..., Any]
    tasks: Sequence[tuple]
    finish: Callable[[list], Any] = list
    checkpoints: Checkpoints = NO_CHECKPOINTS

    def then(self, step: Callable[[Any], Any]) -> "Batch":
        return self._replace(finish=lambda results: step(self.finish(results)))

    def kept_in(self, checkpoints: Checkpoints) -> "Batch":
        return self._replace(checkpoints=checkpoints)

    def run(self, n_jobs: int | None, label: str) -> Any:
        return run_together([self], n_jobs, label)[0]


def ready(result: Any) -> Batch:
    """A batch with nothing to run."""
    return Batch(list, [], lambda _: result)


def _placed(place: tuple[int, int], function: Callable[..., Any], *arguments: Any) -> tuple:
    return place, function(*arguments)


def _as_finished(function: Callable[..., Any], calls: list[tuple], n_jobs: int | None) -> Iterator:
    if (client := active_client()) is not None:
        return on_cluster(client, function, calls)
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator_unordered", batch_size=1)
    return parallel(delayed(function)(*call) for call in calls)


def run_together(batches: Sequence[Batch], n_jobs: int | None, label: str) -> list[Any]:
    """Start the tasks in order, so that no batch waits for another's last; and finish each batch.

    Workers are threads, as the samplers release the GIL, unless `joblib.parallel_config` names
    another backend. Tasks started by a task ignore `n_jobs` and share the outermost call's cores.
    """
    if (lent := cores_of_task()) is not None:
        return [batch.finish(lent.share(batch.function, batch.tasks)) for batch in batches]
    done = [[batch.checkpoints.get(n) for n in range(len(batch.tasks))] for batch in batches]
    ambient, total = Ambient.here(), sum(map(len, done))
    calls = [
        (ambient, _placed, (which, number), batch.function, *task)
        for which, batch in enumerate(batches)
        for number, task in enumerate(batch.tasks)
        if done[which][number] is None
    ]
    cores = Cores(worker_count(n_jobs) - len(calls))
    try:
        results = _as_finished(cores.occupy, calls, n_jobs)
        for (which, number), result in with_bar(results, label, total, total - len(calls)):
            done[which][number] = result
            batches[which].checkpoints.put(number, result)
    except BaseException:
        cores.abandoned = True
        raise
    return [batch.finish(own) for batch, own in zip(batches, done, strict=True)]


def run_tasks(
    function: Callable[..., Returned], tasks: Sequence[tuple], *, n_jobs: int | None, label: str
) -> list[Returned]:
    """Call `function` with each tuple of arguments, and return the results in order."""
    return Batch(function, tasks).run(n_jobs, label)
