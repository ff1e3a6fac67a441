"""Excel workbooks, and what a person sees in one that its values alone do not show."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath
from xml.etree import ElementTree

from ....base.limits import MAX_CELLS
from ....base.messages import counted, listed
from ..source import TableSource
from .grid import Grid, filled
from .unpacking import require_room

_TAG = rb"<(?:\w+:)?"
_CELL = re.compile(_TAG + rb'c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FORMULA = re.compile(rb"[<:]f[ >]")
_UNCOMPUTED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_HIDDEN = {
    noun: re.compile(_TAG + tag + rb' [^>]*?\bhidden="(?:1|true)"')
    for noun, tag in (("rows", b"row"), ("columns", b"col"))
}
_SPARSEST = 10**7  # cells in the used range, beyond which it may not be nearly empty


def column_number(letters: str) -> int:
    """A is 1, and AA is 27."""
    return sum(26**place * (ord(letter) - 64) for place, letter in enumerate(reversed(letters)))


def _sheet_xml(content: bytes, name: str) -> bytes:
    """Nothing for an .xls, whose grid is small whatever it holds."""
    if not content.startswith(b"PK"):
        return b""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{part}"))
            for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        sheet = next(s for s in book.iterfind(".//{*}sheet") if s.get("name") == name)
        key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return archive.read(str(PurePosixPath("/xl", target))[1:])


def _require_compact(xml: bytes, name: str) -> None:
    """The reader fills the whole rectangle of used cells, and aborts if memory runs out."""
    if not (cells := _CELL.findall(xml)):
        return
    letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
    last_row = max(map(int, {row for _, row in cells}))
    area = last_row * column_number(letters.decode())
    if area > MAX_CELLS or area > max(_SPARSEST, 100 * len(cells)):
        raise ValueError(
            f"sheet {name!r} reaches to cell {letters.decode()}{last_row}, over the limit for a "
            f"sheet of {len(cells):,} values. Delete whatever lies outside the table."
        )
    require_room(0, 100 * area)


def _unseen(xml: bytes) -> list[str]:
    notes = [
        f"The sheet has hidden {noun}, which were read like the others. Delete any to leave out."
        for noun, pattern in _HIDDEN.items()
        if b"hidden=" in xml and pattern.search(xml)
    ]
    if _FORMULA.search(xml) and (cells := _UNCOMPUTED.findall(xml)):
        notes.append(
            f"Read as gaps: {counted(len(cells), 'formula')} with no stored result "
            f"({listed(map(bytes.decode, cells), 3)}). Open the workbook in Excel and save it."
        )
        warnings.warn(notes[-1], stacklevel=2)
    return notes


def _holds_table(grid: Grid) -> bool:
    return sum(filled(row) > 1 for row in grid.head) > 1


class _Workbook:
    def __init__(self, content: bytes, as_addressed: bool) -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                size = sum(member.file_size for member in archive.infolist())
            require_room(size, 6 * size)
        self.content, self.book = content, CalamineWorkbook.from_filelike(io.BytesIO(content))
        self.as_addressed = as_addressed
        sheets = [s for s in self.book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.visible = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]

    def grid(self, name: str) -> Grid:
        _require_compact(xml := _sheet_xml(self.content, name), name)
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=True)
        rows, notes = sheet.to_python(skip_empty_area=False), _unseen(xml)
        merged = [
            (top, bottom, left, right)
            for (top, left), (bottom, right) in sheet.merged_cell_ranges
            if top < len(rows) and left < len(rows[top])
        ]
        for top, bottom, left, right in merged:
            for row in rows[top + 1 : bottom + 1] if left == right else ():
                row[left] = rows[top][left]
        if tall := sum(left == right for _, _, left, right in merged):
            notes.append(f"{counted(tall, 'merged cell')}: the value holds for each row covered.")
        if not self.as_addressed and sheet.start and (margin := sheet.start[1]):
            rows = [row[margin:] for row in rows]
        return Grid(rows, notes, {top for top, _, left, right in merged if right > left})

    def choose(self, sheet: str | None, is_results: Callable[[str, Grid], bool]) -> Grid:
        if sheet is not None:
            grids = {n: self.grid(n) for n in self.names if n.casefold() == sheet.casefold()}
        else:
            grids = {name: grid for name in self.visible if len(grid := self.grid(name))}
            if len(grids) > 1:
                grids = {name: grid for name, grid in grids.items() if is_results(name, grid)} or {
                    name: grid for name, grid in grids.items() if _holds_table(grid)
                }
        if len(grids) != 1:
            raise ValueError(
                f"say which sheet to read, with --sheet; it has {listed(self.names, 20)}."
            )
        ((name, grid),) = grids.items()
        if sheet is None and len(self.names) > 1:
            grid.notes.append(f"Read sheet {name!r} of {listed(self.names)}.")
        return grid


def read_workbook(
    content: bytes, source: TableSource, is_results: Callable[[str, Grid], bool]
) -> Grid:
    """The sheet that is named, or the one that `is_results`, or the only table on view.

    Empty columns at its left are dropped, unless the user has pointed at cells.
    """
    from python_calamine import CalamineError

    try:
        return _Workbook(content, bool(source.values)).choose(source.sheet, is_results)
    except BaseException as error:
        # A panic in the reader's Rust has no class that can be imported.
        faults = CalamineError, ElementTree.ParseError, StopIteration
        if isinstance(error, faults) or type(error).__name__ == "PanicException":
            raise ValueError(
                f"it is damaged, protected by a password, or not a workbook ({error})."
            ) from None
        raise
