"""How many cases it takes to learn from a panel: in theory, and from a pilot study."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import integrate, optimize
from scipy.special import expit, logit

from ..base.checks import require_share
from ..base.result import Estimate, Result, tail_probabilities
from ..data.splits import Fold, make_folds, subsample
from ..fitting.cohort import Cohort
from ..fitting.estimators import stated_case
from ..runtime.seeds import Seed, spawn_seeds
from .comparison import interval_columns
from .cross_validation import gather, in_folds
from .evaluation import Evaluation
from .measures import BITS_PER_NAT, c_to_lambda_bits, lambda_bits_to_c

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class _Panel:
    """Independent normal markers, of which a share have normally distributed effects."""

    markers: int
    c_statistic: float
    nonzero_share: float
    controls_per_case: float

    def __post_init__(self) -> None:
        if not 0.5 < self.c_statistic < 1:
            raise ValueError(f"c_statistic must lie between 0.5 and 1, not {self.c_statistic!r}.")
        if not 0 < self.nonzero_share <= 1:
            raise ValueError(f"nonzero_share must lie in (0, 1], not {self.nonzero_share!r}.")
        if not (self.markers >= 1 and self.controls_per_case > 0):
            raise ValueError("markers and controls_per_case must be positive.")

    def share_learnt(self, cases: float) -> float:
        """The share of Λ reached by weighting each marker with its posterior mean effect."""
        share, lambda_nats = self.nonzero_share, c_to_lambda_bits(self.c_statistic) / BITS_PER_NAT
        effect_variance = 2 * lambda_nats / (share * self.markers)
        ratio = effect_variance * cases / (1 + 1 / self.controls_per_case)
        if share == 1 or ratio == 0:
            return ratio / (1 + ratio)
        log_odds_at_zero = logit(share) - math.log1p(ratio) / 2

        def recognised(u: float) -> float:
            return u * u * math.exp(-u * u / 2) * expit(log_odds_at_zero + ratio * u * u / 2)

        steepest = min(math.sqrt(max(-2 * log_odds_at_zero / ratio, 0)), 11)
        area = integrate.quad(recognised, 0, 12, points=[steepest])[0]
        return ratio / (1 + ratio) * area * math.sqrt(2 / math.pi)


def cases_needed(
    markers: int,
    c_statistic: float,
    nonzero_share: float = 1.0,
    information: float = 0.8,
    controls_per_case: float = 1.0,
) -> int:
    """The total number of cases needed to learn a share of a panel's information.

    It is a best case: the markers are taken to be independent and the spread of effects known.

    Parameters
    ----------
    markers : int
        How many markers will be measured.
    c_statistic : float
        What the panel would reach with unlimited training data.
    nonzero_share : float, default=1.0
        The share of markers that have any effect.
    information : float, default=0.8
        The share of Λ to be learnt.
    controls_per_case : float, default=1.0
        How many controls there are for each case.

    Returns
    -------
    int
        Cases; add `controls_per_case` times as many controls.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.cases_needed(markers=1000, c_statistic=0.9, nonzero_share=0.01)
    94
    """
    require_share(information, "information")
    panel = _Panel(markers, c_statistic, nonzero_share, controls_per_case)
    log_cases = optimize.brentq(lambda x: panel.share_learnt(math.exp(x)) - information, -30, 60)
    return math.ceil(math.exp(log_cases))


def theoretical_learning_curve(
    cases: ArrayLike,
    markers: int,
    c_statistic: float,
    nonzero_share: float = 1.0,
    controls_per_case: float = 1.0,
) -> pd.DataFrame:
    """What to expect from each number of cases, under the assumptions of `cases_needed`.

    Parameters
    ----------
    cases : array of float
        Sizes of study.
    markers : int
        How many markers will be measured.
    c_statistic : float
        The C that the panel would reach with unlimited training data.
    nonzero_share : float, default=1.0
        The share of markers that have any effect.
    controls_per_case : float, default=1.0
        How many controls there are for each case.

    Returns
    -------
    DataFrame
        The share of `information`, `lambda_bits` and `c_statistic` at each.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.theoretical_learning_curve([94], 1000, 0.9, 0.01)["information"].round(2).tolist()
    [0.8]
    """
    index = pd.Index(np.atleast_1d(cases), name="cases")
    if not (index >= 0).all():
        raise ValueError("cases cannot be negative.")
    panel = _Panel(markers, c_statistic, nonzero_share, controls_per_case)
    frame = pd.DataFrame({"information": [panel.share_learnt(count) for count in index]}, index)
    frame["lambda_bits"] = frame["information"] * c_to_lambda_bits(c_statistic)
    return frame.assign(c_statistic=frame["lambda_bits"].map(lambda_bits_to_c))


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Result):
    """Cross-validated Λ at several training sizes, and the curve a n / (b + n) through them.

    The form is exact only for many small effects. Its intervals reflect the test subjects, not
    that choice, so trust an extrapolation no further than a few times the pilot's size.

    Attributes
    ----------
    evaluations : dict
        An `Evaluation` for each mean number of training subjects.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> curve = bp.learning_curve(LogisticRegression(), X, y, shares=[0.25, 0.5, 1], cv=3)
    >>> curve.extrapolate(1000).columns.tolist()
    ['lambda_bits', 'lower', 'upper']
    """

    evaluations: dict[int, Evaluation]
    resampled_bits: np.ndarray  # (replicate, size); the first row is the estimate itself

    def _curves(self, subjects: np.ndarray) -> np.ndarray:
        """Least squares for every replicate at once: a has a closed form for each b of a grid."""
        sizes = np.array(list(self.evaluations), float)
        halfway = np.geomspace(1e-3, 1e3, 400) * sizes.max()
        shapes = sizes / (halfway[:, None] + sizes)
        limits = (self.resampled_bits @ shapes.T).clip(min=0) / np.vecdot(shapes, shapes)
        best = (limits**2 * np.vecdot(shapes, shapes)).argmax(axis=1)
        return limits[np.arange(len(best)), best, None] / (halfway[best, None] / subjects + 1)

    def extrapolate(self, subjects: float | Sequence[float]) -> pd.DataFrame:
        """Read the fitted curve.

        Parameters
        ----------
        subjects : float or sequence of float
            Training sizes.

        Returns
        -------
        DataFrame
            With the columns `lambda_bits`, `lower` and `upper`.
        """
        index = pd.Index(np.atleast_1d(subjects), name="subjects")
        if not (index > 0).all():
            raise ValueError("subjects must be positive.")
        curves = self._curves(index.to_numpy(dtype=float))
        tails = tail_probabilities(next(iter(self.evaluations.values())).confidence)
        table = np.column_stack([curves[0], *np.quantile(curves[1:], tails, axis=0)])
        return pd.DataFrame(table, index, ["lambda_bits", *Estimate._fields[1:]])

    def to_frame(self) -> pd.DataFrame:
        """What was measured.

        Returns
        -------
        DataFrame
            One row a training size.
        """
        rows = [
            interval_columns("lambda_bits", e.estimate("lambda_bits"))
            | {"fitted_bits": self.extrapolate(size).iloc[0, 0], "c_statistic": e.c_statistic}
            | {"calibration_slope": e.calibration_slope, "converged": e.converged}
            for size, e in self.evaluations.items()
        ]
        return pd.DataFrame(rows, pd.Index(self.evaluations, name="subjects"))

    def _heading(self) -> str:
        return "Cross-validated Λ by number of training subjects."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the measurements and the curve, to three times the largest size.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.evidence import learning_curve

        fitted = self.extrapolate(np.linspace(1, 3 * max(self.evaluations), 200).tolist())
        return learning_curve(self.to_frame(), fitted, ax)


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    shares: Sequence[float] = (0.2, 0.35, 0.5, 0.75, 1.0),
    cv: Any = 5,
    groups: Any = None,
    case: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> LearningCurve:
    """Cross-validate on nested `shares` of each fold's training subjects.

    Parameters
    ----------
    estimator : scikit-learn classifier
        It must give probabilities.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    shares : sequence of float, default=(0.2, 0.35, 0.5, 0.75, 1.0)
        At least three, each above 0 and at most 1.
    cv : int, array of shape (subjects,), splitter or list of (train, test), default=5
        A number of stratified folds, a fold label for each row, or the folds themselves.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay together, and count as one.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    LearningCurve
        It can be extrapolated.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> curve = bp.learning_curve(LogisticRegression(), X, y, shares=[0.25, 0.5, 1], cv=3)
    >>> len(curve.evaluations)
    3
    """
    if len(set(shares)) < 3 or not all(0 < share <= 1 for share in shares):
        raise ValueError("A curve needs at least three shares, each above 0 and at most 1.")
    cohort = Cohort.of(X, y, groups, stated_case(estimator, case), estimator, may_guess=True)
    cohort = cohort.for_judging(estimator)
    is_case = cohort.outcome.is_case
    whole = make_folds(is_case, cv, cohort.groups, random_state)
    seeds, evaluations = spawn_seeds(random_state, len(whole) + 1), {}
    for share in sorted(set(shares)):
        folds = [
            Fold(subsample(train, share, is_case, cohort.groups, seed), test)
            for (train, test), seed in zip(whole, seeds, strict=False)
        ]
        results = in_folds(estimator, cohort, folds, random_state).run(
            n_jobs, f"{share:.0%} of subjects"
        )
        size = round(np.mean([len(fold.train) for fold in folds]))
        evaluations[size] = gather(results, None, cohort, folds)
    # The sizes share their test subjects, so their errors are drawn together.
    statistics = [evaluation.data.measure("lambda_bits") for evaluation in evaluations.values()]
    subjects = np.arange(len(is_case)) if cohort.groups is None else cohort.groups
    influence = np.array([np.bincount(subjects, statistic.influence) for statistic in statistics])
    influence *= np.sqrt([[1 + e.data.sample.training_noise] for e in evaluations.values()])
    values = np.array([statistic.value for statistic in statistics])
    replicates = np.random.default_rng(seeds[-1]).multivariate_normal(
        values, influence @ influence.T, 2000
    )
    return LearningCurve(evaluations, np.vstack([values, replicates]))
