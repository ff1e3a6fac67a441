"""What predictions of a continuous outcome are worth."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..base.messages import counted
from ..base.result import choose_plot, tail_probabilities
from ..outcomes.continuous import GAUSSIAN, ContinuousOutcome
from .intervals import Linearised
from .judged import Judged, Kind, Scored, averaged, measure_property
from .measures import BITS_PER_NAT

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Forecasts(Scored):
    """Arrays are (repeat, row), as in `Predictions`."""

    outcome: ContinuousOutcome
    mean: np.ndarray
    sd: np.ndarray | None  # if the predictor gives none, the errors' own root mean square serves
    index: pd.Index
    fold: np.ndarray | None = None
    probes: np.ndarray | None = None

    @property
    def repeats(self) -> int:
        return len(self.mean)

    def measure(self, name: str) -> Linearised:
        sds = [None] * self.repeats if self.sd is None else self.sd
        return averaged(
            getattr(Forecasts, f"_{name}"), self, self.outcome.response - self.mean, sds
        )

    def _average(self, values: np.ndarray) -> Linearised:
        return self.sample.class_sum(values / self.outcome.weight.sum())

    def _log_likelihood_bits(self, error: np.ndarray, sd: Any) -> Linearised:
        sd = self._rmse(error, sd).value if sd is None else sd
        density = GAUSSIAN.log_density(error / sd, np.zeros(1)) - np.log(sd)
        return self.sample.class_sum(density * BITS_PER_NAT)

    def _rmse(self, error: np.ndarray, _: Any) -> Linearised:
        squares = self._average(error**2)
        root = squares.value**0.5
        return Linearised(root, squares.influence / (2 * root or 1))

    def _r_squared(self, error: np.ndarray, _: Any) -> Linearised:
        left, whole = map(
            self._average, (error**2, self.sample.centred(self.outcome.response) ** 2)
        )
        if not whole.value:
            return Linearised(np.nan, np.full(len(error), np.nan))
        share = left.value / whole.value
        return Linearised(1 - share, (share * whole.influence - left.influence) / whole.value)

    def _calibration_intercept(self, error: np.ndarray, _: Any) -> Linearised:
        return self._average(error)

    def _calibration_slope(self, error: np.ndarray, _: Any) -> Linearised:
        predicted, error = map(self.sample.centred, (self.outcome.response - error, error))
        spread = self._average(predicted**2).value
        if not spread > 1e-12 * self.outcome.sd**2:
            return Linearised(np.nan, np.full(len(error), np.nan))
        excess = self._average(predicted * error).value / spread
        influence = self._average(predicted * (error - excess * predicted)).influence
        return Linearised(1 + excess, influence / spread)


@dataclass(frozen=True, repr=False, eq=False)
class RegressionEvaluation(Judged):
    """Log-likelihood, accuracy and calibration of predictions of a continuous outcome.

    Attributes
    ----------
    kind : {"apparent", "cross-validated", "external"}
        Whether the subjects were those of the fit, were left out in turn, or were new.
    diagnostics : tuple
        The sampler's `Diagnostics` for each fold.

    Examples
    --------
    >>> import bayespanel as bp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> round(bp.cross_evaluate(bp.PanelRegressor(), X, y, cv=3).r_squared, 1)
    0.5
    """

    data: Forecasts
    kind: Kind
    confidence: float = 0.95
    diagnostics: tuple[Any, ...] = ()

    headline = "r_squared", "rmse"
    checks = ("calibration_slope",)
    measures = (*headline, "log_likelihood_bits", "calibration_intercept", "calibration_slope")
    titles = {
        "r_squared": ("R²", ".3f"),
        "rmse": ("Root mean squared error", ".3g"),
        "calibration_slope": ("Calibration slope", ".2f"),
    }

    r_squared = measure_property("r_squared", "The share of the outcome's variance explained.")
    rmse = measure_property("rmse", "The root mean squared error, in the outcome's units.")
    log_likelihood_bits = measure_property("log_likelihood_bits", "The total, with normal errors.")
    calibration_intercept = measure_property("calibration_intercept", "The mean error; ideally 0.")
    calibration_slope = measure_property("calibration_slope", "Ideally 1.")

    def __post_init__(self) -> None:
        tail_probabilities(self.confidence)

    def _who(self) -> str:
        return counted(self.data.sample.subjects(self.data.outcome.is_counted), "subject")

    @property
    def predictions(self) -> pd.DataFrame:
        """Each subject's outcome and prediction, with its SD if there is one."""
        data = self.data
        columns = {"prediction": data.mean} | ({} if data.sd is None else {"sd": data.sd})
        return data.table({"outcome": data.outcome.response}, columns)

    def plot(self, ax: "Axes | None" = None, kind: str = "calibration") -> "Axes":
        """Draw one figure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        kind : {"calibration", "errors"}, default="calibration"
            The outcome, or the error, against the prediction.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots import designs

        data, rows = self.data, self.data.outcome.weight > 0
        points = data.mean[0][rows], data.outcome.response[rows]
        routines = {
            "calibration": lambda: designs.observed_against_predicted(*points, ax),
            "errors": lambda: designs.errors(*points, ax),
        }
        return choose_plot(routines, kind)
