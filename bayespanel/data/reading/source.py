"""Where a table is and how to read it. The command line's help needs this, so it loads little."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...base.options import Flag
from ...base.stored import Stored, TextList

_flag = partial(Flag, section="Reading the table")
_row_filter = partial(_flag, metavar="COL=VALUE", kind=list[str])
CELL_RANGE = re.compile(r"([A-Z]{1,4})([1-9]\d{0,8})(?::([A-Z]{1,4})([1-9]\d{0,8}))?")


def _checked_range(cells: str) -> str:
    if not CELL_RANGE.fullmatch(cells := cells.strip().upper().replace("$", "")):
        raise ValueError("write it as in a spreadsheet, such as D8 or D8:Z107")
    return cells


class TableSource(Stored):
    """The fields are `read_table`'s parameters."""

    path: Path
    sheet: Annotated[str | None, _flag("The sheet of a workbook, or a Luminex block.")] = None
    layout: Annotated[
        Literal["auto", "wide", "markers-in-rows", "long"],
        _flag("wide, markers-in-rows or long. A vendor's export needs none.", kind=str),
    ] = "auto"
    vendor: Annotated[
        Literal["auto", "none"],
        _flag("none reads a vendor's export as a plain table, setting nothing aside.", kind=str),
    ] = "auto"
    header_row: Annotated[
        Annotated[int, Field(ge=1)] | None,
        _flag("The row that names the columns, counted from 1.", kind=int, metavar="ROW"),
    ] = None
    values: Annotated[
        Annotated[str, AfterValidator(_checked_range)] | None,
        _flag("The block of values, as D8:Z107, or its first cell.", kind=str, metavar="CELLS"),
    ] = None
    marker_names: Annotated[
        str | None,
        _flag("With markers in rows, the column that names them, if not the first.", metavar="COL"),
    ] = None
    long_columns: Annotated[
        tuple[str, str, str] | None,
        _flag("The columns of a long table.", metavar="SAMPLE MARKER VALUE"),
    ] = None
    id: str | None = None
    samples: Annotated[Path | None, _flag("A sample sheet to join on the ID.")] = None
    samples_sheet: Annotated[
        str | None, _flag("Its sheet, in that file or in the table's own.")
    ] = None
    samples_id: Annotated[str | None, _flag("Its ID column, if that has another name.")] = None
    keep_rows: Annotated[
        dict[str, TextList], _row_filter("Use only these rows. Repeat it for more values.")
    ] = {}
    drop_rows: Annotated[
        dict[str, TextList], _row_filter("Leave these rows out; * is a wildcard.")
    ] = {}
    columns: TextList = []
    exclude: TextList = []
    decimal: Annotated[
        Literal[".", ","] | None,
        _flag("The decimal mark, where a number such as 1,234 is ambiguous.", kind=str),
    ] = None
    missing_codes: Annotated[
        TextList,
        _flag("A value that means missing, such as -999.", name="--missing-code", metavar="VALUE"),
    ] = []
    text_columns: Annotated[
        TextList,
        _flag("A column to keep as written, even NA or <5.", name="--text-column", metavar="COL"),
    ] = []
    encoding: Annotated[
        str | None, _flag("The text encoding, if not UTF-8, UTF-16 or Windows' cp1252.")
    ] = None

    @property
    def files(self) -> list[Path]:
        return [self.path, *filter(None, [self.samples])]
