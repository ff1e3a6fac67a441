"""What every result shares: a table, shown as text in a terminal and as HTML in a notebook."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from .checks import require_share
from .messages import listed

_ALIGNMENT_AND_SIGN = re.compile(r"^((?:.?[<>=^])?[-+ ]?)z?")


class Estimate(NamedTuple):
    """A number and its interval. Formatting it, as in f"{estimate:.2f}", shows all three.

    Attributes
    ----------
    value : float
        The estimate itself.
    lower : float
        Its lower limit.
    upper : float
        Its upper limit.

    Examples
    --------
    >>> import bayespanel as bp
    >>> f"{bp.Estimate(0.912, 0.85, 0.951):.0%}"
    '91% (85% to 95%)'
    """

    value: float
    lower: float
    upper: float

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "not defined"
        spec = _ALIGNMENT_AND_SIGN.sub(r"\1z", spec)  # no "-0.00"
        return "{:{spec}} ({:{spec}} to {:{spec}})".format(*map(float, self), spec=spec)


class Result(ABC):
    @abstractmethod
    def to_frame(self) -> pd.DataFrame: ...

    @abstractmethod
    def _heading(self) -> str: ...

    def _display(self) -> pd.DataFrame:
        return self.to_frame()

    def __repr__(self) -> str:
        table = self._display().to_string(float_format="{:.3f}".format, max_rows=60, na_rep="")
        return f"{self._heading()}\n{table}"

    def _repr_html_(self) -> str:
        table = self._display().to_html(float_format="{:.3f}".format, max_rows=60, na_rep="")
        return f"<p>{'<br>'.join(escape(self._heading()).splitlines())}</p>{table}"


def tail_probabilities(confidence: float) -> tuple[float, float]:
    require_share(confidence, "confidence", "0.95")
    return (1 - confidence) / 2, (1 + confidence) / 2


def choose_plot(routines: Mapping[str, Callable[[], Any]], kind: str) -> Any:
    if kind not in routines:
        raise ValueError(f"There is no plot {kind!r}. Choose from {listed(routines)}.")
    return routines[kind]()
