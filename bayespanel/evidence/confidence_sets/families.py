"""Families of risk functions. Each maps many parameter vectors to log odds at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from scipy.special import logit

from ...base.messages import listed


class Family(ABC):
    @abstractmethod
    def log_odds(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        """(candidate, parameter) and (subject, column) to (candidate, subject); NaN if invalid."""

    @abstractmethod
    def start(self, X: np.ndarray, is_case: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        """The free parameters' names, each with a value from which to seek the best fit."""

    def gradient(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Of the log odds: (candidate, subject, parameter), with one candidate if all are alike."""
        steps = 1e-5 * np.maximum(np.abs(theta), 1e-3)
        slopes = [
            (self.log_odds(theta + steps * unit, X) - self.log_odds(theta - steps * unit, X))
            / (2 * steps @ unit)[:, None]
            for unit in np.eye(theta.shape[1])
        ]
        return np.nan_to_num(np.stack(slopes, axis=2), posinf=0, neginf=0)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Logistic(Family):
    """The intercept, then one coefficient for each column in its own units.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> family = bp.families.Logistic()
    >>> region = bp.ConfidenceSet(family=family, case="malignant").fit(X[["mean radius"]], y)
    >>> region.estimate_.index.tolist()
    ['(intercept)', 'mean radius']
    """

    def log_odds(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        return theta[:, :1] + theta[:, 1:] @ X.T

    def start(self, X: np.ndarray, is_case: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        return dict.fromkeys(["(intercept)", *columns], 0.0)

    def gradient(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(X)), X])[None]


class _ClassConditional(Family):
    """One marker with a density in each class. Named parameters are fixed; the rest are free."""

    parameters: ClassVar[tuple[str, ...]]
    identifiable: ClassVar[int]

    def __init__(self, **fixed: float) -> None:
        if unknown := fixed.keys() - set(self.parameters):
            raise ValueError(
                f"There is no parameter {listed(unknown)}; choose from {listed(self.parameters)}."
            )
        self.fixed = fixed
        self.free = [name for name in self.parameters if name not in fixed]
        if not 1 <= len(self.free) <= self.identifiable:
            raise ValueError(
                f"The risks can determine 1 to {self.identifiable} of {listed(self.parameters)}. "
                "Fix the others."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v:.4g}' for k, v in self.fixed.items())})"

    @staticmethod
    @abstractmethod
    def _log_ratio(x: np.ndarray, *values: np.ndarray) -> np.ndarray: ...

    @staticmethod
    @abstractmethod
    def _moments(cases: np.ndarray, controls: np.ndarray) -> tuple[float, ...]: ...

    def _marker(self, X: np.ndarray) -> np.ndarray:
        if X.shape[1] != 1:
            raise ValueError(
                f"{type(self).__name__} describes one marker, but X has {X.shape[1]} columns."
            )
        return X[:, 0]

    def log_odds(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        values = self.fixed | dict(zip(self.free, theta.T[..., None], strict=True))
        prevalence, *others = (np.asarray(values[name], dtype=float) for name in self.parameters)
        with np.errstate(all="ignore"):
            return logit(prevalence) + self._log_ratio(self._marker(X), *others)

    def start(self, X: np.ndarray, is_case: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        x = self._marker(X)
        values = zip(
            self.parameters, (is_case.mean(), *self._moments(x[is_case], x[~is_case])), strict=True
        )
        return {name: float(value) for name, value in values if name in self.free}


class Laplace(_ClassConditional):
    """One marker with a Laplace density in each class, and one scale.

    Parameters
    ----------
    **fixed : dict
        Values for any of prevalence, case_location, control_location and scale. The others are
        free.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> family = bp.families.Laplace(prevalence=0.37, scale=2)
    >>> region = bp.ConfidenceSet(family=family, case="malignant").fit(X[["mean radius"]], y)
    >>> region.estimate_.index.tolist()
    ['case_location', 'control_location']
    """

    parameters = "prevalence", "case_location", "control_location", "scale"
    identifiable = 4

    @staticmethod
    def _log_ratio(x: np.ndarray, *values: np.ndarray) -> np.ndarray:
        case, control, scale = values
        return (np.abs(x - control) - np.abs(x - case)) / np.where(scale > 0, scale, np.nan)

    @staticmethod
    def _moments(cases: np.ndarray, controls: np.ndarray) -> tuple[float, ...]:
        centres = float(np.median(cases)), float(np.median(controls))
        return *centres, np.abs(np.concatenate([cases - centres[0], controls - centres[1]])).mean()


class Normal(_ClassConditional):
    """One marker with a normal density in each class.

    Parameters
    ----------
    **fixed : dict
        Values for any of prevalence, case_mean, control_mean, case_sd and control_sd; at least two.
        The others are free.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> family = bp.families.Normal(prevalence=0.37, case_sd=3, control_sd=2)
    >>> region = bp.ConfidenceSet(family=family, case="malignant").fit(X[["mean radius"]], y)
    >>> region.estimate_.index.tolist()
    ['case_mean', 'control_mean']
    """

    parameters = "prevalence", "case_mean", "control_mean", "case_sd", "control_sd"
    identifiable = 3  # the log odds are a quadratic

    @staticmethod
    def _log_ratio(x: np.ndarray, *values: np.ndarray) -> np.ndarray:
        case_mean, control_mean, case_sd, control_sd = values
        squares = ((x - control_mean) / control_sd) ** 2 - ((x - case_mean) / case_sd) ** 2
        return np.log(control_sd) - np.log(case_sd) + squares / 2

    @staticmethod
    def _moments(cases: np.ndarray, controls: np.ndarray) -> tuple[float, ...]:
        return cases.mean(), controls.mean(), cases.std(), controls.std()


class LogNormal(Normal):
    """`Normal` on the natural logarithm of the marker.

    Parameters
    ----------
    **fixed : dict
        Values for any of prevalence, case_mean, control_mean, case_sd and control_sd; at least two.
        The others are free.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> family = bp.families.LogNormal(prevalence=0.37, case_sd=0.2, control_sd=0.15)
    >>> region = bp.ConfidenceSet(family=family, case="malignant").fit(X[["mean radius"]], y)
    >>> region.estimate_.index.tolist()
    ['case_mean', 'control_mean']
    """

    def _marker(self, X: np.ndarray) -> np.ndarray:
        if not (X > 0).all():
            raise ValueError("LogNormal needs a marker whose values are all positive.")
        return np.log(super()._marker(X))


class Custom(Family):
    """Your own family.

    Parameters
    ----------
    risk : callable
        `risk(theta, X)` gives each row's probability of being a case, for one parameter vector.
    start : sequence of float
        Parameters from which to seek the best fit. It also says how many there are.

    Examples
    --------
    >>> from scipy.special import ndtr
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> family = bp.families.Custom(lambda theta, X: ndtr(theta[0] + theta[1] * X[:, 0]), [0, 0])
    >>> region = bp.ConfidenceSet(family=family, case="malignant").fit(X[["mean radius"]], y)
    >>> region.estimate_.index.tolist()
    ['theta0', 'theta1']
    """

    def __init__(
        self, risk: Callable[[np.ndarray, np.ndarray], np.ndarray], start: Sequence[float]
    ) -> None:
        self.risk, self.first = risk, list(start)

    def log_odds(self, theta: np.ndarray, X: np.ndarray) -> np.ndarray:
        risks = np.array([self.risk(candidate, X) for candidate in theta], dtype=float)
        if risks.shape != (len(theta), len(X)):
            raise ValueError(f"The risk function must return {len(X)} probabilities, one a row.")
        return logit(risks).clip(-700, 700)

    def start(self, X: np.ndarray, is_case: np.ndarray, columns: Sequence[str]) -> dict[str, float]:
        return {f"theta{k}": value for k, value in enumerate(self.first)}
