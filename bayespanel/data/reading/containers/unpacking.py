"""A file's bytes, unpacked no further than the limits and the machine's memory allow."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO, Any

from ....base.limits import MAX_FILE_BYTES, MAX_FILE_ROWS, MAX_SUBJECTS
from ....base.messages import listed

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PACKING = re.compile(r"(?i)readme.*|.*checksum.*\.txt|\..*")  # as in a delivery from Olink
_PIECE = 2**24


def require_room(file_bytes: int, memory_bytes: int) -> None:
    if file_bytes > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    if memory_bytes > 2**28:
        from ....runtime.memory import require_memory  # psutil loads slower than a small file

        require_memory(memory_bytes, "Use part of the table.")


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if name[-1:] != "/" and "__MACOSX" not in name]
    tables = [name for name in names if not _PACKING.fullmatch(PurePath(name).name)] or names
    if len(tables) != 1:
        raise ValueError(f"it holds {listed(names) or 'nothing'}. Unpack it and name one file.")
    return tables[0]


def _within_limits(file: IO[bytes], is_text: bool) -> bytes:
    pieces, size, lines = [], 0, 0
    while piece := file.read(_PIECE):
        pieces.append(piece)
        size += len(piece)
        lines += is_text and (piece.count(b"\n") or piece.count(b"\r"))
        if lines > MAX_FILE_ROWS:
            raise ValueError(
                f"it has over {MAX_FILE_ROWS:,} rows; the limit is {MAX_SUBJECTS:,}, or "
                f"{MAX_FILE_ROWS:,} in long form. Use part of it."
            )
        require_room(size, 4 * size + 80 * lines)
    return b"".join(pieces)


def unpacked(path: Path, is_text: Callable[[str], bool]) -> tuple[bytes, str]:
    """The content, and the suffix of its own name, which `is_text` judges."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(name := _only_member(archive)) as file:
            suffix = PurePath(name).suffix.lower()
            return _within_limits(file, is_text(suffix)), suffix
    opener = _OPENERS.get(suffix, open)
    if suffix in _OPENERS:
        suffix = PurePath(path.stem).suffix.lower()
    else:
        require_room(path.stat().st_size, 4 * path.stat().st_size)
    with opener(path, "rb") as file:
        return _within_limits(file, is_text(suffix)), suffix
