"""Warnings that a caller can silence without touching the filters of the whole process."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Warnings = tuple[type[Warning], ...]
_silenced: ContextVar[Warnings] = ContextVar("silenced", default=())


def silenced_categories() -> Warnings:
    return _silenced.get()


@contextmanager
def silenced(*categories: type[Warning]) -> Iterator[None]:
    token = _silenced.set(_silenced.get() + categories)
    try:
        yield
    finally:
        _silenced.reset(token)


def caution(message: str, category: type[Warning]) -> None:
    if category not in _silenced.get():
        warnings.warn(message, category, stacklevel=3)
