"""Stored formats: their parts, their versions, and the one step that upgrades old files."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError


def added_field() -> Any:
    """A field that a later version added. Older files lack it, and are written again without it."""
    return Field(None, exclude_if=lambda value: value is None)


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
def reading(path: Path, kind: str, damage: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn whatever a damaged file raises into one error that names it."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    faults: tuple[type[Exception], ...] = (ValueError, KeyError, TypeError, OSError, *damage)
    try:
        yield
    except faults as error:
        raise ValueError(f"{path} cannot be read as {kind}: {error}") from error


def text_list(value: Any) -> list[str]:
    single = isinstance(value, str) or not isinstance(value, Iterable)
    return [] if value is None else [str(value)] if single else list(map(str, value))


TextList = Annotated[list[str], BeforeValidator(text_list)]


Content = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """A kind of stored file. The rest of the code knows only its current version.

    `migrations` turn the content of one version into that of the next. A version with none is
    valid as it stands, because the next only added optional fields.
    """

    version: int
    migrations: Mapping[int, Callable[[Content], Content]] = field(default_factory=dict)

    def upgraded(self, content: Any) -> Content:
        found = content.get("format_version") if isinstance(content, dict) else None
        if not isinstance(found, int) or found < 1:
            raise ValueError("it has no format_version.")
        if found > self.version:
            raise ValueError(
                f"its format {found} is newer than {self.version}. Upgrade bayespanel."
            )
        for old in range(found, self.version):
            if old in self.migrations:
                content = self.migrations[old](content) | {"format_version": old + 1}
        return content

    def read(self, path: Path) -> Content:
        return self.upgraded(json.loads(path.read_text(encoding="utf-8-sig")))
