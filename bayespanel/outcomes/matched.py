"""Sets of one case and its controls, and the conditional likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import entr

from .binary import LOGISTIC, BinaryOutcome
from .likelihood import Expansion, Likelihood
from .outcome import Trials


class Conditional(Likelihood):
    """The chance of being the one case in a set is in proportion to exp(`eta`).

    The curvature is a diagonal stand-in for a design that is centred within sets. It is exact for
    pairs, and wherever a set's members are equally likely.
    """

    code = 2

    def __init__(self, sets: np.ndarray, counted: np.ndarray | None = None) -> None:
        """A row that is not `counted` is a set by itself."""
        if counted is not None:
            sets = np.where(counted, sets, -1 - np.arange(len(sets)))
        _, self.sets, sizes = np.unique(sets, return_inverse=True, return_counts=True)
        self.order, self.starts = np.argsort(self.sets, kind="stable"), sizes.cumsum() - sizes
        self.size = sizes[self.sets]

    def over_own_set(self, reduction: np.ufunc, values: np.ndarray) -> np.ndarray:
        by_set = reduction.reduceat(values.take(self.order, axis=-1), self.starts, axis=-1)
        return by_set.take(self.sets, axis=-1)

    def _chances(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """And their logarithms."""
        lead = eta - self.over_own_set(np.maximum, eta)
        odds = np.exp(lead)
        total = self.over_own_set(np.add, odds)
        return odds / total, lead - np.log(total)

    def log_density(self, response: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return response * self._chances(eta)[1]

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return self._chances(eta)[0]

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def variance(self, mean: Any) -> Any:
        return mean * (1 - mean) * (self.size / (self.size - 1).clip(1))

    def expand(self, response: np.ndarray, eta: np.ndarray, weight: np.ndarray) -> Expansion:
        chance, log_chance = self._chances(eta)
        loss = -(response * log_chance) @ weight
        return Expansion(loss, (response - chance) * weight, self.variance(chance) * weight)

    def least_loss(self, response: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return entr(response) @ weight

    def predictive(self, eta: np.ndarray) -> np.ndarray:
        """The log odds of being the case, when paired with a subject whose `eta` is 0."""
        return LOGISTIC.predictive(eta)

    def simulate(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        utility = rng.gumbel(eta)
        return utility == self.over_own_set(np.maximum, utility)

    def gain_ceilings(self, mean: np.ndarray, moves: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Twice the quadratic estimate, which is not proved to be a bound."""
        return (moves * moves) @ (self.variance(mean) * weight)


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchedOutcome(BinaryOutcome):
    """`subject` joins the rows of a set, and any sets that share a person."""

    sets: np.ndarray

    per_row = (*BinaryOutcome.per_row, "sets")

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {"matched_set": self.sets}

    def _with_their_case(self, rows: np.ndarray) -> np.ndarray:
        return rows & np.isin(self.sets, self.sets[rows & self.is_case])

    def fitted_among(self, rows: np.ndarray) -> Self:
        return self.among(self._with_their_case(rows))

    @cached_property
    def fit_weight(self) -> np.ndarray:
        return self._with_their_case(self.is_counted) * 1.0

    @cached_property
    def conditional(self) -> Conditional:
        return Conditional(self.sets, self.fit_weight > 0)

    @cached_property
    def trials(self) -> Trials:
        rows = np.arange(len(self))
        return Trials(self.conditional, rows, self.response, self.fit_weight, np.zeros(len(self)))

    @property
    def blocks(self) -> np.ndarray:
        return self.conditional.sets

    @property
    def information(self) -> float:
        return float((1 - 1 / self.conditional.size) @ self.is_case)

    def log_likelihood(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any]
    ) -> np.ndarray:
        return Conditional(self.blocks[rows]).log_density(self.response[rows], eta)

    def replicates(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any], rng: np.random.Generator
    ) -> np.ndarray:
        return Conditional(self.blocks[rows]).simulate(eta, rng).astype(np.int8)
