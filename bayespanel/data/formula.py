"""A linear score in assay units: what a small panel computes, and what a locked test stores."""

import warnings
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from .columns import require_columns
from .files import Stored
from .frames import numeric_values
from .labels import label_key, label_keys
from .messages import listed

# Scores are rounded so that subjects with equal values tie exactly, on any machine.
SCORE_DECIMALS = 9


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

    def transformed(self, frame: pd.DataFrame) -> np.ndarray:
        values = numeric_values(frame, [self.column])[:, 0]
        values = np.nan_to_num(
            values, nan=np.nan, neginf=self.below_limit, posinf=self.training_range[1]
        )
        return values if self.log_floor is None else np.log(np.maximum(values, self.log_floor))

    def points(self, frame: pd.DataFrame) -> np.ndarray:
        return self.coefficient * self.transformed(frame)

    def remarks(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        values, (low, high) = numeric_values(frame, [self.column])[:, 0], self.training_range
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

    def points(self, frame: pd.DataFrame) -> np.ndarray:
        by_key = {label_key(level): points for level, points in self.levels.items()}
        return label_keys(frame[self.column]).map(by_key).to_numpy(dtype=float, na_value=np.nan)

    def remarks(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        missing = label_keys(frame[self.column]).isna().to_numpy()
        return {
            "is missing": missing,
            "has an unknown level": np.isnan(self.points(frame)) & ~missing,
        }


class Formula(Stored):
    intercept: float
    terms: list[Annotated[NumericTerm | CategoryTerm, Field(discriminator="kind")]]

    @property
    def columns(self) -> list[str]:
        return [term.column for term in self.terms]

    def score(self, frame: pd.DataFrame, *, impute: bool) -> np.ndarray:
        """Log odds towards the case; without `impute`, NaN where a value is missing or unknown."""
        require_columns(self.columns, frame.columns, "needed by the panel")
        total = np.full(len(frame), self.intercept)
        for term in self.terms:
            points = term.points(frame)
            if impute:
                if isinstance(term, CategoryTerm):
                    warn_of_unseen_levels(
                        frame[term.column], term.remarks(frame)["has an unknown level"]
                    )
                points = np.where(np.isnan(points), term.points_if_missing, points)
            total += points
        return total.round(SCORE_DECIMALS)

    def __str__(self) -> str:
        lines = [f"score = {self.intercept:.6g}"]
        for term in self.terms:
            if isinstance(term, CategoryTerm):
                points = ", ".join(f"{level}: {value:.6g}" for level, value in term.levels.items())
                lines.append(f"+ points for {term.column} ({points})")
            else:
                floor = term.log_floor
                value = term.column if floor is None else f"ln(max({term.column}, {floor:.6g}))"
                lines.append(f"{'-+'[term.coefficient >= 0]} {abs(term.coefficient):.6g} * {value}")
        return "\n      ".join(lines)
