"""Finished fits, kept in the results folder until the study is complete."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ...base.files import write_text
from ...data.splits import Fold
from ...decision.cross_fitting import FoldFit
from ...evidence.cross_validation import FoldResult
from ...locked.frozen import Frozen
from ...locked.interval import Formulated
from ...locked.panel import Panel
from ...model.diagnostics import Diagnostics
from ...model.estimator import PanelModel
from ...runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from ..inputs.plan import Plan
from ..stages.locking import Attempt
from .folder import claimed

_BUILDERS: dict[str, Any] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "dict": lambda *items: dict(items),
    "ndarray": np.array,
    **{kind.__name__: kind.model_validate_json for kind in (Panel, Formulated)},
    **{kind.__name__: kind for kind in (FoldResult, Attempt, Fold, FoldFit, Diagnostics)},
}


def _encoded(value: Any) -> Any:
    """Anything but a scalar becomes its type's name followed by its parts."""
    kind = type(value).__name__
    if isinstance(value, np.ndarray):
        return [kind, {"plain": value.tolist()}, value.dtype.str]
    if isinstance(value, Frozen):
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


@dataclass(frozen=True)
class FolderStore:
    """Checkpoints in a folder that belongs to one table, its settings and one version."""

    folder: Path
    model_type: type[PanelModel]

    def get(self, key: str) -> Any:
        with suppress(OSError, ValueError, LookupError, TypeError):  # absent or damaged: redo it
            if (model := self.folder / f"{key}.nc").exists():
                return self.model_type.load(model)
            return _decoded(json.loads((self.folder / f"{key}.json").read_text(encoding="utf-8")))

    def put(self, key: str, result: Any) -> None:
        if isinstance(result, PanelModel):
            result.save(self.folder / f"{key}.nc")
        else:
            write_text(self.folder / f"{key}.json", json.dumps(_encoded(result)))


@contextmanager
def checkpoints_in(folder: Path | None, plan: Plan) -> Iterator[Checkpoints]:
    """Claim the folder for one run, and yield the checkpoints of exactly this study."""
    if folder is None:
        yield NO_CHECKPOINTS
        return
    identity = (
        plan.settings.model_dump_json(),
        plan.data_sha256,
        plan.findings.having("marker"),
        plan.settings.program and plan.settings.program.read_bytes(),
        version("bayespanel"),
    )
    with claimed(folder) as work:
        yield Checkpoints(
            FolderStore(
                work / hashlib.sha256(repr(identity).encode()).hexdigest()[:16], type(plan.model)
            )
        )
