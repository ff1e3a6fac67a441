"""A file of new subjects, scored by a stored test."""

from pathlib import Path

from ..base.files import csv_text, write_text
from ..data.frames import subject_index
from ..data.reading.source import TableSource
from ..data.reading.table import Provenance, read_source
from .panel import Panel


def score_file(
    panel: Path, source: TableSource, out: Path | None, overwrite: bool
) -> tuple[str, list[str]]:
    """The calls as CSV, which is also written to `out` if that is given; and notes on them."""
    if out and out.exists() and (not overwrite or any(map(out.samefile, (*source.files, panel)))):
        raise FileExistsError(
            f"{out} exists. Name another file, or give --overwrite unless it is an input."
        )
    test, subjects = Panel.load(panel), read_source(source)
    calls = test.predict(subjects).set_axis(subject_index(subjects, source.id))
    text = csv_text(calls)
    if out:
        write_text(out, text)
    counts = ", ".join(f"{count} {call}" for call, count in calls["call"].value_counts().items())
    tally = f"Calls: {counts}. Flagged: {(calls['flags'] != '').sum()}."
    return text, [*Provenance.of(subjects).notes, tally]
