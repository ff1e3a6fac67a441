"""A seed for each task."""

import numpy as np

Seed = int | np.random.Generator | np.random.RandomState | None


def generator(random_state: Seed) -> np.random.Generator:
    return np.random.default_rng(random_state)


def spawn_seeds(random_state: Seed, count: int) -> list[int]:
    """Independent seeds, one for each task, so that results do not depend on who runs which."""
    return generator(random_state).integers(2**31, size=count).tolist()
