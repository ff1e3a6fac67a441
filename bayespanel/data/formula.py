"""A linear score in assay units: what a small panel computes, and what a locked test stores."""

import warnings
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from .columns import require_columns
from .files import Stored
from .frames import numeric_values
from .labels import NO_LEVEL, UNKNOWN_LEVEL, level_codes
from .messages import listed

# Scores are rounded so that subjects with equal values tie exactly, on any machine.
SCORE_DECIMALS = 9
PRINTED_DIGITS = 7


def as_printed(value: float) -> float:
    """A formula holds only the digits that it prints, so a score worked by hand ties alike."""
    return float(f"{value:.{PRINTED_DIGITS}g}")


class UnseenLevelWarning(UserWarning):
    """A category has a level that the training subjects did not."""


def warn_of_unseen_levels(values: pd.Series, unseen: np.ndarray) -> None:
    if unseen.any():
        warnings.warn(
            f"{values.name!r} has levels not seen in training: {listed(values[unseen].unique())}."
            " They are scored as the average subject.",
            UnseenLevelWarning,
            stacklevel=2,
        )


class NumericTerm(Stored):
    """Adds coefficient * value, or coefficient * ln(max(value, log_floor)).

    A value given as `<LOD` counts as `below_limit`, and `>ULOQ` as the top of `training_range`.
    """

    kind: Literal["number"] = "number"
    column: str
    role: Literal["covariate", "marker"]
    coefficient: float
    log_floor: float | None
    training_range: tuple[float, float]
    below_limit: float
    points_if_missing: float

    def transformed(self, values: np.ndarray) -> np.ndarray:
        values = np.nan_to_num(
            values, nan=np.nan, neginf=self.below_limit, posinf=self.training_range[1]
        )
        return values if self.log_floor is None else np.log(np.maximum(values, self.log_floor))

    def points(self, values: np.ndarray) -> np.ndarray:
        return self.coefficient * self.transformed(values)

    def remarks(self, values: np.ndarray) -> dict[str, np.ndarray]:
        low, high = self.training_range
        return {
            "is missing": np.isnan(values),
            "is beyond a detection limit": np.isinf(values),
            "is below the training range": np.isfinite(values) & (values < low),
            "is above the training range": np.isfinite(values) & (values > high),
        }


class CategoryTerm(Stored):
    """Adds the points of the subject's level."""

    kind: Literal["category"] = "category"
    column: str
    role: Literal["covariate", "marker"]
    levels: dict[str, float]
    points_if_missing: float

    def points(self, codes: np.ndarray) -> np.ndarray:
        return np.array([*self.levels.values(), np.nan, np.nan])[codes]

    def remarks(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        return {"is missing": codes == NO_LEVEL, "has an unknown level": codes == UNKNOWN_LEVEL}


class Formula(Stored):
    intercept: float
    terms: list[Annotated[NumericTerm | CategoryTerm, Field(discriminator="kind")]]

    @property
    def columns(self) -> list[str]:
        return [term.column for term in self.terms]

    def read(self, frame: pd.DataFrame) -> list[tuple[Any, np.ndarray]]:
        """Each term with its column's values, or the codes of its levels."""
        require_columns(self.columns, frame.columns, "needed by the panel")
        numeric = [term.column for term in self.terms if isinstance(term, NumericTerm)]
        numbers = iter(numeric_values(frame, numeric).T)
        return [
            (term, next(numbers))
            if isinstance(term, NumericTerm)
            else (term, level_codes(frame[term.column], list(term.levels)))
            for term in self.terms
        ]

    def score(self, frame: pd.DataFrame, *, impute: bool) -> np.ndarray:
        """Log odds towards the case; without `impute`, NaN where a value is missing or unknown."""
        total = np.full(len(frame), self.intercept)
        for term, cells in self.read(frame):
            points = term.points(cells)
            if impute:
                if isinstance(term, CategoryTerm):
                    warn_of_unseen_levels(frame[term.column], cells == UNKNOWN_LEVEL)
                points = np.where(np.isnan(points), term.points_if_missing, points)
            total += points
        return total.round(SCORE_DECIMALS)

    def __str__(self) -> str:
        lines = [f"score = {self.intercept:.15g}"]
        for term in self.terms:
            if isinstance(term, CategoryTerm):
                points = ", ".join(f"{level}: {value:.15g}" for level, value in term.levels.items())
                lines.append(f"+ points for {term.column} ({points})")
            else:
                floor = term.log_floor
                value = term.column if floor is None else f"ln(max({term.column}, {floor:.15g}))"
                lines.append(
                    f"{'-+'[term.coefficient >= 0]} {abs(term.coefficient):.15g} * {value}"
                )
        return "\n      ".join(lines)
