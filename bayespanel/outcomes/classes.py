"""Checks on class labels, of which there may be any number."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.messages import listed


def read_classes(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, of which there are at least two, and each row's position among them."""
    from sklearn.utils import column_or_1d  # slow to import, and a locked test never needs it

    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    codes, found = pd.factorize(
        column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    )
    if (codes < 0).any():
        raise ValueError(
            f"The outcome is missing (NaN) at positions {listed(np.flatnonzero(codes < 0))}."
            " Fill it in, or remove those subjects."
        )
    if found.dtype.kind == "f" and not (
        np.isfinite(found).all() and (len(found) <= 2 or (found % 1 == 0).all())
    ):
        raise ValueError(
            f"The outcome is continuous or holds infinity: {listed(found, 3)}. Give class labels."
        )
    if len(found) < 2:
        raise ValueError(f"The outcome has one class only ({listed(found)}). Add the other class.")
    classes, positions = np.unique(found, return_inverse=True)
    return classes, positions[codes]


def require_known_labels(labels: ArrayLike, classes: np.ndarray) -> None:
    if unknown := set(np.ravel(labels).tolist()) - set(classes.tolist()):
        raise ValueError(f"y has {listed(unknown)}; the model knows {listed(classes)}.")
