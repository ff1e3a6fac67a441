"""Where a table is and how to read it. The command line's help needs this, so it loads little."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from ...base.options import Flag
from ...base.stored import Stored, TextList

_flag = partial(Flag, section="Reading the table")
_row_filter = partial(_flag, metavar="COL=VALUE", kind=list[str])


class TableSource(Stored):
    """The fields are `read_table`'s parameters."""

    path: Path
    sheet: Annotated[str | None, _flag("The sheet of a workbook.")] = None
    layout: Annotated[
        Literal["auto", "wide", "markers-in-rows", "long"],
        _flag("wide, markers-in-rows or long. Olink's long form is recognised.", kind=str),
    ] = "auto"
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
    encoding: Annotated[str, _flag("The text encoding, if not UTF-8.")] = "utf-8-sig"

    @property
    def files(self) -> list[Path]:
        return [self.path, *filter(None, [self.samples])]
