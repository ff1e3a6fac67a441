"""Whether any marker is related to the outcome, beyond the covariates: a permutation score test.

It looks both for one strong marker and for many weak ones. Leaving subjects out of the posterior by
importance sampling will not do: with more markers than subjects it finds signal in noise.
"""

import numpy as np
from scipy.linalg import orth
from scipy.stats import rankdata

from ..data.splits import group_codes
from ..outcomes.newton import newton_fit
from ..outcomes.outcome import Outcome
from ..runtime.seeds import Seed, generator
from .reference import Reference

SIGNIFICANCE = 0.05
_PERMUTATIONS = 399
_BEND_HANDICAP = 3.0  # in squared standard errors, so that bends cost straight effects little


def _shuffled(values: np.ndarray, blocks: np.ndarray | None, seed: Seed) -> np.ndarray:
    """Permutations, within any blocks; (permutation, value)."""
    rng, copies = generator(seed), np.tile(values, (_PERMUTATIONS, 1))
    if blocks is None:
        return rng.permuted(copies, axis=1)
    order = np.argsort(blocks, kind="stable")
    copies[:, order] = values[np.argsort(blocks + rng.random(copies.shape), axis=1)]
    return copies


def _shuffled_residuals(
    reference: Reference, outcome: Outcome, fixed: np.ndarray, seed: Seed
) -> np.ndarray:
    """The covariates' residuals, then their permutations among subjects; (permutation, row)."""
    (likelihood, response), weight = outcome.as_regression, reference.weight
    start = np.zeros((1, fixed.shape[1]))
    coef = newton_fit(likelihood, fixed, response, weight, start, penalty=0.1).coef
    residuals = response - likelihood.mean(fixed @ coef[0])
    # The rows of one subject and side move together, but the members of a set change places.
    subject = group_codes(outcome.subject if reference.matched is None else None, len(outcome))
    counted = weight > 0
    pairs = np.column_stack([subject, outcome.sides])[counted]
    _, first, unit = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    unit = unit.ravel()
    means = np.bincount(unit, (weight * residuals)[counted]) / np.bincount(unit, weight[counted])
    if outcome.is_weighted_by_outcome:  # then only their signs can be shuffled
        others = means * generator(seed).choice([-1, 1], (_PERMUTATIONS, len(means)))
    else:
        blocks = outcome.blocks
        others = _shuffled(means, None if blocks is None else blocks[counted][first], seed)
    shuffled = np.zeros((1 + _PERMUTATIONS, len(outcome)))
    shuffled[:, counted] = np.vstack([means, others])[:, unit]
    return shuffled


def signal_p_value(reference: Reference, outcome: Outcome, markers: list[str], seed: Seed) -> float:
    fixed = reference.submodel(list(range(reference.preprocessor.n_covariates)))
    root, design = np.sqrt(reference.weight), reference.design
    basis = orth(fixed * root[:, None])
    residuals = _shuffled_residuals(reference, outcome, fixed, seed) * root
    residuals -= residuals @ basis @ basis.T
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True).clip(1e-12)
    whole = np.einsum("i,ij,ij->j", reference.weight, design, design)
    spread = whole - (((basis.T * root) @ design) ** 2).sum(axis=0)
    spread[spread <= 1e-8 * whole] = np.inf  # the covariates say all that it does
    squares = ((residuals * root) @ design) ** 2 * (np.count_nonzero(root) / spread)
    lines, bends = (
        squares[:, [j for name in markers for j in terms.get(name, [])]]
        for terms in (reference.columns, reference.bends)
    )
    strongest = np.hstack([lines, bends - _BEND_HANDICAP]).max(axis=1, initial=0)
    ranks = rankdata(-np.round([strongest, lines.sum(axis=1)], 9), "max", axis=1).min(axis=0)
    return float(np.mean(ranks <= ranks[0]))
