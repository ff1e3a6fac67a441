"""Checks on class labels, of which there may be any number."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.messages import listed


def read_column(y: Any) -> np.ndarray:
    from sklearn.utils import column_or_1d  # slow to import, and a locked test never needs it

    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    return column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)


def read_classes(y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, of which there are at least two, and each row's position among them."""
    codes, found = pd.factorize(read_column(y))
    if (codes < 0).any():
        raise ValueError(
            f"The outcome is missing (NaN) at positions {listed(np.flatnonzero(codes < 0))}."
            " Fill it in, or remove those subjects."
        )
    if found.dtype.kind == "f" and not (
        np.isfinite(found).all() and (len(found) <= 2 or (found % 1 == 0).all())
    ):
        raise ValueError(
            f"The outcome is continuous or holds infinity: {listed(found, 3)}. Give class labels, "
            "or use PanelRegressor."
        )
    if len(found) < 2:
        raise ValueError(f"The outcome has one class only ({listed(found)}). Add the other class.")
    classes, positions = np.unique(found, return_inverse=True)
    return classes, positions[codes]


def require_known_labels(labels: ArrayLike, classes: np.ndarray) -> None:
    if unknown := set(np.ravel(labels).tolist()) - set(classes.tolist()):
        raise ValueError(f"y has {listed(unknown)}; the model knows {listed(classes)}.")


def upper_half(values: np.ndarray) -> np.ndarray:
    """Ties with the median go to whichever side leaves the two most alike in size."""
    above, from_there = values > np.median(values), values >= np.median(values)
    return above if abs(above.mean() - 0.5) <= abs(from_there.mean() - 0.5) else from_there
