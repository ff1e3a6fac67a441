"""Lists of things as they appear in messages."""

from collections.abc import Iterable


def listed(items: Iterable[object], most: int = 10) -> str:
    plain = [item.item() if hasattr(item, "item") else item for item in items]
    more = f" and {len(plain) - most} more" if len(plain) > most else ""
    return ", ".join(map(repr, plain[:most])) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
