"""A study's table and settings, from a call's arguments and any `study.toml`."""

from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ...data.reading.source import TableSource
from .objects import settings_from
from .settings import Settings
from .settings_file import from_toml

Table: TypeAlias = pd.DataFrame | TableSource | str | Path | None


def gather_inputs(
    table: Table, settings: str | Path | None, options: dict[str, Any]
) -> tuple[Any, Settings]:
    if isinstance(table, str | Path) and Path(table).suffix.lower() == ".toml":
        table, settings = None, table
    stored, source = ({}, None) if settings is None else from_toml(Path(settings))
    if any(options.get(name) for name in ("target", "sensitivity", "specificity")):
        stored |= {"sensitivity": None, "specificity": None}
    checked = settings_from(stored | options)
    if isinstance(table, str | Path):
        table = TableSource(path=Path(table))
    if not isinstance(table, TableSource | None):
        return table, checked
    if table is None and source is None:
        raise ValueError("Name the table: the settings do not say where it is.")
    reading: dict[str, Any] = {"id": checked.id}
    for given in filter(None, (source, table)):
        reading |= given.model_dump(exclude_defaults=True)
    return TableSource(**reading), checked
