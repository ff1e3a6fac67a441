"""MaxQuant's proteinGroups.txt."""

import re

from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import turn
from ..sheet import Sheet
from .intensities import add_short_names, blank_zeros

_IDS = "proteinids", "majorityproteinids"
# The first kind that the file has is read. "Intensity" alone is the sum over all samples.
_QUANTITIES = (
    *("LFQ intensity", "Reporter intensity corrected", "Reporter intensity"),
    *("Intensity", "iBAQ"),
)
_NOT_SAMPLES = re.compile(r"(?i)peptides|count[\W_]\d.*|\d+___\d")


def _samples(names: list[str]) -> tuple[str, dict[str, str]]:
    """The quantity, and the experiment that each of its columns belongs to."""
    for quantity in _QUANTITIES:
        pattern = re.compile(quantity.replace(" ", r"[\W_]?") + r"[\W_](.+)", re.IGNORECASE)
        found = {name: match[1] for name in names if (match := pattern.fullmatch(name))}
        if found := {name: own for name, own in found.items() if not _NOT_SAMPLES.fullmatch(own)}:
            return quantity, found
    return "", {}


def _sums(quantity: str, samples: dict[str, str]) -> list[str]:
    """With labels, MaxQuant also sums each channel over experiments, and SILAC's over channels."""
    parts = {name: re.split(r"[\W_]", own, maxsplit=1) for name, own in samples.items()}
    pairs = {(part[0], part[1]) for part in parts.values() if len(part) == 2}
    if quantity.startswith("Reporter"):
        totals = {channel for channel, _ in pairs}
    else:
        labelled = {own for channel, own in pairs if channel == "L" and ("H", own) in pairs}
        # L_1 and H_1 may be a study's own names, unless L and H have columns too.
        is_silac = labelled and {"L", "H"} <= set(samples.values())
        totals = {*labelled, *"LMH"} if is_silac else set()
    return [name for name, own in samples.items() if own in totals]


def _recognises(grid: Grid) -> bool:
    header = grid.row_with(_IDS)
    return header is not None and bool(_samples(grid.row(header))[1])


def _read(export: Export) -> Sheet:
    sheet = export.table(export.grid.row_with(_IDS) or 0, margins=["totals"])
    protein = str(sheet.column(*_IDS))
    notes = sheet.matches(sheet.frame.columns[0], "#!{")
    sheet.drop(notes, sheet.frame.columns[0], "row", "Perseus's annotation")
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
    sheet.note("Set aside (sum of other columns)", sums := _sums(quantity, samples), "column")
    samples = {name: own for name, own in samples.items() if name not in sums}
    blank_zeros(sheet, list(samples), export.notation)
    turn(sheet, export.notation, sheet.frame[protein], list(samples))
    add_short_names(sheet, "experiment", list(samples.values()))
    return sheet


VENDOR = Vendor("MaxQuant's protein groups", _recognises, _read)
