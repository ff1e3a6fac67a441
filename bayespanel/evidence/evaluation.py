"""What a set of predictions is worth, and `evaluate`, which asks that of anyone's probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit

from ..base.checks import require_share
from ..base.messages import counted, listed
from ..base.result import Estimate, choose_plot, tail_probabilities
from ..data.frames import require_aligned, row_index
from ..outcomes.binary import require_case
from ..outcomes.censored import CensoredOutcome
from ..outcomes.newton import newton_fit
from ..outcomes.reading import designed, read_outcome
from . import curves, utility
from .densities import EvidenceDensities, evidence_densities
from .error_rates import ErrorRates, count_errors
from .judged import Judged, Kind, measure_property
from .operating import Focus, read_curve
from .predictions import Predictions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEASURES = (
    "c_statistic",
    "lambda_bits",
    "log_likelihood_bits",
    "log_likelihood_gain_bits",
    "variance_to_mean",
    "calibration_intercept",
    "calibration_slope",
    "brier_score",
)


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Judged):
    """Discrimination, information and calibration of predictions for subjects of known outcome.

    Attributes
    ----------
    kind : {"apparent", "cross-validated", "external"}
    prevalence : float or None
        The population's, if stated. It moves risks, predictive values and net benefit; it does
        not move C, Λ, log-likelihood or calibration, which describe the sample.
    diagnostics : tuple
        The sampler's `Diagnostics` for each fold.
    """

    data: Predictions
    kind: Kind
    prevalence: float | None = None
    confidence: float = 0.95
    diagnostics: tuple[Any, ...] = ()

    measures = MEASURES
    headline = "c_statistic", "lambda_bits"
    checks = "variance_to_mean", "calibration_slope"
    titles = {
        "c_statistic": ("C", ".3f"),
        "lambda_bits": ("Λ (bits)", ".2f"),
        "calibration_slope": ("Calibration slope", ".2f"),
        "variance_to_mean": ("var(W)/mean(W) (nats)", ".1f"),
    }

    c_statistic = measure_property(
        "c_statistic", "The area under the ROC curve, within folds if any."
    )
    lambda_bits = measure_property(
        "lambda_bits", "Mean evidence for the true class, classes weighed alike."
    )
    log_likelihood_bits = measure_property("log_likelihood_bits", "The total over subjects.")
    log_likelihood_gain_bits = measure_property(
        "log_likelihood_gain_bits", "Over the training prevalence."
    )
    variance_to_mean = measure_property(
        "variance_to_mean", "Of evidence in nats; 2 if Gaussian, calibrated."
    )
    calibration_intercept = measure_property("calibration_intercept", "Ideally 0.")
    calibration_slope = measure_property(
        "calibration_slope", "Ideally 1; below it, risks are too extreme."
    )
    brier_score = measure_property("brier_score", "The mean squared error of the risks.")

    def __post_init__(self) -> None:
        require_share(self.prevalence, "prevalence")
        tail_probabilities(self.confidence)
        if self.prevalence is not None:
            require_case(self.data.outcome.classes, self.data.outcome.stated_case)

    @property
    def sided(self) -> Predictions:
        """The predictions, for whatever depends on which label is the case."""
        require_case(self.data.outcome.classes, self.data.outcome.stated_case)
        return self.data

    @property
    def case(self) -> Any:
        return self.data.outcome.case

    @property
    def predictions(self) -> pd.DataFrame:
        """Each subject's outcome, log odds, risk and weight of evidence, in the subjects' order."""
        return self.sided.to_frame(self.prevalence)

    def _read(self, measure: str, focus: Focus) -> Estimate:
        data = self.sided
        return read_curve(measure, data.sample, data.ranking, focus, self.confidence).estimate

    def sensitivity_at(self, specificity: float = 0.9) -> Estimate:
        """The ROC curve's height there. The interval allows for the cut-off being estimated."""
        return self._read("sensitivity_at", Focus.of(specificity=specificity))

    def specificity_at(self, sensitivity: float = 0.9) -> Estimate:
        """The specificity at which the ROC curve reaches this sensitivity, with its interval."""
        return self._read("specificity_at", Focus.of(sensitivity=sensitivity))

    def partial_c(
        self, *, specificity: float | None = None, sensitivity: float | None = None
    ) -> Estimate:
        """The area under the ROC curve where one of the two rates is at least as high as given.

        It is scaled like C, to 0.5 for chance and 1 for a perfect test (McClish's correction).
        """
        return self._read("partial_c", Focus.of(specificity, sensitivity))

    def _who(self) -> str:
        outcome = self.data.outcome
        own = outcome.take(outcome.weight > 0)
        cases, controls = own.is_case.sum(), (~own.is_case).sum()
        who = f"{cases} cases ({self.case}) and {controls} controls"
        if isinstance(outcome, CensoredOutcome):
            censored = (outcome.is_counted & ~outcome.is_case & ~outcome.is_control).sum()
            who = f"{cases} with the event by {outcome.horizon:g}, {controls} without it and "
            return f"{who}{censored} censored before then"
        if self.data.is_matched:
            return f"{who}, compared within matched sets"
        if own.subject is not None:
            groups = counted(len(np.unique(own.subject)), "group")
            who = f"{cases} case ({self.case}) and {controls} control rows in {groups}"
        return who

    def at_prevalence(self, prevalence: float | None) -> "Evaluation":
        """The same evidence, for a population with this prevalence."""
        return replace(self, prevalence=prevalence)

    def recalibrated(self) -> "Evaluation":
        """With the intercept and slope that suit these very subjects; the result is apparent."""
        self.data.require_risks()
        evidence, is_case, weight = self.data.pooled(self.data.evidence_nats)
        design = np.column_stack([np.ones(len(evidence)), evidence])
        outcome, shape = self.data.outcome, self.data.log_odds.shape
        fitted = newton_fit(outcome.likelihood, design, is_case * 1.0, weight, np.zeros((1, 2))).eta
        prior = np.full(shape, outcome.null_fit)
        data = replace(
            self.data, log_odds=fitted.reshape(shape), prior_log_odds=prior, of_site=None
        )
        return replace(self, data=data, kind="apparent")

    def densities(self, spike: bool | None = None) -> EvidenceDensities:
        """Crude and model-based densities of the evidence, with the model-based C and Λ.

        `spike` says whether to smooth a tight cluster of values apart from the rest; by default
        that is done if a two-part mixture finds one.
        """
        return evidence_densities(*self.sided.pooled(self.data.evidence_nats), self.kind, spike)

    def beyond(self, bayes_factors: float | Sequence[float] = (1, 8, 32)) -> pd.DataFrame:
        """The shares of cases and of controls with evidence beyond each Bayes factor, either way.

        Evidence that favours the wrong class is marked `misleading`.
        """
        return utility.shares_beyond(self.sided, np.atleast_1d(bayes_factors), self.confidence)

    def error_rates(self, cutoff: float = 0.5) -> ErrorRates:
        """The error rates of calling a case at a risk of `cutoff` or more."""
        require_share(cutoff, "cutoff")
        called = self.sided.risk(self.prevalence) >= cutoff
        return count_errors(self.data.sample, called, self.kind, self.prevalence, self.confidence)

    def roc_curve(self) -> pd.DataFrame:
        """Sensitivity, specificity and precision at each distinct cut-off of the evidence."""
        return curves.roc_curve(self.sided, self.prevalence)

    def calibration_curve(self) -> pd.DataFrame:
        """The observed share of cases against predicted risk, smoothed, with a pointwise band."""
        return curves.calibration_curve(self.sided, self.confidence)

    def risk_strata(self, edges: Sequence[float] = (0.05, 0.2, 0.5, 0.8)) -> pd.DataFrame:
        """How cases, controls and the population fall into bands of risk."""
        return utility.risk_strata(self.sided, edges, self.prevalence)

    def decision_curve(
        self,
        thresholds: ArrayLike | None = None,
        others: Mapping[str, "Evaluation"] | None = None,
    ) -> pd.DataFrame:
        """Net benefit at each risk threshold: of this model, `others`, treating all and none."""
        models = {"model": self.sided} | {name: e.sided for name, e in (others or {}).items()}
        return utility.decision_curve(models, thresholds, self.prevalence)

    def plot(self, ax: "Axes | None" = None, kind: str = "evidence") -> "Axes":
        """Draw "evidence", "cumulative", "roc", "precision_recall", "calibration" or "decision"."""
        from ..plots import evidence as draw

        routines = {
            "evidence": lambda: self.densities().plot(ax),
            "cumulative": lambda: self.densities().plot(ax, cumulative=True),
            "roc": lambda: draw.roc({f"C = {self.c_statistic:.3f}": self.roc_curve()}, ax),
            "precision_recall": lambda: draw.precision_recall(self.roc_curve(), ax),
            "calibration": lambda: draw.calibration(
                self.calibration_curve(),
                self.at_prevalence(None).predictions[self.data.pooled(self.data.log_odds)[2] > 0],
                ax,
            ),
            "decision": lambda: draw.decision_curve(self.decision_curve(), ax),
        }
        return choose_plot(routines, kind)


