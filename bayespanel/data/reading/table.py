"""`read_table`: from a file to a frame with one row a sample."""

import csv
import lzma
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...base.limits import require_within_limits
from ...base.stored import reading
from ..columns import match_columns
from .choosing import RowFilters
from .cleaning import settle_types
from .containers import open_grid
from .export import Export
from .joining import join
from .plain import read_plain
from .provenance import Provenance, fingerprint
from .sheet import Sheet
from .source import TableSource
from .vendors import holds_results, vendor_of

LAYOUT_ADVICE = (
    "If the table lies elsewhere, point at it with --header-row and --values; if its markers are "
    "in rows, give --layout markers-in-rows."
)
# Archives raise the last two for passwords and for methods that they lack.
_DAMAGE = (
    *(EOFError, LookupError, OverflowError, csv.Error, lzma.LZMAError, zlib.error),
    *(zipfile.BadZipFile, RuntimeError, NotImplementedError),
)


def _read_sheet(source: TableSource, filters: RowFilters) -> Sheet:
    try:
        export = Export(open_grid(source, holds_results), source, filters)
        vendor = vendor_of(export)
        try:
            sheet = vendor.read(export) if vendor else read_plain(export)
            names = sheet.frame.columns.tolist()
            text = {*export.id_columns(names), *export.verbatim_columns(names), *sheet.keys}
            settle_types(sheet, export.notation, text)
        except ValueError as error:
            if not any(map(any, export.grid.corner)):
                raise
            taken = (
                f"It was taken for {vendor.name}; --vendor none says it is not. " if vendor else ""
            )
            raise ValueError(f"{error}\n{export.preview()}\n{taken}{LAYOUT_ADVICE}") from error
    except MemoryError:
        raise ValueError("it does not fit in memory. Use part of it.") from None
    sheet.notes[:0] = [*([f"Read as {vendor.name}."] if vendor else []), *export.grid.notes]
    return sheet


def _read_samples(source: TableSource) -> Sheet:
    shared = {"id", "samples_id", "decimal", "encoding", "missing_codes", "text_columns"}
    own = TableSource(
        path=source.samples or source.path,
        sheet=source.samples_sheet,
        vendor="none",
        **source.model_dump(include=shared),
    )
    with reading(own.path, "a sample sheet", _DAMAGE):
        return _read_sheet(own, RowFilters(own))


def read_source(source: TableSource) -> pd.DataFrame:
    samples = _read_samples(source) if source.samples or source.samples_sheet else None
    with reading(source.path, "a table", _DAMAGE):
        sheet = _read_sheet(source, filters := RowFilters(source))
        if samples:
            join(sheet, samples, source.id, source.samples_id)
        filters.apply(sheet, last=True)
    frame, names = sheet.frame, sheet.frame.columns
    if source.columns or source.exclude:
        chosen = match_columns(source.columns or ["*"], names, "named in columns")
        excluded = match_columns(source.exclude, names, "named in exclude")
        frame = frame[pd.Index(chosen).difference(excluded, sort=False)]
    require_within_limits(*frame.shape)
    # The copy gathers the columns into one block, without which taking rows is slow.
    table = frame.reset_index(drop=True).copy()
    position = np.full(frame.index.max() + 2, -1)
    position[frame.index] = np.arange(len(frame))
    beyond = {name: position.take(rows, mode="clip") for name, rows in sheet.beyond_limit.items()}
    table.attrs["bayespanel"] = Provenance(
        source=source,
        fingerprint=fingerprint(table),
        notes=sheet.notes,
        descriptors=sheet.descriptors,
        beyond_limit={name: at[at >= 0].tolist() for name, at in beyond.items() if at.max() >= 0},
        id=next((key for key in sheet.keys if key in table), None),
        assay_ids=sheet.assay_ids,
        set_aside=sheet.set_aside,
        filtered={rule: len(rows) for rule, rows in sheet.filtered.items() if len(rows)},
        failed=sheet.failed,
    ).model_dump_json()
    return table


def read_table(path: str | Path, **options: Any) -> pd.DataFrame:
    """Read a lab's export as a frame with one row for each sample.

    A vendor's export is known by its signature and read by that vendor's rules. Separators,
    encodings, decimal commas, title rows, footnotes, empty rows and spellings of "missing" are
    recognised. `<0.5` is read as 0.25, `>5000` as 5000 and `12.3*` as 12.3; `<LOD` is left for the
    model, which takes half the lowest value among its training subjects.

    Parameters
    ----------
    path : path
        Delimited text, .xlsx, .xls, .parquet, .adat, or a file of SPSS, Stata or SAS; also inside
        .gz, .bz2, .xz or .zip.
    **options : dict
        How to read it; see below. Most files need none.

    Returns
    -------
    DataFrame
        One row a sample. Notes on how it was read travel with it, for the audit.

    Other Parameters
    ----------------
    sheet : str, optional
        Needed if a workbook has several.
    layout : {"auto", "wide", "markers-in-rows", "long"}
        "auto" is the vendor's layout if there is a vendor, and otherwise wide.
    vendor : {"auto", "none"}
        "none" reads a vendor's export as a plain table.
    header_row : int, optional
        Counted from 1.
    values : str, optional
        The block of values, such as "D8:Z107", or its first cell.
    marker_names : str, optional
        With markers in rows, the column that names them; by default the first.
    long_columns : (str, str, str), optional
        In a long table, the columns of the sample, the marker and the value.
    id : str, optional
        The column of sample IDs. It is kept as text, and is the key of a join.
    samples : path, optional
        A sample sheet to join; by default it is in the same file.
    samples_sheet, samples_id : str, optional
        Its sheet, and its ID column if that has another name.
    keep_rows, drop_rows : mapping from column to values, optional
        Rows to use, and rows to leave out.
    columns, exclude : list of str, optional
        Columns to keep and to drop. Here and in row values, * and ? are wildcards.
    missing_codes : list, optional
        Numbers or words that mean "missing", such as -999.
    text_columns : list of str, optional
        Columns to keep as written, even `NA` or `<5`.
    decimal : {".", ","}, optional
        Needed only where a number such as 1,234 is ambiguous.
    encoding : str, optional
        Needed if it is not UTF-8, UTF-16 or cp1252.

    Examples
    --------
    >>> import bayespanel as bp
    >>> from pathlib import Path
    >>> _ = Path("lab.csv").write_text("sample;CRP\\nA1;2,5\\nA2;<0,5\\n")
    >>> bp.read_table("lab.csv")["CRP"].tolist()
    [2.5, 0.25]
    """
    return read_source(TableSource.checked(path=Path(path), **options))
