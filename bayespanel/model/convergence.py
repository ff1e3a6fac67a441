"""Rank-normalised split R-hat and bulk ESS (Vehtari and others 2021), for many quantities at once.

ArviZ gives the same numbers one quantity at a time, which would take longer than most fits.
Arrays here are (quantity, chain, draw).
"""

from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.special import ndtri


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


@lru_cache(maxsize=8)
def _normal_scores(count: int) -> np.ndarray:
    return ndtri((np.arange(1, count + 1) - 0.375) / (count + 0.25)).astype(np.float32)


def _rank_normalised(draws: np.ndarray) -> np.ndarray:
    flat = draws.reshape(len(draws), -1)
    scores = np.empty(flat.shape, np.float32)
    for row, order in zip(scores, np.argsort(flat, axis=1), strict=True):
        row[order] = _normal_scores(len(row))
    return scores.reshape(draws.shape)


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance within chains, and the estimate of the whole variance that adds their spread."""
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / chains.shape[2]) + chains.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(chains: np.ndarray) -> np.ndarray:
    within, whole = _variances(chains)
    return np.sqrt(whole / within)


def _ess(chains: np.ndarray) -> np.ndarray:
    n_chains, length = chains.shape[1:]
    size = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(chains - chains.mean(axis=2, keepdims=True), size)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    autocovariance = fft.irfft(power, size)[:, : length - length % 2] / length
    within, whole = _variances(chains)
    correlation = 1 - (within[:, None] - autocovariance) / whole[:, None]
    correlation[:, 0] = 1
    # Geyer's rule: sum pairs of lags while they stay positive, and never let them rise.
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    total = n_chains * length
    return total / np.maximum(2 * pairs.clip(min=0).sum(axis=1) - 1, 1 / np.log10(total))


def r_hat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R-hat (the worse of bulk and tails) and bulk ESS. What never moved gets infinity and 0."""
    chains = _halves(draws)
    bulk = _rank_normalised(chains)
    tails = _rank_normalised(np.abs(chains - np.median(chains, axis=(1, 2), keepdims=True)))
    moved = (np.ptp(chains, axis=2) > 0).all(axis=1)
    r_hat = np.maximum(_r_hat(bulk), _r_hat(tails))
    return np.where(moved, r_hat, np.inf), np.where(moved, _ess(bulk), 0.0)


def screen(draws: np.ndarray) -> np.ndarray:
    """A cheap sign of slow mixing for draws of shape (chain, draw, quantity); larger is slower.

    It is the variance of the means of ten batches a chain, over the variance of the draws.
    """
    n_chains, length, n_quantities = draws.shape
    n_batches = min(10, length)
    batches = draws[:, : length - length % n_batches].reshape(
        n_chains, n_batches, length // n_batches, n_quantities
    )
    means = batches.mean(axis=2)
    squares = np.einsum("cbdq,cbdq->cbq", batches, batches) / batches.shape[2]
    variance = squares.mean(axis=(0, 1), dtype=float) - means.mean(axis=(0, 1), dtype=float) ** 2
    return means.var(axis=(0, 1)) / np.maximum(variance, 1e-30)
