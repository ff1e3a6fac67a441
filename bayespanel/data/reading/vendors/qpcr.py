"""A qPCR instrument's list of wells, as from Applied Biosystems' and Bio-Rad's software."""

import numpy as np

from ....base.messages import listed
from ...cells import BELOW, GAP, HIGHEST_CT, NON_DETECT
from ...columns import find_columns
from ..containers.grid import Grid, filled
from ..export import Export, Vendor
from ..layouts import spread
from ..sheet import Sheet

_SAMPLES = "samplename", "sample", "sampleid"
_TARGETS = "targetname", "target", "detectorname", "detector", "gene", "assay"
_CYCLES = "ct", "cq", "c\N{CYRILLIC SMALL LETTER TE}", "crt", "cp"  # StepOne writes the third
_CONTROL = r"ntc|nrt|standard|std|(pos|neg)\w*[ _]c(on)?tro?l|blank|blocked|ipc"


def _header(grid: Grid) -> int | None:
    return grid.row_with(_SAMPLES, _TARGETS, _CYCLES)


def _read(export: Export) -> Sheet:
    grid, header = export.grid, _header(export.grid) or 0
    top, end = grid.corner[header], len(grid)
    labels = [
        next(top.index(name) for name in names if name in top) for names in (_SAMPLES, _TARGETS)
    ]
    footer = next((n for n in range(end - 1, header, -1) if filled(grid.row(n)) > 2), header) + 1
    # Settings follow the wells after an empty row; before it, a short row is a well with no Ct.
    while footer < end and filled(grid.row(footer)):
        footer += 1
    sheet = export.table(header, range(header + 1, footer), labels=labels, ragged=True, long=True)
    sheet.note(
        "Skipped under the wells", list(filter(None, map(grid.label, range(footer, end)))), "row"
    )
    own = (str(sheet.column(*names)) for names in (_SAMPLES, _TARGETS, _CYCLES))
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

    if value == sheet.column(*_CYCLES):
        cells = export.notation.parse(sheet.frame[value])
        if (odd := cells.measured & ((cells.values <= 0) | (cells.values > HIGHEST_CT))).any():
            raise ValueError(
                f"{listed(np.unique(cells.values[odd]), 3)} cannot be a Ct. Write {NON_DETECT} "
                "for a well that did not amplify, or declare a gap with --missing-code."
            )
        # Bio-Rad, whose files have a Content column, leaves such a well without a number.
        is_bio_rad = bool(sheet.column("content")) and not export.source.missing_codes
        absent = (cells.kinds == BELOW) | ((cells.kinds == GAP) & is_bio_rad)
        sheet.frame = sheet.frame.assign(
            **{value: sheet.frame[value].astype(object).mask(absent, NON_DETECT)}
        )
    spread(sheet, export.notation, columns, average=True)
    return sheet


VENDOR = Vendor(
    "qPCR wells", lambda grid: _header(grid) is not None, _read, ("results",), long=True
)
