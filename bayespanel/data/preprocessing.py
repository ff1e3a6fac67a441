"""From a table to a design matrix, learning only from training subjects, never the outcome."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from .columns import Columns, column_list, require_columns
from .formula import CategoryTerm, Formula, NumericTerm, warn_of_unseen_levels
from .frames import as_frame, category_columns, numeric_values
from .labels import label_key, label_keys
from .messages import listed

TRANSFORMS = ("auto", "log", "none")
_LARGEST_LOGARITHM = 35  # above any assay's log2 intensity
_CELLS = 2**20  # described at a time, so that memory does not grow with the table


def _medians(values: np.ndarray) -> np.ndarray:
    """Column medians that ignore gaps; 0 for a column with no value."""
    known, ordered = (~np.isnan(values)).sum(axis=0), np.sort(values, axis=0)
    middle = np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]).clip(0), axis=0)
    return np.nan_to_num(middle.mean(axis=0))


def _logged(values: np.ndarray, floors: np.ndarray) -> np.ndarray:
    if (which := ~np.isnan(floors)).any():
        values[:, which] = np.log(np.maximum(values[:, which], floors[which]))
    return values


def _replace_limits(values: np.ndarray, below: np.ndarray, above: np.ndarray) -> None:
    if np.isinf(values).any():
        np.copyto(values, below, where=values == -np.inf)
        np.copyto(values, above, where=values == np.inf)


def _describe(frame: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """All that might be needed of some numeric columns, both as they are and logged."""
    values = numeric_values(frame, columns)
    measured = np.where(np.isinf(values), np.nan, values)
    low, high = (np.nan_to_num(extreme.reduce(measured)) for extreme in (np.fmin, np.fmax))
    below = np.where(low > 0, low / 2, low)
    _replace_limits(values, below, high)
    varies = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)) > 0
    median = _medians(values)
    np.copyto(values, median, where=np.isnan(values))
    # A value at or below 0 is logged as half the lowest positive measurement.
    floor = np.fmin.reduce(np.where(measured > 0, measured, np.nan)) / 2
    floor[low < 0] = np.nan
    described = {"low": low, "high": high, "below_limit": below, "log_floor": floor}
    for prefix, floors in ("", np.full_like(floor, np.nan)), ("log_", floor):
        values = _logged(values, floors)
        centre = values.mean(axis=0)
        deviations = values - centre
        squares = deviations * deviations
        spread = np.sqrt(squares.mean(axis=0))
        described |= {
            f"{prefix}fill": _logged(median[None].copy(), floors)[0],
            f"{prefix}centre": centre,
            # An infinite scale keeps a constant column at zero, whatever is scored later.
            f"{prefix}scale": np.where(
                varies, spread * np.sqrt(len(values) / (len(values) - 1)), np.inf
            ),
            f"{prefix}skewness": np.vecdot(squares.T, deviations.T)
            / (len(values) * spread**3 + 1e-300),
        }
    return pd.DataFrame(described, columns)


def _to_log(described: pd.DataFrame, transforms: pd.Series) -> pd.Series:
    """Which columns to log.

    "auto" logs a column with no negative value if its skewness is above 1 and logs reduce it.
    It spares a table that is on a log scale already, as Olink's NPX is: there some markers go
    negative and the typical marker is not skewed. Values too large to be logarithms are not spared.
    """
    negative, skewness, auto = described["low"] < 0, described["skewness"], transforms == "auto"
    if (impossible := negative & (transforms == "log")).any():
        raise ValueError(
            f"{listed(transforms.index[impossible])} cannot be logged: some values are negative."
            ' Use marker_transform="auto", or "none" for those markers.'
        )
    on_log_scale = negative[auto].any() and skewness[auto].median() < 0.5
    spared = on_log_scale & (described["high"] <= _LARGEST_LOGARITHM)
    helped = (skewness > 1) & (described["log_skewness"].abs() < 0.99 * skewness)
    return ((transforms == "log") | (auto & helped & ~spared)) & described["log_floor"].notna()


def _numeric_terms(frame: pd.DataFrame, transforms: pd.Series) -> pd.DataFrame:
    columns, width = transforms.index, max(_CELLS // len(frame), 1)
    starts = range(0, max(len(columns), 1), width)
    described = pd.concat([_describe(frame, columns[start : start + width]) for start in starts])
    to_log = _to_log(described, transforms)
    terms = described[["low", "high", "below_limit"]].assign(
        log_floor=described["log_floor"].where(to_log)
    )
    for name in "fill", "centre", "scale":
        terms[name] = described[f"log_{name}"].where(to_log, described[name])
    return terms.assign(column=columns, level="", reference="")


def _category_terms(values: pd.Series, is_covariate: bool) -> pd.DataFrame:
    """One indicator for each level but the commonest."""
    keys = label_keys(values).to_numpy()
    by_level = values.astype(str).str.strip().groupby(keys)
    counts = by_level.size().sort_values(ascending=False, kind="stable")
    if len(counts) > max(len(values) / 2, 10):
        raise ValueError(
            f"Column {values.name!r} is text that differs for most subjects, like an ID or a date."
            " Leave it out."
        )
    spellings = by_level.min()[counts.index].tolist()
    share = counts.to_numpy()[1:] / counts.sum()
    # A covariate's levels stay in log odds: scaling a rare one would all but remove its prior.
    scale = 1.0 if is_covariate else np.sqrt(share * (1 - share) * counts.sum() / (len(values) - 1))
    return pd.DataFrame(
        {
            "column": values.name,
            "level": spellings[1:],
            "reference": spellings[0] if spellings else "",
            "low": 0.0,
            "high": 1.0,
            "below_limit": 0.0,
            "log_floor": np.nan,
            "fill": share,
            "centre": share,
            "scale": scale,
        },
        index=[f"{values.name}[{level}]" for level in spellings[1:]],
    )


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

    def _transforms(self, frame: pd.DataFrame, markers: list[str]) -> pd.Series:
        stated = self.marker_transform
        if isinstance(stated, Mapping):
            require_columns(stated, frame.columns, "named in marker_transform")
        choices = list(stated.values()) if isinstance(stated, Mapping) else [stated]
        if unknown := [choice for choice in choices if choice not in TRANSFORMS]:
            raise ValueError(f"marker_transform takes {listed(TRANSFORMS)}, not {listed(unknown)}.")
        by_marker = (
            [stated.get(m, "auto") for m in markers] if isinstance(stated, Mapping) else stated
        )
        return pd.Series(by_marker, index=pd.Index(markers, dtype=object), dtype=object)

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        frame, covariates = as_frame(X), column_list(self.covariates)
        require_columns(covariates, frame.columns, "named as a covariate")
        require_columns(column_list(self.markers), frame.columns, "named as a marker")
        candidates = frame.columns if self.markers is None else column_list(self.markers)
        markers = pd.Index(candidates, dtype=object).difference(covariates, sort=False).tolist()
        columns = covariates + markers
        transforms = self._transforms(frame, markers).reindex(columns, fill_value="none")

        categories = category_columns(frame[columns])
        parts = [_numeric_terms(frame, transforms.drop(categories))]
        parts += [_category_terms(frame[name], name in covariates) for name in categories]
        terms = pd.concat([part for part in parts if len(part)] or parts[:1])
        order = pd.Index(columns, dtype=object).get_indexer(terms["column"])
        terms["role"] = np.where(order < len(covariates), "covariate", "marker")
        self.terms_ = terms.iloc[np.argsort(order, kind="stable")].rename_axis("term")
        return self

    def transform(self, X: Any) -> np.ndarray:
        frame, terms = as_frame(X), self.terms_
        is_number = (terms["level"] == "").to_numpy()
        design = numeric_values(frame, terms["column"][is_number].tolist())
        if not is_number.all():
            numbers, design = design, np.empty((len(frame), len(terms)), order="F")
            design[:, is_number] = numbers
        for name, levels in terms[~is_number].groupby("column", sort=False):
            require_columns([name], frame.columns, "needed by the model")
            keys = label_keys(frame[name])
            known = [label_key(level) for level in (levels["reference"].iloc[0], *levels["level"])]
            codes = pd.Index(known).get_indexer(keys)
            warn_of_unseen_levels(frame[name], (codes < 0) & keys.notna().to_numpy())
            indicators = np.where(
                codes[:, None] < 0, np.nan, codes[:, None] == range(1, len(known))
            )
            design[:, (terms["column"] == name).to_numpy()] = indicators
        _replace_limits(design, *terms[["below_limit", "high"]].to_numpy(dtype=float).T)
        design = _logged(design, terms["log_floor"].to_numpy(dtype=float))
        np.copyto(design, terms["fill"].to_numpy(dtype=float), where=np.isnan(design))
        design -= terms["centre"].to_numpy(dtype=float)
        design /= terms["scale"].to_numpy(dtype=float)
        return design

    @property
    def n_covariates(self) -> int:
        return int((self.terms_["role"] == "covariate").sum())

    def split(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unpenalised columns, after a column of ones; and the markers."""
        k = self.n_covariates
        return np.column_stack([np.ones(len(design)), design[:, :k]]), design[:, k:]

    def only(self, positions: np.ndarray) -> Self:
        """A fitted copy that makes these columns of the design, and needs no others."""
        subset = type(self).like(self)
        subset.terms_ = self.terms_.iloc[positions]
        return subset

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.terms_.index.to_numpy(dtype=object)

    def formula(self, intercept: float, positions: np.ndarray, coef: np.ndarray) -> Formula:
        """Restate a linear predictor in the design's columns `positions` in the table's units."""
        terms = self.terms_.iloc[positions]
        terms = terms.assign(slope=coef / terms["scale"].to_numpy(dtype=float))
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
                shared["log_floor"] = None if np.isnan(first.log_floor) else first.log_floor
                shared["training_range"] = first.low, first.high
                shared["below_limit"] = first.below_limit
                parts.append(NumericTerm(**shared, coefficient=first.slope))
        return Formula(intercept=intercept - (terms["slope"] * terms["centre"]).sum(), terms=parts)
