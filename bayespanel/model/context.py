"""What a fitted model remembers of its design, and its draws in the terms that users want.

The engines sample markers that are centred within sites or sets, a standardised measurement, and
an intercept at whichever time the data fix best.
"""

from typing import Self

import numpy as np

from ..base.checks import require_positive
from ..base.stored import Stored
from ..outcomes.blocks import centred_within
from ..outcomes.censored import CensoredOutcome, TimeCurve
from ..outcomes.continuous import ContinuousOutcome
from ..outcomes.matched import MatchedOutcome
from ..outcomes.outcome import Outcome
from .engines.problem import Draws, Problem
from .predictive import evenly_spread


class FollowUp(Stored):
    horizon: float
    longest: float
    knots: list[float]

    @property
    def curve(self) -> TimeCurve:
        return TimeCurve(np.array(self.knots), np.zeros(1)).zero_at(self.horizon)

    def ramps_at(self, horizon: float) -> np.ndarray:
        require_positive(self.model_copy(update={"horizon": horizon}), "horizon")
        if horizon > self.longest:
            raise ValueError(
                f"The horizon, {horizon:g}, is beyond the longest follow-up, {self.longest:g}. "
                "Choose an earlier one."
            )
        return self.curve.ramps(horizon)


class Context(Stored):
    site_shares: dict[str, float] = {}
    follow_up: FollowUp | None = None
    fit_shift: float = 0.0

    @classmethod
    def of(cls, problem: Problem) -> Self:
        outcome, shares, follow_up = problem.outcome, {}, None
        if outcome.site is not None:
            names, codes = np.unique(outcome.site, return_inverse=True)
            totals = np.bincount(codes[outcome.trials.row], outcome.trials.weight)
            shares = {n: x / totals.sum() for n, x in zip(names, totals, strict=True) if x}
        if isinstance(outcome, CensoredOutcome) and problem.time_curve is not None:
            knots = problem.time_curve.knots.tolist()
            follow_up = FollowUp(horizon=outcome.horizon, longest=outcome.time.max(), knots=knots)
        return cls(site_shares=shares, follow_up=follow_up, fit_shift=outcome.fit_shift)

    def with_any_site(self, effects: np.ndarray) -> np.ndarray:
        """With a last site that stands for a new one: in each draw, one of the study's."""
        flat = effects.reshape(-1, effects.shape[-1])
        ends = np.cumsum(list(self.site_shares.values()))[:-1]
        drawn = flat[np.arange(len(flat)), np.searchsorted(ends, evenly_spread(len(flat)))]
        return np.dstack([effects, drawn.reshape(effects.shape[:2])])


def within_blocks(problem: Problem) -> tuple[Problem, np.ndarray | None]:
    """With its markers centred, so that what differs between sites cannot be credited to them.

    Also returns the means of the blocks that have any weight.
    """
    outcome = problem.outcome
    if (blocks := outcome.blocks) is None:
        return problem, None
    first = problem.n_covariates if problem.has_sites else 0
    design, means = centred_within(problem.design, blocks, outcome.fit_weight, first)
    return problem._replace(design=design), means[np.bincount(blocks, outcome.fit_weight) > 0]


def _in_own_units(variables: dict[str, np.ndarray], outcome: Outcome) -> dict[str, np.ndarray]:
    if not isinstance(outcome, ContinuousOutcome):
        return variables
    names = {"coef", "sigma", "site_effect", "site_sd"} & variables.keys()
    scaled = {name: variables[name] * outcome.sd for name in names}
    intercept = outcome.mean + outcome.sd * variables["intercept"].astype(float)
    return variables | scaled | {"intercept": intercept}


def identified(draws: Draws, problem: Problem) -> Draws:
    """Matched sets say nothing of the intercept, so its draws are the prior's, and are dropped."""
    if not isinstance(problem.outcome, MatchedOutcome):
        return draws
    intercept = np.zeros_like(draws.posterior["intercept"])
    return draws._replace(posterior=draws.posterior | {"intercept": intercept})


def restored(draws: Draws, problem: Problem, context: Context, means: np.ndarray | None) -> Draws:
    """For the preprocessor's own design, with the intercept at the horizon."""
    variables = dict(identified(draws, problem).posterior)
    if context.follow_up is not None and problem.time_curve is not None:
        ramps = problem.time_curve.ramps(context.follow_up.horizon)
        variables["intercept"] = variables["intercept"] + variables["time_slope"] @ ramps
    if problem.has_sites and means is not None:
        effects, shares = variables["site_effect"], np.array([*context.site_shares.values()])
        of_markers = variables["coef"] @ means.T.astype(np.float32)
        variables["site_effect"] = effects - (effects @ shares)[..., None] - of_markers
    return draws._replace(posterior=_in_own_units(variables, problem.outcome))
