"""Outcome labels: which of them is the case."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .messages import listed

INDETERMINATE, NO_RESULT = "indeterminate", "no result"
NO_LEVEL, UNKNOWN_LEVEL = -1, -2


class Outcome(NamedTuple):
    classes: np.ndarray  # the two labels, sorted as scikit-learn sorts them
    case: Any
    is_case: np.ndarray

    @property
    def control(self) -> Any:
        return self.classes[int(self.classes[0] == self.case)]

    @property
    def labels(self) -> np.ndarray:
        return self.classes[(self.is_case == (self.classes[1] == self.case)).astype(int)]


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


def read_outcome(y: ArrayLike, case: Any = None, *, may_guess: bool = False) -> Outcome:
    """Check that `y` has two labels, and settle which is the case.

    0/1 and booleans need no `case`. Other labels do, unless `may_guess` allows the later one.
    """
    classes, codes = read_classes(y)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but the outcome has {len(classes)} labels: "
            f"{listed(classes)}. Recode it as cases and controls."
        )
    if case is None:
        if not may_guess and classes.tolist() != [0, 1]:
            raise ValueError(f"Say which label is the case: give `case` one of {listed(classes)}.")
        case = classes[1]
    elif case not in classes.tolist():
        raise ValueError(
            f"The outcome has no label {case!r}. Give `case` one of {listed(classes)}."
        )
    code = classes.tolist().index(case)
    return Outcome(classes, classes[code], codes == code)


def require_known_labels(labels: ArrayLike, classes: np.ndarray) -> None:
    if unknown := set(np.ravel(labels).tolist()) - set(classes.tolist()):
        raise ValueError(f"y has {listed(unknown)}; the model knows {listed(classes)}.")


def stated_case(estimator: Any, case: Any = None) -> Any:
    """`case`, or failing that the one given to `estimator` or to an estimator inside it."""
    if case is not None:
        return case
    parameters = estimator.get_params(deep=True)
    stated = (value for name, value in parameters.items() if name.rpartition("__")[2] == "case")
    return next((value for value in stated if value is not None), None)


def label_key(label: object) -> str:
    """What spellings of one label share: `Male` and ` male`; 1, 1.0 and `1`."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split())
    return text.casefold().removesuffix(".0").removesuffix(".")


def label_keys(labels: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(labels)
    keys = np.array([*(label_key(label) or None for label in distinct), None], dtype=object)
    return pd.Series(keys[codes], labels.index, dtype=object, name=labels.name)


def level_codes(labels: pd.Series, levels: list[str]) -> np.ndarray:
    """Each label's position among `levels`, or `NO_LEVEL` for a gap, or `UNKNOWN_LEVEL`."""
    codes, distinct = pd.factorize(labels)
    known = {label_key(level): number for number, level in enumerate(levels)} | {"": NO_LEVEL}
    numbers = [known.get(label_key(label), UNKNOWN_LEVEL) for label in distinct.tolist()]
    return np.array([*numbers, NO_LEVEL])[codes]
