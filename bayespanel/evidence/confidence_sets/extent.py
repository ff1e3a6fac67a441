"""How far a set reaches, when all that can be asked of it is whether it holds a point."""

from collections.abc import Callable

import numpy as np
from scipy import stats

MOST_SEARCHED_PARAMETERS = 16


def extreme_members(
    contains: Callable[[np.ndarray], np.ndarray],
    centre: np.ndarray,
    covariance: np.ndarray,
    level: float,
    directions: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Scan a ray along and against each direction, then around the farthest member on it.

    Returns the members found, and for each way whether the set seemed to have no end.
    """
    if (width := len(centre)) > MOST_SEARCHED_PARAMETERS:
        raise ValueError(
            f"A search cannot be trusted beyond {MOST_SEARCHED_PARAMETERS} parameters. Use "
            "`contains`."
        )
    root, usual = (
        np.linalg.cholesky(covariance),
        stats.chi2.ppf(level, width) ** 0.5,
    )
    # In these units the large-sample set is a ball of radius `usual`.
    aims = np.vstack([directions, -directions]) @ root
    aims /= np.maximum(np.linalg.norm(aims, axis=1, keepdims=True), 1e-300)
    best, found = np.zeros_like(aims), [centre[None][contains(centre[None])]]
    for spread in 0, 0.5, 0.3, 0.15, 0.07:
        if spread == 0:
            radii = usual * np.concatenate([np.linspace(0.05, 2, 40), np.geomspace(2.2, 30, 20)])
            trials = aims[:, None] * radii[:, None]
        else:
            reach = np.maximum(np.vecdot(best, aims), usual / 2)[:, None, None]
            jitter = spread * rng.standard_normal((len(aims), 60, width)) / width**0.5
            jitter -= np.vecdot(jitter, aims[:, None])[..., None] * aims[:, None]
            trials = best[:, None] + reach * (
                jitter + aims[:, None] * rng.uniform(0, spread / 2, (60, 1))
            )
        inside = contains(centre + trials @ root.T)
        gains = np.where(inside, np.vecdot(trials, aims[:, None]), -np.inf)
        improved = gains.max(axis=1) > np.vecdot(best, aims)
        best[improved] = trials[improved, gains.argmax(axis=1)[improved]]
        found.append(centre + best[improved] @ root.T)
    members = np.vstack(found)
    if not len(members):
        raise ValueError(
            "No member of the set was found, so the family may not fit. See goodness_of_fit."
        )
    return members, np.split(np.vecdot(best, aims) > 25 * usual, 2)
