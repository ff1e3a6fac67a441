"""How a setting appears on the command line, declared beside the setting itself."""

from typing import Any, NamedTuple


class Flag(NamedTuple):
    help: str
    section: str
    name: str | None = None  # if not the setting's own
    metavar: str | None = None
    kind: Any = None  # what is typed, if not the setting's own type
