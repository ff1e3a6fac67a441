"""Nightingale's workbook. By its own legend, NA was rejected by QC and TAG cannot be quantified."""

from ...columns import bare_name
from ..containers.grid import Grid
from ..export import Export, Vendor
from ..sheet import Sheet

_ABOUT_MARKERS = {"unit", "success", "group", "subgroup"}


def _id_cell(grid: Grid) -> tuple[int, int] | None:
    """ "Sample id" has "Success %" a little below it."""
    for number, row in enumerate(grid.corner[:30]):
        if "sampleid" in row[:5]:
            j = row.index("sampleid")
            below = ("".join(grid.row(n, j + 1)[j:]) for n in range(len(grid))[number : number + 5])
            if any(bare_name(cell) == "success" and "%" in cell for cell in below):
                return number, j
    return None


def _read(export: Export) -> Sheet:
    grid, (header, j) = export.grid, _id_cell(export.grid) or (0, 0)
    rows = range(header + 1, len(grid))
    about = [n for n in rows[:10] if bare_name("".join(grid.row(n)[j : j + 1])) in _ABOUT_MARKERS]
    rows = range(max(about, default=header) + 1, len(grid))
    remarks = [f"remarks {number}" for number in range(1, j + 1)]
    sheet = export.table(
        header, rows, names=remarks + grid.row(header)[j:], labels=[j], ragged=True
    )
    sample = sheet.frame.columns[j]
    remarked = sheet.frame[sample][sheet.frame[remarks].notna().any(axis=1)]
    sheet.note("Kept, with remarks in Nightingale's sheets of tags", remarked, "sample")
    sheet.frame, sheet.keys = sheet.frame.drop(columns=remarks), [sample]
    return sheet


VENDOR = Vendor("Nightingale's results", lambda grid: bool(_id_cell(grid)), _read, ("results",))
