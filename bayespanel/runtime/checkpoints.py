"""Where finished tasks are kept, so that an interrupted run can carry on."""

from typing import Any, NamedTuple, Protocol


class Store(Protocol):
    def get(self, key: str) -> Any: ...

    def put(self, key: str, result: Any) -> None: ...


class Checkpoints(NamedTuple):
    """The results of one call of the runner: task 3 under the key "folds" is kept as "folds-3"."""

    store: Store | None = None
    key: str = ""

    def under(self, key: str) -> "Checkpoints":
        return Checkpoints(self.store, f"{self.key}{key}-")

    def get(self, task: int) -> Any:
        return None if self.store is None else self.store.get(f"{self.key}{task}")

    def put(self, task: int, result: Any) -> None:
        if self.store is not None:
            self.store.put(f"{self.key}{task}", result)


NO_CHECKPOINTS = Checkpoints()
