"""Files that name and type their own columns: Parquet, SPSS, Stata and SAS."""

import io

from ....base.limits import MAX_FILE_ROWS, require_within_limits
from .grid import FrameGrid
from .unpacking import require_room

STATISTICAL = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def _require_size(rows: int, columns: int) -> None:
    require_within_limits(rows, columns, MAX_FILE_ROWS)
    require_room(0, 24 * rows * columns)


def read_parquet(content: bytes) -> FrameGrid:
    from pyarrow import ArrowException, BufferReader, parquet

    try:
        file = parquet.ParquetFile(BufferReader(content))
        _require_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read(use_threads=False, use_pandas_metadata=True)
        table.validate(full=True)
        frame = table.to_pandas(self_destruct=True)
    except ArrowException as error:
        raise ValueError(f"it is damaged, or not Parquet ({error}).") from None
    return FrameGrid(frame.reset_index(drop=not any(frame.index.names)))


def read_statistical(content: bytes, suffix: str, encoding: str | None) -> FrameGrid:
    """Values are replaced by their labels, and the file's own missing codes are gaps."""
    import pyreadstat

    read = getattr(pyreadstat, STATISTICAL[suffix])
    try:
        _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        _require_size(about.number_rows or 0, about.number_columns)
        frame, about = read(io.BytesIO(content), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"it is damaged, or not a {suffix} file ({error}).") from None
    return FrameGrid(pyreadstat.set_value_labels(frame, about, formats_as_category=False))
