"""A table that is no vendor's: its header is guessed, or the user points at it."""

import re

from ...base.messages import listed
from ..cells import parse_cells
from ..columns import find_columns
from .cleaning import tidy_name
from .containers.grid import Grid, filled
from .containers.workbook import column_number
from .export import Export
from .layouts import spread, turn, without_numbers
from .sheet import Sheet
from .source import CELL_RANGE


def _bounds(export: Export) -> tuple[int, range, slice]:
    """The header's row, and the rows and columns of the values."""
    grid, source = export.grid, export.source
    header = None if source.header_row is None else source.header_row - 1
    if not (cells := CELL_RANGE.fullmatch(source.values or "")):
        header = grid.guess_header() if header is None else header
        rows, columns = range(header + 1, len(grid)), slice(0, None)
    else:
        left, top, right, bottom = cells.groups()
        rows = range(int(top) - 1, min(int(bottom or len(grid)), len(grid)))
        columns = slice(column_number(left) - 1, right and column_number(right))
        header = rows.start - 1 if header is None else header
        if not 0 <= header < rows.start or not rows or not grid.row(rows.start)[columns]:
            raise ValueError(f"it has no values at {source.values} under a header.")
    if header >= len(grid):
        raise ValueError(f"it has only {len(grid)} rows, so row {header + 1} is no header.")
    return header, rows, columns


def _skipped(grid: Grid, rows: range, where: str) -> list[str]:
    texts = [" ".join(filter(None, grid.row(number, 20))).strip()[:60] for number in rows]
    return [f"Skipped {where}: {listed(filter(None, texts), 3)}."] if any(texts) else []


def _is_label_row(row: list[str]) -> bool:
    """Words that several samples share, where a marker would have numbers."""
    cells = parse_cells(row[1:])
    return bool(not cells.measured.any() and 2 * cells.unread.sum() > len(cells.kinds))


def _table(export: Export, turned: bool) -> tuple[Sheet, list[str], list[list[str]]]:
    """The table, the columns left of its values, and the rows between its header and those."""
    grid, source = export.grid, export.source
    header, rows, columns = _bounds(export)
    pointed = source.values is not None
    while turned and not pointed and rows[1:] and _is_label_row(grid.row(rows.start)):
        rows = rows[1:]
    names = grid.names(header, rows.start)
    if pointed:
        names = (names + [""] * (len(grid.row(rows.start)) - len(names)))[: columns.stop]
        names[: columns.start] = [
            n or f"column {j}" for j, n in enumerate(names[: columns.start], 1)
        ]
    long = source.layout == "long" or bool(source.long_columns)
    sheet = export.table(
        header,
        rows,
        names=names,
        labels=[0] if turned else _marker_column(export, names) if long else [],
        ragged=pointed,
        margins=() if ":" in (source.values or "") else ["totals", *["units"] * (not turned)],
        long=long,
    )
    between = range(header + 1, rows.start)
    sheet.notes[:0] = _skipped(grid, range(header), "above the header")
    sheet.notes += _skipped(grid, range(0) if turned else between, "under the header")
    sheet.notes += _skipped(grid, range(rows.stop, len(grid)), "under the table")
    above = [grid.row(n) for n in between if turned and filled(grid.row(n))]
    left = list(map(tidy_name, names[: columns.start]))
    return sheet, left, [list(map(tidy_name, names)), *above]


def _marker_column(export: Export, names: list[str]) -> list[int]:
    wanted = (export.source.long_columns or ("", ""))[1].casefold()
    return [j for j, name in enumerate(names) if wanted and tidy_name(name).casefold() == wanted]


def read_turned(export: Export) -> Sheet:
    """Markers in rows. Columns with no number annotate them, and rows of words label samples."""
    sheet, left, (header, *label_rows) = _table(export, turned=True)
    frame, stated = sheet.frame, export.source.marker_names
    name = find_columns([stated or frame.columns[0]], frame.columns, "of marker names")[0]
    left = left or without_numbers(sheet, export.notation)
    samples = frame.columns.drop([name, *left], errors="ignore").tolist()
    if annotations := [column for column in left if column != name]:
        sheet.notes.append(f"Skipped as notes on the markers: {listed(annotations)}.")
    places = {column: j for j, column in enumerate(header)}
    first = places.get(samples[0], 1) if samples else 1
    labels = {}
    for number, row in enumerate(label_rows, 1):
        title = next((cell for cell in reversed(row[:first]) if cell.strip()), f"label {number}")
        cells = dict(enumerate(row))
        labels[tidy_name(title)] = [cells.get(places.get(sample, -1)) for sample in samples]
    turn(sheet, export.notation, frame[name], samples, labels)
    return sheet


def read_plain(export: Export) -> Sheet:
    source = export.source
    if source.layout == "markers-in-rows":
        return read_turned(export)
    sheet, left, _ = _table(export, turned=False)
    sheet.descriptors = left
    names = sheet.frame.columns
    if len(names) < 50 and all(re.fullmatch(r"-?\d+[.,]\d+", name) for name in names[-3:]):
        raise ValueError("its first row holds numbers. Add a header row that names the columns.")
    if source.layout == "long" or (source.layout == "auto" and source.long_columns):
        wanted = source.long_columns or ("SampleID", "Assay", "NPX")
        spread(sheet, export.notation, find_columns(wanted, names, "needed for the long layout"))
    return sheet
