"""What the samplers, the projection and the measures need to know of a likelihood."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np


class Expansion(NamedTuple):
    """A likelihood near one linear predictor, to second order. Weights are included."""

    loss: np.ndarray  # minus the log density, summed over subjects
    score: np.ndarray  # its derivative in each subject's predictor, negated
    curvature: np.ndarray  # its second derivative


class Likelihood(ABC):
    """The density of a response given a linear predictor `eta`. Subjects are on the last axis.

    A response may also be a mean, such as a risk: projection fits one model to another's means.
    """

    code: ClassVar[int]  # by which both engines know it

    @abstractmethod
    def log_density(self, response: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Of each subject, in nats."""

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """The inverse of `mean`."""

    @abstractmethod
    def variance(self, mean: Any) -> Any:
        """Of a response with this mean, which is also the curvature of its log density."""

    @abstractmethod
    def expand(self, response: np.ndarray, eta: np.ndarray, weight: np.ndarray) -> Expansion: ...

    @abstractmethod
    def least_loss(self, response: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The loss of a perfect fit. Any other loss less this is a KL divergence."""

    @abstractmethod
    def predictive(self, eta: np.ndarray) -> np.ndarray:
        """From draws, (subject, draw), the predictor whose mean is the mean of theirs."""

    @abstractmethod
    def simulate(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray: ...

    @abstractmethod
    def gain_ceilings(self, mean: np.ndarray, moves: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Bounds on how far the loss can fall, given Newton steps in eta, (column, subject).

        They only spare the search some projections, so infinity is always allowed.
        """
