"""Recognising the subjects that a test was built on, without keeping their values."""

import math
from typing import Self

import numpy as np
import pandas as pd

from ..base.stored import Stored
from ..features.formula import Formula

_KEPT = 128
_BEYOND_CHANCE = 1e-6


def _hashes(formula: Formula, frame: pd.DataFrame) -> np.ndarray:
    """32 bits for each row that gets a result. Values count to about seven digits."""
    state = np.zeros(len(frame), np.uint64)
    for _, cells in formula.read(frame):
        state += (cells.clip(-1e38, 1e38) + 0.0).astype(np.float32).view(np.uint32)
        # The mixing steps of Steele, Lea and Flood's SplitMix64.
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return state[~np.isnan(formula.score(frame, impute=False))] >> np.uint64(32)


def _tie_rate(cells: np.ndarray) -> float:
    """The share of pairs with equal values, counting one more than were seen."""
    counts = np.unique(cells, return_counts=True)[1]
    return float((counts @ (counts - 1) + 2) / max(len(cells) * (len(cells) - 1), 2))


class Fingerprints(Stored):
    """The lowest hashes of the study's rows: a sample that any table's rows can be checked against.

    `chance` is how often another subject would have the same values as one of the study's.
    """

    hashes: str
    ceiling: int
    chance: float

    @classmethod
    def of(cls, formula: Formula, frame: pd.DataFrame) -> Self:
        distinct, counts = np.unique(_hashes(formula, frame), return_counts=True)
        # Good and Turing's estimate, and what the ties in each column imply if no rows are equal.
        repeated = counts[counts > 1].sum() / max(counts.sum(), 1)
        implied = len(frame) * math.prod(_tie_rate(cells) for _, cells in formula.read(frame))
        return cls(
            hashes=" ".join(f"{number:08x}" for number in distinct[:_KEPT]),
            ceiling=int(distinct[_KEPT - 1]) if len(distinct) > _KEPT else 2**32,
            chance=min(1.5 * (repeated + implied) + len(frame) / 2**32, 1),
        )

    def share_recognised(self, formula: Formula, frame: pd.DataFrame) -> float:
        """About what share of these rows were in the study; 0 if chance explains the matches."""
        from scipy.special import bdtrc  # slow to import, and scoring never needs it

        hashes = np.unique(_hashes(formula, frame))
        hashes = hashes[hashes <= self.ceiling]
        matches = np.isin(hashes, [int(number, 16) for number in self.hashes.split()]).sum()
        beyond_chance = (
            matches > 2 and bdtrc(matches - 1, len(hashes), self.chance) < _BEYOND_CHANCE
        )
        return float(matches / len(hashes)) if beyond_chance else 0.0
