"""Cases and controls, and the logistic likelihood."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, expit, log_expit, logit, logsumexp

from ..base.messages import listed
from ..data.splits import subjects_of
from .classes import read_classes
from .likelihood import Expansion, Likelihood
from .outcome import Outcome, checked_weights


class Logistic(Likelihood):
    """`eta` is the log odds of being a case."""

    stan_file = "bernoulli_logit.stan"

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
    def strata(self) -> np.ndarray:
        return self.response

    @property
    def case(self) -> Any:
        return self.classes[1] if self.stated_case is None else self.stated_case

    @property
    def y(self) -> np.ndarray:
        return labels_of(self.is_case, self.classes, self.case)


def labels_of(is_case: np.ndarray, classes: np.ndarray, case: Any) -> np.ndarray:
    return classes[(is_case == (classes[1] == case)).astype(int)]


def require_case(classes: np.ndarray, stated_case: Any) -> None:
    """0/1 and booleans say for themselves which label is the case. Other labels do not."""
    if stated_case is None and classes.tolist() != [0, 1]:
        raise ValueError(f"Say which label is the case: give `case` one of {listed(classes)}.")


def read_outcome(
    y: ArrayLike,
    case: Any = None,
    groups: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    may_guess: bool = False,
) -> BinaryOutcome:
    """Check that `y` has two labels. Without a `case`, `may_guess` allows the later one."""
    classes, codes = read_classes(y)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but the outcome has {len(classes)} labels: "
            f"{listed(classes)}. Recode it as cases and controls."
        )
    if not may_guess:
        require_case(classes, case)
    if case is not None and case not in classes.tolist():
        raise ValueError(
            f"The outcome has no label {case!r}. Give `case` one of {listed(classes)}."
        )
    code = 1 if case is None else classes.tolist().index(case)
    outcome = BinaryOutcome(
        response=codes == code,
        subject=subjects_of(groups, y),
        sample_weight=checked_weights(sample_weight, y),
        classes=classes,
        stated_case=None if case is None else classes[code],
    )
    if not np.bincount(codes, outcome.weight).all():
        raise ValueError("One class has no weight. Both classes need a sample_weight above zero.")
    return outcome
