"""The cores of one call of the runner, which its tasks lend to the tasks that they start."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

from sklearn import config_context, get_config

from ..base.cautions import Warnings, silenced, silenced_categories
from .blas import single_threaded_blas

_current: ContextVar["Cores | None"] = ContextVar("cores", default=None)


class Ambient(NamedTuple):
    """The caller's settings that belong to its thread, and that its tasks must share."""

    quiet: Warnings
    sklearn: dict[str, Any]

    @classmethod
    def here(cls) -> Self:
        return cls(silenced_categories(), get_config())


class Cores:
    """`spare` counts the cores that have no task. It is negative while tasks wait for a core."""

    def __init__(self, spare: int = 0) -> None:
        self.spare, self.changed, self.abandoned = spare, threading.Condition(), False

    def __reduce__(self) -> tuple[type, tuple]:
        return Cores, ()  # another process has none of them to lend

    def give(self) -> None:
        with self.changed:
            self.spare += 1
            self.changed.notify()

    def take(self, patience: float | None = 0) -> bool:
        with self.changed:
            found = self.changed.wait_for(lambda: self.spare > 0, patience)
            self.spare -= found
            return found

    def occupy(self, ambient: Ambient, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run a task on a core that is already counted as taken, and then free the core."""
        token = _current.set(self)
        try:
            with silenced(*ambient.quiet), config_context(**ambient.sklearn), single_threaded_blas:
                return function(*arguments)
        finally:
            _current.reset(token)
            self.give()

    def share(self, function: Callable[..., Any], tasks: Sequence[tuple]) -> list[Any]:
        """Run a task's own tasks in its thread, and on any core that has nothing left to do."""
        waiting, results = deque(enumerate(tasks)), [None] * len(tasks)
        helpers: list[Future] = []

        def work() -> None:
            try:
                while (item := _next(waiting)) is not None:
                    if waiting and self.take():
                        helpers.append(threads.submit(self.occupy, Ambient.here(), work))
                    results[item[0]] = function(*item[1])
            finally:
                waiting.clear()  # after an error, nobody starts another task

        with ThreadPoolExecutor(len(tasks) + 1) as threads:
            work()
            for helper in helpers:
                self.give()  # this thread only waits, so its core can go to a helper's own tasks
                helper.exception()
                self.take(patience=None)
                helper.result()
        return results


def _next(waiting: deque) -> Any:
    with suppress(IndexError):
        return waiting.popleft()


def cores_of_task() -> Cores | None:
    """Those of the task that is running, which may be deep inside someone else's estimator."""
    return _current.get()


def stop_if_abandoned() -> None:
    """End a long task whose caller has gone: Ctrl-C reaches the main thread only."""
    if (cores := _current.get()) is not None and cores.abandoned:
        raise KeyboardInterrupt
