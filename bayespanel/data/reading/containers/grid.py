"""A file's cells, addressed by row, before anything is known of their layout."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from ....base.messages import counted, listed
from ...columns import bare_name

_ROWS_SNIFFED = 60
_CORNER = 100, 60  # rows and columns in which a vendor's signature must lie


class Block(NamedTuple):
    """Rows of a grid. The columns are numbered, and hold numbers or what is still text."""

    frame: pd.DataFrame
    notes: list[str]
    decimal: str | None = None  # if it is known yet


def filled(row: Sequence[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def cell_text(cell: object) -> str:
    """A workbook stores the ID 7 as 7.0."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return f"{cell:.0f}" if whole else str(cell)


def blank_note(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'empty row')}."] if count else []


class Grid:
    """Cells held in lists, as a workbook gives them. Rows count from 0."""

    separator: str | None = None

    def __init__(self, rows: list[Any], notes: Sequence[str] = (), banners: Collection[int] = ()):
        self.rows, self.notes = rows, list(notes)
        self.banners = banners  # rows with a cell that spans several columns

    def __len__(self) -> int:
        return len(self.rows)

    def row(self, number: int, most: int | None = None) -> list[str]:
        return list(map(cell_text, self.rows[number][:most]))

    @cached_property
    def head(self) -> list[list[str]]:
        return [self.row(number) for number in range(min(len(self), _ROWS_SNIFFED))]

    @cached_property
    def corner(self) -> list[list[str]]:
        """The top left cells, and the whole first row, whose columns may come in any order."""
        numbers = range(min(len(self), _CORNER[0]))
        return [self.bare_row(number, _CORNER[1] if number else None) for number in numbers]

    def bare_row(self, number: int, most: int | None = None) -> list[str]:
        """Each cell as a `bare_name`. No row is without a cell."""
        joined = "\0".join(self.row(number, most)).replace("\t", "").replace("\0", "\t")
        return bare_name(joined).split("\t")

    def label(self, number: int) -> str:
        """A row's first cell."""
        return "".join(self.row(number, 1)).strip()

    def row_with(self, *names: Collection[str]) -> int | None:
        """The first row near the top that has, for each argument, one of its bare names."""
        for number, row in enumerate(self.corner):
            if all(any(name in row for name in either) for either in names):
                return number
        return None

    def guess_header(self) -> int:
        """The first row that is about as full as any: those above it are titles."""
        counts = list(map(filled, self.head))
        if not (most := max(counts, default=0)):
            raise ValueError("it is empty.")
        for number, (row, count) in enumerate(zip(self.head, counts, strict=True)):
            if number in self.banners and count < max(counts[number : number + 2]):
                continue
            unnamed_first = count == most - 1 and count > 0 and not row[0].strip()
            if count == most or unnamed_first or count > max(2, most * 0.6):
                return number
        return 0

    def names(self, header: int, first: int) -> list[str]:
        """The header's cells, one for each column of the rows from `first` on."""
        return self.row(header)

    def positions(self, header: int, *names: Collection[str]) -> list[int]:
        """For each argument that it has, the column with the first of those bare names."""
        own = list(map(bare_name, self.names(header, header + 1)))
        found = ([own.index(name) for name in either if name in own] for either in names)
        return [places[0] for places in found if places]

    def block(
        self, rows: range, width: int, as_text: Collection[int], decimal: str | None
    ) -> Block:
        """Short rows are padded, and empty ones skipped and counted."""
        given = self.rows[rows.start : rows.stop]
        kept = [row for row in given if any(str(cell).strip() for cell in row)]
        if wide := next((row for row in kept if "".join(map(str, row[width:])).strip()), None):
            raise ValueError(
                f"the row that starts {listed(wide[:3])} has {len(wide)} cells, and the header "
                f"has {width}. Mend that row."
            )
        padded = [row[:width] + [""] * (width - len(row)) for row in kept]
        frame = pd.DataFrame(padded, columns=range(width), dtype=object)
        frame = frame.mask(frame == "").infer_objects()
        numbers = frame.select_dtypes(float)
        whole = numbers.columns[((numbers % 1 == 0) & (numbers.abs() < 1e16)).all()]
        frame = frame.astype(dict.fromkeys(whole, "int64")) if len(whole) else frame
        return Block(frame, blank_note(len(rows) - len(kept)), decimal)

    def in_lists(self, rows: range, most: int | None) -> "Grid":
        """A grid whose `block` takes these rows, up to `most` cells of each, however short."""
        return Grid([row[:most] for row in self.rows[: rows.stop]])


class FrameGrid(Grid):
    """A file that names and types its own columns."""

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__([list(frame.columns)])
        self.frame = frame.set_axis(range(frame.shape[1]), axis=1)

    def __len__(self) -> int:
        return len(self.frame) + 1

    def row(self, number: int, most: int | None = None) -> list[str]:
        if number == 0:
            return super().row(0, most)
        cells = self.frame.iloc[number - 1, :most].tolist()
        return ["" if pd.isna(cell) is True else cell_text(cell) for cell in cells]

    @cached_property
    def head(self) -> list[list[str]]:
        return [self.row(0)]

    @cached_property
    def corner(self) -> list[list[str]]:
        return Grid(self.rows).corner

    def block(
        self, rows: range, width: int, as_text: Collection[int], decimal: str | None
    ) -> Block:
        return Block(self.frame.iloc[rows.start - 1 : rows.stop - 1, :width], [], decimal)

    def in_lists(self, rows: range, most: int | None) -> Grid:
        return self
