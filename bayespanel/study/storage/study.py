"""A study as a results folder."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from ...base.files import as_written, csv_text, write_text
from ...base.stored import reading
from ...locked.panel import Panel
from ...model.classifier import PanelClassifier
from ..inputs.settings_file import from_toml, to_toml
from ..results.record import STUDY_FORMAT, Record, TableLayout
from ..results.study import Study
from .folder import staged


def _digest(path: Path) -> str:
    content = path.read_bytes()
    # Version control may change a text file's line endings.
    return hashlib.sha256(
        content if path.suffix == ".nc" else content.replace(b"\r\n", b"\n")
    ).hexdigest()


def _layout(table: pd.DataFrame) -> TableLayout:
    kinds = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
    types = {
        str(name): kinds.get(dtype.kind, "str")
        for name, dtype in table.reset_index().dtypes.items()
    }
    return TableLayout(index=list(map(str, table.index.names)), types=types)


def _read_table(path: Path, layout: TableLayout) -> pd.DataFrame:
    text = pd.read_csv(path, header=0, names=list(layout.types), dtype=object, na_filter=False)
    # Python's own float is used because it gives back every digit that was written.
    readers: dict[str, Any] = {"bool": "True".__eq__, "int64": int, "str": as_written}
    readers["float64"] = lambda cell: float(cell or "nan")
    columns = {name: text[name].map(readers[kind]) for name, kind in layout.types.items()}
    return pd.DataFrame(columns).astype(layout.types).set_index(layout.index)


def read_study(folder: Path) -> Study:
    with reading(folder / "study.json", "a study's record"):
        stored = json.loads((folder / "study.json").read_text(encoding="utf-8-sig"))
        stored = STUDY_FORMAT.upgraded(stored)
        record = Record.checked(**stored)
    for name, digest in record.sha256.items():
        with reading(folder / name, "part of the study"):
            if _digest(folder / name) != digest:
                raise ValueError("it has been changed or damaged since the study wrote it.")
    tables = {
        name: _read_table(folder / "tables" / f"{name}.csv", layout)
        for name, layout in record.tables.items()
    }
    panel = Panel.load(folder / "panel.json") if "panel.json" in record.sha256 else None
    source = from_toml(folder / "study.toml")[1] if (folder / "study.toml").exists() else None
    return Study(record, tables, PanelClassifier.load(folder / "posterior.nc"), panel, source)


def save_study(study: Study, folder: Path, overwrite: bool) -> None:
    from ..report.pages import write_study_report  # loads matplotlib

    with staged(folder, "study.json", overwrite) as stage:
        study.model.save(stage / "posterior.nc")
        if study.panel is not None:
            study.panel.save(stage / "panel.json")
        for name, table in study.tables.items():
            write_text(stage / "tables" / f"{name}.csv", csv_text(table))
        stored = sorted(path for path in stage.rglob("*") if path.is_file())
        additions = {
            "tables": {name: _layout(table) for name, table in study.tables.items()},
            "sha256": {path.relative_to(stage).as_posix(): _digest(path) for path in stored},
            "settings": study.record.settings.with_program(lambda path: path.name),
        }
        write_text(
            stage / "study.json",
            study.record.model_copy(update=additions).model_dump_json(indent=2) + "\n",
        )
        settings = to_toml(study.record.settings, study.source, folder)
        own = folder / "study.toml"
        if (
            own.exists()
            and not (folder / "study.json").exists()
            and own.read_text(encoding="utf-8-sig") != settings
        ):
            own.replace(
                folder / "study.original.toml"
            )  # the user's own file, perhaps with comments
        write_text(stage / "study.toml", settings)
        write_study_report(study, stage)
