"""From a table to a design matrix, learning only from training subjects, never the outcome."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..base.messages import listed
from ..data.columns import Columns, column_list, require_columns
from ..data.frames import as_frame, category_columns, noting_columns, scoring_frame
from ..data.splits import row_shares
from ..outcomes.outcome import checked_weights
from .bends import SHAPES, Bends
from .categories import Categories
from .formula import Formula
from .numbers import Numbers
from .scales import LOG_IF_POSSIBLE, TRANSFORMS
from .terms import PRINTED_DIGITS, Terms, as_printed

KINDS: tuple[type[Terms], ...] = (Numbers, Categories, Bends)


class Preprocessor(TransformerMixin, BaseEstimator):
    """Code categories, limit wild values, take logs, fill gaps and standardise.

    Parameters
    ----------
    covariates : list of str, optional
        Columns that come first in the design.
    markers : list of str, optional
        By default every other column.
    marker_transform : {"auto", "log", "none"} or a dict of them by column, default="auto"
        "auto" takes logs of skewed concentrations. All but "none" hold wild values within limits.
    marker_shape : {"auto", "linear"}, default="linear"
        "auto" lets each marker's slope change at one or two knots.

    Attributes
    ----------
    terms_ : DataFrame
        One row for each column of the design, with all that was learnt of it: covariates, markers,
        and then bends.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> preprocessor = bp.Preprocessor(markers=["mean area", "mean texture"]).fit(X)
    >>> preprocessor.transform(X).shape
    (569, 2)
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        *,
        covariates: Columns = None,
        markers: Columns = None,
        marker_transform: str | Mapping[str, str] = "auto",
        marker_shape: str = "linear",
    ) -> None:
        self.covariates = covariates
        self.markers = markers
        self.marker_transform = marker_transform
        self.marker_shape = marker_shape

    @classmethod
    def like(cls, model: Any) -> Self:
        """The preprocessor that an estimator's own settings describe."""
        return cls(
            covariates=model.covariates,
            markers=model.markers,
            marker_transform=model.marker_transform,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _roles(self, frame: pd.DataFrame) -> dict[str, str]:
        covariates, available = column_list(self.covariates), dict.fromkeys(frame.columns.tolist())
        markers = list(available) if self.markers is None else column_list(self.markers)
        require_columns(covariates, available, "named as a covariate")
        require_columns(markers, available, "named as a marker")
        roles = dict.fromkeys(covariates + markers, "marker")
        return roles | dict.fromkeys(covariates, "covariate")

    def _transforms(self, frame: pd.DataFrame, roles: Mapping[str, str]) -> dict[str, str]:
        stated = self.marker_transform
        if isinstance(stated, Mapping):
            require_columns(stated, frame.columns, "named in marker_transform")
        choices = list(stated.values()) if isinstance(stated, Mapping) else [stated]
        if unknown := [choice for choice in choices if choice not in TRANSFORMS]:
            raise ValueError(f"marker_transform takes {listed(TRANSFORMS)}, not {listed(unknown)}.")
        if isinstance(stated, Mapping):
            return {name: stated.get(name, "auto") for name in roles}
        if stated != "log":
            return dict.fromkeys(roles, stated)
        # What is asked of every marker is done to the covariates that allow it.
        return {name: "log" if roles[name] == "marker" else LOG_IF_POSSIBLE for name in roles}

    def fit(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn each column's terms.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : None, optional
            Ignored: nothing is learnt from the outcome.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.
        sample_weight : array of shape (subjects,), optional
            How many subjects each row counts as.

        Returns
        -------
        self
            Fitted.
        """
        if self.marker_shape not in SHAPES:
            raise ValueError(f"marker_shape takes {listed(SHAPES)}, not {self.marker_shape!r}.")
        frame = noting_columns(self, X, as_frame(X))
        roles = self._roles(frame)
        transforms = self._transforms(frame, roles)
        categories = {name: roles[name] for name in category_columns(frame, list(roles))}
        numbers = {name: role for name, role in roles.items() if name not in categories}
        weight = row_shares(np.zeros(len(frame)), groups)
        if (stated := checked_weights(sample_weight, frame)) is not None:
            weight = weight * stated
        if not weight.all():
            frame, weight = frame[weight > 0], weight[weight > 0]
        lines = Numbers.fit(frame, numbers, transforms, weight)
        bends = Bends.of(lines, frame, weight, self.marker_shape == "auto")
        kinds = [lines, Categories.fit(frame, categories, weight), bends]
        place = {name: j for j, name in enumerate(roles)}
        places = [place[name] + len(place) * (t is bends) for t in kinds for name in t.column]
        # Which of the terms, laid kind after kind, each column of the design is.
        self.kinds_, self.order_ = kinds, np.argsort(places, kind="stable")
        return self

    def of_terms(self, name: str) -> np.ndarray:
        """A field of `Terms`, such as "scale", for each column of the design."""
        return np.concatenate([getattr(terms, name) for terms in self.kinds_])[self.order_]

    def _placed(self) -> Iterator[tuple[Terms, np.ndarray]]:
        """Each kind of term that is in use, with its positions in the design."""
        ends = np.cumsum([len(terms.term) for terms in self.kinds_])
        for terms, at in zip(self.kinds_, np.split(self.order_.argsort(), ends), strict=False):
            if len(at):
                yield terms, at

    @property
    def terms_(self) -> pd.DataFrame:
        arrays = [terms.arrays() for terms in self.kinds_]
        sizes = [len(terms.term) for terms in self.kinds_]
        table = {"kind": np.repeat(np.array([t.kind for t in self.kinds_], object), sizes)}
        for name, example in {name: a for own in arrays for name, a in own.items()}.items():
            absent = "" if example.dtype == object else np.nan
            table[name] = np.concatenate(
                [
                    own.get(name, np.full(size, absent, example.dtype))
                    for own, size in zip(arrays, sizes, strict=True)
                ]
            )
        return pd.DataFrame(table).iloc[self.order_].set_index("term")

    @terms_.setter
    def terms_(self, table: pd.DataFrame) -> None:
        table = table.reset_index()
        rows = [np.flatnonzero(table["kind"] == kind.kind) for kind in KINDS]
        self.kinds_ = [k.from_frame(table.iloc[at]) for k, at in zip(KINDS, rows, strict=True)]
        self.order_ = np.concatenate(rows).argsort()

    def transform(self, X: Any) -> np.ndarray:
        """Make the design, in the form that `set_output` asks for.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects, terms)
            Standardised, with gaps filled in.
        """
        check_is_fitted(self, "kinds_")
        return self.design(
            scoring_frame(self, X) if hasattr(self, "n_features_in_") else as_frame(X)
        )

    def design(self, frame: pd.DataFrame, dtype: Any = float) -> np.ndarray:
        """The same, always as an array, from a frame that has the columns by name."""
        design = np.empty((len(frame), len(self.order_)), dtype, order="F")
        for terms, at in self._placed():
            for part in terms.blocks(len(frame)):
                design[:, at[part]] = terms.take(part).expand(frame)
        return design

    def gaps(self, X: Any) -> dict[str, np.ndarray]:
        """For each column that lacks some values, the rows that lack one."""
        frame = as_frame(X)
        found: dict[str, np.ndarray] = {}
        for terms, _ in self._placed():
            for part in [] if terms is self.bends else terms.blocks(len(frame)):
                lacking = np.isnan((own := terms.take(part)).values(frame))
                some = lacking.any(axis=0)
                found |= dict(zip(own.column[some], lacking.T[some], strict=True))
        return found

    @property
    def n_covariates(self) -> int:
        return int((self.of_terms("role") == "covariate").sum())

    @property
    def bends(self) -> Bends:
        return self.kinds_[-1]  # type: ignore[return-value]

    @property
    def n_straight(self) -> int:
        """How many columns come before the bends."""
        return len(self.order_) - len(self.bends.term)

    def split(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unpenalised columns, after a column of ones; and the markers."""
        k = self.n_covariates
        return np.column_stack([np.ones(len(design)), design[:, :k]]), design[:, k:]

    def only(self, positions: np.ndarray) -> Self:
        """A fitted copy that makes these columns of the design, and needs no others."""
        subset = type(self).like(self)
        chosen, start, subset.kinds_, rows = self.order_[positions], 0, [], []
        for terms in self.kinds_:
            rows.append(np.flatnonzero((chosen >= start) & (chosen < start + len(terms.term))))
            subset.kinds_.append(terms.take(chosen[rows[-1]] - start))
            start += len(terms.term)
        subset.order_ = np.concatenate(rows).argsort()
        return subset

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of the design.

        Parameters
        ----------
        input_features : list of str, optional
            Ignored.

        Returns
        -------
        array of shape (terms,)
            A column of the table, one of its levels, or one of its bends.
        """
        check_is_fitted(self, "kinds_")
        return self.of_terms("term")

    def formula(self, intercept: float, positions: np.ndarray, coef: np.ndarray) -> Formula:
        """Restate a linear predictor in the design's columns `positions` in the table's units."""
        varies = np.isfinite(self.of_terms("scale")[positions])
        used = self.only(positions[varies])
        slopes = np.array([as_printed(x) for x in coef[varies] / used.of_terms("scale")])
        intercept -= slopes @ used.of_terms("centre")
        parts: dict[str, Any] = {}
        for terms, at in used._placed():
            if isinstance(terms, Bends):
                for j, name in enumerate(terms.column):
                    parts[name], constant = terms.bend(j, parts[name], slopes[at[j]])
                    intercept += constant
            else:
                parts |= {part.column: part for part in terms.export(slopes[at])}
        return Formula(
            intercept=round(intercept, PRINTED_DIGITS),
            terms=[parts[name] for name in dict.fromkeys(used.of_terms("column"))],
        )
