"""Times to an event, and Kaplan and Meier's curves of them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ..base.checks import require_positive
from ..base.messages import listed
from ..data.frames import require_aligned


def _flags(values: Any, name: str) -> np.ndarray:
    cells = pd.Series(np.asarray(values))
    if not (valid := cells.isin([0, 1]) | cells.isin([False, True])).all():
        raise ValueError(
            f"{name} takes 0/1 or booleans, not {listed(cells[~valid].unique(), 3)}. For a column "
            'of labels, write status == "dead".'
        )
    return cells.to_numpy(dtype=bool)


@dataclass(frozen=True, eq=False, repr=False)
class TimeToEvent:
    """Follow-up that may be censored. It stands wherever `y` does.

    A case has the event by the horizon, and a control is known not to.

    Parameters
    ----------
    time : array of shape (subjects,)
        From sampling to the event, a competing event or the end of follow-up; above zero.
    event : array of shape (subjects,)
        Whether the event happened at that time, as 0/1 or booleans.
    horizon : float
        The time that risks, measures and cut-offs refer to, in the units of `time`.
    competing : array of shape (subjects,), optional
        Whether something that rules out the event happened at that time.
    labels : pair of labels, default=(False, True)
        What to call a control and a case.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.TimeToEvent([2.0, 7.5, 1.2], [1, 0, 0], horizon=5)
    TimeToEvent(3 subjects, 1 with the event by 5)
    """

    time: Any
    event: Any
    horizon: float
    competing: Any = None
    labels: tuple[Any, Any] = (False, True)
    index: pd.Index | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        require_positive(self, "horizon")
        index, cells = getattr(self.time, "index", None), pd.Series(np.asarray(self.time))
        if cells.dtype.kind in "mM":
            raise ValueError("time takes numbers, such as days or years, and not dates or spans.")
        time = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        index = index if isinstance(index, pd.Index) else None
        if (invalid := ~(np.isfinite(time) & (time > 0))).any():
            rows = np.flatnonzero(invalid) if index is None else index[invalid]
            raise ValueError(
                f"The time is missing, or not a number above zero, in rows {listed(rows, 5)}. "
                "Correct it (an event on the day of sampling can be half a day), or remove them."
            )
        parts = {"time": time, "horizon": float(self.horizon), "index": index}
        for name in "event", "competing":
            given = getattr(self, name)
            given = np.zeros(len(time), bool) if given is None else given
            require_aligned(self.time, given, name)
            parts[name] = _flags(given, name)
        for name, value in parts.items():
            object.__setattr__(self, name, value)
        if (both := self.event & self.competing).any():
            raise ValueError(
                f"Positions {listed(np.flatnonzero(both), 5)} have both the event and a competing "
                "one. Keep whichever came first."
            )

    @property
    def is_case(self) -> np.ndarray:
        """Who has the event by the horizon."""
        return self.event & (self.time <= self.horizon)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> "TimeToEvent":
        time, event, competing = (part[rows] for part in (self.time, self.event, self.competing))
        return TimeToEvent(time, event, self.horizon, competing, self.labels)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            "Censored times cannot be read as plain labels. Give them to bayespanel's own "
            "estimators, and to cross_evaluate."
        )

    def __repr__(self) -> str:
        cases = self.is_case.sum()
        return f"TimeToEvent({len(self):,} subjects, {cases:,} with the event by {self.horizon:g})"


class Curves(NamedTuple):
    """Step functions, each with its value just after every distinct time."""

    time: np.ndarray
    incidence: np.ndarray  # of the event: Aalen and Johansen's, or 1 - Kaplan and Meier's
    uncensored: np.ndarray  # the chance of not having been censored

    @classmethod
    def of(
        cls, time: np.ndarray, event: np.ndarray, competing: np.ndarray, weight: np.ndarray
    ) -> "Curves":
        """At a tie, events come before censoring."""
        times, at = np.unique(time, return_inverse=True)
        events, ended, censored = (
            np.bincount(at, weight * kind)
            for kind in (event, event | competing, ~(event | competing))
        )
        at_risk = (ended + censored)[::-1].cumsum()[::-1].clip(1e-300)
        free = np.cumprod(np.append(1, 1 - ended / at_risk))[:-1]
        uncensored = np.cumprod(1 - censored / np.maximum(at_risk - ended, censored).clip(1e-300))
        return cls(times, np.cumsum(free * events / at_risk), uncensored)

    def uncensored_before(self, time: Any) -> np.ndarray:
        return np.append(1, self.uncensored)[np.searchsorted(self.time, time)]

    def incidence_by(self, time: Any) -> np.ndarray:
        return np.append(0, self.incidence)[np.searchsorted(self.time, time, side="right")]
