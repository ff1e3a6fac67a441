"""Writing files so that none is ever half there, and reading stored formats by their version."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

_FORMULA = re.compile(r"'*(\s*[=@]|[\t\r]|\s*[+-](?![\d.]*$))")


class Stored(BaseModel):
    """A part of a stored format: fixed, with no unknown field and no NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build one, with pydantic's complaints cut to a line each."""
        try:
            return cls(**fields)
        except ValidationError as error:
            faults = []
            for fault in error.errors()[:3]:
                where, what = (
                    ".".join(map(str, fault["loc"])),
                    fault["msg"].removeprefix("Value error, "),
                )
                unknown = fault["type"] == "extra_forbidden"
                faults.append(
                    f"There is no setting {where!r}."
                    if unknown
                    else f"{where}: {what}".lstrip(": ")
                )
            raise ValueError(" ".join(fault.rstrip(".") + "." for fault in faults)) from None


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has finished."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def as_written(cell: Any) -> Any:
    """The text that `csv_text` was given, for a cell that it wrote."""
    return cell[1:] if isinstance(cell, str) and cell[:1] == "'" and _FORMULA.match(cell) else cell


def csv_text(frame: pd.DataFrame) -> str:
    """`frame` with its index, if that is named, and with no cell that a spreadsheet would run."""
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    columns = [
        cells if cells.dtype.kind in "biuf" else cells.map(_as_text) for _, cells in frame.items()
    ]
    return (
        pd.concat(columns, axis=1).rename(columns=_as_text).to_csv(index=False, lineterminator="\n")
    )


@contextmanager
def reading(path: Path, kind: str, damage: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn whatever a damaged file raises into one error that names it."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    faults: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, OSError, *damage)
    try:
        yield
    except faults as error:
        raise ValueError(f"{path} cannot be read as {kind}: {error}") from error


def require_format(stored: Any, current: int) -> None:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise ValueError("it has no format_version.")
    if version > current:
        raise ValueError(f"its format {version} is newer than {current}. Upgrade bayespanel.")
