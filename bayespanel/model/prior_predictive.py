"""What a prior implies before any outcome is seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit

from ..base.result import Result
from .engines.problem import Draws, Problem
from .halves import Halves
from .posterior import freedom

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class PriorPredictive(Result):
    """Draws from the prior, each reduced to quantities that can be judged by eye.

    Attributes
    ----------
    draws : DataFrame
        One row a draw: `prevalence` among these subjects; `c_statistic` that the draw's own risks
        would reach; `effective_markers`; and `largest_effect`, in log odds per SD.
    """

    draws: pd.DataFrame

    def to_frame(self) -> pd.DataFrame:
        return self.draws.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).rename("{:.0%}".format).T

    def _heading(self) -> str:
        return f"Quantiles of {len(self.draws)} draws from the prior"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A histogram of the C-statistics that the prior expects."""
        from ..plots.effects import histogram

        return histogram(self.draws["c_statistic"], "C-statistic implied by the prior", ax)


def draw_from_prior(problem: Problem, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One draw of the intercept and coefficients together, and each marker's prior scale."""
    prior, n_markers = problem.shrinkage, problem.n_markers
    tau = prior.global_scale * rng.standard_t(prior.global_df)
    local = rng.standard_t(prior.local_df, n_markers) if prior.has_local else np.ones(n_markers)
    if problem.n_halves:
        local[-problem.n_halves :] *= prior.bend_scale * rng.standard_normal()
    slab_precision = rng.chisquare(prior.slab_df) / (prior.slab_df * prior.slab_scale**2)
    prior_sd = ((tau * local) ** -2 + prior.has_slab * slab_precision) ** -0.5
    fixed = [problem.intercept_scale] + [problem.covariate_scale] * problem.n_covariates
    return rng.normal(0, np.concatenate([fixed, prior_sd])), prior_sd


def _expected_c(eta: np.ndarray) -> float:
    """The chance that a case outranks a control when each subject's risk is expit(eta)."""
    eta = np.sort(eta).clip(-300, 300)
    case, control = expit(eta), expit(-eta)
    return float(case @ (np.cumsum(control) - control / 2) / (case.sum() * control.sum()))


def simulate_prior(problem: Problem, halves: Halves, draws: int, seed: int) -> PriorPredictive:
    rng, rows, sampled = np.random.default_rng(seed), [], halves.posed(problem)
    for _ in range(draws):
        coef, prior_sd = draw_from_prior(sampled, rng)
        drawn = halves.joined(Draws({"coef": coef[1:], "prior_sd": prior_sd}, {})).posterior
        eta = coef[0] + (problem.design @ drawn["coef"].astype(np.float32)).astype(float)
        largest = np.abs(drawn["coef"][problem.n_covariates :]).max(initial=0)
        effective = freedom(drawn["prior_sd"], problem.outcome.information).sum()
        rows.append((expit(eta).mean(), _expected_c(eta), effective, largest))
    columns = ["prevalence", "c_statistic", "effective_markers", "largest_effect"]
    return PriorPredictive(pd.DataFrame(rows, columns=columns))
