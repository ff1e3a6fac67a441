"""A finished study, in memory and on disk."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..data.files import as_written, csv_text, reading, require_format, write_text
from ..data.labels import read_outcome
from ..data.reading.table import TableSource
from ..data.result import Result, choose_plot
from ..evidence.comparison import Comparison
from ..evidence.evaluation import Evaluation
from ..evidence.predictions import Predictions
from ..model.classifier import PanelClassifier
from .folder import require_unused, staged
from .panel import LockedPanel
from .record import FORMAT_VERSION, Record, TableLayout
from .settings import from_toml, to_toml

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class StudyResult(Result):
    """What `run_study` returns and `load_study` reopens.

    Attributes
    ----------
    record : Record
        The content of `study.json`. `record.headline` has the main numbers.
    tables : dict of DataFrame
    model : PanelClassifier
        Fitted to all subjects.
    panel : LockedPanel or None
    """

    record: Record
    tables: dict[str, pd.DataFrame]
    model: PanelClassifier
    panel: LockedPanel | None
    source: TableSource | None = None

    @property
    def summary(self) -> str:
        """The answer in plain sentences, after any problem that could undermine it."""
        return "\n".join(
            [*(f"PROBLEM: {problem}" for problem in self.record.problems), *self.record.summary]
        )

    @cached_property
    def evidence(self) -> Comparison:
        """The cross-validated "baseline", "full" model and, if a size is suggested, "panel"."""
        table, evaluations = self.tables["predictions"], {}
        outcome = read_outcome(table["outcome"], self.record.case)
        subject = table["subject"].to_numpy() if table["subject"].duplicated().any() else None
        for name in self.tables["evidence"].index.sort_values():
            log_odds, prior, fold = (
                table[c].to_numpy()[None] for c in (f"{name}_log_odds", "prior_log_odds", "fold")
            )
            data = Predictions(outcome, log_odds, prior, table.index, subject, fold)
            stage = "the baseline" if name == "baseline" else "cross-validation"
            fits = tuple(self.tables["convergence"].loc[stage].itertuples())
            prevalence = self.record.settings.prevalence
            evaluations[name] = Evaluation(data, "cross-validated", prevalence, diagnostics=fits)
        return Comparison(evaluations, "baseline")

    def to_frame(self) -> pd.DataFrame:
        return self.tables["evidence"]

    def _heading(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return (
            "".join(f"<p>{escape(line)}</p>" for line in self.summary.splitlines())
            + self.evidence._repr_html_()
        )

    def plot(self, ax: "Axes | None" = None, kind: str = "performance") -> "Axes":
        """Draw one of the report's figures, named as in the `figures` folder."""
        from .figures import study_figures

        return choose_plot(study_figures(self, ax), kind)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the report, locked test, posterior, tables, figures and settings."""
        require_unused(Path(folder), overwrite)
        self._write(Path(folder), overwrite, self._drawings())

    def _drawings(self) -> dict[str, str]:
        from .figures import rendered, study_figures

        return rendered(partial(study_figures, self))

    def _write(self, folder: Path, overwrite: bool, drawings: dict[str, str]) -> None:
        from .report import write_study_report

        with staged(folder, "study.json", overwrite) as stage:
            self.model.save(stage / "posterior.nc")
            if self.panel is not None:
                self.panel.save(stage / "panel.json")
            for name, table in self.tables.items():
                write_text(stage / "tables" / f"{name}.csv", csv_text(table))
            stored = sorted(path for path in stage.rglob("*") if path.is_file())
            additions = {
                "tables": {name: _layout(table) for name, table in self.tables.items()},
                "sha256": {path.relative_to(stage).as_posix(): _digest(path) for path in stored},
                "settings": self.record.settings.with_program(lambda path: path.name),
            }
            write_text(
                stage / "study.json",
                self.record.model_copy(update=additions).model_dump_json(indent=2) + "\n",
            )
            settings = to_toml(self.record.settings, self.source, folder)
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
            write_study_report(self, drawings, stage)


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


def load_study(folder: str | Path) -> StudyResult:
    """Reopen a results folder. A file that is damaged, or of a newer format, is refused by name."""
    folder = Path(folder)
    with reading(folder / "study.json", "a study's record"):
        stored = json.loads((folder / "study.json").read_text(encoding="utf-8-sig"))
        require_format(stored, FORMAT_VERSION)
        record = Record.checked(**stored)
    for name, digest in record.sha256.items():
        with reading(folder / name, "part of the study"):
            if _digest(folder / name) != digest:
                raise ValueError("it has been changed or damaged since the study wrote it.")
    tables = {
        name: _read_table(folder / "tables" / f"{name}.csv", layout)
        for name, layout in record.tables.items()
    }
    panel = LockedPanel.load(folder / "panel.json") if "panel.json" in record.sha256 else None
    source = from_toml(folder / "study.toml")[1] if (folder / "study.toml").exists() else None
    return StudyResult(record, tables, PanelClassifier.load(folder / "posterior.nc"), panel, source)
