"""Turn whatever an estimator is given into a frame with named columns of known kind."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .cells import parse_cells
from .columns import find_columns, require_columns
from .messages import listed


def as_frame(X: Any) -> pd.DataFrame:
    """A frame with distinct text names. The columns of an array are called x0, x1, ..."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        from sklearn.utils import check_array  # slow to import, and a locked test never needs it

        X = pd.DataFrame(check_array(X, ensure_all_finite="allow-nan")).add_prefix("x")
    frame = X.set_axis(X.columns.map(str), axis=1)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(f"More than one column is called {listed(repeated)}. Rename or drop them.")
    return frame


def training_frame(estimator: Any, X: Any, y: Any) -> pd.DataFrame:
    """`as_frame`, recording on `estimator` the columns that scikit-learn expects it to."""
    frame = as_frame(X)
    require_aligned(y, X if hasattr(X, "shape") else frame, "X")
    estimator.n_features_in_ = frame.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if hasattr(X, "columns"):
        estimator.feature_names_in_ = frame.columns.to_numpy(dtype=object)
    return frame


def scoring_frame(estimator: Any, X: Any) -> pd.DataFrame:
    """Columns match by name if both `X` and the training table had names; otherwise by position."""
    frame, names = as_frame(X), getattr(estimator, "feature_names_in_", None)
    if names is not None and hasattr(X, "columns"):
        return frame
    if frame.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {frame.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return frame.set_axis(
        [f"x{j}" for j in range(frame.shape[1])] if names is None else names, axis=1
    )


def as_rows(X: Any) -> Any:
    """`X` in a form that `take_rows` can index, keeping any column names."""
    if hasattr(X, "tocsr"):
        return X.tocsr()
    return as_frame(X) if hasattr(X, "to_pandas") else X if hasattr(X, "shape") else np.asarray(X)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return None if X is None else X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _not_numeric(frame: pd.DataFrame) -> pd.Index:
    return frame.columns[[dtype.kind not in "biuf" for dtype in frame.dtypes]]


def category_columns(frame: pd.DataFrame) -> list[str]:
    """The columns of text. A column that is mostly numbers is not one, whatever else it holds."""
    return [
        name
        for name in _not_numeric(frame)
        if isinstance(frame[name].dtype, pd.CategoricalDtype)
        or not parse_cells(frame[name]).mostly_numbers
    ]


def numeric_values(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """The columns as floats: NaN for a gap, and an infinity for beyond an unstated limit."""
    require_columns(columns, frame.columns, "needed by the model")
    frame = frame[list(columns)]
    text = _not_numeric(frame)
    numbers = frame.drop(columns=text).reindex(columns=frame.columns) if len(text) else frame
    values = numbers.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if (infinite := np.isinf(values).any(axis=0)).any():
        raise ValueError(f"Column {listed(frame.columns[infinite])} holds infinity. Correct it.")
    for name in text:
        values[:, frame.columns.get_loc(name)], _, unread = parse_cells(frame[name])
        if unread.any():
            raise ValueError(
                f"Column {name!r} should hold numbers, but has "
                f"{listed(frame[name][unread].unique())} (rows {listed(frame.index[unread], 5)}). "
                "Write each as a number, as <LOD if it is below the detection limit, or as an "
                "empty cell if it is unknown."
            )
    return values


def require_aligned(y: Any, other: Any, name: str) -> None:
    """Rows pair by position, so two indexes that hold the same names must agree in order."""
    n_rows, n_labels = np.shape(other)[:1], np.asarray(y).shape[:1]
    if n_rows != n_labels:
        raise ValueError(
            f"{name} has {sum(n_rows)} rows but y has {sum(n_labels)}. They must match."
        )
    indexed = isinstance(y, pd.Series) and isinstance(other, pd.Series | pd.DataFrame)
    if indexed and not y.index.equals(other.index) and set(y.index) == set(other.index):
        raise ValueError(
            f"y and {name} list the same subjects in different orders. Sort them alike."
        )


def row_index(rows: Any, n_rows: int) -> pd.Index:
    return rows.index if isinstance(rows, pd.Series | pd.DataFrame) else pd.RangeIndex(n_rows)


def subject_index(table: pd.DataFrame, id: str | None) -> pd.Index:
    """What names each row in the output: the `id` column, a named index, or its number from 1."""
    if id is not None:
        return pd.Index(table[find_columns([id], table.columns, "named as id")[0]])
    return table.index if table.index.name else pd.RangeIndex(1, len(table) + 1, name="row")
