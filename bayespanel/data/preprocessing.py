"""From a table to a design matrix, learning only from training subjects, never the outcome."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from .columns import Columns, column_list, require_columns
from .formula import (
    PRINTED_DIGITS,
    CategoryTerm,
    Formula,
    NumericTerm,
    as_printed,
    warn_of_unseen_levels,
)
from .frames import as_frame, category_columns, numeric_values
from .labels import UNKNOWN_LEVEL, level_codes
from .messages import listed
from .terms import Terms, category_terms, joined, logged, numeric_terms, replace_limits

TRANSFORMS = ("auto", "log", "none")


class Preprocessor(TransformerMixin, BaseEstimator):
    """Code categories, take logs, fill gaps and standardise.

    Parameters
    ----------
    covariates, markers, marker_transform
        As for `PanelClassifier`.

    Attributes
    ----------
    terms_ : DataFrame
        One row for each column of the design, covariates first, with all that was learnt of it.
    arrays_ : dict of arrays
        The same, by column.
    """

    def __init__(
        self,
        *,
        covariates: Columns = None,
        markers: Columns = None,
        marker_transform: str | Mapping[str, str] = "auto",
    ) -> None:
        self.covariates = covariates
        self.markers = markers
        self.marker_transform = marker_transform

    @classmethod
    def like(cls, model: Any) -> Self:
        """The preprocessor that an estimator's own settings describe."""
        return cls(
            covariates=model.covariates,
            markers=model.markers,
            marker_transform=model.marker_transform,
        )

    def _transforms(self, frame: pd.DataFrame, markers: list[str]) -> dict[str, str]:
        stated = self.marker_transform
        if isinstance(stated, Mapping):
            require_columns(stated, frame.columns, "named in marker_transform")
        choices = list(stated.values()) if isinstance(stated, Mapping) else [stated]
        if unknown := [choice for choice in choices if choice not in TRANSFORMS]:
            raise ValueError(f"marker_transform takes {listed(TRANSFORMS)}, not {listed(unknown)}.")
        if isinstance(stated, Mapping):
            return {name: stated.get(name, "auto") for name in markers}
        return dict.fromkeys(markers, stated)

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        frame, covariates = as_frame(X), column_list(self.covariates)
        available = dict.fromkeys(frame.columns.tolist())
        candidates = list(available) if self.markers is None else column_list(self.markers)
        require_columns(covariates, available, "named as a covariate")
        require_columns(candidates, available, "named as a marker")
        transforms = self._transforms(frame, candidates) | dict.fromkeys(covariates, "none")
        place = {name: j for j, name in enumerate(dict.fromkeys(covariates + candidates))}
        categories = category_columns(frame, list(place))
        for name in categories:
            del transforms[name]
        parts = [category_terms(frame[name], name in covariates) for name in categories]
        terms = joined([numeric_terms(frame, transforms), *parts])
        places = np.array([place[name] for name in terms["column"]], int)
        terms["role"] = np.where(places < len(covariates), "covariate", "marker").astype(object)
        order = np.argsort(places, kind="stable")
        self.arrays_: Terms = {name: values[order] for name, values in terms.items()}
        return self

    @property
    def terms_(self) -> pd.DataFrame:
        return pd.DataFrame(self.arrays_).set_index("term")

    @terms_.setter
    def terms_(self, terms: pd.DataFrame) -> None:
        self.arrays_ = {str(name): cells.to_numpy() for name, cells in terms.reset_index().items()}

    def transform(self, X: Any) -> np.ndarray:
        frame, terms = as_frame(X), self.arrays_
        is_number = terms["level"] == ""
        design = numeric_values(frame, terms["column"][is_number].tolist())
        if not is_number.all():
            numbers, design = design, np.empty((len(frame), len(is_number)), order="F")
            design[:, is_number] = numbers
        for name, group in groupby(np.flatnonzero(~is_number), terms["column"].__getitem__):
            require_columns([name], frame.columns, "needed by the model")
            at = list(group)
            levels = [terms["reference"][at[0]], *terms["level"][at]]
            codes = level_codes(cells := frame[name], levels)
            warn_of_unseen_levels(cells, codes == UNKNOWN_LEVEL)
            indicators = codes[:, None] == range(1, len(levels))
            design[:, at] = np.where(codes[:, None] < 0, np.nan, indicators)
        replace_limits(design, terms["below_limit"], terms["high"])
        design = logged(design, terms["log_floor"])
        np.copyto(design, terms["fill"], where=np.isnan(design))
        design -= terms["centre"]
        design /= terms["scale"]
        return design

    @property
    def n_covariates(self) -> int:
        return int((self.arrays_["role"] == "covariate").sum())

    def split(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unpenalised columns, after a column of ones; and the markers."""
        k = self.n_covariates
        return np.column_stack([np.ones(len(design)), design[:, :k]]), design[:, k:]

    def only(self, positions: np.ndarray) -> Self:
        """A fitted copy that makes these columns of the design, and needs no others."""
        subset = type(self).like(self)
        subset.arrays_ = {name: values[positions] for name, values in self.arrays_.items()}
        return subset

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.arrays_["term"].copy()

    def formula(self, intercept: float, positions: np.ndarray, coef: np.ndarray) -> Formula:
        """Restate a linear predictor in the design's columns `positions` in the table's units."""
        terms = self.only(positions).terms_
        terms["slope"] = [as_printed(slope) for slope in coef / terms["scale"].to_numpy()]
        by_column: dict[str, list[Any]] = {}
        for row in terms[np.isfinite(terms["scale"])].itertuples():
            by_column.setdefault(row.column, []).append(row)
        parts: list[NumericTerm | CategoryTerm] = []
        for column, rows in by_column.items():
            first = rows[0]
            shared: dict[str, Any] = {"column": column, "role": first.role}
            shared["points_if_missing"] = sum(row.slope * row.fill for row in rows)
            if first.level:
                levels = {first.reference: 0.0} | {row.level: row.slope for row in rows}
                parts.append(CategoryTerm(**shared, levels=levels))
            else:
                shared["log_floor"] = (
                    None if np.isnan(first.log_floor) else as_printed(first.log_floor)
                )
                shared["training_range"] = first.low, first.high
                shared["below_limit"] = first.below_limit
                parts.append(NumericTerm(**shared, coefficient=first.slope))
        intercept -= (terms["slope"] * terms["centre"]).sum()
        return Formula(intercept=round(intercept, PRINTED_DIGITS), terms=parts)
