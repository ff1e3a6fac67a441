"""Luminex xPONENT's CSV file, which has a block of wells for each kind of statistic."""

from ....base.messages import listed
from ...columns import bare_name
from ..containers.grid import Grid, filled
from ..export import Export, Vendor
from ..layouts import spread
from ..sheet import Sheet

_PREFERRED = "result", "netmfi", "median"  # the first is the concentration
_NOT_ANALYTES = {"location", "sample", "totalevents", "notes"}
_CALIBRATION = r"(blank|background|standard|std)[ _]?\d*$"
# Names of a kit's wells, unless the plate also has others of their series: those are a study's.
_UNLESS_A_SERIES = (r"control[1-3]$", r"control\d+$"), (r"[bs]$", r"[abd-z]$")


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
    controls = sheet.matches(sample, _CALIBRATION)
    for own, series in _UNLESS_A_SERIES:
        wells = sheet.matches(sample, own)
        controls |= wells & (wells == sheet.matches(sample, series)).all()
    sheet.drop_samples(controls, sample, "control well")
    analytes = [name for name in sheet.frame if bare_name(name) not in _NOT_ANALYTES]
    sheet.frame = sheet.frame.melt(sample, analytes, "Analyte", "Value of the analyte")
    if len(sheet.frame) and sheet.frame.iloc[:, -1].isna().all():
        raise ValueError(
            f"its block {chosen!r} is empty. With --sheet, name another of {listed(blocks, 20)}."
        )
    spread(sheet, export.notation, sheet.frame.columns.tolist(), average=True)
    return sheet


VENDOR = Vendor("a Luminex xPONENT file", _recognises, _read)
