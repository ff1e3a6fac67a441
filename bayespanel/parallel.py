"""The one runner for chains, folds and splits: workers, seeds, progress and interruption."""

import sys
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Result = TypeVar("Result")
Seed = int | np.random.Generator | np.random.RandomState | None
Key = tuple[str | int, ...]

_BAR = "{desc}{bar:30} {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
_show_progress = ContextVar("show_progress", default=False)
_worker = threading.local()
_abandoned_runs: set[uuid.UUID] = set()
_SWITCH_SECONDS = 1e-4


class Bulky:
    """A task's argument that is sent to a Dask cluster once, and kept there while it lives."""


@dataclass(frozen=True, eq=False)
class Parcel(Bulky):
    content: Any


_on_cluster: WeakKeyDictionary[Bulky, Any] = WeakKeyDictionary()


def _same(value: Bulky) -> Bulky:
    return value


def _for_sending(argument: Any) -> Any:
    """A task's result stands in for it. Unlike scattered data, that outlives a lost worker."""
    client = isinstance(argument, Bulky) and getattr(get_active_backend()[0], "client", None)
    if not client:
        return argument
    if argument not in _on_cluster or _on_cluster[argument].client is not client:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            _on_cluster[argument] = client.submit(_same, argument)
    return _on_cluster[argument]


class Memory(Protocol):
    """Where finished tasks are kept, so that an interrupted run can carry on."""

    def get(self, key: Key) -> Any: ...

    def put(self, key: Key, result: Any) -> None: ...


@contextmanager
def remembering(memory: Memory | None) -> Iterator[None]:
    """Inside the block, a task is known by its stage's label and its number, and runs only once."""
    _worker.place = memory, ()
    try:
        yield
    finally:
        _worker.place = None, ()


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(random_state)


def spawn_seeds(random_state: Seed, count: int) -> list[int]:
    """Independent seeds, one for each task, so that results do not depend on who runs which."""
    return generator(random_state).integers(2**31, size=count).tolist()


@contextmanager
def progress_bars(show: bool = True) -> Iterator[None]:
    """Show a bar on standard error for each stage that runs inside the block."""
    token = _show_progress.set(show)
    try:
        yield
    finally:
        _show_progress.reset(token)


def stop_if_abandoned() -> None:
    """End a long task whose caller has gone: Ctrl-C reaches the main thread only."""
    if getattr(_worker, "run", None) in _abandoned_runs:
        raise KeyboardInterrupt


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    return ThreadpoolController()


def single_threaded_blas() -> Any:
    """A context in which BLAS neither competes with our workers nor reorders its sums."""
    return nullcontext() if _inside_task() else _thread_pools().limit(limits=1, user_api="blas")


def _inside_task() -> bool:
    return getattr(_worker, "run", None) is not None


def _remembered(
    function: Callable[..., Result], arguments: tuple, memory: Memory | None, key: Key
) -> Result:
    if memory is not None and (found := memory.get(key)) is not None:
        return found
    outer, _worker.place = getattr(_worker, "place", (None, ())), (memory, key)
    try:
        result = function(*arguments)
    finally:
        _worker.place = outer
    if memory is not None:
        memory.put(key, result)
    return result


def worker_count(n_jobs: int | None) -> int:
    backend, configured = get_active_backend(prefer="threads")
    return backend.effective_n_jobs((configured or 1) if n_jobs is None else n_jobs)


class _SpareCores:
    """How many of a run's cores have no task. It is negative while tasks wait for a core."""

    def __init__(self, count: int) -> None:
        self.count, self.changed = count, threading.Condition()

    def give(self) -> None:
        with self.changed:
            self.count += 1
            self.changed.notify()

    def take(self, patience: float | None = 0) -> bool:
        with self.changed:
            found = self.changed.wait_for(lambda: self.count > 0, patience)
            self.count -= found
            return found


# An entry outlives an abandoned run for as long as its tasks do. Other processes find none.
_spare_cores: WeakValueDictionary[uuid.UUID, _SpareCores] = WeakValueDictionary()


