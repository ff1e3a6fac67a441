"""What an engine is given and what it returns. No column has a name here."""

from typing import NamedTuple, Protocol

import numpy as np

from ...base.limits import MAX_SUBJECTS
from ...base.messages import listed
from ...outcomes.censored import TimeCurve
from ...outcomes.likelihood import Likelihood
from ...outcomes.outcome import Outcome

# The share of Stan's transitions that may diverge before the fit is redone or called unconverged.
TOLERATED_DIVERGENCES = 0.002
SITE_SCALE = 1.0  # of the half-normal prior on the spread of the sites' intercepts
_LARGEST = 1e18  # its square is finite in float32


class Shrinkage(NamedTuple):
    """The prior on the markers, with every default resolved."""

    global_scale: float
    global_df: float
    has_local: bool = False  # without it every lambda is 1: the ridge
    local_df: float = 1.0
    has_slab: bool = False
    slab_scale: float = 1.0
    slab_df: float = 1.0
    bend_scale: float = 0.5  # of the half-normal prior on rho: the bends' global scale over tau


class Rows(NamedTuple):
    """The rows that enter the likelihood. Every number is finite, and every weight above zero."""

    design: np.ndarray
    response: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    block: np.ndarray  # the code of its site or matched set; 0 if there are none
    ramps: np.ndarray  # (row, period) of a time to an event; see `TimeCurve`
    period: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows._make(values[rows] for values in self)

    @property
    def events(self) -> np.ndarray:
        """In each period."""
        count = self.ramps.shape[1]
        return np.bincount(self.period, self.weight * self.response, count)[:count]

    def of_sites(self, likelihood: Likelihood) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each site's share of the weight, its rough intercept, and what the data tell of that."""
        weight = np.bincount(self.block, self.weight)
        overall = (self.weight @ self.response + 0.5) / (weight.sum() + 1)
        mean = (np.bincount(self.block, self.weight * self.response) + overall) / (weight + 1)
        return weight / weight.sum(), likelihood.link(mean), weight * likelihood.variance(mean)


class Problem(NamedTuple):
    design: np.ndarray  # (subject, term), standardised, covariates first
    outcome: Outcome
    n_covariates: int
    intercept_scale: float
    covariate_scale: float
    shrinkage: Shrinkage
    n_halves: int = 0  # how many of the markers, at the end, are halves of bends
    time_curve: TimeCurve | None = None

    @property
    def likelihood(self) -> Likelihood:
        return self.outcome.trials.likelihood

    @property
    def has_sites(self) -> bool:
        return self.outcome.site is not None

    @property
    def n_markers(self) -> int:
        return self.design.shape[1] - self.n_covariates

    @property
    def prior_settings(self) -> dict[str, float]:
        scales = {"intercept_scale": self.intercept_scale, "covariate_scale": self.covariate_scale}
        return scales | self.shrinkage._asdict()

    def checked_rows(self) -> Rows:
        """The door of both engines: refuse whatever they could not compute with."""
        trials, blocks, curve = self.outcome.trials, self.outcome.blocks, self.time_curve
        _require_computable("design", self.design, len(self.outcome))
        for name in "response", "weight", "offset":
            _require_computable(name, getattr(trials, name), len(trials.row))
        none = np.zeros(len(trials.row), int)
        rows = Rows(
            self.design if trials.time is None else self.design[trials.row],
            *(trials.response, trials.weight, trials.offset),
            none if blocks is None else blocks[trials.row],
            np.zeros((len(none), 0)) if curve is None else curve.ramps(trials.time),
            none if curve is None else curve.period(np.asarray(trials.time)),
        )
        if rows.weight.min() < 0 or not 0 < rows.weight.sum() <= MAX_SUBJECTS:
            raise ValueError(
                f"No weight may be negative, and their sum must be above 0 and at most "
                f"{MAX_SUBJECTS:,}. Correct or rescale them."
            )
        for name, value in self.prior_settings.items():
            if not name.startswith("has_") and not 1 / _LARGEST < value < _LARGEST:
                raise ValueError(
                    f"The prior's {name} must be between {1 / _LARGEST:g} and {_LARGEST:g}, "
                    f"not {value:g}."
                )
        rows = rows if rows.weight.all() else rows.take(rows.weight > 0)
        return rows._replace(block=np.unique(rows.block, return_inverse=True)[1])


def _require_computable(name: str, values: np.ndarray, n_rows: int) -> None:
    if len(values) != n_rows:
        raise ValueError(f"The {name} has {len(values)} rows, but the outcome has {n_rows}.")
    # Extremes carry any NaN, and need no copy of a large table.
    if not -_LARGEST < values.min(initial=0) <= values.max(initial=0) < _LARGEST:
        rows, *columns = np.nonzero(~(np.abs(values) < _LARGEST))
        terms = f", terms {listed(np.unique(columns))}" if columns else ""
        raise ValueError(
            f"The {name} is missing, infinite or beyond {_LARGEST:g} at rows "
            f"{listed(np.unique(rows))}{terms}. Correct or remove those values."
        )


class Draws(NamedTuple):
    """Every array is (chain, draw, ...). `posterior` holds at least `intercept` and `coef`."""

    posterior: dict[str, np.ndarray]
    sample_stats: dict[str, np.ndarray]

    @classmethod
    def of_chains(cls, chains: list[tuple[dict[str, np.ndarray], ...]]) -> "Draws":
        """Stack each chain's (posterior, sample_stats)."""
        return cls(
            *(
                {name: np.stack([chain[name] for chain in parts]) for name in parts[0]}
                for parts in zip(*chains, strict=True)
            )
        )

    def followed_by(self, later: "Draws") -> "Draws":
        return Draws(
            *(
                {name: np.concatenate([old[name], new[name]], axis=1) for name in old}
                for old, new in zip(self, later, strict=True)
            )
        )

    def thinned(self, thin: int) -> "Draws":
        """Every `thin`-th draw. A draw is marked diverging if any that it stands for was."""
        kept = Draws(
            *({name: part[name][:, thin - 1 :: thin].copy() for name in part} for part in self)
        )
        if "diverging" in self.sample_stats:
            diverging = self.sample_stats["diverging"]
            kept.sample_stats["diverging"] = diverging.reshape(len(diverging), -1, thin).max(axis=2)
        return kept


class Sampler(Protocol):
    max_draws: int  # per chain, unless the user sets another cap

    def sample(self, draws: int, thin: int) -> Draws:
        """Continue every chain, warming it up first if it is new."""
        ...
