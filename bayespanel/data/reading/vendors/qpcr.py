"""A qPCR instrument's list of wells, as from Applied Biosystems' and Bio-Rad's software."""

import re

import numpy as np
import pandas as pd

from ....base.messages import listed
from ...cells import BELOW, HIGHEST_CT, NON_DETECT, OVER
from ...columns import bare_name, find_columns
from ..containers.grid import Grid, filled
from ..export import Export, Vendor
from ..layouts import spread
from ..sheet import Sheet

_SAMPLES = "samplename", "sample", "sampleid"
_TARGETS = "targetname", "target", "detectorname", "detector", "gene", "assay"
# StepOne writes the third.
_CYCLES = "ct", "cq", "c\N{CYRILLIC SMALL LETTER TE}", "crt", "cp", "ctmean", "cqmean"
_COLUMNS = _SAMPLES, _TARGETS, _CYCLES
_OF_WELLS = {"well", "wellposition", "task", "content", "reporter", "fluor", "targetname"}
_FIRST_SECTIONS = {"samplesetup", "rawdata", "amplificationdata", "multicomponentdata"}
_SECTION = re.compile(r"\[[A-Za-z ]+\]")
_OCCASION = re.compile(
    r"(bio(logical)?)?(group|set)(name)?|visit|time(point)?|day|week|treatment|condition|tissue"
    r"|dx|diagnosis|(subject|patient)(id)?"
)
_WIDEST = 2  # cycles between replicates, which is a factor of four
_CONTROL = r"ntc|nrt|standard|std|(pos|neg)\w*[ _]c(on)?tro?l|blank|blocked|ipc"


def _header(grid: Grid) -> int | None:
    """QuantStudio's text may have thousands of rows of other sections above its results."""
    header = grid.row_with(*_COLUMNS)
    if header is None and any(row[0] in _FIRST_SECTIONS for row in grid.corner):
        header = next((n for n in range(1, len(grid)) if grid.label(n - 1) == "[Results]"), None)
    return header


def _recognises(grid: Grid) -> bool:
    """A table of subjects may also have a gene and a CT, but it lists each sample about once."""
    if (header := _header(grid)) is None or len(at := grid.positions(header, *_COLUMNS)) < 3:
        return False
    names = set(grid.bare_row(header)) - {""}
    if names & _OF_WELLS or len(names) == 3:
        return True
    rows = (grid.row(n, at[0] + 1) for n in range(header + 1, len(grid)))
    samples = ["".join(row[at[0] :]).strip() for row in rows if filled(row)]
    return len(set(samples)) <= 0.75 * len(samples)


def _require_replicates(sheet: Sheet, sample: str, target: str) -> None:
    """Wells that share a name are averaged, so nothing else may tell their samples apart."""
    wells = sheet.frame.groupby([sample, target])
    for name in sheet.frame.columns.drop([sample, target]):
        if _OCCASION.fullmatch(bare_name(name)) and (differs := wells[name].nunique() > 1).any():
            raise ValueError(
                f"the wells of sample {differs.idxmax()[0]!r} differ in {name!r}, so they are no "
                "replicates. Give each sample its own name, or choose some with --keep-rows."
            )


def _read_cycles(sheet: Sheet, export: Export, sample: str, target: str, value: str) -> None:
    frame, cells = sheet.frame, export.notation.parse(sheet.frame[value])
    if (odd := cells.measured & ((cells.values <= 0) | (cells.values > HIGHEST_CT))).any():
        raise ValueError(
            f"{listed(np.unique(cells.values[odd]), 3)} cannot be a Ct. Write {NON_DETECT} "
            "for a well that did not amplify, or declare a gap with --missing-code."
        )
    cycles = pd.Series(cells.values, frame.index).where(cells.measured)
    wells = cycles.groupby([frame[sample], frame[target]])
    apart = wells.transform("max") - wells.transform("min") > _WIDEST
    sheet.note(f"Averaged, though over {_WIDEST} cycles apart", frame[sample][apart], "sample")
    doubted = cells.measured & sheet.matches(sheet.column("ampstatus"), "no.?amp|inconclusive")
    sheet.note("Kept despite a doubt in Amp Status", frame[sample][doubted], "sample")
    absent = np.isin(cells.kinds, [BELOW, OVER])
    sheet.frame = frame.assign(**{value: frame[value].astype(object).mask(absent, NON_DETECT)})


def _read(export: Export) -> Sheet:
    grid, header = export.grid, _header(export.grid) or 0
    *labels, cycle = grid.positions(header, *_COLUMNS)
    end = next(
        (n for n in range(header, len(grid)) if _SECTION.fullmatch(grid.label(n))), len(grid)
    )
    footer = next((n for n in range(end - 1, header, -1) if filled(grid.row(n)) > 2), header) + 1
    # Settings follow the wells after an empty row; before it, a short row is a well with no Ct.
    while footer < end and filled(grid.row(footer)):
        footer += 1
    # Bio-Rad, whose files have a Content column, gives no number to a well that did not amplify.
    gaps = {cycle: NON_DETECT} if "content" in grid.bare_row(header) else None
    rows = range(header + 1, footer)
    sheet = export.table(header, rows, labels=labels, ragged=True, long=True, gaps=gaps)
    sheet.note(
        "Skipped under the wells", list(filter(None, map(grid.label, range(footer, end)))), "row"
    )
    own = (str(sheet.column(*names)) for names in _COLUMNS)
    columns = find_columns(export.source.long_columns or own, sheet.frame.columns, "of the wells")
    sample, target, value = columns
    well = sheet.column("wellposition", "well") or sample

    controls = sheet.matches(sheet.column("task", "content"), _CONTROL)
    sheet.drop_samples(controls | sheet.matches(sample, "(ntc|nrt)$"), sample, "control well")
    before = set(sheet.frame[sample].dropna())
    sheet.drop(sheet.matches(sheet.column("omit"), "true"), well, "well", "marked Omit")
    unnamed = sheet.frame[[sample, target]].isna().any(axis=1).to_numpy()
    sheet.drop(unnamed, well, "well", "no sample or no target")
    gone = sorted(map(str, before - set(sheet.frame[sample])))
    sheet.note("Set aside (no well is left)", gone, "sample")
    sheet.set_aside |= dict.fromkeys(gone, "no well is left")

    _require_replicates(sheet, sample, target)
    if value == sheet.column(*_CYCLES):
        _read_cycles(sheet, export, *columns)
    spread(sheet, export.notation, columns, average=True)
    return sheet


VENDOR = Vendor("qPCR wells", _recognises, _read, ("results",), long=True)