def _on_own_core(run: uuid.UUID, function: Callable[..., Result], *arguments: Any) -> Result:
    _worker.run = run
    try:
        return function(*arguments)
    finally:
        _worker.run = None
        if spare := _spare_cores.get(run):
            spare.give()


def _run_inner(tasks: list[tuple]) -> list[Any]:
    """Run a task's own tasks in its thread, and on any core that has nothing left to do."""
    run, waiting = _worker.run, deque(enumerate(tasks))
    spare, results = _spare_cores.get(run, _SpareCores(0)), [None] * len(tasks)
    helpers: list[Future] = []

    def work() -> None:
        try:
            while (item := _next(waiting)) is not None:
                if waiting and spare.take():
                    helpers.append(threads.submit(_on_own_core, run, work))
                results[item[0]] = _remembered(*item[1])
        finally:
            waiting.clear()  # after an error, nobody starts another task

    with ThreadPoolExecutor(len(tasks) + 1) as threads:
        work()
        for helper in helpers:
            spare.give()  # this thread only waits, so its core can go to a helper's own tasks
            helper.exception()
            spare.take(patience=None)
            helper.result()
    return results


def _next(waiting: deque) -> Any:
    with suppress(IndexError):
        return waiting.popleft()


@contextmanager
def _sharing_cores(workers: int, n_tasks: int) -> Iterator[uuid.UUID]:
    run, usual = uuid.uuid4(), sys.getswitchinterval()
    _spare_cores[run] = _kept_alive = _SpareCores(workers - n_tasks)
    # A thread back from a kernel needs the interpreter only briefly, and would wait 5 ms for it.
    sys.setswitchinterval(min(usual, _SWITCH_SECONDS) if workers > 1 else usual)
    try:
        with single_threaded_blas():
            yield run
    except BaseException:
        _abandoned_runs.add(run)
        raise
    finally:
        sys.setswitchinterval(usual)


def run_tasks(
    function: Callable[..., Result],
    tasks: Sequence[tuple],
    *,
    n_jobs: int | None,
    label: str,
    remember: bool = True,
) -> list[Result]:
    """Call `function` with each tuple of arguments, and return the results in order.

    Workers are threads, as the samplers release the GIL, unless `joblib.parallel_config` names
    another backend. Tasks started by a task ignore `n_jobs` and share the outermost call's cores.
    """
    memory, place = getattr(_worker, "place", (None, ())) if remember else (None, ())
    keys = [(*place, label, number) for number in range(len(tasks))]
    if _inside_task():
        return _run_inner([(function, t, memory, key) for t, key in zip(tasks, keys, strict=True)])
    # Memory is read and written here too, as a worker in another process cannot.
    finished = [memory and memory.get(key) for key in keys]
    waiting = [number for number, result in enumerate(finished) if result is None]
    calls = [(function, tuple(map(_for_sending, tasks[n])), memory, keys[n]) for n in waiting]
    workers = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator", batch_size=1)
    with _sharing_cores(worker_count(n_jobs), len(calls)) as run:
        results = workers(delayed(_on_own_core)(run, _remembered, *call) for call in calls)
        if _show_progress.get():
            done = len(tasks) - len(waiting)
            results = tqdm(results, label.ljust(22), len(tasks), initial=done, bar_format=_BAR)
        for number, result in zip(waiting, results, strict=True):
            finished[number] = result
            if memory is not None:
                memory.put(keys[number], result)
    return cast(list[Result], finished)


@contextmanager
def meanwhile(n_jobs: int | None, job: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do a job that cannot be divided while the block runs; with one core, before it."""
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(job)
        if worker_count(n_jobs) == 1:
            outcome.result()
        yield outcome
    outcome.result()


@contextmanager
def on_scheduler(address: str | None) -> Iterator[None]:
    """Inside the block, send tasks to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError(
            "A scheduler needs `pip install 'dask[distributed]'`, the `dask` extra."
        ) from error
    with Client(address), parallel_config(backend="dask", wait_for_workers_timeout=600):
        yield
