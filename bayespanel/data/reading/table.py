"""`read_table`, and the record of how a table was read that travels with it."""

import hashlib
import lzma
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...base.limits import require_within_limits
from ...base.stored import Stored, reading
from ..columns import match_columns
from ..frames import is_numeric
from . import formats, layouts
from .cleaning import Sheet, clean
from .source import TableSource


class Provenance(Stored):
    """What reading found. It is kept in the frame's `attrs`, as text so that copying is free."""

    source: TableSource | None = None
    fingerprint: str = ""
    notes: list[str] = []
    descriptors: list[str] = []
    beyond_limit: dict[str, list[int]] = {}  # row positions

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Provenance":
        """The record of `table`, less whatever an edit since reading may have made untrue."""
        record = cls.model_validate_json(table.attrs.get("bayespanel", "{}"))
        unchanged = record.source is None or record.fingerprint == fingerprint(table)
        return record if unchanged else cls(notes=record.notes, descriptors=record.descriptors)


def fingerprint(table: pd.DataFrame) -> str:
    """A SHA-256 of the names and values, whatever the file's format and number types were."""
    digest = hashlib.sha256(repr(table.columns.tolist()).encode())
    numeric = is_numeric(table)
    for start in range(0, len(numeric), 256):
        chosen = start + np.flatnonzero(numeric[start : start + 256])
        values = table.iloc[:, chosen].to_numpy(dtype=float, na_value=np.nan)
        digest.update(np.where(np.isnan(values), np.inf, values + 0.0).tobytes("F"))
    for j in np.flatnonzero(~numeric):
        digest.update(repr(table.iloc[:, j].astype("string").fillna("").tolist()).encode())
    return digest.hexdigest()


def _read_file(source: TableSource, path: Path, sheet: str | None) -> Sheet:
    ids = source.id, source.samples_id, (source.long_columns or layouts.OLINK_COLUMNS)[0]
    text_columns, suffix = {name.casefold() for name in ids if name}, path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        raw = formats.read_workbook(path, sheet)
    elif suffix in (".xls", ".ods", ".numbers"):
        raise ValueError("save it as .xlsx or .csv.")
    elif suffix == ".parquet":
        raw = formats.read_parquet(path)
    elif suffix == ".adat":
        raw = formats.read_adat(path)
    else:
        raw = formats.read_delimited(path, source.encoding, source.decimal, text_columns)
    return clean(
        raw._replace(decimal=source.decimal or raw.decimal), text_columns, bool(source.decimal)
    )


def _one_row_a_sample(source: TableSource, sheet: Sheet) -> Sheet:
    names = {name.casefold() for name in sheet.frame.columns}
    is_olink = all(name.casefold() in names for name in layouts.OLINK_COLUMNS)
    if source.layout == "markers-in-rows":
        return layouts.from_markers_in_rows(sheet)
    if source.layout == "long" or (source.layout == "auto" and (is_olink or source.long_columns)):
        return layouts.from_long(sheet, source.long_columns or layouts.OLINK_COLUMNS)
    return sheet


def _filter_rows(source: TableSource, sheet: Sheet, done: set[str], last: bool) -> Sheet:
    """Apply the filters whose column is here. Early, they remove rows that would not reshape."""
    present = {name.casefold() for name in sheet.frame.columns}
    for rules, keep in (source.keep_rows, True), (source.drop_rows, False):
        ready = {
            c: v for c, v in rules.items() if c not in done and (last or c.casefold() in present)
        }
        sheet = layouts.filtered(sheet, ready, keep)
    done.update(c for c in (*source.keep_rows, *source.drop_rows) if c.casefold() in present)
    return sheet


def read_source(source: TableSource) -> pd.DataFrame:
    damage, done = (EOFError, LookupError, lzma.LZMAError, zipfile.BadZipFile), set[str]()
    if source.samples or source.samples_sheet:
        with reading(path := source.samples or source.path, "a sample sheet", damage):
            samples = _read_file(source, path, source.samples_sheet)
    with reading(source.path, "a table", damage):
        sheet = _filter_rows(
            source, _read_file(source, source.path, source.sheet), done, last=False
        )
        sheet = _one_row_a_sample(source, sheet)
        if source.samples or source.samples_sheet:
            sheet = layouts.joined(sheet, samples, source.id, source.samples_id)
        sheet = _filter_rows(source, sheet, done, last=True)
    names = sheet.frame.columns
    chosen = match_columns(source.columns, names, "named in columns") if source.columns else names
    excluded = match_columns(source.exclude, names, "named in exclude")
    # The copy gathers the columns into one block, without which taking rows is slow.
    table = (
        sheet.frame[pd.Index(chosen).difference(excluded, sort=False)].reset_index(drop=True).copy()
    )
    require_within_limits(*table.shape)
    beyond = sheet.beyond_limit.loc[:, sheet.beyond_limit.any().astype(bool)]
    table.attrs["bayespanel"] = Provenance(
        source=source,
        fingerprint=fingerprint(table),
        notes=sheet.notes,
        descriptors=sheet.descriptors,
        beyond_limit={name: np.flatnonzero(cells).tolist() for name, cells in beyond.items()},
    ).model_dump_json()
    return table


def read_table(path: str | Path, **options: Any) -> pd.DataFrame:
    """Read a lab's export as a frame with one row for each sample.

    Separators, decimal commas, title rows, footnotes, empty rows and spellings of "missing" are
    recognised. `<0.5` is read as 0.25, `>5000` as 5000 and `12.3*` as 12.3; `<LOD` is left for the
    model, which takes half the lowest value among its training subjects.

    Parameters
    ----------
    path : path
        CSV or TSV (also .gz, .bz2, .xz, .zip), .xlsx, .parquet or SomaScan .adat.
    sheet : str, optional
        Needed if a workbook has several.
    layout : {"auto", "wide", "markers-in-rows", "long"}
        "auto" is long if the columns SampleID, Assay and NPX are there, and otherwise wide.
    long_columns : (sample, marker, value), optional
    id : str, optional
        The column of sample IDs. It is kept as text, and is the key of a join.
    samples, samples_sheet, samples_id : optional
        A sample sheet to join: its file (by default the same), its sheet and its ID column.
    keep_rows, drop_rows : mapping from column to values, optional
    columns, exclude : list of str, optional
        Columns to keep and to drop. Here and in row values, * and ? are wildcards.
    decimal : {".", ","}, optional
        Needed only where a number such as 1,234 is ambiguous.
    encoding : str, default UTF-8
    """
    return read_source(TableSource.checked(path=Path(path), **options))
