"""Kinds of file, each opened as a grid of cells."""

from collections.abc import Callable

from ..source import TableSource
from .grid import Grid
from .text import TextGrid, decoded
from .typed import STATISTICAL, read_parquet, read_statistical
from .unpacking import unpacked
from .workbook import read_workbook

_WORKBOOKS = ".xlsx", ".xlsm", ".xls"


def _is_text(suffix: str) -> bool:
    return suffix not in (*_WORKBOOKS, *STATISTICAL, ".parquet")


def open_grid(source: TableSource, is_results: Callable[[str, Grid], bool]) -> Grid:
    """`is_results` picks a workbook's sheet, by its name and cells, if there are several."""
    if source.path.suffix.lower() in (".ods", ".numbers", ".xlsb"):
        raise ValueError("save it as .xlsx or .csv.")
    content, suffix = unpacked(source.path, _is_text)
    if suffix in _WORKBOOKS:
        return read_workbook(content, source, is_results)
    if suffix in STATISTICAL:
        return read_statistical(content, suffix, source.encoding)
    if suffix == ".parquet":
        return read_parquet(content)
    text = decoded(content, source.encoding)
    del content
    return TextGrid(text, source.decimal)
