"""Data for examples."""

from pathlib import Path

import pandas as pd
from sklearn import datasets

from ..base.files import csv_text, write_text


def load_breast_cancer() -> tuple[pd.DataFrame, pd.Series]:
    """The Wisconsin diagnostic data of Wolberg, Street and Mangasarian, from scikit-learn's copy.

    Returns
    -------
    X : DataFrame
        30 measurements of cell nuclei for 569 tumours.
    y : Series
        "malignant" or "benign" for each.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> int((y == "malignant").sum())
    212
    """
    data = datasets.load_breast_cancer(as_frame=True)
    return data.data, pd.Series(data.target_names[data.target], name="diagnosis")


def write_breast_cancer(path: Path) -> Path:
    """Write those data as a CSV file whose outcome column is "diagnosis". It replaces no other."""
    X, y = load_breast_cancer()
    text = csv_text(pd.concat([y, X], axis=1))
    if path.exists() and path.read_bytes().splitlines() != text.encode().splitlines():
        raise FileExistsError(f"{path} holds other data. Move it, or name another folder.")
    write_text(path, text)
    return path
