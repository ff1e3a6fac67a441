"""MaxQuant's proteinGroups.txt."""

import re

from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import turn
from ..sheet import Sheet
from .intensities import add_short_names, blank_zeros

_IDS = "proteinids", "majorityproteinids"
# The first kind that the file has is read. "Intensity" alone is the sum over all samples.
_QUANTITIES = "LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ"
_NOT_SAMPLES = re.compile(r"(?i)peptides|[LMH]|\d+___\d")


def _samples(names: list[str]) -> tuple[str, dict[str, str]]:
    """The quantity, and the experiment that each of its columns belongs to."""
    for quantity in _QUANTITIES:
        pattern = re.compile(quantity.replace(" ", r"[\W_]?") + r"[\W_](.+)", re.IGNORECASE)
        found = {name: match[1] for name in names if (match := pattern.fullmatch(name))}
        if found := {name: own for name, own in found.items() if not _NOT_SAMPLES.fullmatch(own)}:
            return quantity, found
    return "", {}


def _recognises(grid: Grid) -> bool:
    header = grid.row_with(_IDS)
    return header is not None and bool(_samples(grid.row(header))[1])


def _read(export: Export) -> Sheet:
    sheet = export.table(export.grid.row_with(_IDS) or 0, margins=["totals"])
    protein = str(sheet.column(*_IDS))
    for reason, flags, prefix in (
        ("decoy", ["reverse", "decoy"], "REV_"),
        ("contaminant", ["potentialcontaminant", "contaminant"], "CON_"),
        ("only identified by site", ["onlyidentifiedbysite"], None),
    ):
        rows = sheet.matches(sheet.column(*flags), r"\+")
        rows |= sheet.matches(protein if prefix else None, prefix or "")
        sheet.drop(rows, protein, "protein group", reason)
    quantity, samples = _samples(sheet.frame.columns.tolist())
    sheet.notes.append(f"The values are those of the {quantity!r} columns.")
    blank_zeros(sheet, list(samples), export.notation)
    turn(sheet, export.notation, sheet.frame[protein], list(samples))
    add_short_names(sheet, "experiment", list(samples.values()))
    return sheet


VENDOR = Vendor("MaxQuant's protein groups", _recognises, _read)
