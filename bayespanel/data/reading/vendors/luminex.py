"""Luminex xPONENT's CSV file, which has a block of wells for each kind of statistic."""

from ....base.messages import listed
from ...columns import bare_name
from ..containers.grid import Grid, filled
from ..export import Export, Vendor
from ..layouts import spread
from ..sheet import Sheet

_PREFERRED = "result", "netmfi", "median"  # the first is the concentration
_NOT_ANALYTES = {"location", "sample", "totalevents", "notes"}
_CALIBRATION = r"(b|s|(blank|background|standard|std)[ _]?\d*)$"
_CONTROL, _MOST_CONTROLS = r"control\d$", 3  # with more, they are the study's own controls


def _recognises(grid: Grid) -> bool:
    return any(row[0] == "program" and "xponent" in "".join(row) for row in grid.corner[:10])


def _blocks(grid: Grid) -> dict[str, range]:
    """The rows, from the header on, of each block that lists wells."""
    starts = [number for number in range(len(grid)) if bare_name(grid.label(number)) == "datatype"]
    blocks = {}
    for start, limit in zip(starts, [*starts[1:], len(grid)], strict=False):
        if start + 2 < limit and list(map(bare_name, grid.row(start + 1, 2))) == [
            "location",
            "sample",
        ]:
            wells = [n for n in range(start + 2, limit) if filled(grid.row(n, 3)) > 1]
            if wells:
                blocks["".join(grid.row(start)[1:2]).strip()] = range(start + 1, wells[-1] + 1)
    return blocks


def _read(export: Export) -> Sheet:
    grid, blocks = export.grid, _blocks(export.grid)
    stated = export.source.sheet if grid.separator else None
    wanted = [bare_name(stated)] if stated else _PREFERRED
    chosen = next((name for key in wanted for name in blocks if bare_name(name) == key), None)
    if chosen is None:
        raise ValueError(f"say which block to read, with --sheet; it has {listed(blocks, 20)}.")
    sheet = export.table(blocks[chosen][0], blocks[chosen][1:], labels=[0, 1], ragged=True)
    sheet.notes.append(f"The values are those of the block {chosen!r}; --sheet names another.")
    sample = sheet.frame.columns[1]
    controls = sheet.matches(sample, _CONTROL)
    controls &= sheet.frame[sample][controls].nunique() <= _MOST_CONTROLS
    sheet.drop_samples(controls | sheet.matches(sample, _CALIBRATION), sample, "control well")
    analytes = [name for name in sheet.frame if bare_name(name) not in _NOT_ANALYTES]
    sheet.frame = sheet.frame.melt(sample, analytes, "Analyte", "Value of the analyte")
    spread(sheet, export.notation, sheet.frame.columns.tolist(), average=True)
    return sheet


VENDOR = Vendor("a Luminex xPONENT file", _recognises, _read)
