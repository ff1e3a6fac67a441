"""How a classifier that may reject did on subjects whose class is known."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from ...base.result import Estimate, Result
from ...data.frames import require_aligned
from ...data.splits import row_shares, subjects_of
from ...evidence.error_rates import share_of
from ...evidence.intervals import Sample
from ...outcomes.calls import INDETERMINATE
from ...outcomes.classes import read_classes, require_known_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def require_cost(cost: float) -> None:
    if not 0 < cost <= 0.5:
        raise ValueError(
            f"cost must be above 0 and at most 0.5, where an error costs 1; it is {cost!r}."
        )


@dataclass(frozen=True, repr=False, eq=False)
class RejectionReport(Result):
    """Measures at the sample's own class shares, with 95% intervals in `estimates`.

    Attributes
    ----------
    risk : float
        The zero-one-c risk: the share of errors, plus the cost times the share rejected.
    coverage : float
        The share given an answer.
    error : float
        The share of those answers that are wrong.
    counts : DataFrame
        Calls, "indeterminate" among them, against the true class.
    curve : DataFrame
        `error` and `risk` against `coverage`, answering the most certain first.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> rule = bp.RejectingClassifier(cost=0.2, penalty=0.01).fit(X[::2], y[::2])
    >>> bp.evaluate_rejection(rule, X[1::2], y[1::2]).counts.index.tolist()
    ['benign', 'malignant', 'indeterminate']
    """

    estimates: dict[str, Estimate]
    counts: pd.DataFrame
    curve: pd.DataFrame
    cost: float
    kind: str

    risk = property(lambda self: self.estimates["risk"].value)
    coverage = property(lambda self: self.estimates["coverage"].value)
    error = property(lambda self: self.estimates["error"].value)

    def to_frame(self) -> pd.DataFrame:
        """Every measure.

        Returns
        -------
        DataFrame
            With the columns `value`, `lower` and `upper`.
        """
        return pd.DataFrame(self.estimates.values(), pd.Index(self.estimates, name="measure"))

    def _heading(self) -> str:
        return f"{self.kind.capitalize()} results at a rejection cost of {self.cost:g}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the error against the coverage.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ...plots.decision import risk_coverage

        return risk_coverage(self.curve, (self.coverage, self.error), ax)


def _curve(certainty: np.ndarray, wrong: np.ndarray, cost: float) -> pd.DataFrame:
    tie = np.unique(-certainty, return_inverse=True)[1]
    answered, errors = np.bincount(tie).cumsum(), np.bincount(tie, wrong).cumsum()
    coverage = answered / len(wrong)
    return pd.DataFrame(
        {
            "coverage": coverage,
            "error": errors / answered,
            "risk": errors / len(wrong) + cost * (1 - coverage),
        }
    )


def evaluate_rejection(
    fitted: Any,
    X: Any,
    y: Any,
    *,
    cost: float | None = None,
    groups: Any = None,
    kind: str = "external",
) -> RejectionReport:
    """Evaluate a classifier that may give no answer.

    Parameters
    ----------
    fitted : classifier
        One that has `reject`, or a Pipeline that ends in one.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,)
        Each row's label.
    cost : float, optional
        Of a rejection, where an error costs 1; by default the classifier's own.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay together, and count as one.
    kind : str, default="external"
        Give "apparent" if it was fitted to `X`.

    Returns
    -------
    RejectionReport
        It prints each measure with its interval.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> rule = bp.RejectingClassifier(cost=0.2, penalty=0.01).fit(X[::2], y[::2])
    >>> bp.evaluate_rejection(rule, X[1::2], y[1::2]).risk < 0.1
    True
    """
    require_aligned(y, X, "X")
    if isinstance(fitted, Pipeline):
        X = fitted[:-1].transform(X) if len(fitted) > 1 else X
        fitted = fitted[-1]
    cost = getattr(fitted, "cost", None) if cost is None else cost
    if not hasattr(fitted, "reject") or cost is None or not cost > 0:
        raise ValueError(
            "evaluate_rejection needs a classifier with `reject`, and a positive cost."
        )
    classes, codes = read_classes(y)
    require_known_labels(classes, fitted.classes_)
    answers, certainty = fitted.predict(X), fitted.certainty(X)
    wrong, rejected, everyone = answers != classes[codes], certainty <= 0, np.ones(len(codes), bool)
    subjects = subjects_of(groups, y)
    sample = Sample(everyone, subjects, row_shares(everyone, subjects))
    losses = np.where(rejected, cost, wrong)
    risk = sample.estimate(sample.class_sum(losses / sample.weight.sum()), 0.95)
    estimates = {
        "risk": risk._replace(lower=max(risk.lower, 0.0)),
        "coverage": share_of(sample, ~rejected[None], everyone, 0.95),
        "error": share_of(sample, wrong[None], ~rejected, 0.95),
    }
    for code, name in enumerate(classes):
        estimates[f"{INDETERMINATE} in {name}"] = share_of(
            sample, rejected[None], codes == code, 0.95
        )
    calls = {name: (answers == name) & ~rejected for name in fitted.classes_} | {
        INDETERMINATE: rejected
    }
    counts = [np.bincount(codes[rows], minlength=len(classes)) for rows in calls.values()]
    table = pd.DataFrame(counts, pd.Index(calls, name="call"), pd.Index(classes, name="truth"))
    return RejectionReport(estimates, table, _curve(certainty, wrong, cost), cost, kind)
