"""One chain: its starting point, its warm-up, and its draws."""

from typing import NamedTuple

import numpy as np

from ....runtime.cores import stop_if_abandoned
from ..problem import Shrinkage
from . import tuning as rules
from .extras import starting_extras, with_extras
from .iteration import RECORDED, advance
from .ladder import set_chances
from .likelihood import rough_intercept
from .state import ROUNDS, SWAPS, Data, Extras, Layout, Scratch, State, isolated

# Between returns to Python, where Ctrl-C is noticed. In the tail of tau a block is far slower.
BLOCK_NANOSECONDS = 1e7


class Block(NamedTuple):
    coefs: np.ndarray  # (draw, column)
    prior_sds: np.ndarray  # (draw, marker)
    records: dict[str, np.ndarray]
    extras: Extras  # each with draws on its first axis


class Chain:
    """It does not hold the data, so that it is small enough to pass between processes."""

    def __init__(self, data: Data, layout: Layout, prior: Shrinkage, seed: int) -> None:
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
        self.tuning = rules.initial_tuning(data, prior)

    def _lay_out(self, data: Data) -> tuple[Data, Scratch]:
        """The state is laid out anew too, as the chain may have come from another process."""
        self.state = State._make(map(isolated, self.state))
        self.extras = Extras._make(map(isolated, self.extras))
        return with_extras(data, self.layout, self.extras), Scratch.for_data(data)

    def run(self, data: Data, draws: int, thin: int = 1) -> Block:
        return self._advance(*self._lay_out(data), draws, thin, np.zeros((0, 4)))

    def _advance(
        self, data: Data, work: Scratch, draws: int, thin: int, moments: np.ndarray
    ) -> Block:
        n_columns, n_fixed = len(data.columns), len(data.fixed_precision)
        coefs = np.empty((draws, n_columns), np.float32)
        prior_sds = np.empty((draws, n_columns - n_fixed), np.float32)
        records = np.empty((draws, len(RECORDED)))
        ends = np.cumsum([len(part) for part in self.extras])
        extras = np.empty((draws, ends[-1]))
        cost = rules.Costs.estimate(self.tuning, data, self.state).iteration(self.tuning.mix)
        total, length = draws * thin, int(BLOCK_NANOSECONDS / cost) + 1
        for first in range(0, total, length):
            stop_if_abandoned()
            advance(
                *(self.rng, data, self.prior, self.state, self.tuning, work),
                *(self.layout, self.extras),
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

    def _window(self, data: Data, work: Scratch, length: int) -> tuple[Block, np.ndarray]:
        moments = np.zeros((len(self.tuning.scale), 4))
        block = self._advance(data, work, length, 1, moments)
        self.tuning.step_size[0] = np.exp(np.log(block.records["step_size"][length // 3 :]).mean())
        return block, moments

    def warm_up(self, data: Data) -> None:
        """Find the bulk of the posterior, then learn its scales, then settle the step size."""
        prior, tuning, (data, work) = self.prior, self.tuning, self._lay_out(data)
        path_length = rules.PATH_IN_WIDTHS
        for length in 20, 30:
            block, _ = self._window(data, work, length)
            rules.set_geometry(tuning, data, block.coefs[-10:])
            rules.set_active_share(tuning, data, prior, self.state, block.prior_sds[-10:])
            rules.set_steps(tuning, min(path_length, 32 * tuning.step_size[0]))
            rules.set_mix(tuning, data, prior, self.state, handover_rate=1e-3)
        for length in 50, 100:
            block, moments = self._window(data, work, length)
            path_length = rules.set_scales(tuning, data, moments)
            rules.set_steps(tuning, path_length)
            rules.set_pool(tuning, data, np.square(block.coefs).mean(axis=0))
            rules.set_active_share(tuning, data, prior, self.state, block.prior_sds[::5])
        set_chances(tuning.ladder, block.records["tau"])
        swaps = max(tuning.mix[ROUNDS] * tuning.mix[SWAPS], 1)
        handover_rate = block.records["handovers"].mean() / swaps
        self._window(data, work, 40)
        rules.set_steps(tuning, path_length)
        rules.set_mix(tuning, data, prior, self.state, handover_rate)
