"""NP-ROC bands: what a promise in one class costs in the other (Tong and others 2018)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv
from sklearn.base import clone

from ..base.result import Result, tail_probabilities
from ..data.splits import ThreeWaySplit, count_subjects
from ..fitting.cohort import Cohort
from ..fitting.estimators import diagnostics_of, stated_case
from ..runtime.runner import run_tasks
from ..runtime.seeds import Seed, spawn_seeds
from .held_out import split_three_ways

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ALPHAS = np.arange(1, 1000) / 1000
Protected = Literal["cases", "controls"]


@dataclass(frozen=True, repr=False, eq=False)
class NPROC(Result):
    """For each error rate alpha promised in one class, bounds on the other class's accuracy.

    Each bound holds at one alpha with probability `confidence`. Averaged over several splits
    they are smoother, but that is not proved.

    Attributes
    ----------
    lower : array of shape (999,)
        At alpha = 0.001, 0.002, ...
    upper : array of shape (999,)
        The same.

    Examples
    --------
    >>> import bayespanel as bp
    >>> band = bp.np_roc_from_scores(range(100, 200), range(100))
    >>> len(band.better_than(bp.np_roc_from_scores(range(100), range(100))))
    1
    """

    lower: np.ndarray
    upper: np.ndarray
    protect: Protected
    confidence: float
    diagnostics: tuple[Any, ...] = ()

    @property
    def other_name(self) -> str:
        return "specificity" if self.protect == "cases" else "sensitivity"

    def better_than(self, other: "NPROC") -> list[tuple[float, float]]:
        """The ranges of alpha in which this band lies wholly above the other.

        Parameters
        ----------
        other : NPROC
            It must protect the same class.

        Returns
        -------
        list of (float, float)
            The first and last alpha of each range.
        """
        if other.protect != self.protect:
            raise ValueError("The two bands must protect the same class.")
        edges = np.flatnonzero(np.diff(self.lower > other.upper, prepend=False, append=False))
        return [(float(ALPHAS[a]), float(ALPHAS[b - 1])) for a, b in edges.reshape(-1, 2)]

    def choose_alpha(self, at_least: float | None = None) -> float:
        """The smallest alpha whose lower bound reaches `at_least`; by default the best by Youden.

        The choice has seen these subjects, so a guarantee at that alpha needs others.

        Parameters
        ----------
        at_least : float, optional
            The accuracy that is wanted in the other class.

        Returns
        -------
        float
            An error rate to promise.
        """
        if at_least is None:
            return float(ALPHAS[np.argmax(self.lower - ALPHAS)])
        if not (self.lower >= at_least).any():
            raise ValueError(f"No alpha assures a {self.other_name} of {at_least}. Ask for less.")
        return float(ALPHAS[np.argmax(self.lower >= at_least)])

    def to_frame(self) -> pd.DataFrame:
        """The band.

        Returns
        -------
        DataFrame
            `lower` and `upper` for each alpha.
        """
        return pd.DataFrame(
            {"lower": self.lower, "upper": self.upper}, pd.Index(ALPHAS, name="alpha")
        )

    def _display(self) -> pd.DataFrame:
        return self.to_frame().loc[[0.01, 0.05, 0.1, 0.2, 0.3, 0.5]]

    def _heading(self) -> str:
        return (
            f"Held-out bounds on {self.other_name} when at most alpha of {self.protect} are missed."
        )

    def plot(self, ax: "Axes | None" = None, label: str | None = None) -> "Axes":
        """Draw the band.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        label : str, optional
            For the legend.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.decision import np_roc_band

        return np_roc_band(self.to_frame(), self.protect, self.other_name, label, ax)


def _protects_cases(protect: str, confidence: float) -> bool:
    tail_probabilities(confidence)
    if protect not in ("cases", "controls"):
        raise ValueError(f'protect takes "cases" or "controls", not {protect!r}.')
    return protect == "cases"


