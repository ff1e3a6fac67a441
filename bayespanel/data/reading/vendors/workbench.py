"""An analysis from the Metabolomics Workbench, in mwTab text."""

import re

import pandas as pd

from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import told_apart, turn
from ..sheet import Sheet
from .geo import named_values

_EDGE = re.compile(r"(?:MS_METABOLITE|NMR_METABOLITE|NMR_BINNED)_DATA_(START|END)")


def _is_bare_table(grid: Grid) -> bool:
    return len(grid.corner) > 2 and (grid.corner[0][0], grid.corner[1][0]) == ("samples", "factors")


def _recognises(grid: Grid) -> bool:
    titled = any(row[0].startswith("metabolomicsworkbench") for row in grid.corner[:10])
    return titled or _is_bare_table(grid)


def _data_rows(grid: Grid) -> range:
    if _is_bare_table(grid):
        return range(len(grid))
    edges = [number for number in range(len(grid)) if _EDGE.fullmatch(grid.label(number))]
    if len(edges) != 2 or edges[1] - edges[0] < 3:
        raise ValueError("it should have one whole block of values, from DATA_START to DATA_END.")
    rows = range(edges[0] + 1, edges[1])
    return range(next((n for n in rows[:-1] if grid.label(n) == "Samples"), rows.start), rows.stop)


def _read(export: Export) -> Sheet:
    grid, rows = export.grid, _data_rows(export.grid)
    header, has_factors = rows[0], grid.label(rows[1]).casefold() == "factors"
    sheet = export.table(header, rows[1 + has_factors :], labels=[0], ragged=True)
    samples = sheet.frame.columns[1:].tolist()
    lines = (grid.row(n) for n in range(header) if grid.label(n) == "SUBJECT_SAMPLE_FACTORS")
    listed = {row[2].strip(): row for row in lines if len(row) > 3}
    factors = {sample: row[3] for sample, row in listed.items()}
    if has_factors:
        factors |= dict(zip(map(str.strip, grid.row(header)), grid.row(rows[1]), strict=False))
    labels = named_values(factors.get(sample, "").split("|") for sample in samples)
    subjects = {sample: row[1] for sample, row in listed.items() if row[1].strip("- ")}
    if subjects:
        labels = {"subject": list[object](map(subjects.get, samples))} | labels
    names = sheet.frame.iloc[:, 0]
    number = pd.Series(names.groupby(names, dropna=False).cumcount() + 1)  # isomers share a name
    turn(sheet, export.notation, told_apart(names, number), samples, labels)
    return sheet


VENDOR = Vendor("a Metabolomics Workbench file", _recognises, _read)
