"""Linear classifiers that learn when to give no answer."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ...base.messages import listed
from ...data.frames import scoring_frame, training_frame
from ...data.splits import class_folds, subjects_of
from ...features.preprocessor import Preprocessor
from ...fitting.per_row import TakesGroups
from ...outcomes.classes import read_classes
from ...outcomes.reading import read_outcome
from ...runtime.blas import single_threaded_blas
from ...runtime.seeds import Seed
from ..abstaining import MayReject
from .measures import require_cost
from .methods import METHODS, CostSensitive
from .training import LinearScores, Supervision

PENALTIES = tuple(np.geomspace(1, 1e-5, 11))


class RejectingClassifier(MayReject, TakesGroups, ClassifierMixin, BaseEstimator):
    """Minimise errors plus `cost` for each subject left without an answer. Any number of classes.

    The scores are linear in the standardised columns, and are not probabilities. For other
    shapes, put a feature map such as `Nystroem` before it in a Pipeline.

    Parameters
    ----------
    cost : float, default=0.1
        Of a rejection, where an error costs 1; at most 0.5.
    method : str, default="hinge"
        "hinge", "sigmoid" and "logistic" train one cost-sensitive score a class, and answer when
        exactly one is positive. "softmax" thresholds tempered probabilities, "defer" learns an
        output for rejection, and "angle" uses a bent hinge.
    penalty : float or "auto", default="auto"
        The ridge penalty per subject. "auto" picks it by inner cross-validation of the risk.
    flip_rate : float, default=0.0
        The known share of training labels that were changed at random to another class.
    positive_prior : float, optional
        For positive-unlabelled data: the share of cases in the population. Rows labelled `case` are
        then cases, and the other rows a sample of everyone.
    case : label, optional
        The label of a case, for `positive_prior`.
    marker_transform : {"auto", "log", "none"} or a dict of them by column, default="auto"
        "auto" takes logs of skewed concentrations. All but "none" hold wild values within limits.
    cv : int, default=5
        Inner folds; fewer if a class is too small.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    penalty_ : float
        That which was used.
    coef_ : array of shape (outputs, terms)
        On the standardised columns.
    intercept_ : array of shape (outputs,)
        One for each score.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> rule = bp.RejectingClassifier(cost=0.2, penalty=0.01).fit(X[::2], y[::2])
    >>> bool(0 < rule.reject(X[1::2]).mean() < 0.5)
    True
    """

    def __init__(
        self,
        cost: float = 0.1,
        method: Literal["hinge", "sigmoid", "logistic", "softmax", "defer", "angle"] = "hinge",
        *,
        penalty: float | Literal["auto"] = "auto",
        flip_rate: float = 0.0,
        positive_prior: float | None = None,
        case: Any = None,
        marker_transform: str | Mapping[str, str] = "auto",
        cv: int = 5,
        random_state: Seed = 0,
    ) -> None:
        self.cost = cost
        self.method = method
        self.penalty = penalty
        self.flip_rate = flip_rate
        self.positive_prior = positive_prior
        self.case = case
        self.marker_transform = marker_transform
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_settings(self, n_classes: int) -> None:
        require_cost(self.cost)
        if self.method not in METHODS:
            raise ValueError(f"method takes {listed(METHODS)}, not {self.method!r}.")
        if self.penalty != "auto" and not (isinstance(self.penalty, Real) and self.penalty > 0):
            raise ValueError(f'penalty takes "auto" or a positive number, not {self.penalty!r}.')
        if not 0 <= self.flip_rate < 1 - 1 / n_classes:
            raise ValueError(
                f"flip_rate must be below {1 - 1 / n_classes:.2g}, at which labels tell nothing."
            )
        if self.positive_prior is not None and not (
            0 < self.positive_prior < 1 and self.flip_rate == 0
        ):
            raise ValueError(
                "positive_prior must lie between 0 and 1, and cannot be combined with flip_rate."
            )

    def _path(
        self, design: np.ndarray, supervision: Supervision, penalties: Sequence[float]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """From the strongest penalty down, each fit starting from the last."""
        scores, weights = LinearScores(design), None
        # The sigmoid loss has flat local minima, so it starts from the logistic loss's solution.
        convex = METHODS["logistic"](self.method_.cost, self.method_.n_classes)
        for penalty in penalties:
            weights = scores.fit(
                convex if self.method == "sigmoid" else self.method_, supervision, penalty, weights
            )
            final = (
                scores.fit(self.method_, supervision, penalty, weights)
                if self.method == "sigmoid"
                else weights
            )
            yield scores.coefficients(final)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose any penalty, and train the scores.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,)
            Each row's label.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.

        Returns
        -------
        self
            Fitted.
        """
        self.classes_, codes = read_classes(y)
        frame, n_classes, positive = training_frame(self, X, y), len(self.classes_), 0
        self._check_settings(n_classes)
        if self.positive_prior is not None:
            positive = self.classes_.tolist().index(read_outcome(y, self.case).case)
        # Noisy labels agree with the truth less often, so the same decisions need a higher cost.
        cost = self.flip_rate + self.cost * (1 - self.flip_rate * n_classes / (n_classes - 1))
        self.method_ = METHODS[self.method](cost, n_classes)
        self.preprocessor_ = Preprocessor(marker_transform=self.marker_transform).fit(frame)

        def supervision(rows: np.ndarray | slice) -> Supervision:
            return Supervision.of(codes[rows], n_classes, positive, self.positive_prior)

        penalties = PENALTIES if self.penalty == "auto" else (float(self.penalty),)
        everyone, chosen, self.setting_ = supervision(slice(None)), 0, 0.0
        with single_threaded_blas:
            if self.penalty == "auto" or self.method in ("softmax", "angle"):
                held_out = np.empty((len(penalties), self.method_.n_outputs, len(codes)))
                for train, test in class_folds(
                    codes, self.cv, subjects_of(groups, y), self.random_state
                ):
                    design = clone(self.preprocessor_).fit(frame.iloc[train]).design(frame)
                    for k, (intercept, coef) in enumerate(
                        self._path(design[train], supervision(train), penalties)
                    ):
                        held_out[k][:, test] = intercept[:, None] + coef @ design[test].T
                chosen, self.setting_ = self._choose(held_out, everyone)
            *_, (self.intercept_, self.coef_) = self._path(
                self.preprocessor_.design(frame), everyone, penalties[: chosen + 1]
            )
        self.penalty_ = float(penalties[chosen])
        return self

    def _choose(self, held_out: np.ndarray, supervision: Supervision) -> tuple[int, float]:
        """The penalty, and the rule's setting, with the least held-out risk."""
        method, risks, settings = self.method_, [], []
        for scores in held_out:
            answers, options = method.class_scores(scores).argmax(axis=0), method.settings(scores)
            tried = [
                supervision.zero_one_c(answers, method.certainty(scores, s) <= 0, method.cost)
                for s in options
            ]
            risks.append(min(tried))
            settings.append(float(options[np.argmin(tried)]))
        chosen = int(np.argmin(np.round(risks, 12)))
        return chosen, settings[chosen]

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coef_")
        return (
            self.intercept_[:, None]
            + self.coef_ @ self.preprocessor_.design(scoring_frame(self, X)).T
        )

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects, classes) or (subjects,)
            With two classes, the second's less the first's.
        """
        scores = self._scores(X)
        by_class = self.method_.class_scores(scores)
        return by_class[1] - by_class[0] if len(by_class) == 2 else by_class.T

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, for rejected subjects too.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            One of `classes_` for each.
        """
        scores = self._scores(X)
        return self.classes_[self.method_.class_scores(scores).argmax(axis=0)]

    def certainty(self, X: Any) -> np.ndarray:
        """Positive where an answer is given, and larger the surer it is.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            Positive where an answer is given.
        """
        scores = self._scores(X)
        return self.method_.certainty(scores, self.setting_)

    def rejection_reason(self, X: Any) -> np.ndarray:
        """Why each subject is indeterminate.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            "distance" if no class claims the subject, "ambiguity" if several do, and otherwise
            empty.
        """
        claims = (self._scores(X) > 0).sum(axis=0)
        if not isinstance(self.method_, CostSensitive):
            raise ValueError(
                "Only the hinge, sigmoid and logistic methods tell the two reasons apart."
            )
        return np.where(self.reject(X), np.where(claims == 0, "distance", "ambiguity"), "")
