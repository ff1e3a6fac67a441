"""Outcome labels: which of them is the case."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .messages import listed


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


def read_outcome(y: ArrayLike, case: Any = None, *, may_guess: bool = False) -> Outcome:
    """Check that `y` has two labels, and settle which is the case.

    0/1 and booleans need no `case`. Other labels do, unless `may_guess` allows the later one.
    """
    from sklearn.utils import column_or_1d  # slow to import, and a locked test never needs it

    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    y = column_or_1d(y.to_numpy() if isinstance(y, pd.Series) else y, warn=True)
    if (gaps := pd.isna(y) | pd.Series(y).isin([np.inf, -np.inf]).to_numpy()).any():
        raise ValueError(
            f"The outcome is missing (NaN or infinity) at positions {listed(np.flatnonzero(gaps))}."
            " Fill it in, or remove those subjects."
        )
    found = pd.unique(y)
    if len(found) > 2:
        continuous = y.dtype.kind == "f" and (found % 1 != 0).any()
        raise ValueError(
            f"Only binary classification is supported, but the outcome "
            f"{'is continuous' if continuous else f'has {len(found)} labels'}: {listed(found)}."
            " Recode it as cases and controls."
        )
    if len(found) < 2:
        raise ValueError(f"The outcome has one class only ({listed(found)}). Add the other class.")
    classes = np.unique(found)
    if case is None:
        if not may_guess and classes.tolist() != [0, 1]:
            raise ValueError(f"Say which label is the case: give `case` one of {listed(classes)}.")
        case = classes[1]
    elif case not in classes.tolist():
        raise ValueError(
            f"The outcome has no label {case!r}. Give `case` one of {listed(classes)}."
        )
    return Outcome(classes, classes[classes.tolist().index(case)], y == case)


def stated_case(estimator: Any, case: Any = None) -> Any:
    """`case`, or failing that the one given to `estimator` or to an estimator inside it."""
    if case is not None:
        return case
    parameters = estimator.get_params(deep=True)
    stated = (value for name, value in parameters.items() if name.rpartition("__")[2] == "case")
    return next((value for value in stated if value is not None), None)


def label_key(label: object) -> str:
    """What spellings of one label share: `Male` and ` male`; 1, 1.0 and `1`."""
    return " ".join(str(label).split()).casefold().removesuffix(".0")


def label_keys(labels: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(labels)
    keys = np.array([*(label_key(label) or None for label in distinct), None], dtype=object)
    return pd.Series(keys[codes], labels.index, dtype=object, name=labels.name)
