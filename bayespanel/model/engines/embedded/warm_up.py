"""Warm-up, which the chains share: each starts at a point of its own, and all learn one tuning."""

import numpy as np

from ..problem import Shrinkage
from . import tuning as rules
from .chain import Block, Chain
from .digest import MOST_COLUMNS, digest_of
from .ladder import set_chances
from .state import EXACT_EVERY, ROUNDS, SWAPS, Data, Layout

_DRAWS_FOR_A_DIGEST = 48
_LEAST_GAIN = 1.5


class WarmUp:
    """Afterwards the `chains` are ready, with the `digest` if one pays."""

    def __init__(self, data: Data, layout: Layout, prior: Shrinkage, seeds: list[int]) -> None:
        first = Chain(data, layout, prior, seeds[0])
        self.data, self.prior, self.tuning = data, prior, first.tuning
        self.chains = [first, *(Chain(data, layout, prior, s, self.tuning) for s in seeds[1:])]
        self.digest: Data | None = None
        self.blocks: list[Block] = []
        self._find_the_bulk()
        self._settle(*self._learn_scales())

    def _window(self, total: int) -> np.ndarray:
        """Share so many iterations among the chains, or as if there were four."""
        moments, length = np.zeros((len(self.tuning.scale), 4)), total // min(len(self.chains), 4)
        self.blocks = [
            chain.run(self.data, length, 1, self.digest, moments) for chain in self.chains
        ]
        steps = self._recorded("step_size")
        self.tuning.step_size[0] = np.exp(np.log(steps[len(steps) // 3 :]).mean())
        return moments

    def _recorded(self, name: str) -> np.ndarray:
        return np.concatenate([block.records[name] for block in self.blocks])

    def _latest(self, part: str, count: int) -> np.ndarray:
        """About so many draws, from the later half of each chain's window."""
        most = min(max(count // len(self.blocks), 1), len(self.blocks[0].coefs) // 2)
        return np.concatenate([getattr(block, part)[-most:] for block in self.blocks])

    def _set_active_share(self) -> None:
        states, prior_sds = [chain.state for chain in self.chains], self._latest("prior_sds", 16)
        rules.set_active_share(self.tuning, self.data, self.prior, states, prior_sds)

    def _set_mix(self, handover_rate: float) -> None:
        rules.set_mix(self.tuning, self.data, self.prior, self.chains[0].state, handover_rate)

    @property
    def _gain(self) -> float:
        return rules.shortcut_gain(self.tuning, self.data, self.chains[0].state)

    @property
    def _acceptance(self) -> float:
        """Of the last window's iterations on the digest."""
        length = len(self.blocks[0].coefs)
        tried = (length - length // self.tuning.mix[EXACT_EVERY]) * len(self.blocks)
        return float(self._recorded("shortcuts").sum() / max(tried, 1))

    def _renew_digest(self) -> None:
        if self._gain < _LEAST_GAIN or len(self.data.columns) > MOST_COLUMNS:
            return
        if self.digest is None or self._acceptance < 0.9:
            coefs = self._latest("coefs", _DRAWS_FOR_A_DIGEST)
            offsets = np.array([chain.own(self.data).offset for chain in self.chains])
            self.digest = digest_of(self.data, coefs, offsets.repeat(len(coefs) // len(offsets), 0))
            self.tuning.mix[EXACT_EVERY] = 10

    def _find_the_bulk(self) -> None:
        # It takes longer where the data leave open which markers are on.
        patience = 1 + (len(self.data.columns) > self.data.n_subjects and len(self.chains) > 1)
        for length in 32, 40:
            self._window(patience * length)
            rules.set_geometry(
                self.tuning, self.chains[0].own(self.data), self._latest("coefs", 12)
            )
            self._set_active_share()
            rules.set_steps(self.tuning, min(rules.PATH_IN_WIDTHS, 32 * self.tuning.step_size[0]))
            self._set_mix(handover_rate=1e-3)

    def _learn_scales(self) -> tuple[float, float]:
        """Returns the length of a path, and the rate of handovers."""
        tuning = self.tuning
        for length in 60, 100:
            self._renew_digest()
            path_length = rules.set_scales(tuning, self.data, self._window(length))
            rules.set_steps(tuning, path_length)
            rules.set_pool(tuning, self.data, np.square(self._latest("coefs", length)).mean(axis=0))
            self._set_active_share()
        set_chances(tuning.ladder, self._recorded("tau"))
        swaps = max(tuning.mix[ROUNDS] * tuning.mix[SWAPS], 1)
        return path_length, self._recorded("handovers").mean() / swaps

    def _settle(self, path_length: float, handover_rate: float) -> None:
        self._renew_digest()
        self._window(40 if self.digest is None else 80)
        self._set_mix(handover_rate)
        if self.digest is not None:
            rules.set_shortcuts(self.tuning, self._gain, self._acceptance)
            if self.tuning.mix[EXACT_EVERY] == 1:
                self.digest = None
                self._window(60)  # the step that suited the digest may not suit the table
        rules.set_steps(self.tuning, path_length)
