"""Sampling that goes on until the draws are good enough, or a cap is reached."""

from collections.abc import Callable

from .diagnostics import Diagnostics
from .engines.problem import Draws

KEPT_DRAWS = 1000  # per chain; longer runs are thinned, so that memory stays bounded


def sample_until_converged(
    sample: Callable[[int, int], Draws],
    diagnose: Callable[[Draws, int], Diagnostics],
    draws: int,
    max_draws: int,
) -> tuple[Draws, Diagnostics]:
    """Lengthen every chain until it mixes, or would pass `max_draws`."""
    iterations, thin, most_kept = draws, 1, max(draws, KEPT_DRAWS)
    kept = sample(draws, thin)
    while not (diagnostics := diagnose(kept, iterations)).mixed:
        # A short run grows by half. A long one doubles, so that it can be thinned evenly.
        half = min(iterations // 2, max_draws - iterations)
        more = half if iterations + half <= most_kept else iterations
        if not 0 < more <= max_draws - iterations:
            break
        kept = kept.followed_by(sample(more // thin, thin))
        iterations += more
        if iterations // thin > most_kept:
            kept, thin = kept.thinned(2), 2 * thin
    return kept, diagnostics
