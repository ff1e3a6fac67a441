"""Delimited text: its encoding, its separator, and its rows, none of which a quote may swallow."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection
from itertools import zip_longest
from typing import Any

from charset_normalizer import from_bytes

from ....base.messages import counted, listed
from ..decimals import decimal_mark
from ..margins import is_like_one_of
from .grid import Block, Grid, blank_note, filled

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;,|"
_MOST_LINES_IN_A_CELL = 50
_NO_MARK = "\x01"  # as the decimal mark, it leaves as text every number that has one


def decoded(content: bytes, encoding: str | None) -> str:
    # A table is noise to a detector of prose. Shown one byte of it, the library goes by which
    # encodings are valid for the whole, and prefers the one that spends more bytes on a letter.
    sampling: Any = {"steps": 1, "chunk_size": 1, "threshold": math.inf}
    text = (
        content.decode(encoding)
        if encoding
        else from_bytes(content, cp_isolation=_ENCODINGS, **sampling).best()
    )
    if text is None or "\0" in (text := str(text)):
        raise ValueError(
            "it is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8, or give its --encoding."
        )
    return text.removeprefix("\ufeff")


def _separator(lines: list[str], decimal: str | None) -> str:
    """The one that gives the most lines one width."""
    if hint := re.fullmatch(rf'"?sep=([{_SEPARATORS}])"?', lines[0]):
        return hint[1]
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines[:100] if line.strip()]
    agreement = {
        mark: max(Counter(filter(None, (line.count(mark) for line in bare))).values(), default=0)
        for mark in _SEPARATORS
    }
    best = max(agreement, key=agreement.__getitem__)
    if not agreement[best]:
        return ","
    one_column = "," not in bare[0] and all(re.fullmatch(r"[^,]*\d,\d+|[^,]*", x) for x in bare)
    if best == "," and one_column and not re.search(r"[^\W\d],", "".join(bare)):
        if decimal is None and all(re.fullmatch(r"[-<>\d,]+", line) for line in bare[1:]):
            raise ValueError("its commas may be decimal marks or separators. Give --decimal.")
        return ";" if decimal == "," else ","
    return best


def _ends_in_quotes(line: str, separator: str) -> bool:
    """A quote opens a cell only at its start, so 5" is plain text."""
    cell = rf'(?:"(?:[^"]|"")*+"|(?!"))[^{separator}]*+'
    return not re.fullmatch(rf"{cell}(?:[{separator}]{cell})*+", line)


def _stray_quote(number: int, line: str) -> ValueError:
    return ValueError(
        f"line {number + 1} ({line[:30]!r}) has a stray quote, which would swallow the rows after "
        "it. Remove the quote, or close it."
    )


def _records(lines: list[str], separator: str) -> list[str]:
    """Join the lines of any cell that holds line breaks."""
    records, taken = [], 0
    for start in [number for number, line in enumerate(lines) if line.count('"') % 2]:
        if start < taken or not _ends_in_quotes(record := lines[start], separator):
            continue
        end = start + 1
        while _ends_in_quotes(record, separator):
            if end == len(lines) or end - start > _MOST_LINES_IN_A_CELL:
                raise _stray_quote(start, lines[start])
            record, end = f"{record}\n{lines[end]}", end + 1
        # Two stray quotes make a valid cell, but its lines are each as wide as a row.
        marks = re.sub(r'"[^"]*"', "", record).count(separator)
        if sum(line.count(separator) >= marks for line in lines[start:end]) > 1:
            raise _stray_quote(start, lines[start])
        records += [*lines[taken:start], record]
        taken = end
    return records + lines[taken:]


