"""The error rates of a yes-or-no rule, under each of the names that they go by."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ..base.checks import require_share
from ..base.messages import listed
from ..base.result import Estimate, Result
from ..data.frames import require_aligned
from ..outcomes.reading import read_outcome
from .intervals import Sample, exact_proportion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OTHER_NAMES = {
    "sensitivity": "recall, power, true positive rate",
    "specificity": "true negative rate",
    "false_negative_rate": "type II error, beta, miss rate",
    "false_positive_rate": "type I error, alpha, size",
    "positive_predictive_value": "precision, PPV",
    "negative_predictive_value": "NPV",
    "f1": "F1 score, Dice coefficient",
    "positive_likelihood_ratio": "LR+",
    "negative_likelihood_ratio": "LR-",
}


@dataclass(frozen=True, repr=False, eq=False)
class ErrorRates(Result):
    """Each rate is an attribute, such as `.sensitivity`; `estimates` has them with intervals.

    Type I and II errors take "control" as the null hypothesis. Predictive values and F1 refer to
    `prevalence` if it was stated, and otherwise to the sample.

    Attributes
    ----------
    counts : DataFrame
        The 2 x 2 table, with the truth in rows and the call in columns.
    estimates : dict of Estimate
        Sensitivity, specificity, both error rates, both predictive values, F1 and both likelihood
        ratios.

    Examples
    --------
    >>> import bayespanel as bp
    >>> rates = bp.error_rates([1, 0, 1, 1, 0, 1], [0, 0, 1, 0, 0, 1])
    >>> int(rates.counts.loc["case", "negative"])
    2
    """

    counts: pd.DataFrame
    estimates: dict[str, Estimate]
    kind: str
    prevalence: float | None
    confidence: float

    def __getattr__(self, name: str) -> float:
        if name not in OTHER_NAMES:
            raise AttributeError(name)
        return self.estimates[name].value

    def to_frame(self) -> pd.DataFrame:
        """Every rate.

        Returns
        -------
        DataFrame
            With its limits, and its other names.
        """
        frame = pd.DataFrame(self.estimates.values(), pd.Index(self.estimates, name="rate"))
        return frame.assign(also_called=pd.Series(OTHER_NAMES))

    def _heading(self) -> str:
        where = "the sample's" if self.prevalence is None else f"{100 * self.prevalence:g}%"
        intervals = f"{self.confidence:.0%} intervals"
        return f"{self.kind.capitalize()} error rates at {where} prevalence, with {intervals}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the rates with their intervals.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.effects import intervals

        shares = self.to_frame().iloc[:7].rename(lambda name: name.replace("_", " "))
        return intervals(shares, "Share", ax)


def share_of(sample: Sample, event: np.ndarray, among: np.ndarray, confidence: float) -> Estimate:
    """The share of the rows `among` with `event`, which is (repeat, row), and an exact interval.

    A subject with several rows counts once, and no interval is then exact.
    """
    chosen = np.broadcast_to(among, event.shape)
    hits, tries = (rows.mean(axis=0) for rows in (event & chosen, chosen))
    if not tries @ sample.weight:
        return exact_proportion(0, 0, confidence)
    share = float(hits @ sample.weight / (tries @ sample.weight))
    trials = sample.trials(hits / np.where(tries > 0, tries, 1), tries)
    return exact_proportion(share * trials, trials, confidence)


def complement(rate: Estimate) -> Estimate:
    return Estimate(1 - rate.value, 1 - rate.upper, 1 - rate.lower)


def count_errors(
    sample: Sample, called: np.ndarray, kind: str, prevalence: float | None, confidence: float
) -> ErrorRates:
    is_case, right = sample.is_case, called == sample.is_case
    sensitivity, specificity = (share_of(sample, right, m, confidence) for m in (is_case, ~is_case))
    # Two independent intervals at the root of the confidence hold together, and so bound
    # anything that rises with both rates.
    tpr, tnr = (np.array(share_of(sample, right, m, confidence**0.5)) for m in (is_case, ~is_case))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = tpr / (1 - tnr), ((1 - tpr) / tnr)[[0, 2, 1]]
        if prevalence is None:
            ppv, npv = (np.array(share_of(sample, right, m, confidence)) for m in (called, ~called))
            jaccard = np.array(share_of(sample, right, called | is_case, confidence))
        else:
            true, false = prevalence * tpr, (1 - prevalence) * (1 - tnr)
            cleared, missed = 1 - prevalence - false, prevalence - true
            ppv, npv = true / (true + false), cleared / (cleared + missed)
            jaccard = true / (prevalence + false)
    rates = sensitivity, specificity, complement(sensitivity), complement(specificity)
    derived = (Estimate(*x.tolist()) for x in (ppv, npv, 2 * jaccard / (1 + jaccard), *ratios))
    sides = [side & (sample.weight > 0) for side in (is_case, ~is_case)]
    table = [[(c & side).sum() / len(called) for c in (called, ~called)] for side in sides]
    counts = pd.DataFrame(
        table, pd.Index(["case", "control"], name="truth"), ["positive", "negative"]
    )
    estimates = dict(zip(OTHER_NAMES, (*rates, *derived), strict=True))
    return ErrorRates(counts.convert_dtypes(), estimates, kind, prevalence, confidence)


def error_rates(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    case: Any = None,
    cutoff: float | None = None,
    groups: ArrayLike | None = None,
    kind: str = "external",
    prevalence: float | None = None,
    confidence: float = 0.95,
) -> ErrorRates:
    """The error rates of predicted labels or, given `cutoff`, of calling scores at or above it.

    Parameters
    ----------
    y : array of shape (subjects,)
        Each row's label.
    predicted : array of shape (subjects,)
        Labels; or, with `cutoff`, scores that rise towards the case.
    case : label, optional
        The label of a case. 0/1 and booleans need none.
    cutoff : float, optional
        The lowest score that is called a case.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay together, and count as one.
    kind : str, default="external"
        How the predictions were made; it labels the result.
    prevalence : float, optional
        The share of cases where the test will be used; by default the sample's.
    confidence : float, default=0.95
        The level of the intervals.

    Returns
    -------
    ErrorRates
        With exact intervals.

    Examples
    --------
    >>> import bayespanel as bp
    >>> rates = bp.error_rates([1, 0, 1, 1, 0, 1], [0, 0, 1, 0, 0, 1])
    >>> rates.sensitivity, rates.positive_predictive_value
    (0.5, 1.0)
    """
    outcome = read_outcome(y, case, groups)
    require_aligned(y, predicted, "predicted")
    require_share(prevalence, "prevalence")
    values = np.asarray(predicted)
    if (gaps := pd.isna(values)).any():
        raise ValueError(f"predicted is missing at positions {listed(np.flatnonzero(gaps))}.")
    if cutoff is None and (unknown := set(pd.unique(values)) - set(outcome.classes)):
        raise ValueError(
            f"predicted has {listed(unknown, 3)}, which y lacks. For scores, give cutoff."
        )
    called = values == outcome.case if cutoff is None else values >= cutoff
    return count_errors(Sample.of(outcome), called[None], kind, prevalence, confidence)


def power_function(trials: int, at_least: int, rates: ArrayLike) -> pd.Series:
    """The chance that the rule "positive if `at_least` of `trials` succeed" fires, at each rate.

    Where the null hypothesis holds this is the type I error; elsewhere it is the power.

    Parameters
    ----------
    trials : int
        How many independent trials the rule looks at.
    at_least : int
        How many must succeed.
    rates : array of float
        Chances of success in one trial.

    Returns
    -------
    Series
        Indexed by rate.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.power_function(5, 5, [0.5]).round(5).tolist()
    [0.03125]
    """
    index = pd.Index(np.atleast_1d(rates), dtype=float, name="rate")
    if not (0 <= at_least <= trials and ((index >= 0) & (index <= 1)).all()):
        raise ValueError("at_least must lie between 0 and trials, and rates between 0 and 1.")
    return pd.Series(stats.binom.sf(at_least - 1, trials, index), index, name="power")
