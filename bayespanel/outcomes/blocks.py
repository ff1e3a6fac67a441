"""Sites and matched sets, within which effects are estimated."""

import numpy as np
from scipy.sparse import csr_array


def centred_within(
    design: np.ndarray, blocks: np.ndarray, weight: np.ndarray, first: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The design less each block's means, from the column `first` on; and those means."""
    shares = weight / np.bincount(blocks, weight).clip(1e-300)[blocks]
    means = csr_array((shares, (blocks, np.arange(len(blocks))))) @ design
    means[:, :first] = 0
    centred = design - means.astype(design.dtype)[blocks]
    # What is left of a column that is constant within blocks is only rounding.
    centred[:, np.abs(centred[weight > 0]).max(axis=0, initial=0) < 1e-5] = 0
    return centred, means
