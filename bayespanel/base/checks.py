"""Checks on numeric settings, with one wording for each kind of mistake."""

import math
from numbers import Integral, Real


def require_share(value: float | None, name: str, example: str = "0.02 for 2%") -> None:
    if value is not None and not 0 < value < 1:
        raise ValueError(f"{name} must lie between 0 and 1, such as {example}, not {value!r}.")


def require_positive(owner: object, *names: str) -> None:
    for name in names:
        value = getattr(owner, name)
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise ValueError(f"{name} must be a positive number, not {value!r}.")


def require_whole(owner: object, **least: int) -> None:
    for name, bound in least.items():
        value = getattr(owner, name)
        if not (isinstance(value, Integral) and int(value) >= bound):
            raise ValueError(f"{name} must be a whole number, at least {bound}, not {value!r}.")
