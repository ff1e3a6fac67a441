"""Cases and controls, and the logistic likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr, expit, log_expit, logit, logsumexp

from ..base.messages import listed
from .likelihood import Expansion, Likelihood
from .outcome import Outcome


class Logistic(Likelihood):
    """`eta` is the log odds of being a case."""

    code = 0

    def log_density(self, response: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return (response - (eta > 0) * 1.0) * eta - np.log1p(np.exp(-np.abs(eta)))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return expit(eta)

    def link(self, mean: Any) -> Any:
        return logit(mean)

    def variance(self, mean: Any) -> Any:
        return mean * (1 - mean)

    def expand(self, response: np.ndarray, eta: np.ndarray, weight: np.ndarray) -> Expansion:
        floored = np.maximum(eta, -700)
        total = 1 + np.exp(-floored)
        risk = 1 / total
        loss = (np.log(total) + floored - eta * response) @ weight
        return Expansion(loss, (response - risk) * weight, self.variance(risk) * weight)

    def least_loss(self, response: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return (entr(response) + entr(1 - response)) @ weight

    def predictive(self, eta: np.ndarray) -> np.ndarray:
        odds = np.exp(eta.clip(-600, 600))
        control = 1 / (1 + odds)
        result = np.log(np.vecdot(odds, control) / control.sum(axis=1))
        if (far := np.abs(result) > 500).any():
            sums = [logsumexp(log_expit(sign * eta[far]), axis=1) for sign in (1, -1)]
            result[far] = sums[0] - sums[1]
        return result

    def simulate(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.random(eta.shape) < expit(eta)

    def gain_ceilings(self, mean: np.ndarray, moves: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Risks moved linearly by one Newton step match the target's moments.

        If they stay within [0, 1], the gain is at most their KL from the current risks (weak
        duality). That in turn is bounded by (1 + u) log(1 + u) - u <= u²/2 - u³/6 + u⁴/3, which
        saves the logarithms.
        """
        variance, squared = self.variance(mean), moves * moves
        curvature = variance * weight
        feasible = ((moves * mean).max(axis=1) <= 1) & ((moves * (mean - 1)).max(axis=1) <= 1)
        chi_squared = squared @ curvature
        bound = chi_squared / 2 - (squared * moves) @ (curvature * (1 - 2 * mean) / 6)
        bound += (squared * squared) @ (curvature * (1 - 3 * variance) / 3)
        return np.where(feasible, np.minimum(bound, chi_squared), np.inf)


LOGISTIC = Logistic()


@dataclass(frozen=True, eq=False, kw_only=True)
class BinaryOutcome(Outcome):
    """`response` says who is a case."""

    classes: np.ndarray  # the two labels, sorted as scikit-learn sorts them
    stated_case: Any  # None if nobody said which of them is the case

    likelihood = LOGISTIC

    @property
    def is_case(self) -> np.ndarray:
        return self.response

    @property
    def sides(self) -> np.ndarray:
        return self.response

    @property
    def is_control(self) -> np.ndarray:
        return ~self.response

    @property
    def case(self) -> Any:
        return self.classes[1] if self.stated_case is None else self.stated_case

    @property
    def labels(self) -> np.ndarray:
        return labels_of(self.is_case, self.classes, self.case)

    @property
    def y(self) -> Any:
        return self.labels

    @property
    def fit_shift(self) -> float:
        if self.sampling_weight is None:
            return 0.0
        sampled = np.average(self.is_case, weights=self.fit_weight)
        return float(logit(sampled) - self.null_fit)


def labels_of(is_case: np.ndarray, classes: np.ndarray, case: Any) -> np.ndarray:
    return classes[(is_case == (classes[1] == case)).astype(int)]


def require_case(classes: np.ndarray, stated_case: Any) -> None:
    """0/1 and booleans say for themselves which label is the case. Other labels do not."""
    if stated_case is None and classes.tolist() != [0, 1]:
        raise ValueError(f"Say which label is the case: give `case` one of {listed(classes)}.")
