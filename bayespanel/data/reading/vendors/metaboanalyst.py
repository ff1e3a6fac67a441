"""MetaboAnalyst's table with samples in columns: their names, their classes, then markers."""

from ...cells import parse_cells
from ..containers.grid import Grid
from ..export import Vendor
from ..plain import read_turned

_LABELS = "label", "labels", "class", "group", "phenotype", "condition"


def _recognises(grid: Grid) -> bool:
    if len(grid.corner) < 3 or grid.corner[1][0] not in _LABELS:
        return False
    classes = grid.row(1)[1:]
    return 1 < len(set(classes)) <= len(classes) / 2 and parse_cells(grid.row(2)[1:]).mostly_numbers


VENDOR = Vendor("a table with a row of labels, as for MetaboAnalyst", _recognises, read_turned)
