"""Turn whatever an estimator is given into a frame with named columns of known kind."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..base.messages import listed
from .cells import parse_cells
from .columns import find_columns, require_columns
from .levels import label_keys

SETTLED = "bayespanel categories"
_FEW_LEVELS = 10
_BLOCK_CELLS = 2**20


def as_frame(X: Any) -> pd.DataFrame:
    """A frame with distinct text names. The columns of an array are called x0, x1, ..."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        from sklearn.utils import check_array  # slow to import, and a locked test never needs it

        X = pd.DataFrame(check_array(X, ensure_all_finite="allow-nan")).add_prefix("x")
    named = X.columns.inferred_type == "string" and not X.columns.hasnans
    frame = X if named else X.set_axis(X.columns.map(str), axis=1)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise ValueError(f"More than one column is called {listed(repeated)}. Rename or drop them.")
    return frame


def as_table(data: Any) -> pd.DataFrame:
    """`as_frame`; but an AnnData gives `obs`, as columns that describe samples, and then `X`."""
    if hasattr(data, "obs") and hasattr(data, "to_df"):
        described = list(map(str, data.obs.columns))
        index = data.obs.index.rename(data.obs.index.name or "sample")
        data = pd.concat([data.obs.set_axis(index), data.to_df().set_axis(index)], axis=1)
        data.attrs = {"bayespanel": json.dumps({"descriptors": described})}
    return as_frame(data)


def training_frame(estimator: Any, X: Any, y: Any) -> pd.DataFrame:
    """`as_frame`, recording on `estimator` the columns that scikit-learn expects it to."""
    frame = as_frame(X)
    require_aligned(y, X if hasattr(X, "shape") else frame, "X")
    return noting_columns(estimator, X, frame)


def noting_columns(estimator: Any, X: Any, frame: pd.DataFrame) -> pd.DataFrame:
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


def is_numeric(frame: pd.DataFrame) -> np.ndarray:
    """Which columns are stored as numbers or booleans."""
    return np.array([dtype.kind in "biuf" for dtype in frame.dtypes.tolist()], bool)


def _positions(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    where = {name: position for position, name in enumerate(frame.columns.tolist())}
    require_columns(columns, where, "needed by the model")
    return np.array([where[name] for name in columns], int)


def category_columns(frame: pd.DataFrame, columns: Sequence[str] | None = None) -> list[str]:
    """The columns of text. A column that is mostly numbers is not one, whatever else it holds."""
    positions = np.arange(frame.shape[1]) if columns is None else _positions(frame, columns)
    text = (frame.iloc[:, j] for j in positions[~is_numeric(frame)[positions]])
    return [
        cells.name
        for cells in text
        if isinstance(cells.dtype, pd.CategoricalDtype) or not parse_cells(cells).mostly_numbers
    ]


def column_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """At least one. Work on a block at a time needs no copy of a large table."""
    width = max(_BLOCK_CELLS // max(n_rows, 1), 1)
    return [slice(start, start + width) for start in range(0, n_columns or 1, width)]


def numeric_values(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """The columns as floats: NaN for a gap, and an infinity for beyond an unstated limit."""
    positions = _positions(frame, columns)
    numeric = is_numeric(frame)[positions]
    whole, stored_as_numbers = (
        np.empty((len(frame), len(positions)), order="F"),
        np.flatnonzero(numeric),
    )
    for part in column_blocks(len(frame), len(stored_as_numbers)):
        numbers = frame.take(positions[at := stored_as_numbers[part]], axis=1)
        whole[:, at] = values = numbers.to_numpy(dtype=float, na_value=np.nan)
        if (infinite := np.isinf(values).any(axis=0)).any():
            names = listed(numbers.columns[infinite])
            raise ValueError(f"Column {names} holds infinity. Correct it.")
    for j in np.flatnonzero(~numeric):
        cells = frame.iloc[:, positions[j]]
        parsed = parse_cells(cells)
        whole[:, j], unread = parsed.values, parsed.unread
        if unread.any():
            raise ValueError(
                f"Column {cells.name!r} should hold numbers, but has "
                f"{listed(cells[unread].unique())} (rows {listed(frame.index[unread], 5)}). "
                "Write each as a number, as <LOD if it is below the detection limit, or as an "
                "empty cell if it is unknown."
            )
    return whole


def _is_indexed(rows: Any) -> bool:
    return isinstance(getattr(rows, "index", None), pd.Index)


def require_aligned(y: Any, other: Any, name: str) -> None:
    """Rows pair by position, so two indexes that hold the same names must agree in order."""
    n_rows, n_labels = np.shape(other)[:1], (y if hasattr(y, "shape") else np.asarray(y)).shape[:1]
    if n_rows != n_labels:
        raise ValueError(
            f"{name} has {sum(n_rows)} rows but y has {sum(n_labels)}. They must match."
        )
    indexed = _is_indexed(y) and _is_indexed(other)
    if indexed and not y.index.equals(other.index) and set(y.index) == set(other.index):
        raise ValueError(
            f"y and {name} list the same subjects in different orders. Sort them alike."
        )


def row_index(rows: Any, n_rows: int) -> pd.Index:
    return rows.index if _is_indexed(rows) else pd.RangeIndex(n_rows)


def subject_index(table: pd.DataFrame, id: str | None) -> pd.Index:
    """What names each row in the output: the `id` column, a named index, or its number from 1."""
    if id is not None:
        return pd.Index(table[find_columns([id], table.columns, "named as id")[0]])
    return table.index if table.index.name else pd.RangeIndex(1, len(table) + 1, name="row")


def has_too_many_levels(n_levels: int, n_rows: int) -> bool:
    return n_levels > max(n_rows / 2, _FEW_LEVELS)


def with_settled_kinds(X: Any) -> Any:
    """`X` with what its whole columns show marked on it, so that every fold agrees.

    A category that holds some numbers becomes categorical. One with many levels, but not too many,
    is listed in `attrs`, as a fold has fewer rows for them.
    """
    if not isinstance(X, pd.DataFrame) or X.columns.has_duplicates:
        return X
    parsed = {name: parse_cells(X[name]) for name in X.columns[~is_numeric(X)]}
    text = [name for name, cells in parsed.items() if not cells.mostly_numbers]
    mixed = [name for name in text if not np.isnan(parsed[name].values).all()]
    sizes = {name: X[name].nunique() for name in text}
    many = [n for n in text if sizes[n] > _FEW_LEVELS and not has_too_many_levels(sizes[n], len(X))]
    if mixed or many:
        X = X.astype(dict.fromkeys(mixed, "category"))
        X.attrs = X.attrs | {SETTLED: (*X.attrs.get(SETTLED, ()), *map(str, many))}
    return X


def has_values(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Which rows have no gap in these columns."""
    categories = category_columns(frame, columns)
    numbers = numeric_values(frame, [name for name in columns if name not in categories])
    levels = [label_keys(frame[name]).notna() for name in categories]
    return np.asarray(np.column_stack([~np.isnan(numbers), *levels]).all(axis=1))
