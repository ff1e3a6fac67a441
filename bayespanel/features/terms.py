"""What every kind of term does: it fits itself, expands a table, and exports to a formula."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ..base.stored import Stored

Role = Literal["covariate", "marker"]
PRINTED_DIGITS = 7


def as_printed(value: float) -> float:
    """A formula holds only the digits that it prints, so a score worked by hand ties alike."""
    return float(f"{value:.{PRINTED_DIGITS}g}")


class FormulaTerm(Stored):
    """What one column of a table adds to a score. `cells` are what `read` made of that column."""

    kind: str
    column: str
    role: Role

    @classmethod
    @abstractmethod
    def read(cls, terms: list[Any], frame: pd.DataFrame) -> list[np.ndarray]:
        """The cells of several terms of this kind at once, as a panel may have thousands."""

    @abstractmethod
    def points(self, cells: np.ndarray) -> np.ndarray:
        """NaN where the subject cannot be scored."""

    @abstractmethod
    def remarks(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        """The rows to flag, under each reason."""

    @abstractmethod
    def made_up(self, position: float) -> float | str:
        """A value this far through the training range, in the direction of higher risk."""

    def warn_if_unseen(self, values: pd.Series, cells: np.ndarray) -> None:
        """Called before what cannot be scored is filled in."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Terms(ABC):
    """The design's columns of one kind. Every field is an array with an entry for each."""

    term: np.ndarray
    column: np.ndarray  # of the table; it may give several terms, which lie side by side
    role: np.ndarray
    fill: np.ndarray
    centre: np.ndarray
    scale: np.ndarray  # infinite for a constant column, which so stays at zero

    kind: ClassVar[str]

    @abstractmethod
    def values(self, frame: pd.DataFrame) -> np.ndarray:
        """Transformed but not yet standardised, with NaN for a gap; (row, term)."""

    @abstractmethod
    def export(self, slopes: np.ndarray) -> list[FormulaTerm]:
        """One part of a formula for each column, given what multiplies each of `values`."""

    def wild_cells(self, frame: pd.DataFrame) -> list[tuple[int, str, float]]:
        """The row, column and value of each training cell that looks like a slip, worst first."""
        return []

    def expand(self, frame: pd.DataFrame) -> np.ndarray:
        design = self.values(frame)
        np.copyto(design, self.fill, where=np.isnan(design))
        design -= self.centre
        design /= self.scale
        return design

    def blocks(self, n_rows: int) -> list[slice]:
        """Runs of terms that can be expanded on their own."""
        return [slice(None)]

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def take(self, which: np.ndarray | slice) -> Self:
        return replace(self, **{name: array[which] for name, array in self.arrays().items()})

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self:
        columns = table if len(table) else table.reindex(columns=[f.name for f in fields(cls)])
        return cls(**{each.name: columns[each.name].to_numpy() for each in fields(cls)})
