"""A fitted model's effects, in the terms that a paper reports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..base.result import Estimate, Result, tail_probabilities
from .diagnostics import Diagnostics
from .engines.problem import Draws

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class Summary(Result):
    """Effects towards `case`: covariates first, then markers from the largest effect down.

    Attributes
    ----------
    effects : DataFrame
        For each term: the coefficient's posterior `mean` and `sd`; the `odds_ratio` (its posterior
        median) with `lower` and `upper` credible limits, `per` the unit named; the
        `probability_positive`; and the `shrinkage` factor, from 0 (free) to 1 (shrunk to nothing).
        For a marker that may bend these describe its average slope, and `bend` is the size of its
        departure from that line, in log odds like `mean`. For a continuous outcome, `effect` takes
        the place of `odds_ratio`, and all are in the outcome's units.
    effective_markers : Estimate or None
        The sum over markers of one minus the shrinkage factor.
    case : label or None
        None for a continuous outcome.
    diagnostics : Diagnostics
        Those of the fit.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> model.fit(X, y).summary().effects.index[0]
    'worst radius'
    """

    case: Any
    effects: pd.DataFrame
    effective_markers: Estimate | None
    diagnostics: Diagnostics
    confidence: float

    def to_frame(self) -> pd.DataFrame:
        """The effects.

        Returns
        -------
        DataFrame
            One row a term.
        """
        return self.effects

    def _heading(self) -> str:
        number = self.effective_markers
        effective = "" if number is None else f" Effective number of markers: {number:.1f}."
        what = "on the outcome" if self.case is None else f"towards {self.case}"
        return (
            f"Effects {what}, with {self.confidence:.0%} credible intervals."
            f"{effective} {self.diagnostics.message}"
        )

    def plot(self, ax: "Axes | None" = None, most: int = 20) -> "Axes":
        """Draw a forest plot.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        most : int, default=20
            How many terms to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.effects import forest

        return forest(self.effects.head(most), len(self.effects), ax)


def _units(terms: pd.DataFrame) -> np.ndarray:
    is_level = terms["kind"] == "category"
    against_reference = "level, against " + terms["reference"].astype(str)
    units = np.where(terms["log_floor"].isna(), "SD", "SD of log")
    units = np.where(is_level & (terms["role"] == "covariate"), against_reference, units)
    return np.where(np.isinf(terms["scale"]), "nothing: constant", units)


def effective_markers(draws: Draws, confidence: float = 0.95) -> Estimate | None:
    if (number := draws.posterior.get("effective_markers")) is None:
        return None
    limits = np.quantile(number, tail_probabilities(confidence))
    return Estimate(float(number.mean()), *limits.tolist())


def summarise(
    draws: Draws,
    terms: pd.DataFrame,
    shrinkage: np.ndarray,
    case: Any,
    diagnostics: Diagnostics,
    confidence: float,
) -> Summary:
    coef = draws.posterior["coef"].reshape(draws.posterior["intercept"].size, -1)
    tails = tail_probabilities(confidence)
    positions = np.round(np.array([0.5, *tails]) * (len(coef) - 1)).astype(int)
    # Sorting rows is several times quicker than numpy's quantile down columns.
    quantiles = np.sort(np.ascontiguousarray(coef.T), axis=1)[:, positions].T.astype(float)
    is_ratio = "sigma" not in draws.posterior
    median, lower, upper = np.exp(quantiles.clip(-700, 700)) if is_ratio else quantiles
    effects = pd.DataFrame(
        {
            "role": terms["role"],
            "mean": coef.mean(axis=0, dtype=float),
            "sd": coef.std(axis=0).astype(float),
            "odds_ratio" if is_ratio else "effect": median,
            "lower": lower,
            "upper": upper,
            "per": _units(terms),
            "probability_positive": (coef > 0).mean(axis=0),
            "shrinkage": shrinkage,
        }
    )
    is_bend = terms["kind"] == "bend"
    bends = (effects["mean"] ** 2)[is_bend].groupby(terms["column"]).sum() ** 0.5
    effects = effects[~is_bend].assign(bend=bends)
    size = np.hypot(effects["mean"], effects["bend"].fillna(0)).where(
        effects["role"] == "marker", np.inf
    )
    effects = effects if len(bends) else effects.drop(columns="bend")
    order = np.argsort(-size.to_numpy(), kind="stable")
    return Summary(
        case, effects.iloc[order], effective_markers(draws, confidence), diagnostics, confidence
    )
