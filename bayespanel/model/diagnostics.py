"""Whether a set of draws is good enough for its purpose, and what to say if it is not."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import sklearn.exceptions

from ..base.result import Result
from .convergence import r_hat_and_ess, screen
from .engines.problem import TOLERATED_DIVERGENCES, Draws


class ConvergenceWarning(sklearn.exceptions.ConvergenceWarning):
    """The draws do not yet describe the posterior well enough.

    The message names the quantity and the remedy. It is a kind of scikit-learn's own warning.

    Examples
    --------
    >>> import bayespanel as bp
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=bp.ConvergenceWarning):
    ...     pass  # in here, it stops the program
    """


class Standard(NamedTuple):
    max_r_hat: float
    min_ess: float
    first_draws: int | None  # how few draws a chain to try first, if fewer than asked for will do


STANDARDS = {
    "posterior": Standard(1.01, 400, None),
    # At an ESS of 100, Monte Carlo error is a tenth of a prediction's posterior spread.
    "predictions": Standard(1.05, 100, 100),
}
SCREENED_SUBJECTS = 300
EXAMINED = 24


@dataclass(frozen=True, repr=False)
class Diagnostics(Result):
    """R-hat and bulk effective sample size (ESS) of the quantities that were examined.

    Attributes
    ----------
    converge_on : str
        The standard that `converged` refers to; see `PanelClassifier`.
    iterations : int
        Per chain, after warm-up and before any thinning.
    divergences : int
        Stan's divergent transitions. The embedded sampler has none.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> model.fit(X, y).diagnostics_.max_r_hat < 1.01
    True
    """

    quantities: tuple[str, ...]
    r_hat: tuple[float, ...]
    ess: tuple[float, ...]
    converge_on: str
    chains: int
    iterations: int
    divergences: int

    @property
    def max_r_hat(self) -> float:
        """The largest R-hat."""
        return max(self.r_hat)

    @property
    def min_ess(self) -> float:
        """The smallest bulk ESS."""
        return min(self.ess)

    @property
    def mixed(self) -> bool:
        """Whether R-hat and ESS meet the standard: the part that more draws can mend."""
        standard = STANDARDS[self.converge_on]
        return self.max_r_hat < standard.max_r_hat and self.min_ess > standard.min_ess

    @property
    def converged(self) -> bool:
        """Whether the draws have mixed, with few or no divergences."""
        return (
            self.mixed and self.divergences <= TOLERATED_DIVERGENCES * self.chains * self.iterations
        )

    @property
    def message(self) -> str:
        """The verdict in a sentence, with any remedy."""
        standard = STANDARDS[self.converge_on]
        if self.converged:
            return (
                f"Converged: R-hat at most {self.max_r_hat:.3f}, ESS at least {self.min_ess:.0f}."
            )
        if self.mixed:
            return (
                f"Not converged: Stan diverged {self.divergences} times, even at a raised "
                "adapt_delta. Use the embedded engine, or a prior with lighter tails."
            )
        if self.max_r_hat >= standard.max_r_hat:
            name = self.quantities[np.argmax(self.r_hat)]
            fault = f"R-hat of {name} is {self.max_r_hat:.3f}, not below {standard.max_r_hat}"
        else:
            name = self.quantities[np.argmin(self.ess)]
            fault = f"ESS of {name} is {self.min_ess:.0f}, not above {standard.min_ess}"
        return (
            f"Not converged after {self.iterations} draws a chain: {fault}. Raise max_draws; or, "
            "if markers separate the classes, use RegularizedHorseshoe with a smaller slab_scale."
        )

    def to_frame(self) -> pd.DataFrame:
        """The quantities that were examined, the slowest first.

        Returns
        -------
        DataFrame
            With the columns `r_hat` and `ess`.
        """
        frame = pd.DataFrame({"r_hat": self.r_hat, "ess": self.ess}, index=list(self.quantities))
        return frame.sort_values("ess").rename_axis("quantity")

    def _heading(self) -> str:
        return self.message

    def __repr__(self) -> str:
        return self.message


def _slowest(draws: np.ndarray) -> np.ndarray:
    return np.argsort(-screen(draws))[:EXAMINED]


def diagnose(
    draws: Draws, design: np.ndarray, terms: list[str], converge_on: str, iterations: int
) -> Diagnostics:
    """Screen every coefficient and up to 300 predictions, and examine the likeliest to fail."""
    intercept, coef = draws.posterior["intercept"], draws.posterior["coef"]
    rows = np.unique(np.linspace(0, len(design) - 1, SCREENED_SUBJECTS).astype(int))
    eta = coef @ design[rows].T.astype(np.float32) + intercept[..., None].astype(np.float32)
    watched = {f"the prediction for row {rows[i]}": eta[..., i] for i in _slowest(eta)}
    for name, title in ("time_slope", "the slope in period"), ("site_effect", "the effect of site"):
        if (values := draws.posterior.get(name)) is not None:
            watched |= {f"{title} {j + 1}": values[..., j] for j in _slowest(values)}
    spreads = ["sigma"]
    if converge_on == "posterior":
        largest = np.argsort(-np.abs(coef.mean(axis=(0, 1))))[:EXAMINED]
        for j in np.union1d(largest, _slowest(coef)):
            watched[f"the coefficient of {terms[j]}"] = coef[..., j]
        watched |= {"the intercept": intercept} if intercept.any() else {}
        spreads += ["tau", "site_sd"]
    watched |= {name: draws.posterior[name] for name in spreads if name in draws.posterior}
    r_hat, ess = r_hat_and_ess(np.array(list(watched.values()), np.float32))
    divergences = int(np.sum(draws.sample_stats.get("diverging", 0)))
    return Diagnostics(
        quantities=tuple(watched),
        r_hat=tuple(r_hat.tolist()),
        ess=tuple(ess.tolist()),
        converge_on=converge_on,
        chains=len(intercept),
        iterations=iterations,
        divergences=divergences,
    )