class TextGrid(Grid):
    """Rows are split on demand, and blocks are parsed by Arrow."""

    separator: str

    def __init__(self, text: str, decimal: str | None) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        lines = text.split("\n")
        if len(lines) > 1 and lines[-1] in ("", "\x1a"):
            lines.pop()
        self.separator = _separator(lines, decimal)
        super().__init__(_records(lines, self.separator) if '"' in text else lines)

    def row(self, number: int, most: int | None = None) -> list[str]:
        line = self.rows[number][: most and 200 * most]
        if '"' not in line:
            return line.split(self.separator, most or -1)[:most]
        return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))[:most]

    def _sample(self, rows: range) -> list[list[str]]:
        return [self.head[n] if n < len(self.head) else self.row(n) for n in rows[:50]]

    def names(self, header: int, first: int) -> list[str]:
        """R leaves out the name of the row names, and some programs end rows with a separator."""
        names = self.row(header)
        sample = [row for row in self._sample(range(first, len(self))) if filled(row[:50]) > 1]
        if set(map(len, sample)) != {len(names) + 1}:
            return names
        return ["", *names] if any(row[-1].strip() for row in sample) else [*names, ""]

    def in_lists(self, rows: range, most: int | None) -> Grid:
        return Grid([self.row(n)[:most] if n in rows else [] for n in range(rows.stop)])

    def block(
        self, rows: range, width: int, as_text: Collection[int], decimal: str | None
    ) -> Block:
        import pyarrow
        from pyarrow import csv as arrow

        # Once parsed, a row of bare separators could not be told from a sample whose values are NA.
        blank = f'{self.separator} \t"'
        numbers = [n for n in rows if self.rows[n].lstrip(blank)]
        if not numbers:
            raise ValueError("it has a header but no rows.")
        sample = self._sample(rows)
        columns = zip_longest(*(row[:200] for row in sample), fillvalue="")
        decimal = decimal or decimal_mark(columns, self.separator, final=False)
        ragged: list[Any] = []

        def set_aside(row: Any) -> str:
            ragged.append(row)
            return "skip" if len(ragged) < 1000 else "error"

        body = "\n".join([*map(self.rows.__getitem__, numbers), ""]).encode()
        try:
            table = arrow.read_csv(
                pyarrow.BufferReader(body),
                arrow.ReadOptions(
                    use_threads=False, block_size=2**26, column_names=list(map(str, range(width)))
                ),
                arrow.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=b'"' in body,
                    invalid_row_handler=set_aside,
                ),
                arrow.ConvertOptions(
                    column_types={str(j): pyarrow.string() for j in {*as_text, *_padded(sample)}},
                    null_values=["", "NA", "NaN", "null"],
                    true_values=[],
                    false_values=[],
                    decimal_point=decimal or ("." if self.separator == "," else _NO_MARK),
                ),
            )
        except pyarrow.ArrowInvalid:
            self._remarks(ragged, numbers, len(numbers), width)
            raise
        del body
        if table.num_rows + len(ragged) != len(numbers):
            stray = next(n for n in numbers if _ends_in_quotes(self.rows[n], self.separator))
            raise _stray_quote(stray, self.rows[stray])
        notes = self._remarks(ragged, numbers, table.num_rows, width)
        frame = table.to_pandas(use_threads=False, self_destruct=True).set_axis(
            range(width), axis=1
        )
        return Block(frame, notes + blank_note(len(rows) - len(numbers)), decimal)

    def _remarks(self, ragged: list[Any], numbers: list[int], n_rows: int, width: int) -> list[str]:
        """A row of the wrong width is a remark under the table, or a fault."""
        for earlier, row in enumerate(ragged):
            is_last = row.number - earlier > n_rows
            first = row.text.split(self.separator)[0].strip(' "')
            names = map(self.label, numbers[: min(row.number - 1 - earlier, 200)])
            is_phrase = " " in first and not is_like_one_of(first, names)
            if not (is_last and is_phrase and row.actual_columns <= max(width // 2, 1)):
                raise ValueError(
                    f"the row that starts {row.text[:40]!r} has "
                    f"{counted(row.actual_columns, 'cell')}, and the header has {width}. Mend row "
                    f"{numbers[row.number - 1] + 1}; quote any cell that holds {self.separator!r}."
                )
        remarks = [row.text[:60] for row in ragged]
        return [f"Skipped under the table: {listed(remarks, 3)}."] if remarks else []


def _padded(sample: list[list[str]]) -> set[int]:
    """The columns of zero-padded codes, which keep their spelling."""
    suspects = (row for row in sample if re.search(r"\n0\d", "\n".join(["", *row])))
    return {j for row in suspects for j, cell in enumerate(row) if re.fullmatch(r"0\d+ *", cell)}
