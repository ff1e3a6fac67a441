"""The inner loop of the score and kernel rankings, which vectorises across resampled labels."""

from functools import partial
from pathlib import Path

import numpy as np

from ...runtime.machine_code import cached, folder_for


@partial(cached, folder=folder_for((Path(__file__),)), nogil=True, error_model="numpy")
def squared_norms(
    uniforms: np.ndarray, risks: np.ndarray, features: np.ndarray, whitening: np.ndarray
) -> np.ndarray:
    """For each candidate and sample, |whitening @ features' (labels - risks)| squared.

    Sample i's labels are uniforms[:, i] < risks. Every sample goes through the same operations in
    the same order, so equal labels give equal results to the last bit. `features` and `whitening`
    have one entry for each candidate, or one for all.
    """
    (n_subjects, n_samples), n_features = uniforms.shape, features.shape[2]
    norms = np.zeros((len(risks), n_samples))
    sums, mixed = np.empty((n_features, n_samples), np.float32), np.empty(n_samples)
    labels, zero = np.empty((4, n_samples), np.float32), np.float32(0)
    for t in range(len(risks)):
        own, matrix, risk = features[t % len(features)], whitening[t % len(whitening)], risks[t]
        sums[:] = 0
        # Subjects are padded to a multiple of four, and taken four at a time.
        for j in range(0, n_subjects, 4):
            for row in range(4):
                for i in range(n_samples):
                    labels[row, i] = np.float32(1) if uniforms[j + row, i] < risk[j + row] else zero
            for k in range(n_features):
                a, b, c, d = own[j, k], own[j + 1, k], own[j + 2, k], own[j + 3, k]
                for i in range(n_samples):
                    sums[k, i] += (a * labels[0, i] + b * labels[1, i]) + (
                        c * labels[2, i] + d * labels[3, i]
                    )
        expected = np.zeros(n_features)
        for j in range(n_subjects):
            for k in range(n_features):
                expected[k] += own[j, k] * risk[j]
        for row in range(n_features):
            mixed[:] = 0
            for k in range(n_features):
                if matrix[row, k] != 0:
                    for i in range(n_samples):
                        mixed[i] += matrix[row, k] * (sums[k, i] - expected[k])
            for i in range(n_samples):
                norms[t, i] += mixed[i] * mixed[i]
    return norms
