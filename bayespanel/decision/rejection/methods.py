"""Each method's loss on linear scores, and its rule for rejecting.

Scores are (output, subject). A loss is linear in `labels`, a (class, subject) array of weights,
which lets positive-unlabelled training combine weights of either sign. It returns its value and
its gradient in the scores.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit, log_softmax, softmax

Margin = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
# The hinge's corner is rounded over this width, so that quasi-Newton steps work. Like any convex
# margin loss that falls at 0, the rounded one still leads to the best rule.
ROUNDING = 0.5


def _ramp(x: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """max(0, x) with its corner rounded, and its slope."""
    slope = (x / width + 0.5).clip(0, 1)
    return slope * (x + width / 2 * (1 - slope)), slope


def hinge(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value, slope = _ramp(1 - z, ROUNDING)
    return value, -slope


def sigmoid(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value = 0.5 - 0.5 * np.tanh(z / 2)
    return value, value * (value - 1)


def logistic(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.log1p(np.exp(-np.abs(z))) - np.minimum(z, 0), -expit(-z)


@dataclass(frozen=True)
class Method(ABC):
    cost: float
    n_classes: int

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    @abstractmethod
    def loss(self, scores: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]: ...

    @abstractmethod
    def certainty(self, scores: np.ndarray, setting: float) -> np.ndarray:
        """Positive where an answer is given, and larger the surer it is."""

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores[: self.n_classes]

    def settings(self, scores: np.ndarray) -> np.ndarray:
        """Values of the rule's own setting, if it has one, to be tried on held-out scores."""
        return np.zeros(1)


@dataclass(frozen=True)
class CostSensitive(Method):
    """One score a class, trained to be positive where that class's chance exceeds 1 - cost."""

    margin: Margin = hinge

    def loss(self, scores: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        own, others = self.cost * labels, (1 - self.cost) * (labels.sum(axis=0) - labels)
        (if_own, own_slope), (if_other, other_slope) = self.margin(scores), self.margin(-scores)
        value = np.vdot(own, if_own) + np.vdot(others, if_other)
        return float(value), own * own_slope - others * other_slope

    def certainty(self, scores: np.ndarray, setting: float) -> np.ndarray:
        second, first = np.sort(scores, axis=0)[-2:]
        return np.minimum(first, -second)


def _cross_entropy(scores: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    log_shares = log_softmax(scores, axis=0)
    return float(-np.vdot(weights, log_shares)), np.exp(log_shares) * weights.sum(axis=0) - weights


class Softmax(Method):
    """Chow's rule on softmax probabilities, whose temperature is the setting."""

    def loss(self, scores: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        return _cross_entropy(scores, labels)

    def certainty(self, scores: np.ndarray, setting: float) -> np.ndarray:
        return softmax(scores / setting, axis=0).max(axis=0) - (1 - self.cost)

    def settings(self, scores: np.ndarray) -> np.ndarray:
        return 1.15 ** np.array(sorted(range(-25, 16), key=abs))  # ties go to the one nearest 1


class Defer(Method):
    """One more output, which stands for rejection."""

    @property
    def n_outputs(self) -> int:
        return self.n_classes + 1

    def loss(self, scores: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        return _cross_entropy(scores, np.vstack([labels, (1 - self.cost) * labels.sum(axis=0)]))

    def certainty(self, scores: np.ndarray, setting: float) -> np.ndarray:
        return scores[:-1].max(axis=0) - scores[-1]


class Angle(Method):
    """Classes at the corners of a simplex, a bent hinge, and rejection near the centre."""

    @property
    def n_outputs(self) -> int:
        return self.n_classes - 1

    @property
    def _corners(self) -> np.ndarray:
        return helmert(self.n_classes).T * (self.n_classes / (self.n_classes - 1)) ** 0.5

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        return self._corners @ scores

    def loss(self, scores: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        bend = (self.n_classes - 1 - self.cost) / ((self.n_classes - 1) * self.cost) - 1
        towards, others = self.class_scores(scores), labels.sum(axis=0) - labels
        (usual, usual_slope), (extra, extra_slope) = (
            _ramp(1 + towards, ROUNDING),
            _ramp(towards, ROUNDING / 5),
        )
        gradient = self._corners.T @ (others * (usual_slope + bend * extra_slope))
        return float(np.vdot(others, usual + bend * extra)), gradient

    def certainty(self, scores: np.ndarray, setting: float) -> np.ndarray:
        return np.abs(self.class_scores(scores)).max(axis=0) - setting

    def settings(self, scores: np.ndarray) -> np.ndarray:
        return np.append(0, np.quantile(self.certainty(scores, 0), np.linspace(0.01, 1, 100)))


METHODS: dict[str, Callable[[float, int], Method]] = {
    **{
        margin.__name__: partial(CostSensitive, margin=margin)
        for margin in (hinge, sigmoid, logistic)
    },
    "softmax": Softmax,
    "defer": Defer,
    "angle": Angle,
}
