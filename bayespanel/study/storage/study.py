"""A study as a results folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from ...base.files import as_written, csv_text, write_text
from ...base.stored import reading
from ...locked.lab.pack import LAB_FILES, LAB_FOLDER, write_lab_pack
from ...locked.panel import Panel
from ...model.classifier import PanelClassifier
from ...model.regressor import PanelRegressor
from ..inputs.settings_file import from_toml, input_files, says_the_same, to_toml
from ..results.record import STUDY_FORMAT, Record, TableLayout
from ..results.study import Study
from .folder import digest_of, digests_in, require_apart, staged, written_earlier

_TABLES = (
    "labels columns effects evidence predictions fold_scores selection stability stand_ins npc "
    "outer_splits price marker_values convergence performance roc test_calibration comparator "
    "subgroups flow characteristics each_marker covariates incidence time_check sites"
)
# Those that not every study has.
_FIGURES = (
    "npc stability curves test_calibration comparator_roc comparator_roc_zoom comparator_benefit "
    "subgroup_rates subgroup_c subgroup_at_target subgroup_gain_in_c subgroup_gain_in_sensitivity "
    "incidence time_check site_accuracy site_rates"
)
STUDY_FILES = (
    *("study.json", "panel.json", "posterior.nc", "report.html", "paper.html", "paper.xlsx"),
    *LAB_FILES,
    *(f"figures/{name}.svg" for name in _FIGURES.split()),
    *(f"tables/{name}.csv" for name in _TABLES.split()),
)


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
        record = Record.checked(**STUDY_FORMAT.read(folder / "study.json"))
    for name, digest in record.sha256.items():
        with reading(folder / name, "part of the study"):
            if digest_of(folder / name) != digest:
                raise ValueError("it has been changed or damaged since the study wrote it.")
    tables = {
        name: _read_table(folder / "tables" / f"{name}.csv", layout)
        for name, layout in record.tables.items()
    }
    panel = Panel.load(folder / "panel.json") if "panel.json" in record.sha256 else None
    source = from_toml(folder / "study.toml")[1] if (folder / "study.toml").exists() else None
    kind = PanelRegressor if record.settings.continuous else PanelClassifier
    return Study(record, tables, kind.load(folder / "posterior.nc"), panel, source)


def save_study(study: Study, folder: Path, overwrite: bool) -> None:
    from ..report.pages import write_study_report  # loads matplotlib

    settings = study.record.settings
    require_apart(folder, STUDY_FILES, input_files(settings, study.source))
    with staged(folder, "study.json", overwrite, STUDY_FILES) as stage:
        study.model.save(stage / "posterior.nc")
        if study.panel is not None:
            study.panel.save(stage / "panel.json")
        for name, table in study.tables.items():
            write_text(stage / "tables" / f"{name}.csv", csv_text(table))
        read_on_loading = digests_in(stage)
        write_study_report(study, stage)
        if isinstance(study.panel, Panel):
            write_lab_pack(study.panel, stage / LAB_FOLDER)
        own, text = folder / "study.toml", to_toml(settings, study.source, folder)
        # The user's own file, perhaps with comments, stays if it repeats the study.
        if not says_the_same(own, settings, study.source) or "study.toml" in written_earlier(
            folder
        ):
            write_text(stage / "study.toml", text)
        additions = {
            "tables": {name: _layout(table) for name, table in study.tables.items()},
            "sha256": read_on_loading,
            "files": digests_in(stage),
            "settings": settings.with_program(lambda path: path.name),
        }
        record = study.record.model_copy(update=additions)
        write_text(stage / "study.json", record.model_dump_json(indent=2) + "\n")
