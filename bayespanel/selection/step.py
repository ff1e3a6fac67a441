"""What one more column would add to a projection, found without projecting every column."""

from typing import NamedTuple

import numpy as np

from ..model.predictive import CELLS
from ..outcomes.newton import TINY_PENALTY, Fits
from .reference import Targets

FIRST_BATCH = 24
LARGEST_FIRST_STEP = 2.0  # log odds per SD; a Newton step beyond it is no guide


class Worth(NamedTuple):
    """What each column is worth, given the nats by which it lowers the loss."""

    per_nat: np.ndarray
    forfeit: np.ndarray

    def of(self, gain: np.ndarray | float) -> np.ndarray:
        return self.per_nat * gain - self.forfeit

    def take(self, which: np.ndarray | list[int]) -> "Worth":
        return Worth(self.per_nat[which], self.forfeit[which])


class Step:
    """What each single column would add to the `current` projection onto `design`."""

    def __init__(self, design: np.ndarray, current: Fits, targets: Targets) -> None:
        self.design, self.current, self.targets = design, current, targets
        self.mean = targets.likelihood.mean(current.eta)
        near = targets.likelihood.expand(targets.mean, current.eta, targets.weight)
        self.residual, self.weights = near.score, near.curvature
        gram = (design.T * self.weights[:, None]) @ design
        self.inverse = np.linalg.inv(gram + 10 * TINY_PENALTY * np.eye(design.shape[1]))

    def _adjusted(self, values: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
        """For target k: each column's score, its information and its regression on the panel."""
        products = np.vstack([self.residual[k], self.design.T * self.weights[k]]) @ values
        slopes = self.inverse[k] @ products[1:]
        whole = np.einsum("i,ij,ij->j", self.weights[k], values, values)
        information = whole - np.einsum("dj,dj->j", products[1:], slopes)
        return products[0], np.maximum(information, 1e-9 * whole + 1e-12), slopes

    def likely_gains(self, values: np.ndarray) -> np.ndarray:
        """Half of each score statistic, which is the gain if that is small."""
        total = np.zeros(values.shape[1])
        for k, share in enumerate(self.targets.share):
            score, information, _ = self._adjusted(values, k)
            total += share * score**2 / information
        return total / 2

    def ceilings(self, values: np.ndarray) -> np.ndarray:
        """The most that each column can lower the loss."""
        total, targets = np.zeros(values.shape[1]), self.targets
        for k, share in enumerate(targets.share):
            score, information, slopes = self._adjusted(values, k)
            moves = (values - self.design @ slopes).T * (score / information)[:, None]
            bound = targets.likelihood.gain_ceilings(self.mean[k], moves, targets.weight)
            total += share * np.minimum(bound, self.current.loss[k] - targets.least_loss[k])
        return total

    def fits(self, values: np.ndarray) -> Fits:
        """The exact projection with each column added. Arrays start with (column, target)."""
        (n, width), count = self.design.shape, values.shape[1]
        designs = np.empty((count, width + 1, n)).mT
        designs[..., :width], designs[..., width] = self.design, values.T
        by_target = []
        for k in range(len(self.targets.mean)):
            score, information, slopes = self._adjusted(values, k)
            effect = (score / information).clip(-LARGEST_FIRST_STEP, LARGEST_FIRST_STEP)
            start = np.vstack([self.current.coef[k, :, None] - slopes * effect, effect]).T
            by_target.append(self.targets.fit(designs, k, start, 1e-6))
        return Fits(*(np.stack(part, axis=1) for part in zip(*by_target, strict=True)))

    def best(self, values: np.ndarray, worth: Worth, guess: float) -> tuple[int, Fits]:
        """The column that is worth most, without projecting those that cannot win.

        The first column is tried together with all that could beat the `guess` at that worth.
        """
        ceilings, most = worth.of(self.ceilings(values)), max(CELLS // self.design.size, 4)
        untried, best_rate, winner = np.ones(len(ceilings), bool), -np.inf, None
        batch = np.flatnonzero((ceilings > guess) | (np.arange(len(ceilings)) == 0))
        batch = batch[: min(FIRST_BATCH, most)]
        while len(batch):
            fits, untried[batch] = self.fits(values[:, batch]), False
            rates = worth.take(batch).of((self.current.loss - fits.loss) @ self.targets.share)
            if winner is None or rates.max() > best_rate:
                at, best_rate = rates.argmax(), rates.max()
                winner = int(batch[at]), Fits(*(part[at] for part in fits))
            batch = np.flatnonzero(untried & (ceilings > best_rate))[:most]
        assert winner is not None
        return winner
