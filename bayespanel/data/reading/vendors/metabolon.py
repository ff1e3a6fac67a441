"""Metabolon's workbook: samples described above the values, and compounds to their left."""

from ..cleaning import Notation, tidy_name
from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import told_apart, turn
from ..sheet import Sheet

_NAMES = "biochemical", "biochemicalname", "chemicalname", "metaboliteid"
_SAMPLE_NAMES = "samplename", "clientidentifier", "sampleid", "parentsampleid"


def _corner(grid: Grid) -> tuple[int, int] | None:
    """The row that heads the compounds' columns, and the column that heads the samples' rows."""
    if not (header := grid.row_with(_NAMES)):
        return None
    for row in grid.corner[:header]:
        j = next((j for j, cell in enumerate(row) if cell), 0)
        if j and row[j] in _SAMPLE_NAMES:
            return header, j
    return None


def _read(export: Export) -> Sheet:
    grid, (header, j) = export.grid, _corner(export.grid) or (0, 0)
    above = {"".join(grid.corner[n][j : j + 1]): grid.row(n)[j:] for n in range(header)}
    ids = above.pop(next(name for name in _SAMPLE_NAMES if name in above))[1:]
    own = grid.row(header)
    left = [name or f"column {number}" for number, name in enumerate(own[: j + 1], 1)]
    sheet = export.table(header, names=left + ids, ragged=True)
    samples = [name for name in map(tidy_name, ids) if name]
    # The corner cell heads a row and a column at once, as in "Group   HMDB".
    rows = (
        [*above.values(), ["Group", *own[j + 1 :]]]
        if "group" in own[j].casefold()
        else above.values()
    )
    labels = {
        tidy_name(row[0]): [
            cell
            for cell, name in zip(row[1:] + [""] * len(ids), ids, strict=False)
            if tidy_name(name)
        ]
        for row in rows
        if row and tidy_name(row[0])
    }
    if export.notation.decimal == "." and grid.separator is None:
        export.notation = Notation(".", True)  # areas that were pasted as text, such as 98,551
    names = sheet.frame[sheet.column(*_NAMES)]
    if compound := sheet.column("compid", "chemicalid"):
        names = told_apart(names, sheet.frame[compound])
    turn(sheet, export.notation, names, samples, labels)
    if client := sheet.column("clientidentifier"):
        sheet.keys.append(client)
    return sheet


# The other sheets are scaled and imputed from all samples, held-out ones included.
VENDOR = Vendor("Metabolon's results", lambda grid: bool(_corner(grid)), _read, ("origscale",))
