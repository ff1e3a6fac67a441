"""Which mark a file uses for decimals, when 1.055 could also be a thousand and fifty-five."""

import re
from collections.abc import Iterable

_EITHER = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_CERTAIN = {
    ".": re.compile(r"[+−-]?(?:[\d,\s]*\.\d+(?:[eE][+-]?\d+)?|\d{1,3}(?:,\d{3}){2,})"),
    ",": re.compile(r"[+−-]?(?:[\d.\s]*,\d+(?:[eE][+-]?\d+)?|\d{1,3}(?:\.\d{3}){2,})"),
}
_ENOUGH = 50  # cells that can be read one way only


def is_ambiguous(cell: object) -> bool:
    return isinstance(cell, str) and bool(_EITHER.fullmatch(cell.strip("<>=≤≥*% ")))


def decimal_mark(columns: Iterable[Iterable[object]], separator: str, final: bool) -> str | None:
    """The mark that the cells bear out. In doubt: None, or a question if no more cells will come.

    Numbers that can be read either way take the mark that is usual with the separator, unless
    they stand beside whole numbers.
    """
    certain, doubtful = {".": 0, ",": 0}, None
    usual, seen = "," if separator == ";" else ".", False
    for column in columns:
        cells = [cell.strip("<>=*% ") for cell in column if isinstance(cell, str)]
        either = list(filter(_EITHER.fullmatch, cells))
        for mark, pattern in _CERTAIN.items():
            certain[mark] += sum(not _EITHER.fullmatch(c) for c in filter(pattern.fullmatch, cells))
        if sum(certain.values()) >= _ENOUGH:
            break
        if either and separator != ",":
            wholes = any(map(str.isdigit, cells))
            unusual = [cell for cell in either if usual not in cell]
            doubtful = doubtful or next(iter(either if wholes else unusual), None)
            seen = True
    if any(certain.values()):
        return "," if certain[","] > certain["."] else "."
    if doubtful and final:
        raise ValueError(
            f"{doubtful!r} may have a thousands separator or a decimal mark. Say which is the "
            "decimal mark, with --decimal."
        )
    return usual if seen and not doubtful else "." if final else None
