"""MetaboAnalyst's table with samples in columns: their names, their classes, then markers."""

from ...cells import parse_cells
from ..containers.grid import Grid
from ..export import Vendor
from ..plain import read_turned

_LABELS = "label", "labels", "class", "group", "phenotype", "condition"


def _recognises(grid: Grid) -> bool:
    at = next((n for n, row in enumerate(grid.corner[:10]) if row[0] in _LABELS), 0)
    if not 0 < at < len(grid) - 1 or grid.guess_header() != at - 1:
        return False
    classes, values = grid.row(at)[1:], parse_cells(grid.row(at + 1)[1:])
    return 1 < len(set(classes)) <= len(classes) / 2 and values.mostly_numbers


VENDOR = Vendor("a table with a row of labels, as for MetaboAnalyst", _recognises, read_turned)
