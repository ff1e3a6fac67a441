"""What an engine is given and what it returns. No column has a name here."""

from typing import NamedTuple, Protocol

import numpy as np

from ...outcomes.outcome import Outcome

# The share of Stan's transitions that may diverge before the fit is redone or called unconverged.
TOLERATED_DIVERGENCES = 0.002


class Shrinkage(NamedTuple):
    """The prior on the markers, with every default resolved."""

    global_scale: float
    global_df: float
    has_local: bool = False  # without it every lambda is 1: the ridge
    local_df: float = 1.0
    has_slab: bool = False
    slab_scale: float = 1.0
    slab_df: float = 1.0


class Problem(NamedTuple):
    design: np.ndarray  # (subject, term), standardised, covariates first
    outcome: Outcome
    n_covariates: int
    intercept_scale: float
    covariate_scale: float
    shrinkage: Shrinkage

    @property
    def n_markers(self) -> int:
        return self.design.shape[1] - self.n_covariates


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
