"""A panel as it grows: one marker at a time, each straight unless a bend earns its place."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..outcomes.newton import Fits
from .reference import Reference, Targets, project_onto
from .step import Step

# A bend is one more line to work by hand. It must remove these nats, and this share of the loss.
BEND_NATS = 1.0
BEND_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Submodel:
    """The projection of `targets` onto the columns at `positions`, which are in order of entry."""

    reference: Reference
    targets: Targets
    markers: list[str]
    positions: list[int]
    fits: Fits

    @classmethod
    def path(cls, reference: Reference, targets: Targets, ranking: list[str]) -> list[Self]:
        """With no marker, the first of `ranking`, the first two, and so on."""
        positions = list(range(reference.preprocessor.n_covariates))
        fits = project_onto(reference.submodel(positions), targets)
        nested = [cls(reference, targets, [], positions, fits)]
        for name in ranking:
            nested.append(nested[-1].adding(name).bent())
        return nested

    @property
    def loss(self) -> float:
        return float(self.targets.share @ self.fits.loss)

    @property
    def kl_nats(self) -> float:
        return float(self.targets.kl(self.fits.loss))

    @property
    def bend_price(self) -> float:
        return max(BEND_NATS, BEND_SHARE * self.loss)

    @cached_property
    def step(self) -> Step:
        return Step(self.reference.submodel(self.positions), self.fits, self.targets)

    def widened(self, columns: list[int], fits: Fits | None = None) -> Self:
        """With these columns too. `fits` is that projection, if it is known."""
        positions = self.positions + columns
        if fits is None:
            start = np.pad(self.fits.coef, [(0, 0), (0, len(columns))])
            fits = project_onto(self.reference.submodel(positions), self.targets, start)
        return replace(self, positions=positions, fits=fits)

    def adding(self, marker: str, fits: Fits | None = None) -> Self:
        """With this marker's straight line."""
        wider = self.widened(self.reference.columns[marker], fits)
        return replace(wider, markers=[*self.markers, marker])

    def bent(self) -> Self:
        """With each bend of its markers that earns its place, the best first."""
        bends = (at for name in self.markers for at in self.reference.bends.get(name, []))
        if not (unused := [at for at in bends if at not in self.positions]):
            return self
        values = self.reference.design[:, unused]
        gains = self.step.likely_gains(values)
        if gains.max() < self.bend_price / 2:
            return self
        wider = self.widened([unused[gains.argmax()]])
        return wider.bent() if self.loss - wider.loss > self.bend_price else self