def np_roc_from_scores(
    cases: ArrayLike, controls: ArrayLike, protect: Protected = "cases", confidence: float = 0.95
) -> NPROC:
    """The band from the scores of cases and of controls that the score was not trained on.

    Parameters
    ----------
    cases : array of float
        Their scores, which rise towards the case.
    controls : array of float
        The same.
    protect : {"cases", "controls"}, default="cases"
        The class whose error rate is promised.
    confidence : float, default=0.95
        With which each bound holds.

    Returns
    -------
    NPROC
        The band.

    Examples
    --------
    >>> import bayespanel as bp
    >>> band = bp.np_roc_from_scores(range(100, 200), range(100))
    >>> band.choose_alpha(at_least=0.9)
    0.03
    """
    by_class = [np.asarray(scores, dtype=float) for scores in (controls, cases)]
    if not all(
        scores.ndim == 1 and scores.size and np.isfinite(scores).all() for scores in by_class
    ):
        raise ValueError("Each class needs at least one score, and all must be finite.")
    # From here on the protected class has the low scores.
    flipped = _protects_cases(protect, confidence)
    protected, other = (np.sort(-s) for s in by_class[::-1]) if flipped else map(np.sort, by_class)
    n, m = len(protected), len(other)
    thresholds, counts = np.unique(protected, return_counts=True)
    ranks = np.cumsum(counts)  # tied scores give one cut-off, which has the highest of their ranks
    alphas = betaincinv(n - ranks + 1, ranks, confidence)
    missed = np.searchsorted(other, thresholds, side="right")
    worst = np.where(missed < m, betaincinv(missed + 1, np.maximum(m - missed, 1), confidence), 1)
    best = np.where(
        missed > 0, betaincinv(np.maximum(missed, 1), m - missed + 1, 1 - confidence), 0
    )
    first = np.searchsorted(-alphas, -ALPHAS)  # the lowest threshold that keeps each promise
    return NPROC(1 - np.append(worst, 1)[first], 1 - np.append(0, best)[first], protect, confidence)


def _split_scores(
    estimator: Any, cohort: Cohort, split: ThreeWaySplit, seed: int
) -> tuple[Any, ...]:
    fitted = cohort.making_up_for(*split[1:]).fit(estimator, split.train, seed)
    scores = [cohort.scores(fitted, rows) for rows in split[1:]]
    return *scores, diagnostics_of(fitted)


def np_roc(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    protect: Protected = "cases",
    confidence: float = 0.95,
    n_splits: int = 1,
    groups: Any = None,
    case: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> NPROC:
    """Train on half of each class and bound the errors on the other half, for every alpha.

    Parameters
    ----------
    estimator : classifier
        It needs `decision_function` or `predict_proba`.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    protect : {"cases", "controls"}, default="cases"
        The class whose error rate is promised.
    confidence : float, default=0.95
        With which each bound holds.
    n_splits : int, default=1
        Above 1, the bands of so many splits are averaged.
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
    NPROC
        The band.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> band = bp.np_roc(LogisticRegression(), X, y, case="malignant")
    >>> bool(band.to_frame().loc[0.1, "lower"] > 0.6)
    True
    """
    _protects_cases(protect, confidence)
    if n_splits < 1:
        raise ValueError("n_splits must be at least 1.")
    cohort = Cohort.of(X, y, groups, stated_case(estimator, case), estimator)
    count = count_subjects(cohort.outcome.is_case & cohort.outcome.fair, cohort.groups) // 2
    tasks = [
        (clone(estimator), cohort, split_three_ways(cohort, True, count, seed), seed)
        for seed in spawn_seeds(random_state, n_splits)
    ]
    results = run_tasks(_split_scores, tasks, n_jobs=n_jobs, label="NP-ROC")
    bands = [
        np_roc_from_scores(cases, controls, protect, confidence) for cases, controls, _ in results
    ]
    lower, upper = np.mean([(band.lower, band.upper) for band in bands], axis=0)
    return NPROC(lower, upper, protect, confidence, tuple(d for *_, each in results for d in each))
