"""A column of numbers: held within limits, perhaps logged, and multiplied by one slope."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from ..base.stored import Stored
from ..data.cycles import cycle_columns, place_non_detects, zero_is_a_code
from ..data.frames import column_blocks, numeric_values
from ..data.missing_codes import CODES, lies_far
from .scales import Survey, transformed
from .terms import FormulaTerm, Terms, as_printed
from .weighted import moments

_SMALLEST_CODE = 777  # 99 is too often a real value to deny one subject a result
_WILD_SD = 3  # beyond a limit


class Arithmetic(NamedTuple):
    slope: float
    lower: float
    upper: float
    logged: bool


class NumberTerm(FormulaTerm):
    """A value given as `<LOD` counts as `below_limit`, and `>ULOQ` as the top of the range."""

    if TYPE_CHECKING:  # each kind declares them, in the order of its file
        training_range: tuple[float, float]
        below_limit: float

    @property
    @abstractmethod
    def arithmetic(self) -> Arithmetic: ...

    @classmethod
    def read(cls, terms: list[Self], frame: pd.DataFrame) -> list[np.ndarray]:
        return list(numeric_values(frame, [term.column for term in terms]).T)

    def transformed(self, cells: np.ndarray) -> np.ndarray:
        beyond = self.below_limit, self.training_range[1]
        return transformed(cells.copy(), *beyond, *self.arithmetic[1:])

    def points(self, cells: np.ndarray) -> np.ndarray:
        return self.arithmetic.slope * self.transformed(cells)

    def looks_coded(self, cells: np.ndarray) -> np.ndarray:
        """Which cells are more likely a code for missing than a measurement."""
        coded = (np.abs(cells) >= _SMALLEST_CODE) & np.isfinite(cells)
        coded[coded] = np.isin(cells[coded], CODES) & lies_far(cells[coded], *self.training_range)
        if self.training_range[0] > 0 and zero_is_a_code(self.column, self.training_range):
            coded |= cells == 0
        return coded

    def remarks(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        low, high = self.training_range
        return {
            "is missing": np.isnan(cells),
            "is beyond a detection limit": np.isinf(cells),
            "is below the training range": np.isfinite(cells) & (cells < low),
            "is above the training range": np.isfinite(cells) & (cells > high),
        }

    @property
    def rises(self) -> bool:
        """Whether the top of the training range means more risk than the bottom."""
        return self.arithmetic.slope > 0

    def made_up(self, position: float) -> float:
        _, lower, upper, logged = self.arithmetic
        low, high = np.clip(self.training_range, lower, upper)
        position = position if self.rises else 1 - position
        if (low, high) == (0, 1):  # most likely an indicator
            return float(round(position))
        between = (
            low ** (1 - position) * high**position if logged else low + position * (high - low)
        )
        return float(f"{between:.4g}")

    def addends(self, value: str) -> list[tuple[float, str]]:
        """Each slope, and what it multiplies, written out for a `value` that is within limits."""
        return [(self.arithmetic.slope, f"ln({value})" if self.arithmetic.logged else value)]

    def __str__(self) -> str:
        (_, lower, upper, _), value = self.arithmetic, self.column
        for function, limit in ("max", lower), ("min", upper):
            value = f"{function}({value}, {limit:.15g})" if math.isfinite(limit) else value
        return " ".join(
            f"{'-+'[slope >= 0]} {abs(slope):.15g} * {times}"
            for slope, times in self.addends(value)
        )


class UnlimitedTerm(NumberTerm):
    """Adds coefficient * value, or coefficient * ln(max(value, log_floor))."""

    kind: Literal["number"] = "number"
    coefficient: float
    log_floor: float | None
    training_range: tuple[float, float]
    below_limit: float
    points_if_missing: float

    @property
    def arithmetic(self) -> Arithmetic:
        floor = self.log_floor
        lower = -math.inf if floor is None else floor
        return Arithmetic(self.coefficient, lower, math.inf, floor is not None)


class LimitedTerm(NumberTerm):
    """Adds slope * value, or slope * ln(value), once the value is moved within `limits`.

    It lacks the keys of a term without limits, so that a program written for those fails on it.
    """

    kind: Literal["limited"] = "limited"
    slope: float
    log: bool
    limits: tuple[float, float]
    training_range: tuple[float, float]
    below_limit: float
    points_if_missing: float

    @property
    def coefficient(self) -> float:
        return self.slope

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(self.slope, *self.limits, self.log)


class Bend(Stored):
    knot: float  # in the table's units
    change: float  # of the slope, from there up


class BentTerm(NumberTerm):
    """Adds first_slope * value, and change * max(value - knot, 0) for each of the bends.

    The value is first moved within `limits`, if there are any. With `log`, the value and the knots
    are replaced by their logarithms.
    """

    kind: Literal["bent"] = "bent"
    first_slope: float
    bends: list[Bend]
    log: bool
    limits: tuple[float, float] | None
    training_range: tuple[float, float]
    below_limit: float
    points_if_missing: float

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(self.first_slope, *(self.limits or (-math.inf, math.inf)), self.log)

    @property
    def rises(self) -> bool:
        low, high = self.points(np.array(self.training_range))
        return bool(high > low)

    def points(self, cells: np.ndarray) -> np.ndarray:
        values = self.transformed(cells)
        total = self.first_slope * values
        for bend in self.bends:
            origin = math.log(bend.knot) if self.log else bend.knot
            total += bend.change * np.maximum(values - origin, 0)
        return total

    def addends(self, value: str) -> list[tuple[float, str]]:
        def beyond(knot: float) -> str:
            if self.log:
                return f"ln({value} / {knot:.15g})"
            return f"{value} {'-+'[knot < 0]} {abs(knot):.15g}"

        hinges = [(bend.change, f"max({beyond(bend.knot)}, 0)") for bend in self.bends]
        return super().addends(value) + hinges


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers(Terms):
    low: np.ndarray
    high: np.ndarray
    below_limit: np.ndarray
    log_floor: np.ndarray  # NaN unless the column is logged
    lower_limit: np.ndarray  # infinite for a column without limits
    upper_limit: np.ndarray

    kind = "number"

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        roles: Mapping[str, str],
        transforms: Mapping[str, str],
        weight: np.ndarray,
    ) -> Self:
        columns, role, choices = (
            np.array(list(each), object)
            for each in (roles, roles.values(), map(transforms.__getitem__, roles))
        )
        values, limited = numeric_values(frame, list(roles)), choices != "none"
        place_non_detects(values, cycles := cycle_columns(frame, list(roles), values))
        parts = column_blocks(*values.shape)
        surveys = [Survey.of(values[:, part], weight, limited[part]) for part in parts]
        survey = Survey(*map(np.concatenate, zip(*surveys, strict=True)))
        survey.below_limit[cycles] = survey.high[cycles]
        logged = survey.to_log(columns, choices, role == "marker")
        lower, upper = np.where(limited, survey.limits(logged), [[-np.inf], [np.inf]])
        floor = np.where(logged, survey.floor, np.nan)
        steps = survey.below_limit, survey.high, np.fmax(lower, floor), upper, logged
        fill = transformed(survey.median.copy(), *steps)
        np.copyto(values, fill, where=np.isnan(transformed(values, *steps)))
        described = [moments(values[:, part], weight) for part in parts]
        centre, spread, _ = map(np.concatenate, zip(*described, strict=True))
        return cls(
            term=columns,
            column=columns,
            role=role,
            fill=fill,
            centre=centre,
            scale=np.where(survey.varies() & (steps[2] < upper) & (spread > 0), spread, np.inf),
            low=survey.low,
            high=survey.high,
            below_limit=survey.below_limit,
            log_floor=floor,
            lower_limit=lower,
            upper_limit=upper,
        )

    def blocks(self, n_rows: int) -> list[slice]:
        return column_blocks(n_rows, len(self.term))

    def values(self, frame: pd.DataFrame) -> np.ndarray:
        return transformed(
            numeric_values(frame, self.column.tolist()),
            self.below_limit,
            self.high,
            np.fmax(self.lower_limit, self.log_floor),
            self.upper_limit,
            ~np.isnan(self.log_floor),
        )

    def wild_cells(self, frame: pd.DataFrame) -> list[tuple[int, str, float]]:
        logged = ~np.isnan(self.log_floor)
        with np.errstate(all="ignore"):
            reach = np.where(logged, np.exp(_WILD_SD * self.scale), _WILD_SD * self.scale)
            lowest = np.where(logged, self.lower_limit / reach, self.lower_limit - reach)
            highest = np.where(logged, self.upper_limit * reach, self.upper_limit + reach)
            suspect = self.take(far := (self.low < lowest) | (self.high > highest))
            values, logged = numeric_values(frame, suspect.column.tolist()), logged[far]
            # Under logs a zero is ordinary, and so is a negative value that is near it.
            near_zero = logged & (values <= 0) & (values > -np.exp(suspect.fill))
            beyond = (values < lowest[far]) | (values > highest[far])
            rows, at = np.nonzero(beyond & ~near_zero & np.isfinite(values))
            cells = values[rows, at]
            scaled = np.where(logged[at], np.log(cells), cells) - suspect.centre[at]
        order = np.argsort(-np.nan_to_num(np.abs(scaled) / suspect.scale[at], nan=np.inf))
        return [(int(rows[k]), suspect.column[at[k]], float(cells[k])) for k in order]

    def export(self, slopes: np.ndarray) -> list[FormulaTerm]:
        return [self._exported(j, slope) for j, slope in enumerate(slopes)]

    def _exported(self, j: int, slope: float) -> FormulaTerm:
        shared: dict[str, Any] = {
            "column": self.column[j],
            "role": self.role[j],
            "training_range": (self.low[j], self.high[j]),
            "below_limit": self.below_limit[j],
            "points_if_missing": slope * self.fill[j],
        }
        logged = not np.isnan(self.log_floor[j])
        if np.isfinite(self.upper_limit[j]):
            limits = self.lower_limit[j], self.upper_limit[j]
            return LimitedTerm(**shared, slope=slope, log=logged, limits=limits)
        floor = as_printed(self.log_floor[j]) if logged else None
        return UnlimitedTerm(**shared, coefficient=slope, log_floor=floor)
