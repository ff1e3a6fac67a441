"""What a set of predictions is worth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.checks import require_share
from ..base.messages import counted
from ..base.result import Estimate, choose_plot, tail_probabilities
from ..outcomes.binary import require_case
from ..outcomes.censored import CensoredOutcome
from ..outcomes.newton import newton_fit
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
        Whether the subjects were those of the fit, were left out in turn, or were new.
    prevalence : float or None
        The population's, if stated. It moves risks, predictive values and net benefit; it does not
        move C, Λ, log-likelihood or calibration, which describe the sample.
    diagnostics : tuple
        The sampler's `Diagnostics` for each fold.

    Examples
    --------
    >>> import bayespanel as bp
    >>> evaluation = bp.evaluate([1, 1, 0, 0], [0.8, 0.8, 0.2, 0.2], training_prevalence=0.5)
    >>> round(evaluation.lambda_bits, 3)
    2.0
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
        """The label of a case."""
        return self.data.outcome.case

    @property
    def predictions(self) -> pd.DataFrame:
        """Each subject's outcome, log odds, risk and weight of evidence, in the subjects' order."""
        return self.sided.to_frame(self.prevalence)

    def _read(self, measure: str, focus: Focus) -> Estimate:
        data = self.sided
        return read_curve(measure, data.sample, data.ranking, focus, self.confidence).estimate

    def sensitivity_at(self, specificity: float = 0.9) -> Estimate:
        """The ROC curve's height there. The interval allows for the cut-off being estimated.

        Parameters
        ----------
        specificity : float, default=0.9
            The specificity at which to read the curve.

        Returns
        -------
        Estimate
            With its interval.
        """
        return self._read("sensitivity_at", Focus.of(specificity=specificity))

    def specificity_at(self, sensitivity: float = 0.9) -> Estimate:
        """The specificity at which the ROC curve reaches this sensitivity, with its interval.

        Parameters
        ----------
        sensitivity : float, default=0.9
            The sensitivity at which to read the curve.

        Returns
        -------
        Estimate
            With its interval.
        """
        return self._read("specificity_at", Focus.of(sensitivity=sensitivity))

    def partial_c(
        self, *, specificity: float | None = None, sensitivity: float | None = None
    ) -> Estimate:
        """The area under the ROC curve where one of the two rates is at least as high as given.

        It is scaled like C, to 0.5 for chance and 1 for a perfect test (McClish's correction).

        Parameters
        ----------
        specificity : float, optional
            Take the part of the curve with at least this specificity.
        sensitivity : float, optional
            Or that with at least this sensitivity.

        Returns
        -------
        Estimate
            With its interval.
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
        """The same evidence, for a population with this prevalence.

        Parameters
        ----------
        prevalence : float or None
            None goes back to the sample's.

        Returns
        -------
        Evaluation
            With other risks, predictive values and net benefit.
        """
        return replace(self, prevalence=prevalence)

    def recalibrated(self) -> "Evaluation":
        """With the intercept and slope that suit these very subjects; the result is apparent.

        Returns
        -------
        Evaluation
            A new one.
        """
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
        """Crude and model-based densities of the evidence.

        Parameters
        ----------
        spike : bool, optional
            Whether to smooth a tight cluster of values apart from the rest; by default that is done
            if a two-part mixture finds one.

        Returns
        -------
        EvidenceDensities
            With the model-based `c_statistic` and `lambda_bits`, `share_below` and `plot`.
        """
        return evidence_densities(*self.sided.pooled(self.data.evidence_nats), self.kind, spike)

    def beyond(self, bayes_factors: float | Sequence[float] = (1, 8, 32)) -> pd.DataFrame:
        """The shares of cases and of controls with evidence beyond each Bayes factor, either way.

        Parameters
        ----------
        bayes_factors : float or sequence of float, default=(1, 8, 32)
            Each is at least 1.

        Returns
        -------
        DataFrame
            Evidence that favours the wrong class is marked `misleading`.
        """
        return utility.shares_beyond(self.sided, np.atleast_1d(bayes_factors), self.confidence)

    def error_rates(self, cutoff: float = 0.5) -> ErrorRates:
        """The error rates of calling a case at a risk of `cutoff` or more.

        Parameters
        ----------
        cutoff : float, default=0.5
            A risk, at `prevalence` if that is stated.

        Returns
        -------
        ErrorRates
            With the 2 x 2 table.
        """
        require_share(cutoff, "cutoff")
        called = self.sided.risk(self.prevalence) >= cutoff
        return count_errors(self.data.sample, called, self.kind, self.prevalence, self.confidence)

    def roc_curve(self) -> pd.DataFrame:
        """The ROC curve.

        Returns
        -------
        DataFrame
            Sensitivity, specificity and precision at each distinct cut-off of the evidence.
        """
        return curves.roc_curve(self.sided, self.prevalence)

    def calibration_curve(self) -> pd.DataFrame:
        """The observed share of cases against predicted risk.

        Returns
        -------
        DataFrame
            Smoothed, with a pointwise band.
        """
        return curves.calibration_curve(self.sided, self.confidence)

    def risk_strata(self, edges: Sequence[float] = (0.05, 0.2, 0.5, 0.8)) -> pd.DataFrame:
        """How cases, controls and the population fall into bands of risk.

        Parameters
        ----------
        edges : sequence of float, default=(0.05, 0.2, 0.5, 0.8)
            The risks at which one band gives way to the next.

        Returns
        -------
        DataFrame
            One row a band.
        """
        return utility.risk_strata(self.sided, edges, self.prevalence)

    def decision_curve(
        self,
        thresholds: ArrayLike | None = None,
        others: Mapping[str, "Evaluation"] | None = None,
    ) -> pd.DataFrame:
        """Net benefit at each risk threshold.

        Parameters
        ----------
        thresholds : array of float, optional
            Risks at which someone would act; by default a grid.
        others : mapping from name to Evaluation, optional
            Further models of the same subjects.

        Returns
        -------
        DataFrame
            A column for this model, each of `others`, treating all and treating none.
        """
        models = {"model": self.sided} | {name: e.sided for name, e in (others or {}).items()}
        return utility.decision_curve(models, thresholds, self.prevalence)

    def plot(self, ax: "Axes | None" = None, kind: str = "evidence") -> "Axes":
        """Draw one figure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        kind : str, default="evidence"
            "evidence", "cumulative", "roc", "precision_recall", "calibration" or "decision".

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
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
