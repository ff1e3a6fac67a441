"""A results folder: never overwritten unasked, never half-written, and resumable."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_WORK = ".unfinished"
_MANIFEST = ".written"  # the files of the last save: the only ones that a later save removes
_MARKS_OF_RESULTS = (
    "study.json",
    "validation.json",
    "panel.json",
    "report.html",
    "posterior.nc",
    "tables",
    "figures",
)


def require_unused(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file. Name a folder for the results.")
    interrupted = (folder / _WORK / "moving").exists()
    if (
        not overwrite
        and not interrupted
        and any((folder / name).exists() for name in _MARKS_OF_RESULTS)
    ):
        raise FileExistsError(
            f"{folder} already holds results. Name another folder, or ask to overwrite them."
        )


@contextmanager
def staged(folder: Path, last: str, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder whose files then replace the results, `last` marking them complete."""
    require_unused(folder, overwrite)
    stage = folder / _WORK / "stage"
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    yield stage
    names = sorted(
        path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()
    )
    (folder / _WORK / "moving").touch()
    manifest = folder / _MANIFEST
    earlier = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
    for path in (folder / name for name in [last, *earlier]):
        if path.resolve().is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
    manifest.write_text("\n".join(names), encoding="utf-8")
    for name in sorted(names, key=lambda name: name == last):
        (folder / name).parent.mkdir(exist_ok=True)
        (stage / name).replace(folder / name)
    shutil.rmtree(folder / _WORK, ignore_errors=True)


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Yield a place in the folder for unfinished work, which no other run can use meanwhile."""
    (folder / _WORK).mkdir(parents=True, exist_ok=True)
    try:
        claim = FileLock(folder / _WORK / "lock").acquire(timeout=0)
    except Timeout:
        raise FileExistsError(
            f"Another study is running in {folder}. Wait, or name another folder."
        ) from None
    with claim:
        yield folder / _WORK
    shutil.rmtree(folder / _WORK, ignore_errors=True)
