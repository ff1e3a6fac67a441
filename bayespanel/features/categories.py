"""A column of text: one indicator for each level but the commonest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, Self

import numpy as np
import pandas as pd

from ..base.cautions import caution
from ..base.messages import listed
from ..data.columns import require_columns
from ..data.frames import SETTLED, has_too_many_levels
from ..data.levels import NO_LEVEL, UNKNOWN_LEVEL, distinct_keys, level_codes
from .terms import FormulaTerm, Terms
from .weighted import degrees_of_freedom


class UnseenLevelWarning(UserWarning):
    """A category has a level that the training subjects did not.

    A model scores those rows as it does a gap. A locked test gives them no result.

    Examples
    --------
    >>> import bayespanel as bp
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=bp.UnseenLevelWarning):
    ...     pass  # in here, it stops the program
    """


def _warn_if_unseen(values: pd.Series, codes: np.ndarray) -> None:
    if (unseen := codes == UNKNOWN_LEVEL).any():
        caution(
            f"{values.name!r} has levels not seen in training: {listed(values[unseen].unique())}."
            " They are scored as the average subject.",
            UnseenLevelWarning,
        )


class CategoryTerm(FormulaTerm):
    """Adds the points of the subject's level."""

    kind: Literal["category"] = "category"
    levels: dict[str, float]
    points_if_missing: float

    @classmethod
    def read(cls, terms: list[Self], frame: pd.DataFrame) -> list[np.ndarray]:
        return [level_codes(frame[term.column], list(term.levels)) for term in terms]

    def points(self, cells: np.ndarray) -> np.ndarray:
        return np.array([*self.levels.values(), np.nan, np.nan])[cells]

    def remarks(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        return {"is missing": cells == NO_LEVEL, "has an unknown level": cells == UNKNOWN_LEVEL}

    def made_up(self, position: float) -> str:
        return sorted(self.levels, key=self.levels.__getitem__)[int(position * len(self.levels))]

    def warn_if_unseen(self, values: pd.Series, cells: np.ndarray) -> None:
        _warn_if_unseen(values, cells)

    def __str__(self) -> str:
        points = ", ".join(f"{level}: {value:.15g}" for level, value in self.levels.items())
        return f"+ points for {self.column} ({points})"


def _levels(values: pd.Series, weight: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Each level's spelling and weight, the commonest first."""
    codes, distinct = pd.factorize(values)
    texts, totals = np.asarray(distinct.astype(str)).tolist(), np.bincount(codes + 1, weight)[1:]
    counts: dict[str, float] = {}
    spellings: dict[str, str] = {}
    for key, text, total in zip(distinct_keys(distinct.tolist()), texts, totals, strict=True):
        if key:
            counts[key] = counts.get(key, 0) + total
            spellings[key] = min(spellings.get(key, text.strip()), text.strip())
    keys = sorted(counts, key=lambda key: (-round(counts[key], 9), key))
    return [spellings[key] for key in keys], np.array([counts[key] for key in keys])


@dataclass(frozen=True, eq=False, kw_only=True)
class Categories(Terms):
    level: np.ndarray
    reference: np.ndarray

    kind = "category"

    @classmethod
    def fit(cls, frame: pd.DataFrame, roles: Mapping[str, str], weight: np.ndarray) -> Self:
        texts, shares, scales = [], [], []
        for name, role in roles.items():
            spellings, counts = _levels(frame[name], weight)
            settled = name in frame.attrs.get(SETTLED, ())
            if not settled and has_too_many_levels(len(counts), len(frame)):
                raise ValueError(
                    f"Column {name!r} is text that differs for most subjects, like an ID or a "
                    "date. Leave it out."
                )
            for level, share in zip(spellings[1:], counts[1:] / counts.sum(), strict=True):
                texts.append((f"{name}[{level}]", name, role, level, spellings[0]))
                shares.append(share)
                variance = share * (1 - share) * counts.sum() / degrees_of_freedom(weight)
                # A covariate stays in log odds: scaling a rare level would all but undo its prior.
                scales.append(1.0 if role == "covariate" else np.sqrt(variance))
        names = "term", "column", "role", "level", "reference"
        described = dict(zip(names, np.array(texts, object).reshape(-1, 5).T, strict=True))
        mean = np.array(shares)
        return cls(**described, fill=mean, centre=mean, scale=np.array(scales))

    def _by_column(self) -> Iterator[tuple[str, list[int], list[str]]]:
        """Each column's name, its terms' positions, and its levels from the reference on."""
        for name, group in groupby(range(len(self.term)), self.column.__getitem__):
            at = list(group)
            yield name, at, [self.reference[at[0]], *self.level[at]]

    def values(self, frame: pd.DataFrame) -> np.ndarray:
        require_columns(dict.fromkeys(self.column), frame.columns, "needed by the model")
        indicators = np.empty((len(frame), len(self.term)), order="F")
        for name, at, levels in self._by_column():
            codes = level_codes(cells := frame[name], levels)[:, None]
            _warn_if_unseen(cells, codes[:, 0])
            indicators[:, at] = np.where(codes < 0, np.nan, codes == range(1, len(levels)))
        return indicators

    def export(self, slopes: np.ndarray) -> list[FormulaTerm]:
        return [
            CategoryTerm(
                column=name,
                role=self.role[at[0]],
                levels=dict(zip(levels, [0.0, *slopes[at]], strict=True)),
                points_if_missing=slopes[at] @ self.fill[at],
            )
            for name, at, levels in self._by_column()
        ]
