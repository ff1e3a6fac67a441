"""`study.toml`: a study's settings, and where its table is."""

import os
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from ...base.stored import Content, Format, reading
from ...data.reading.source import TableSource
from .settings import Settings


def from_version_1(settings: Content) -> Content:
    """Then every effect was straight, and cross-validation chose the size."""
    size = settings.get("size", "auto")
    return {"marker_shape": "linear"} | settings | {"size": "cv" if size == "auto" else size}


FORMAT = Format(2, {1: from_version_1})
_BACKSLASH_ADVICE = "Write a path with / between its folders, or inside single quotes."


def _moved_paths(source: TableSource, move: Any) -> dict[str, Any]:
    return {name: move(path) for name in ("path", "samples") if (path := getattr(source, name))}


def _located(folder: Path, path: Path) -> Path:
    """A file that was written on Windows may have backslashes."""
    if (own := folder / path).exists():
        return own
    if min(text := str(path)) < " ":  # TOML reads the \t of data\table.csv as a tab
        raise ValueError(f"the path {text!r} has a control character. {_BACKSLASH_ADVICE}")
    return folder / text.replace("\\", "/")


def _parsed(text: str) -> Content:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{error}." + f" {_BACKSLASH_ADVICE}" * ("\\" in text)) from None


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_none(entry) for name, entry in value.items() if entry is not None}
    return value


def to_toml(settings: Settings, source: TableSource | None, folder: Path) -> str:
    """Paths are relative to `folder`, so that the file moves with the project."""

    def relative(path: Path) -> str:
        whole, base = path.resolve(), folder.resolve()
        text = os.path.relpath(whole, base) if whole.anchor == base.anchor else str(whole)
        return text.replace(os.sep, "/")

    content = {"format_version": FORMAT.version} | settings.with_program(relative).model_dump(
        mode="json"
    )
    if source is not None:
        table = source.model_dump(mode="json", exclude_defaults=True)
        content["table"] = table | _moved_paths(source, relative)
    return tomli_w.dumps(_without_none(content))


def from_toml(path: Path) -> tuple[dict[str, Any], TableSource | None]:
    """The settings that a file states, and where its table is."""
    with reading(path, "a study's settings"):
        content = {"format_version": FORMAT.version} | _parsed(path.read_text(encoding="utf-8-sig"))
        content = FORMAT.upgraded(content)
        del content["format_version"]
        table: Any = content.pop("table", None)
        source = (
            None
            if table is None
            else TableSource.checked(**{"path": table} if isinstance(table, str) else table)
        )
        locate = partial(_located, path.parent)
        settings = Settings.checked(**content).with_program(locate)
        source = source and source.model_copy(update=_moved_paths(source, locate))
    return settings.model_dump(), source


def input_files(settings: Settings, source: TableSource | None) -> list[Path]:
    return [*(source.files if source else []), *filter(None, [settings.program])]


def says_the_same(path: Path, settings: Settings, source: TableSource | None) -> bool:
    """Whether the file at `path`, however it is written, repeats this very study."""
    try:
        stated, table = from_toml(path)
    except (ValueError, FileNotFoundError):
        return False
    if table is not None and table.id is None:
        table = table.model_copy(update={"id": settings.id})
    own = to_toml(Settings.checked(**stated), table, path.parent)
    return own == to_toml(settings, source, path.parent)
