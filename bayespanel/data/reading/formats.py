"""File formats, each read into a frame whose columns are numbers or still text."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Callable, Collection
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...base.limits import MAX_FILE_BYTES, require_within_limits
from ...base.messages import counted, listed

_ROWS_SNIFFED = 60
_SEPARATORS = "\t;,|"


class Raw(NamedTuple):
    frame: pd.DataFrame
    notes: list[str]
    decimal: str = "."
    descriptors: tuple[str, ...] = ()  # columns that describe samples and are not assays


def _filled(row: list[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _header_row(rows: list[list[str]]) -> int:
    """The first row that is about as full as any: those above it are titles."""
    counts = list(map(_filled, rows))
    if not any(counts):
        raise ValueError("it is empty.")
    for number, (row, count) in enumerate(zip(rows, counts, strict=True)):
        unnamed_first = count == max(counts) - 1 and count > 0 and not row[0].strip()
        if count == max(counts) or unnamed_first or count > max(2, max(counts) * 0.6):
            return number
    return 0


def _title_note(rows: list[list[str]]) -> list[str]:
    titles = [" ".join(filter(None, row)).strip()[:60] for row in rows if _filled(row)]
    return [f"Skipped above the header: {listed(titles, 3)}."] if titles else []


def _open_zip(path: Path, _: str, encoding: str) -> io.TextIOWrapper:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"it holds {listed(names)}. Unpack it and name one file.")
        return io.TextIOWrapper(archive.open(names[0]), encoding)


def _text(path: Path, encoding: str) -> str:
    openers: dict[str, Callable[..., Any]] = {
        ".gz": gzip.open,
        ".bz2": bz2.open,
        ".xz": lzma.open,
        ".zip": _open_zip,
    }
    pieces, size = [], 0
    try:
        with openers.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            while piece := file.read(2**24):
                pieces.append(piece)
                if (size := size + len(piece)) > MAX_FILE_BYTES:
                    raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    except UnicodeError as error:
        advice = "Save it as UTF-8, or give its encoding, such as cp1252 or utf-16."
        raise ValueError(f"it is not {encoding.removesuffix('-sig')} text. {advice}") from error
    return "".join(pieces)


def _first_rows(head: list[str], separator: str) -> list[tuple[list[str], int]]:
    """The first records, each with the number of lines read by its end."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    try:
        return [(row, reader.line_num) for row in reader]
    except csv.Error:
        return []


def _agreement(head: list[str], separator: str) -> tuple[int, int]:
    """How many records are as wide as the header, if this is the separator; and that width."""
    rows = [row for row, _ in _first_rows(head, separator)]
    if not any(map(_filled, rows)):
        return 0, 0
    header = _header_row(rows)
    if (width := len(rows[header])) < 2:
        return 0, 0
    return sum(len(row) == width for row in rows[header:]) - header, width


def _uses_decimal_commas(rows: list[list[str]], separator: str) -> bool:
    cells = [cell.strip("<>=* ") for row in rows for cell in row[:500]]
    commas = [
        c for c in cells if "," in c and re.fullmatch(r"[+−-]?[\d. ]*,\d+(?:[eE][+-]?\d+)?", c)
    ]
    if not commas:
        return False
    points = [c for c in cells if re.fullmatch(r"[+−-]?[\d, ]*\.\d+(?:[eE][+-]?\d+)?", c)]
    certain = [
        sum(not re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", c) for c in kind)
        for kind in (commas, points)
    ]
    return certain[0] > certain[1] or (separator == ";" and not points)


def read_delimited(
    path: Path, encoding: str, decimal: str | None, text_columns: Collection[str]
) -> Raw:
    import pyarrow
    from pyarrow import csv as arrow

    text = _text(path, encoding)
    head = [line.group() for line in islice(re.finditer(r".*\n|.+", text), _ROWS_SNIFFED)]
    agreements = {candidate: _agreement(head, candidate) for candidate in _SEPARATORS}
    separator = max(agreements, key=lambda candidate: agreements[candidate][0])
    separator = separator if agreements[separator][1] else ","
    records = _first_rows(head, separator)
    rows = [row for row, _ in records]
    header = _header_row(rows)
    names, lines_above, sample = rows[header], records[header][1], rows[header + 1 :]
    widths = {len(row) for row in sample if _filled(row) > 1}
    if widths == {len(names) + 1}:  # R leaves out the name of the row names; some end rows with ","
        names = (
            [*names, ""]
            if not any(row[-1].strip() for row in sample if len(row) > 1)
            else ["", *names]
        )
    require_within_limits(0, len(names))
    decimal = decimal or ("," if _uses_decimal_commas(sample, separator) else ".")

    # IDs and zero-padded codes keep their spelling.
    suspects = (row for row in sample if re.search(r"\n0\d", "\n".join(["", *row])))
    padded = {j for row in suspects for j, cell in enumerate(row) if re.fullmatch(r"0\d+ *", cell)}
    as_text = padded | {
        j for j, name in enumerate(names) if name.strip().casefold() in text_columns
    }
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    # Once parsed, a row of bare separators could not be told from a sample whose values are NA.
    blank = rf'\n(?:[ "]*[{separator}][ "{separator}]*|[ \t]+)(?=\n|\Z)'
    text, n_blank = re.subn(blank, "", text[sum(map(len, head[:lines_above])) - 1 :])
    body = text[1:].encode()
    del text
    if not body.strip():
        raise ValueError("it has a header but no rows.")
    table = arrow.read_csv(
        pyarrow.BufferReader(body),
        arrow.ReadOptions(
            use_threads=False, block_size=2**26, column_names=[str(j) for j in range(len(names))]
        ),
        arrow.ParseOptions(
            delimiter=separator, newlines_in_values=b'"' in body, invalid_row_handler=set_aside
        ),
        arrow.ConvertOptions(
            column_types={str(j): pyarrow.string() for j in as_text},
            null_values=["", "NA", "NaN"],
            true_values=[],
            false_values=[],
            decimal_point=decimal,
        ),
    )
    notes = _title_note(rows[:header]) + _footnotes(ragged, table.num_rows, len(names), separator)
    return Raw(table.to_pandas().set_axis(names, axis=1), notes + _blank_note(n_blank), decimal)


def _blank_note(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'empty row')}."] if count else []


