"""Running tasks on a Dask cluster."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from joblib import parallel_config
from joblib.parallel import get_active_backend

from .memory import memory_allowed


class Bulky:
    """A task's argument that is sent to a Dask cluster once, and kept there while it lives."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stand_in"}


@dataclass(frozen=True, eq=False)
class Parcel(Bulky):
    content: Any


def _same(value: Bulky) -> Bulky:
    return value


def active_client() -> Any:
    """That of `joblib.parallel_config(backend="dask")`, if it is in force."""
    return getattr(get_active_backend()[0], "client", None)


def _for_sending(client: Any, argument: Any) -> Any:
    """A task's result stands in for it. Unlike scattered data, that outlives a lost worker."""
    if not isinstance(argument, Bulky):
        return argument
    own = vars(argument)
    if "_stand_in" not in own or own["_stand_in"].client is not client:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            own["_stand_in"] = client.submit(_same, argument, pure=False)
    return own["_stand_in"]


class _Call:
    """Dask would rebuild a task's lists and tuples, looking for others' results in them."""

    def __init__(self, function: Callable[..., Any], arguments: tuple) -> None:
        self.function = function
        self.arguments = [Bulky if isinstance(each, Bulky) else each for each in arguments]

    def __call__(self, *bulky: Bulky) -> Any:
        sent = iter(bulky)
        return self.function(*(next(sent) if each is Bulky else each for each in self.arguments))


def on_cluster(client: Any, function: Callable[..., Any], calls: list[tuple]) -> Iterator[Any]:
    """Yield each call's result when it is ready.

    All are handed over at once, so workers that join later get their share. joblib would run them
    in this process if the cluster had only one thread so far.
    """
    from distributed import as_completed

    futures = [
        client.submit(
            _Call(function, call),
            *(_for_sending(client, each) for each in call if isinstance(each, Bulky)),
            key=f"bayespanel-{uuid4().hex}",
            priority=-number,
        )
        for number, call in enumerate(calls)
    ]
    try:
        # If this is itself a worker's thread, it makes way for the tasks.
        with get_active_backend()[0].retrieval_context():
            yield from (future.result() for future in as_completed(futures, loop=client.loop))
    finally:
        for future in futures:
            future.release()


def memory_for_a_task(client: Any) -> float:
    """On the worker that has least for each of its threads."""
    workers = client.run(_share_of_worker)
    return min(workers.values(), default=math.inf)


def _share_of_worker(dask_worker: Any) -> float:
    limit = dask_worker.memory_manager.memory_limit or memory_allowed()
    return limit / dask_worker.state.nthreads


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
