"""Any scoring classifier, with a cut-off that keeps a promise about one error rate."""

from typing import Any, Literal, Self, get_args

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from ..base.messages import listed
from ..fitting.cohort import Cohort
from ..fitting.design import at_no_site
from ..fitting.estimators import BinaryClassifier, adopt, case_scores, case_sign, stated_case
from ..runtime.runner import run_tasks
from ..runtime.seeds import Seed, spawn_seeds
from .cross_fitting import fit_and_cross_cut
from .held_out import FittedCutoffs, fit_and_cut, number_to_hold_out
from .targets import Target, require_target

Method = Literal["held-out", "cross-fitted"]


def check_method(wrapper: Any) -> None:
    if wrapper.method not in get_args(Method):
        raise ValueError(f"method takes {listed(get_args(Method))}, not {wrapper.method!r}.")
    if wrapper.complete_only and not hasattr(wrapper.estimator, "has_result"):
        raise ValueError("complete_only needs an estimator with has_result: a ProjectedClassifier.")


class CutoffClassifier(BinaryClassifier):
    """What the classifiers that cut another estimator's score have in common."""

    estimator: Any
    case: Any
    complete_only: bool
    estimator_: Any
    method: Method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.classifier_tags.poor_score = True  # it keeps a promise at the cost of accuracy
        return tags

    def _cohort(self, X: Any, y: Any, groups: Any) -> Cohort:
        check_method(self)
        cohort = Cohort.of(X, y, groups, stated_case(self), self)
        self._adopt_labels(cohort.outcome)
        self.cohort_prevalence_ = cohort.outcome.mean
        return cohort

    def _adopt(self, cut: FittedCutoffs) -> None:
        adopt(self, cut.estimator)
        self.split_, self.held_out_rows_ = cut, np.sort(np.concatenate(cut.held_out))

    def case_score(self, X: Any) -> np.ndarray:
        """The score that is cut.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            It rises towards the case.
        """
        check_is_fitted(self, "estimator_")
        return self._scores(self.estimator_, X)

    def _scores(self, fitted: Any, X: Any) -> np.ndarray:
        return case_scores(fitted, at_no_site(fitted, X), self.case_)


class NeymanPearsonClassifier(CutoffClassifier):
    """Set a cut-off on scores of protected subjects whom `estimator` was not fitted to.

    With probability at least `target.confidence`, the true sensitivity (or specificity) of the
    result is at least `target.level`, among subjects drawn like these.

    Parameters
    ----------
    estimator : classifier
        It needs `decision_function` or `predict_proba`.
    target : Sensitivity or Specificity
        The promise to keep.
    case : label, optional
        By default the estimator's. It is needed unless the labels are 0/1 or booleans.
    method : {"held-out", "cross-fitted"}, default="held-out"
        "held-out" keeps some protected subjects out of the fit, and is proved. "cross-fitted" fits
        to everyone, and sets the cut-off from five further fits that each leave out a fifth. It
        needs half as many subjects, and is checked by simulation, not proved.
    held_out : int, optional
        By default the number nearest to half of the class at which one more miss is allowed.
    n_splits : odd int, default=1
        Above 1, that many such classifiers vote. The guarantee is then not proved.
    complete_only : bool, default=False
        Set the cut-off on subjects who have all of the panel's values. The guarantee is then for
        such subjects; otherwise it covers everyone, with gaps filled in.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    threshold_ : float
        On the scale of `case_score`. A case is called at or above it for a sensitivity, and above
        it for a specificity.
    cutoff_ : Cutoff
        With the numbers held out and the bound achieved.
    estimator_ : estimator
        The fitted copy. With several splits every attribute is the first split's, and `members_`
        has them all.
    held_out_rows_ : array of int
        The positions of the rows that were drawn to set the cut-off.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> test = bp.NeymanPearsonClassifier(
    ...     LogisticRegression(), bp.Sensitivity(0.95), case="malignant"
    ... ).fit(X, y)
    >>> test.cutoff_.held_out, test.cutoff_.misses
    (93, 1)
    """

    def __init__(
        self,
        estimator: Any,
        target: Target,
        *,
        case: Any = None,
        method: Method = "held-out",
        held_out: int | None = None,
        n_splits: int = 1,
        complete_only: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.target = target
        self.case = case
        self.method = method
        self.held_out = held_out
        self.n_splits = n_splits
        self.complete_only = complete_only
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit a copy of the estimator, and set the cut-off.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,), or TimeToEvent
            Each row's outcome.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.

        Returns
        -------
        self
            Fitted.

        Raises
        ------
        TooFewSubjects
            If no cut-off can keep the promise.
        """
        if self.n_splits < 1 or self.n_splits % 2 == 0:
            raise ValueError(
                f"n_splits must be odd, so that no vote is tied; it is {self.n_splits}."
            )
        cohort = self._cohort(X, y, groups)
        seeds = spawn_seeds(self.random_state, self.n_splits)
        shared = clone(self.estimator), cohort, [require_target(self.target)]
        if self.method == "cross-fitted":
            if self.held_out is not None or self.n_splits > 1:
                raise ValueError('held_out and n_splits are for method="held-out" alone.')
            self.members_ = [fit_and_cross_cut(*shared, self.complete_only, seeds[0], self.n_jobs)]
        else:
            count = number_to_hold_out(cohort, self.target, self.held_out)
            tasks = [(*shared, [count], self.complete_only, seed) for seed in seeds]
            # A single split is no task, so that the estimator can use the cores.
            self.members_ = (
                run_tasks(fit_and_cut, tasks, n_jobs=self.n_jobs, label="Splits")
                if self.n_splits > 1
                else [fit_and_cut(*tasks[0])]
            )
        self._adopt(self.members_[0])
        self.cutoff_ = self.members_[0].cutoffs[0]
        self.cutoffs_, self.threshold_ = (self.cutoff_,), self.cutoff_.threshold
        return self

    def _margin(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "members_")
        margins = [m.cutoffs[0].margin(self._scores(m.estimator, X)) for m in self.members_]
        return np.median(margins, axis=0)  # of an odd number, so its sign is the majority's

    def decision_function(self, X: Any) -> np.ndarray:
        """The distance from the cut-off.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            Positive towards `classes_[1]`.
        """
        return self._margin(X) * case_sign(self, self.case_)

    def predict(self, X: Any) -> np.ndarray:
        """The calls that keep the promise.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            One of `classes_` for each.
        """
        is_case = self._margin(X) > 0
        return self._labels(is_case)
