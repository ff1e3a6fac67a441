"""A file that is being read: its cells, what the user said of it, and tables cut from it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.limits import MAX_FILE_ROWS, MAX_SUBJECTS, require_within_limits
from ...base.messages import listed
from ..frames import as_frame
from .choosing import RowFilters
from .cleaning import Notation, blank_codes, replaced, text_positions, tidied, tidy_name
from .containers.grid import FrameGrid, Grid
from .decimals import decimal_mark
from .margins import end_of_samples, holds_units
from .sheet import Sheet
from .source import TableSource


class Export:
    def __init__(self, grid: Grid, source: TableSource, filters: RowFilters) -> None:
        self.grid, self.source, self.filters = grid, source, filters
        self.notation = Notation(source.decimal or ".", bool(source.decimal))
        self.header: int | None = None  # the row last taken for one

    def id_columns(self, names: Sequence[str]) -> list[str]:
        """Those that the user named as IDs, which keep their spelling."""
        source = self.source
        return _among(names, [source.id, source.samples_id, *(source.long_columns or ())[:1]])

    def verbatim_columns(self, names: Sequence[str]) -> list[str]:
        return _among(names, self.source.text_columns)

    def table(
        self,
        header: int,
        rows: range | None = None,
        *,
        names: Sequence[str] | None = None,
        labels: Collection[int] = (),
        ragged: bool = False,
        margins: Collection[str] = (),
        long: bool = False,
        gaps: Mapping[int, str] | None = None,
    ) -> Sheet:
        """`rows`, by default all under `header`, with tidy cells and the user's filters applied.

        `names` stand in for the header's. The columns at `labels` are kept as written. `ragged`
        rows may be short. `margins` are what to look for and skip: "units" and "totals".
        `gaps` has, by position, what an empty cell stands for in a column.
        """
        self.header = header
        rows = range(header + 1, len(self.grid)) if rows is None else rows
        if names is None:
            names = self.grid.names(header, rows.start)
        require_within_limits(len(rows) - 100, len(names), MAX_FILE_ROWS if long else MAX_SUBJECTS)
        names = list(map(tidy_name, names))
        verbatim = {*labels, *map(names.index, self.verbatim_columns(names))}
        text = {*verbatim, *map(names.index, self.id_columns(names))}
        most = len(names) if self.source.values else None
        grid = self.grid.in_lists(rows, most) if ragged else self.grid
        frame, notes, decimal = grid.block(rows, len(names), text, self.source.decimal)
        frame = frame.reset_index(drop=True)
        tidy = {j: tidied(frame[j], j in verbatim) for j in text_positions(frame)}
        if decimal is None and not isinstance(self.grid, FrameGrid):
            columns = (tidy[j].unique() for j in tidy.keys() - text)
            decimal = decimal_mark(columns, self.grid.separator or ",", final=True)
        self.notation = self.notation._replace(decimal=decimal or ".")
        for j, meaning in (gaps or {}).items():
            cells = tidy.get(j, frame[j])
            tidy[j] = cells.astype(object).mask(cells.isna(), meaning)
        sheet = Sheet(_named(replaced(frame, tidy), names), notes)
        _skip_margins(sheet, margins, self.notation.decimal)
        if sheet.frame.empty:
            raise ValueError("it has a header but no rows.")
        if self.source.missing_codes:
            spared = {*self.id_columns(names), *(names[j] for j in labels)}
            blank_codes(sheet, self.source.missing_codes, self.notation, spared)
        # Early, filters remove rows that would not reshape.
        self.filters.apply(sheet, last=False)
        return sheet

    def preview(self) -> str:
        """The first rows, as they were split into cells, for a refusal to show."""
        header = self.header or 0
        lines = ["These are its first rows, as they were understood:"]
        for number in range(max(header - 2, 0), min(header + 4, len(self.grid))):
            cells = [tidy_name(cell)[:16] for cell in self.grid.row(number, 8)]
            role = "header" if number == self.header else ""
            lines.append(
                f"  {role:6} {number + 1:3}: {' | '.join(cells[:7])}{' | ...' * (len(cells) > 7)}"
            )
        return "\n".join(lines)


class Vendor(NamedTuple):
    """How to know one maker's export, and how to bring it to one row a sample."""

    name: str
    recognises: Callable[[Grid], bool]
    read: Callable[[Export], Sheet]
    sheets: tuple[str, ...] = ()  # bare names of the sheet with the results, in a whole workbook
    is_table: bool = True  # or else nothing but this vendor can read it
    long: bool = False  # then layout="wide" reads it as it stands


def _among(names: Sequence[str], wanted: Sequence[str | None]) -> list[str]:
    folded = {tidy_name(name).casefold() for name in wanted if name}
    return [name for name in names if name.casefold() in folded] if folded else []


def _named(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Without the columns that have neither a name nor a value."""
    if not all(names):
        used = frame.notna().any().to_numpy()
        kept = [j for j, name in enumerate(names) if name or used[j]]
        frame = frame.iloc[:, kept]
        names = [names[j] or f"column {number}" for number, j in enumerate(kept, 1)]
    return as_frame(frame.set_axis(names, axis=1))


def _skip_margins(sheet: Sheet, margins: Collection[str], decimal: str) -> None:
    frame, start, end = sheet.frame, 0, len(sheet.frame)
    if frame.empty:
        return
    if "totals" in margins:
        end = end_of_samples(frame, np.asarray(frame.notna()).sum(axis=1), decimal)
        if remarks := [str(cell)[:60] for cell in frame.iloc[end:, 0].dropna()]:
            sheet.notes.append(f"Skipped under the table: {listed(remarks, 3)}.")
    if "units" in margins and end and holds_units(frame):
        sheet.notes.append(f"Skipped as a row of units: {listed(frame.iloc[0].dropna(), 3)}.")
        start = 1
    if (start, end) != (0, len(frame)):
        sheet.frame = frame.iloc[start:end].reset_index(drop=True)