def _footnotes(ragged: list[Any], n_rows: int, width: int, separator: str) -> list[str]:
    """A row of the wrong width is blank, a remark under the table, or a fault."""
    remarks = []
    for earlier, row in enumerate(ragged):
        if not row.text.strip(separator + ' "'):
            continue
        is_last = row.number - earlier > n_rows
        if not (
            is_last
            and " " in row.text.split(separator)[0].strip()
            and row.actual_columns <= max(width // 2, 1)
        ):
            raise ValueError(
                f"the row that starts {row.text[:40]!r} has "
                f"{counted(row.actual_columns, 'cell')}, and the header has {width}. Mend that "
                f"row; quote any cell that holds {separator!r}."
            )
        remarks.append(row.text[:60])
    return [f"Skipped under the table: {listed(remarks, 3)}."] if remarks else []


def _has_content(cell: object) -> bool:
    return cell is not None and bool(str(cell).strip())


def read_workbook(path: Path, sheet: str | None) -> Raw:
    with warnings.catch_warnings(action="ignore", category=UserWarning), pd.ExcelFile(path) as book:
        sheets = book.sheet_names
        if sheet is None:
            tops = pd.read_excel(book, None, header=None, nrows=20)
            sheets = [name for name, top in tops.items() if not top.empty]
        matching = [
            name for name in sheets if sheet is None or str(name).casefold() == sheet.casefold()
        ]
        if len(matching) != 1:
            raise ValueError(f"say which sheet to read; it has {listed(book.sheet_names, 20)}.")
        grid = pd.read_excel(book, matching[0], header=None, dtype=object, keep_default_na=False)
    rows = grid.head(_ROWS_SNIFFED).fillna("").map(str).to_numpy().tolist()
    header = _header_row(rows)
    body = grid.iloc[header + 1 :].replace("", None)
    blank = np.array([not any(map(_has_content, row)) for row in body.to_numpy()], bool)
    frame = body[~blank].infer_objects().set_axis(rows[header], axis=1)
    return Raw(frame, _title_note(rows[:header]) + _blank_note(blank.sum()))


def read_parquet(path: Path) -> Raw:
    from pyarrow import parquet

    shape = parquet.read_metadata(path)
    require_within_limits(0, shape.num_columns)
    frame = pd.read_parquet(path)
    return Raw(frame.reset_index(drop=not any(frame.index.names)), [])


def read_adat(path: Path) -> Raw:
    """SomaScan's format. Each reagent is named by its target and its SeqId, as targets repeat."""
    try:
        import somadata
    except ImportError as error:
        raise ValueError("that needs `pip install somadata`, the `somascan` extra.") from error
    adat = somadata.read_adat(str(path))
    reagents, samples = adat.columns.to_frame(index=False), adat.index.to_frame(index=False)
    names = reagents["Target"] + " (" + reagents["SeqId"] + ")"
    frame = pd.concat([samples, pd.DataFrame(adat.to_numpy(float), columns=names)], axis=1)
    return Raw(frame, [], descriptors=tuple(samples.columns))
