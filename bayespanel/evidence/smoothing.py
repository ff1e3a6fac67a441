"""Gaussian kernel densities on a grid, for one variable or thousands at once."""

import numpy as np
from scipy import fft
from scipy.optimize import brentq
from scipy.stats import iqr


def binned(position: np.ndarray, size: int, weight: np.ndarray | float = 1.0) -> np.ndarray:
    """Share each row's values, given in grid steps, between neighbouring points; (row, size)."""
    left = np.minimum(position.astype(int), size - 2)
    cell = (left + size * np.arange(len(position))[:, None]).ravel()
    onward, total = (position - left) * weight, size * len(position)
    counts = np.bincount(cell, (weight - onward).ravel(), total)
    counts += np.bincount(cell + 1, onward.ravel(), total)
    return counts.reshape(-1, size)


def smoothed(counts: np.ndarray, bandwidth: np.ndarray | float) -> np.ndarray:
    """Convolve each row with a Gaussian whose `bandwidth` is in steps of a circular grid."""
    frequency = 2 * np.pi * fft.rfftfreq(counts.shape[-1])
    spread = np.maximum(np.reshape(bandwidth, (-1, 1)), 1.5)  # narrower kernels would ring
    transfer = np.exp(-0.5 * (frequency * spread) ** 2)
    return fft.irfft(fft.rfft(counts) * transfer, counts.shape[-1]).clip(min=0)


def sheather_jones(values: np.ndarray) -> float:
    """Sheather and Jones's (1991) solve-the-equation bandwidth; 0 if the values are all alike."""
    n, size = len(values), 2048
    if n < 3 or np.ptp(values) < 1e-9:
        return 0.0
    scale = min(values.std(ddof=1), iqr(values) / 1.349) or values.std(ddof=1)
    step = np.ptp(values) / (size - 1)
    counts = binned((values[None] - values.min()) / step, size)[0]
    pairs = fft.irfft(np.abs(fft.rfft(counts, 2 * size)) ** 2)[:size]
    pairs[1:] *= 2

    def roughness(order: int, pilot: float) -> float:
        """The integrated square of the density's derivative of this order."""
        distance = np.arange(size) * step / pilot
        hermite = np.polynomial.hermite_e.hermeval(distance, [0] * (2 * order) + [1])
        total = pairs @ (hermite * np.exp(-0.5 * distance**2))
        return abs(total) / (np.sqrt(2 * np.pi) * n * n * pilot ** (2 * order + 1))

    ratio = roughness(2, 1.24 * scale * n ** (-1 / 7)) / roughness(3, 1.23 * scale * n ** (-1 / 9))

    def mismatch(bandwidth: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * bandwidth ** (5 / 7)
        return (2 * np.sqrt(np.pi) * n * roughness(2, pilot)) ** -0.2 - bandwidth

    widest = 2 * values.std(ddof=1) * n**-0.2
    if mismatch(widest / 200) <= 0 or mismatch(widest) >= 0:  # as with heavily tied values
        return float(0.9 * scale * n**-0.2)
    return float(brentq(mismatch, widest / 200, widest))