def _per_row(values: ArrayLike, n_rows: int, name: str, *, probability: bool) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.shape != (n_rows,) and not (array.ndim == 0 and name == "training_prevalence"):
        raise ValueError(
            f"{name} must hold one number for each of {n_rows} rows, not {array.shape}."
        )
    valid = (array > 0) & (array < 1) if probability else np.isfinite(array)
    if not valid.all():
        rule = "lie strictly between 0 and 1" if probability else "be finite"
        where = f" at positions {listed(np.flatnonzero(~valid))}" if array.ndim else ""
        advice = " If risks have rounded to 0 or 1, give log_odds instead." * (name == "risk")
        raise ValueError(f"{name} must {rule}, but does not{where}.{advice}")
    return np.broadcast_to(logit(array) if probability else array, (1, n_rows))


def given_log_odds(y: Any, risk: ArrayLike | None, log_odds: ArrayLike | None) -> np.ndarray:
    if (risk is None) == (log_odds is None):
        raise ValueError("Give either risk or log_odds.")
    given: Any = log_odds if risk is None else risk
    name = "log_odds" if risk is None else "risk"
    require_aligned(y, given, name)
    return _per_row(given, len(y), name, probability=risk is not None)


def evaluate(
    y: ArrayLike,
    risk: ArrayLike | None = None,
    *,
    training_prevalence: ArrayLike,
    case: Any = None,
    log_odds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    matched_sets: ArrayLike | None = None,
    sampling_weights: ArrayLike | None = None,
    kind: Kind = "external",
    prevalence: float | None = None,
    confidence: float = 0.95,
) -> Evaluation:
    """Evaluate anyone's predicted probabilities. Nothing is flipped, clipped or recalibrated.

    Parameters
    ----------
    y : array of shape (subjects,), or TimeToEvent
    risk : array of shape (subjects,)
        Each subject's probability of being a case. Or give `log_odds`, which keeps the extremes.
    training_prevalence : float or array of shape (subjects,)
        The share of cases among those the model was trained on. Evidence is measured from it.
    case : label
        Needed unless the labels are 0/1 or booleans.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows then count as one observation.
    matched_sets, sampling_weights : array of shape (subjects,), optional
        As for `PanelClassifier`, but the values themselves.
    kind : {"external", "cross-validated", "apparent"}
        How the predictions were made; it labels the result.
    prevalence : float, optional
        The prevalence in the population where the test will be used.

    Examples
    --------
    >>> evaluate([1, 1, 0, 0], [0.8, 0.4, 0.5, 0.2], training_prevalence=0.5).c_statistic
    0.75
    """
    design = {"matched_sets": matched_sets, "sampling_weights": sampling_weights}
    design = {name: values for name, values in design.items() if values is not None}
    for name, values in design.items():
        require_aligned(y, values, name)
    columns = {name: pd.Series(np.asarray(values), name=name) for name, values in design.items()}
    outcome = designed(read_outcome(y, case, groups), **columns)
    n_rows = len(outcome.is_case)
    if kind not in ("apparent", "cross-validated", "external"):
        raise ValueError(f'kind takes "apparent", "cross-validated" or "external", not {kind!r}.')
    data = Predictions(
        outcome,
        given_log_odds(y, risk, log_odds),
        _per_row(training_prevalence, n_rows, "training_prevalence", probability=True),
        row_index(y, n_rows),
    )
    return Evaluation(data, kind, prevalence, confidence)
