"""Three ways of putting markers in order. Each returns the first `size` names.

A panel gives no result to a subject who lacks one of its markers. So what it is worth is the loss
that it removes, times the share of subjects who have them all.
"""

from collections.abc import Mapping

import numpy as np

from ..evidence.penalised import Penalised
from ..model.predictive import CELLS
from .reference import Reference, Targets, project_onto
from .step import Worth
from .submodel import Submodel

SHORTLIST = 256  # the most markers that are considered for exact projection at one step
BENT_SHORTLIST = 3


class _Forward:
    """The candidates of a forward search, with their columns side by side."""

    def __init__(self, start: Submodel, candidates: list[str], costs: Mapping[str, float]) -> None:
        self.reference, self.names, self.first_loss = start.reference, candidates, start.loss
        columns, bends = self.reference.columns, self.reference.bends
        self.prices = np.array([costs.get(name, 1.0) for name in candidates])
        self.is_single = np.array([len(columns[name]) == 1 for name in candidates], bool)
        self.available = np.ones(len(candidates), bool)
        owned = [(j, at) for j, name in enumerate(candidates) for at in bends.get(name, [])]
        self.bend_owner = np.array([j for j, _ in owned], int)
        positions = [columns[name][0] for name in candidates] + [at for _, at in owned]
        self.design, self.positions = self.reference.design, np.array(positions, int)
        self.gappy = [j for j, name in enumerate(candidates) if name in self.reference.gaps]
        gaps = [self.reference.gaps[candidates[j]] for j in self.gappy]
        self.gaps = np.reshape(gaps, (len(gaps), len(self.design)))

    def _worth(self, panel: Submodel) -> Worth:
        answered, lost = self.reference.answered(panel.markers), np.zeros(len(self.names))
        lost[self.gappy] = self.gaps @ answered
        forfeit = lost * (self.first_loss - panel.loss)
        return Worth((answered.sum() - lost + 1e-9) / self.prices, forfeit / self.prices)

    def extended(self, panel: Submodel) -> Submodel:
        worth, count = self._worth(panel), len(self.names)
        gains = panel.step.likely_gains(self.design)[self.positions]
        categories = np.flatnonzero(self.available & ~self.is_single)
        contenders = {j: panel.adding(self.names[j]) for j in categories.tolist()}
        if (singles := self.available & self.is_single).any():
            promise = np.where(singles, worth.of(gains[:count]), -np.inf)
            # Exact projection costs a few passes over the subjects, so tall tables try fewer.
            shortlist = min(np.clip(CELLS // len(self.design), 16, SHORTLIST), singles.sum())
            tried = np.argsort(-promise, kind="stable")[:shortlist]
            guess = worth.of(0.9 * gains[:count])[tried[0]]
            values = self.design[:, self.positions[tried]]
            at, fits = panel.step.best(values, worth.take(tried), guess)
            contenders[tried[at]] = panel.adding(self.names[tried[at]], fits)

            by_bending = np.zeros(count)
            np.maximum.at(by_bending, self.bend_owner, gains[count:] - panel.bend_price / 2)
            promise = np.where(singles, worth.of(gains[:count] + by_bending), -np.inf)
            for j in np.argsort(-promise, kind="stable")[:BENT_SHORTLIST]:
                if singles[j] and j not in contenders and by_bending.any():
                    contenders[j] = panel.adding(self.names[j])
        contenders = {j: wider.bent() for j, wider in contenders.items()}

        def rate(j: int) -> float:
            added = contenders[j].positions[len(panel.positions) :]
            bends = len(added) - len(self.reference.columns[self.names[j]])
            return worth.of(panel.loss - contenders[j].loss - bends * panel.bend_price)[j]

        self.available[winner := max(contenders, key=rate)] = False
        return contenders[winner]


def forward(
    reference: Reference,
    targets: Targets,
    forced: list[str],
    candidates: list[str],
    size: int,
    costs: Mapping[str, float],
) -> list[str]:
    """Add, each time, the marker that is worth most for its cost."""
    nested = Submodel.path(reference, targets, forced)
    search, panel = _Forward(nested[0], candidates, costs), nested[-1]
    while len(panel.markers) < size:
        panel = search.extended(panel)
    return panel.markers


def _positions(reference: Reference, markers: list[str]) -> list[int]:
    """Of the covariates, and of these markers with all their bends."""
    own = (at for name in markers for at in reference.with_bends(name))
    return [*range(reference.preprocessor.n_covariates), *own]


def lasso(
    reference: Reference,
    targets: Targets,
    forced: list[str],
    candidates: list[str],
    size: int,
    costs: Mapping[str, float],
) -> list[str]:
    """The order in which markers, each penalised by its cost, enter a lasso on the mean risks."""
    owners = [name for name in candidates for _ in reference.with_bends(name)]
    positions = [at for name in candidates for at in reference.with_bends(name)]
    shares = {name: reference.answered([name]).sum() for name in reference.gaps}
    values = reference.design[:, positions] * [shares.get(m, 1) / costs.get(m, 1.0) for m in owners]
    free, chosen = reference.submodel(_positions(reference, forced)), dict.fromkeys(forced)
    problem = Penalised(targets.likelihood, free, values, targets.pooled().mean[0], targets.weight)
    for coef in problem.lasso(problem.lasso_penalties(150, 1e-4)):
        effects = np.abs(coef[free.shape[1] :])
        chosen |= dict.fromkeys(
            owners[j] for j in np.argsort(-effects)[: np.count_nonzero(effects)]
        )
        if len(chosen) >= size:
            break
    return list(chosen | dict.fromkeys(candidates))[:size]


def backward(
    reference: Reference,
    targets: Targets,
    forced: list[str],
    candidates: list[str],
    size: int,
    costs: Mapping[str, float],
) -> list[str]:
    """From the lasso's first 2 * `size` markers, keep dropping the least missed for its cost."""
    kept, dropped = lasso(reference, targets, forced, candidates, 2 * size, costs), []
    first_loss = Submodel.path(reference, targets, [])[0].loss

    def worth(markers: list[str], loss: np.ndarray) -> float:
        return reference.answered(markers).sum() * (first_loss - targets.share @ loss)

    while len(kept) > len(forced):
        design = reference.submodel(positions := _positions(reference, kept))
        current, rates = project_onto(design, targets), {}
        for name in kept[len(forced) :]:
            stays = ~np.isin(positions, reference.with_bends(name))
            stays = np.pad(stays, (reference.fixed.shape[1], 0), constant_values=True)
            loss = project_onto(design[:, stays], targets, current.coef[:, stays]).loss
            missed = worth(kept, current.loss) - worth([m for m in kept if m != name], loss)
            rates[name] = missed / costs.get(name, 1.0)
        dropped.append(min(rates, key=rates.__getitem__))
        kept.remove(dropped[-1])
    return (kept + dropped[::-1])[:size]


SEARCHES = {"forward": forward, "lasso": lasso, "backward": backward}
