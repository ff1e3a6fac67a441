"""A three-way test: rule out, indeterminate or rule in, with a promise about both error rates."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..runtime.seeds import Seed, spawn_seeds
from .abstaining import MayReject
from .cross_fitting import fit_and_cross_cut
from .cutoff import Cutoff
from .held_out import fit_and_cut, number_to_hold_out
from .targets import Sensitivity, Specificity, Target
from .umbrella import CutoffClassifier, Method


def share_confidence(sensitivity: Sensitivity, specificity: Specificity) -> list[Target]:
    """Two targets that together hold at the confidence that both state.

    The cut-offs come from different subjects, so their chances of holding multiply.
    """
    if not (isinstance(sensitivity, Sensitivity) and isinstance(specificity, Specificity)):
        raise ValueError("A grey zone takes a Sensitivity and a Specificity, in that order.")
    if sensitivity.confidence != specificity.confidence:
        raise ValueError("The two targets must state the same confidence: it is for both together.")
    return [
        replace(target, confidence=target.confidence**0.5) for target in (sensitivity, specificity)
    ]


def as_cut(targets: list[Any]) -> list[Target]:
    """One target as it stands; or two, each at the confidence that its own cut-off needs."""
    return share_confidence(*targets) if len(targets) == 2 else targets


def uncrossed(rule_out: Cutoff, rule_in: Cutoff) -> tuple[Cutoff, Cutoff]:
    """Where the cut-offs cross, any one between them keeps both promises; take the middle."""
    if rule_out.threshold <= rule_in.threshold:
        return rule_out, rule_in
    middle = (rule_out.threshold + rule_in.threshold) / 2
    return replace(rule_out, threshold=middle), replace(rule_in, threshold=middle)


class GreyZoneClassifier(MayReject, CutoffClassifier):
    """Two cut-offs on one score, with "indeterminate" between them.

    With the targets' confidence, both hold together: at most 1 - sensitivity of cases are ruled
    out, and at most 1 - specificity of controls are ruled in. Indeterminate subjects count
    against neither. If the cut-offs cross, both move to their midpoint and the zone vanishes.

    Parameters
    ----------
    estimator : classifier
        It needs `decision_function` or `predict_proba`.
    sensitivity : Sensitivity
        The promise for ruling out.
    specificity : Specificity
        The promise for ruling in, at the same confidence.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.
    method : {"held-out", "cross-fitted"}, default="held-out"
        The first is proved. The second needs fewer subjects, and is checked by simulation.
    complete_only : bool, default=False
        Promise only for subjects who have all of the panel's values, as a locked test does.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    cutoffs_ : (Cutoff, Cutoff)
        A score below the first is ruled out, and one above the second is ruled in.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> targets = bp.Sensitivity(0.9), bp.Specificity(0.9)
    >>> test = bp.GreyZoneClassifier(LogisticRegression(), *targets, case="malignant")
    >>> X = X[["mean texture"]]
    >>> bool(test.fit(X, y).reject(X).any())
    True
    """

    def __init__(
        self,
        estimator: Any,
        sensitivity: Sensitivity,
        specificity: Specificity,
        *,
        case: Any = None,
        method: Method = "held-out",
        complete_only: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.case = case
        self.method = method
        self.complete_only = complete_only
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit a copy of the estimator, and set both cut-offs.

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
        targets, cohort = (
            share_confidence(self.sensitivity, self.specificity),
            self._cohort(X, y, groups),
        )
        shared, seed = (self.estimator, cohort, targets), spawn_seeds(self.random_state, 1)[0]
        if self.method == "cross-fitted":
            cut = fit_and_cross_cut(*shared, self.complete_only, seed, self.n_jobs)
        else:
            counts = [number_to_hold_out(cohort, target, both_classes=True) for target in targets]
            cut = fit_and_cut(*shared, counts, self.complete_only, seed)
        self._adopt(cut)
        self.cutoffs_ = uncrossed(*cut.cutoffs)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A label for everyone: in the grey zone, that of the nearer cut-off. See `reject`.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            One of `classes_` for each.
        """
        scores, (rule_out, rule_in) = self.case_score(X), self.cutoffs_
        return self._labels(rule_out.margin(scores) + rule_in.margin(scores) > 0)

    def certainty(self, X: Any) -> np.ndarray:
        """How far outside the grey zone each score lies; negative inside it.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            Positive where an answer is given.
        """
        scores, (rule_out, rule_in) = self.case_score(X), self.cutoffs_
        return np.maximum(-rule_out.margin(scores), rule_in.margin(scores))
