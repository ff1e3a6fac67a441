"""Three ways of putting markers in order. Each returns the first `size` names."""

from collections.abc import Mapping

import numpy as np

from ..evidence.penalised import Penalised
from ..model.predictive import CELLS
from ..outcomes.newton import TINY_PENALTY, Fits
from .reference import Reference, Targets, project_onto

SHORTLIST = 256  # the most markers that are considered for exact projection at one step
FIRST_BATCH = 24
LARGEST_FIRST_STEP = 2.0  # log odds per SD; a Newton step beyond it is no guide


def _widened(coef: np.ndarray, width: int) -> np.ndarray:
    return np.hstack([coef, np.zeros((len(coef), width - coef.shape[1]))])


def nested_projections(reference: Reference, targets: Targets, ranking: list[str]) -> list[Fits]:
    """The projection onto no marker, the first of `ranking`, the first two, and so on."""
    fits: list[Fits] = []
    for size in range(len(ranking) + 1):
        design = reference.submodel(ranking[:size])
        start = _widened(fits[-1].coef, design.shape[1]) if fits else None
        fits.append(project_onto(design, targets, start))
    return fits


class _Step:
    """One step of the forward search: what each single column would add to the current panel."""

    def __init__(self, design: np.ndarray, current: Fits, targets: Targets) -> None:
        self.design, self.current, self.targets = design, current, targets
        self.mean = targets.likelihood.mean(current.eta)
        near = targets.likelihood.expand(targets.mean, current.eta, targets.weight)
        self.residual, self.weights = near.score, near.curvature
        gram = (design.T * self.weights[:, None]) @ design
        self.inverse = np.linalg.inv(gram + 10 * TINY_PENALTY * np.eye(design.shape[1]))

    def _adjusted(self, values: np.ndarray, squares: np.ndarray, k: int) -> tuple[np.ndarray, ...]:
        """For target k: each column's score, its information and its regression on the panel."""
        products = np.vstack([self.residual[k], self.design.T * self.weights[k]]) @ values
        slopes = self.inverse[k] @ products[1:]
        whole = self.weights[k] @ squares
        information = whole - np.einsum("dj,dj->j", products[1:], slopes)
        return products[0], np.maximum(information, 1e-9 * whole + 1e-12), slopes

    def score_statistics(self, values: np.ndarray, squares: np.ndarray) -> np.ndarray:
        total = np.zeros(values.shape[1])
        for k, share in enumerate(self.targets.share):
            score, information, _ = self._adjusted(values, squares, k)
            total += share * score**2 / information
        return total

    def ceilings(self, values: np.ndarray) -> np.ndarray:
        """The most that each column can lower the loss."""
        total, targets = np.zeros(values.shape[1]), self.targets
        for k, share in enumerate(targets.share):
            score, information, slopes = self._adjusted(values, values * values, k)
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
            score, information, slopes = self._adjusted(values, values * values, k)
            effect = (score / information).clip(-LARGEST_FIRST_STEP, LARGEST_FIRST_STEP)
            start = np.vstack([self.current.coef[k, :, None] - slopes * effect, effect]).T
            by_target.append(self.targets.fit(designs, k, start, 1e-6))
        return Fits(*(np.stack(part, axis=1) for part in zip(*by_target, strict=True)))

    def best(self, values: np.ndarray, costs: np.ndarray, guess: float) -> tuple[int, Fits]:
        """The column that gains most for its cost, without projecting those that cannot win.

        The first column is tried together with all that could beat the `guess` at that rate.
        """
        ceilings, most = self.ceilings(values) / costs, max(CELLS // self.design.size, 4)
        untried, best_rate, winner = np.ones(len(costs), bool), -np.inf, None
        batch = np.flatnonzero((ceilings > guess) | (np.arange(len(costs)) == 0))[
            : min(FIRST_BATCH, most)
        ]
        while len(batch):
            fits, untried[batch] = self.fits(values[:, batch]), False
            rates = (self.current.loss - fits.loss) @ self.targets.share / costs[batch]
            if winner is None or rates.max() > best_rate:
                at, best_rate = rates.argmax(), rates.max()
                winner = int(batch[at]), Fits(*(part[at] for part in fits))
            batch = np.flatnonzero(untried & (ceilings > best_rate))[:most]
        assert winner is not None
        return winner


def forward(
    reference: Reference,
    targets: Targets,
    forced: list[str],
    candidates: list[str],
    size: int,
    costs: Mapping[str, float],
) -> list[str]:
    """Add, each time, the marker that lowers KL most for its cost."""
    chosen, columns = list(forced), reference.columns
    categories = [name for name in candidates if len(columns[name]) > 1]
    singles = [name for name in candidates if len(columns[name]) == 1]
    values = reference.design[:, [columns[name][0] for name in singles]]
    squares, prices = values * values, np.array([costs.get(name, 1.0) for name in singles])
    available = np.ones(len(singles), bool)
    # Exact projection of a column costs a few passes over the subjects, so tall tables try fewer.
    shortlist = int(np.clip(CELLS // len(values), 16, SHORTLIST))
    current = project_onto(reference.submodel(chosen), targets)
    while len(chosen) < size:
        contenders = {}
        for name in (name for name in categories if name not in chosen):
            wider = reference.submodel([*chosen, name])
            contenders[name] = project_onto(wider, targets, _widened(current.coef, wider.shape[1]))
        if available.any():
            step = _Step(reference.submodel(chosen), current, targets)
            promise = np.where(available, step.score_statistics(values, squares) / prices, -np.inf)
            tried = np.argsort(-promise, kind="stable")[: min(shortlist, available.sum())]
            # A small gain is half the score statistic.
            winner, fits = step.best(values[:, tried], prices[tried], 0.45 * promise[tried[0]])
            contenders[singles[tried[winner]]] = fits
        rates = {
            name: targets.share @ (current.loss - fits.loss) / costs.get(name, 1.0)
            for name, fits in contenders.items()
        }
        chosen.append(max(rates, key=rates.__getitem__))
        current = contenders[chosen[-1]]
        if chosen[-1] not in categories:
            available[tried[winner]] = False
    return chosen


def lasso(
    reference: Reference,
    targets: Targets,
    forced: list[str],
    candidates: list[str],
    size: int,
    costs: Mapping[str, float],
) -> list[str]:
    """The order in which markers, each penalised by its cost, enter a lasso on the mean risks."""
    owners = [name for name in candidates for _ in reference.columns[name]]
    positions = [position for name in candidates for position in reference.columns[name]]
    values = reference.design[:, positions] / [costs.get(name, 1.0) for name in owners]
    free, chosen = reference.submodel(forced), dict.fromkeys(forced)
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
    while len(kept) > len(forced):
        design = reference.submodel(kept)
        current, all_positions, rates = project_onto(design, targets), reference.positions(kept), {}
        for name in kept[len(forced) :]:
            stays = np.append(True, ~np.isin(all_positions, reference.columns[name]))
            loss = project_onto(design[:, stays], targets, current.coef[:, stays]).loss
            rates[name] = targets.share @ (loss - current.loss) / costs.get(name, 1.0)
        dropped.append(min(rates, key=rates.__getitem__))
        kept.remove(dropped[-1])
    return (kept + dropped[::-1])[:size]


SEARCHES = {"forward": forward, "lasso": lasso, "backward": backward}
