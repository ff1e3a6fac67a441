"""A file of new subjects, scored by a stored test."""

from pathlib import Path

import pandas as pd

from ..base.cautions import silenced
from ..base.files import csv_text, write_text, write_workbook
from ..data.frames import subject_index
from ..data.reading.provenance import Provenance
from ..data.reading.source import TableSource
from ..data.reading.table import read_source
from ..features.categories import CategoryTerm
from ..outcomes.calls import NO_RESULT
from .frozen import Frozen
from .panel import Panel
from .plausibility import ScaleWarning


def _require_writable(out: Path, overwrite: bool, inputs: list[Path]) -> None:
    if out.suffix.lower() in (".xls", ".xlsm", ".ods", ".parquet"):
        raise ValueError(f"Calls are written as .csv or .xlsx, and not as {out.suffix}.")
    if out.exists() and (not overwrite or any(map(out.samefile, inputs))):
        raise FileExistsError(
            f"{out} exists. Name another file, or give --overwrite unless it is an input."
        )


def _with_those_set_aside(calls: pd.DataFrame, reasons: dict[str, str]) -> pd.DataFrame:
    """Every sample of the file gets a row, the vendor's control wells too."""
    index = pd.Index(list(reasons), name=calls.index.name)
    aside = pd.DataFrame({"call": NO_RESULT, "flags": list(reasons.values())}, index)
    aside = aside.filter(list(calls.columns))
    return pd.concat([calls, aside]) if reasons else calls


def read_for(test: Frozen, source: TableSource) -> pd.DataFrame:
    """A level such as `<46` or `NA` must read alike, whatever else the batch holds."""
    levels = [term.column for term in test.formula.terms if isinstance(term, CategoryTerm)]
    return read_source(source.model_copy(update={"text_columns": [*source.text_columns, *levels]}))


def score_file(
    panel: Path, source: TableSource, out: Path | None, overwrite: bool, accept_scale: bool = False
) -> tuple[str, list[str]]:
    """The calls as CSV, which are also written to `out` if that is given; and notes on them."""
    if out:
        _require_writable(out, overwrite, [*source.files, panel])
    test = Panel.load(panel)
    record = Provenance.of(subjects := read_for(test, source))
    subjects = subjects.set_axis(subject_index(subjects, source.id or record.id))
    if (doubt := test.doubts_about_scale(subjects)) and not accept_scale:
        raise ValueError(f"{doubt} If it is on the study's scale, give --accept-scale.")
    with silenced(ScaleWarning):
        calls = _with_those_set_aside(test.predict(subjects), record.set_aside)
    text = csv_text(calls)
    if out and out.suffix.lower() == ".xlsx":
        write_workbook(out, calls)
    elif out:
        write_text(out, text)
    if "call" not in calls:
        calls["call"] = calls["prediction"].isna().map({True: NO_RESULT, False: "predicted"})
    counts = ", ".join(f"{count} {call}" for call, count in calls["call"].value_counts().items())
    tally = f"Calls: {counts}. Flagged: {(calls['flags'] != '').sum()}."
    return text, [*record.notes, *filter(None, [doubt]), tally]
