"""One chain: its starting point and its draws."""

from typing import NamedTuple

import numpy as np

from ....runtime.cores import stop_if_abandoned
from ....runtime.interrupts import interrupt_deferred
from ..problem import Shrinkage
from .digest import Shortcut
from .extras import starting_extras, with_extras
from .iteration import RECORDED, advance
from .likelihood import rough_intercept
from .state import Data, Extras, Layout, Scratch, State, Tuning, isolated
from .tuning import Costs, initial_tuning

# Between returns to Python, where Ctrl-C is noticed. In the tail of tau a block is far slower.
BLOCK_NANOSECONDS = 1e7
NO_MOMENTS = np.zeros((0, 4))


class Block(NamedTuple):
    coefs: np.ndarray  # (draw, column)
    prior_sds: np.ndarray  # (draw, marker)
    records: dict[str, np.ndarray]
    extras: Extras  # each with draws on its first axis


class Chain:
    """It does not hold the data, so that it is small enough to pass between processes."""

    def __init__(
        self, data: Data, layout: Layout, prior: Shrinkage, seed: int, tuning: Tuning | None = None
    ) -> None:
        self.prior, self.layout = prior, layout
        self.rng = np.random.default_rng(seed)
        self.extras = starting_extras(layout, self.rng)
        data = with_extras(data, layout, self.extras)
        coef = np.zeros(len(data.columns))
        coef[0] = rough_intercept(data) + self.rng.normal(0, 0.2)
        local_variance = np.where(np.arange(len(coef)) < data.first_half, 1.0, prior.bend_scale**2)
        self.state = State(
            coef=coef,
            local_variance=local_variance,
            bend_variance=np.array([prior.bend_scale**2]),
            global_variance=np.array([prior.global_scale * self.rng.lognormal()]) ** 2,
            slab_precision=np.array([prior.has_slab / prior.slab_scale**2]),
            eta=np.zeros(len(data.outcome)),
        )
        self.tuning = tuning or initial_tuning(data, prior)

    def own(self, data: Data) -> Data:
        return with_extras(data, self.layout, self.extras)

    def run(
        self,
        data: Data,
        draws: int,
        thin: int = 1,
        digest: Data | None = None,
        moments: np.ndarray = NO_MOMENTS,
    ) -> Block:
        """Warm-up gives `moments` to add to."""
        # The state is laid out anew, as the chain may have come from another process.
        self.state = State._make(map(isolated, self.state))
        self.extras = Extras._make(map(isolated, self.extras))
        data, work = self.own(data), Scratch.for_data(data)
        shortcut = Shortcut(data, self.state, work, self.state)
        shortcut = shortcut if digest is None else Shortcut.of(digest, self.state, self.extras)
        n_columns, n_fixed = len(data.columns), len(data.fixed_precision)
        coefs = np.empty((draws, n_columns), np.float32)
        prior_sds = np.empty((draws, n_columns - n_fixed), np.float32)
        records = np.empty((draws, len(RECORDED)))
        ends = np.cumsum([len(part) for part in self.extras])
        extras = np.empty((draws, ends[-1]))
        cost = Costs.estimate(self.tuning, data, self.state).iteration(self.tuning.mix)
        total, length = draws * thin, int(BLOCK_NANOSECONDS / cost) + 1
        for first in range(0, total, length):
            stop_if_abandoned()
            with interrupt_deferred():
                advance(
                    *(self.rng, data, self.prior, self.state, self.tuning, work),
                    *(self.layout, self.extras, shortcut),
                    (first, min(first + length, total), thin),
                    *(moments, coefs, prior_sds, records, extras),
                )
            if not all(np.isfinite(values).all() for values in self.state):
                raise FloatingPointError(
                    "The sampler overflowed. Use a prior with lighter tails and ordinary scales, "
                    "such as RegularizedHorseshoe()."
                )
        named = dict(zip(RECORDED, records.T, strict=True))
        return Block(coefs, prior_sds, named, Extras(*np.split(extras, ends[:-1], axis=1)))
