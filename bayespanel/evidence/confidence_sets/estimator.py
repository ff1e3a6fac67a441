"""The confidence set as an estimator: membership, p-values, intervals and bands."""

from copy import copy
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from ...base.messages import listed
from ...data.frames import numeric_values, scoring_frame, training_frame
from ...data.splits import hold_out
from ...fitting.per_row import TakesGroups
from ...outcomes.reading import read_outcome
from ...runtime.seeds import Seed, generator, spawn_seeds
from .extent import extreme_members
from .families import Family, Logistic
from .goodness import best_fits, family_p_value, inverse_information
from .ranking import Resamples, kernel_features, nearest_neighbours

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS = 2**17  # candidates times subjects, ranked at once


class ConfidenceSet(TakesGroups, BaseEstimator):
    """The parameters of a risk function that the data do not reject.

    The set holds the true parameters with probability exactly `level`, at any sample size, if
    the family holds the true risk, subjects were recruited regardless of outcome, and the markers
    and fixed parameters were not chosen on these subjects. It need not be convex or connected.

    Parameters
    ----------
    level : float, default=0.95
        The chance that the set holds the truth.
    family : Family, optional
        One of `bayespanel.families`; by default `Logistic()`.
    ranking : {"score", "neighbours", "kernel"}, default="score"
        How a sample's disagreement with a candidate is measured. It changes the set's size, not its
        coverage. "score" gives the smallest sets; the others can also detect a wrong family.
    resamples : int, optional
        Samples ranked, the real one included. `level` times it must be whole. By default the fewest
        such from 200.
    neighbours : int, optional
        By default the square root of the number of subjects, up to 50.
    case : label, optional
        The label of a case. 0/1 and booleans need none.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    estimate_ : Series
        The parameters of greatest likelihood, by name and in the order that `theta` takes.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> region = bp.ConfidenceSet(case="malignant").fit(X[["mean radius"]], y)
    >>> bool(region.contains([0, 0])), bool(region.contains(region.estimate_))
    (False, True)
    """

    def __init__(
        self,
        level: float = 0.95,
        *,
        family: Family | None = None,
        ranking: Literal["score", "neighbours", "kernel"] = "score",
        resamples: int | None = None,
        neighbours: int | None = None,
        case: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.level = level
        self.family = family
        self.ranking = ranking
        self.resamples = resamples
        self.neighbours = neighbours
        self.case = case
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.classifier_tags = True, ClassifierTags(multi_class=False)
        return tags

    def _sample_count(self) -> int:
        unit = Fraction(self.level).limit_denominator(10_000).denominator
        count = -(-200 // unit) * unit if self.resamples is None else self.resamples
        if (
            not 0 < self.level < 1
            or count < 2
            or abs(self.level * count - round(self.level * count)) > 1e-9
        ):
            raise ValueError(
                "level must lie between 0 and 1, and level times resamples must be a whole number."
            )
        return count

    def _values(self, frame: pd.DataFrame) -> np.ndarray:
        values = numeric_values(frame, self._columns)
        if (gaps := ~np.isfinite(values).all(axis=1)).any():
            raise ValueError(
                f"Rows {listed(frame.index[gaps])} lack a value (NaN), and filling gaps would not "
                "be exact. Remove them."
            )
        return values

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Draw the random numbers that all answers share.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            A few columns of numbers, with no gaps.
        y : array of shape (subjects,)
            Each row's label.
        groups : array of shape (subjects,), optional
            Who each row came from. One row of each subject is taken at random.

        Returns
        -------
        self
            Fitted.
        """
        if self.ranking not in ("score", "neighbours", "kernel"):
            raise ValueError(
                f'ranking takes "score", "neighbours" or "kernel", not {self.ranking!r}.'
            )
        if not isinstance(self.family, Family | None):
            raise ValueError(
                "family takes one of bayespanel.families; wrap a function as Custom(risk, start)."
            )
        # Coverage holds for any labels, so a sample that happens to have one class must be allowed.
        labels = np.ravel(y)
        one_class = self.case is None and set(labels.tolist()) in ({0}, {1})
        is_case = labels == 1 if one_class else read_outcome(y, self.case).is_case
        count, frame = self._sample_count(), training_frame(self, X, y)
        seed, self._search_seed = spawn_seeds(self.random_state, 2)
        rng, self._columns = generator(seed), list(frame.columns)
        # Shuffled, so that a table sorted by outcome cannot decide who is whose neighbour.
        rows = rng.permutation(hold_out(np.ones(len(frame), bool), len(frame), groups, rng).test)
        self._X, self._is_case = self._values(frame)[rows], is_case[rows]
        self.family_ = Logistic() if self.family is None else self.family
        self._resamples = Resamples.draw(self._is_case, count, rng)
        if self.ranking == "neighbours":
            self._nearest = nearest_neighbours(self._X, self.neighbours)
        elif self.ranking == "kernel":
            self._features = kernel_features(self._X)
        start = pd.Series(self.family_.start(self._X, self._is_case, self._columns)).rename_axis(
            "parameter"
        )
        best = best_fits(self.family_, self._X, self._is_case[None] * 1.0, start.to_numpy(float))
        self.estimate_ = pd.Series(best[0], start.index, name="estimate")
        return self

    def _rank(self, theta: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            risks = 1 / (1 + np.exp(-self.family_.log_odds(theta, self._X)))
        invalid = np.isnan(risks).any(axis=1)
        risks[invalid] = 0.5
        if self.ranking == "score":
            discrepancy = self._resamples.score(risks, self.family_.gradient(theta, self._X))
        elif self.ranking == "kernel":
            discrepancy = self._resamples.kernel(risks, self._features)
        else:
            discrepancy = self._resamples.neighbours(risks, self._nearest)
        return np.where(invalid, 0.0, self._resamples.p_values(discrepancy))

    def p_value(self, theta: ArrayLike) -> Any:
        """The exact p-value of each parameter vector.

        Parameters
        ----------
        theta : array of shape (..., parameters)
            In the order of `estimate_`.

        Returns
        -------
        float or array
            One for each vector.
        """
        check_is_fitted(self, "estimate_")
        names, values = self.estimate_.index, np.atleast_1d(np.asarray(theta, dtype=float))
        if values.shape[-1] != len(names) or not np.isfinite(values).all():
            raise ValueError(f"theta must hold finite values of {listed(names)}, in that order.")
        flat, size = values.reshape(-1, len(names)), max(_CELLS // len(self._X), 1)
        ranked = [self._rank(flat[start : start + size]) for start in range(0, len(flat), size)]
        return np.concatenate([[], *ranked]).reshape(values.shape[:-1])[()]

    def contains(self, theta: ArrayLike) -> Any:
        """Whether the set holds one parameter vector, or each of many. This is exact.

        Parameters
        ----------
        theta : array of shape (..., parameters)
            In the order of `estimate_`.

        Returns
        -------
        bool or array
            One for each vector.
        """
        return self.p_value(theta) > 1 - self.level + 1e-9

    def _covariance(self) -> np.ndarray:
        best = self.estimate_.to_numpy()[None]
        risk = expit(self.family_.log_odds(best, self._X))
        return inverse_information(self.family_.gradient(best, self._X), risk)[0]

    def _extreme_members(self, directions: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        around = self.estimate_.to_numpy(), self._covariance(), self.level
        return extreme_members(self.contains, *around, directions, generator(self._search_seed))

    def intervals(self) -> pd.DataFrame:
        """Each parameter's range over the set. The ranges hold together, so are wider than usual.

        They are found by search, and so can be slightly too narrow. An end that was not found is
        infinite.

        Returns
        -------
        DataFrame
            With the columns `estimate`, `lower` and `upper`.
        """
        check_is_fitted(self, "estimate_")
        members, (upwards, downwards) = self._extreme_members(np.eye(len(self.estimate_)))
        lower, upper = (
            np.where(downwards, -np.inf, members.min(axis=0)),
            np.where(upwards, np.inf, members.max(axis=0)),
        )
        return self.estimate_.to_frame().assign(lower=lower, upper=upper)

    def risk_band(self, X: Any) -> pd.DataFrame:
        """The range of each row's risk over the set: a simultaneous band, found by search.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        DataFrame
            With the columns `risk`, `lower` and `upper`.
        """
        check_is_fitted(self, "estimate_")
        frame, best = scoring_frame(self, X), self.estimate_.to_numpy()[None]
        values = self._values(frame)
        directions = np.unique(self.family_.gradient(best, values)[0], axis=0)
        members, _ = self._extreme_members(directions[:: len(directions) // 200 + 1])
        risks = expit(self.family_.log_odds(members, values))
        columns = {"risk": expit(self.family_.log_odds(best, values)[0])}
        return pd.DataFrame(
            columns | {"lower": risks.min(axis=0), "upper": risks.max(axis=0)}, frame.index
        )

    def goodness_of_fit(self) -> float:
        """Test whether the family holds the true risk.

        Returns
        -------
        float
            A p-value, which is approximate.
        """
        check_is_fitted(self, "estimate_")
        return family_p_value(
            self.family_,
            self._X,
            self.estimate_.to_numpy(),
            self._resamples,
            kernel_features(self._X),
        )

    def p_value_grid(self, points: int = 80) -> pd.DataFrame:
        """For two parameters, p-values around the set.

        Parameters
        ----------
        points : int, default=80
            Along each side.

        Returns
        -------
        DataFrame
            The first parameter runs across, and the second down.
        """
        limits = self.intervals()
        if len(limits) != 2:
            raise ValueError(
                f"A picture of the set needs two free parameters, not {len(limits)}. Use "
                "`intervals`."
            )
        far = 20 * np.sqrt(np.diag(self._covariance()))
        low, high = (
            np.maximum(limits["lower"], self.estimate_ - far),
            np.minimum(limits["upper"], self.estimate_ + far),
        )
        across, down = np.linspace(low - 0.2 * (high - low), high + 0.2 * (high - low), points).T
        p_values = self.p_value(np.stack(np.meshgrid(across, down), axis=2))
        return pd.DataFrame(
            p_values, pd.Index(down, name=limits.index[1]), pd.Index(across, name=limits.index[0])
        )

    def _levels(self, levels: ArrayLike | None) -> list[float]:
        chosen = (
            [x for x in (0.5, 0.8) if x < self.level] + [self.level] if levels is None else levels
        )
        if not all(0 < level <= self.level for level in np.ravel(chosen)):
            raise ValueError(f"levels must lie between 0 and the set's own, {self.level}.")
        return sorted(np.ravel(chosen).tolist(), reverse=True)

    def plot(self, ax: "Axes | None" = None, levels: ArrayLike | None = None) -> "Axes":
        """Nested sets in the plane of two free parameters.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        levels : sequence of float, optional
            Up to the set's own; by default 0.5, 0.8 and that.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ...plots.confidence_sets import nested_sets

        return nested_sets(self.p_value_grid(), self._levels(levels), self.estimate_, ax)

    def plot_band(
        self, ax: "Axes | None" = None, levels: ArrayLike | None = None, label: str = ""
    ) -> "Axes":
        """The matching bands of risk against one marker. Reuse `ax` to compare families.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        levels : sequence of float, optional
            Up to the set's own; by default 0.5, 0.8 and that.
        label : str, default=""
            For the legend.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ...plots.confidence_sets import nested_bands

        check_is_fitted(self, "estimate_")
        if len(self._columns) != 1:
            raise ValueError("A band can be drawn against one marker only. Use `risk_band`.")
        grid = pd.DataFrame({self._columns[0]: np.linspace(self._X.min(), self._X.max(), 60)})
        grid.index = pd.Index(grid.iloc[:, 0])
        bands = {
            level: copy(self).set_params(level=level).risk_band(grid)
            for level in self._levels(levels)
        }
        return nested_bands(bands, label, ax)
