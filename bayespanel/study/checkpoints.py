"""Finished fits, kept as JSON in the results folder until the study is complete."""

import hashlib
import json
import os
import socket
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from ..data.files import write_text
from ..evidence.cross_validation import FoldResult
from ..model.diagnostics import Diagnostics
from ..parallel import Key
from .locking import Attempt
from .panel import LockedPanel

_BUILDERS: dict[str, Any] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda *items: dict(items),
    "ndarray": lambda values: np.array(values, dtype=float),
    "LockedPanel": LockedPanel.model_validate_json,
    **{kind.__name__: kind for kind in (FoldResult, Attempt, Diagnostics)},
}


def _encoded(value: Any) -> Any:
    """Anything but a scalar becomes its type's name followed by its parts."""
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        return [kind, {"plain": value.tolist()}]
    if isinstance(value, LockedPanel):
        return [kind, value.model_dump_json()]
    if isinstance(value, Diagnostics):
        return [kind, *(_encoded(getattr(value, each.name)) for each in fields(value))]
    if isinstance(value, dict | list | tuple):
        return [kind, *map(_encoded, value.items() if isinstance(value, dict) else value)]
    return value


def _decoded(stored: Any) -> Any:
    if isinstance(stored, list):
        return _BUILDERS[stored[0]](*map(_decoded, stored[1:]))
    return stored["plain"] if isinstance(stored, dict) else stored


def _process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@dataclass(frozen=True)
class Checkpoints:
    """A `parallel.Memory` in a folder that belongs to one table, its settings and one version."""

    folder: Path
    owner: tuple[str, int] = field(default_factory=_process)  # workers elsewhere leave it alone

    def _path(self, key: Key) -> Path:
        return self.folder / f"{key[0]}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.json"

    def get(self, key: Key) -> Any:
        if self.owner == _process():
            with suppress(
                OSError, ValueError, LookupError, TypeError
            ):  # absent or damaged: redo it
                return _decoded(json.loads(self._path(key).read_text(encoding="utf-8")))
        return None

    def put(self, key: Key, result: Any) -> None:
        if self.owner == _process() and not self._path(key).exists():
            write_text(self._path(key), json.dumps(_encoded(result)))
