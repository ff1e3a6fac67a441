"""Running tasks on a Dask cluster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import parallel_config
from joblib.parallel import get_active_backend


class Bulky:
    """A task's argument that is sent to a Dask cluster once, and kept there while it lives."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stand_in"}


@dataclass(frozen=True, eq=False)
class Parcel(Bulky):
    content: Any


def _same(value: Bulky) -> Bulky:
    return value


def for_sending(argument: Any) -> Any:
    """A task's result stands in for it. Unlike scattered data, that outlives a lost worker."""
    client = isinstance(argument, Bulky) and getattr(get_active_backend()[0], "client", None)
    if not client:
        return argument
    own = vars(argument)
    if "_stand_in" not in own or own["_stand_in"].client is not client:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            own["_stand_in"] = client.submit(_same, argument, pure=False)
    return own["_stand_in"]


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
