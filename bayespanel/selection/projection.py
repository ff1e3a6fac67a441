"""A small panel's own posterior, made by projecting the full model's."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from ..base.result import Result
from ..data.columns import Columns
from ..data.frames import scoring_frame
from ..features.formula import Formula
from ..features.preprocessor import Preprocessor
from ..fitting.estimators import require_risks
from ..model.engines.problem import Draws
from ..model.posterior import data_tree
from ..model.predictive import linear_predictors
from ..outcomes.binary import require_case
from ..runtime.blas import single_threaded_blas
from .reference import Reference, ReferenceModel, Targets, project_onto
from .submodel import Submodel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import DataTree


@dataclass(frozen=True, repr=False, eq=False)
class Projection(Result):
    """The covariates and some markers, with coefficients that imitate the full model.

    Attributes
    ----------
    coef : DataFrame
        One row for each projected draw or cluster, in the model's standardised units.
    intercept : array of shape (draws,)
        One for each row of `coef`.
    weights : array of shape (draws,)
        Each row's share of the posterior.
    kl_nats : float
        What is lost, per subject.
    markers : list of str
        Those of the panel.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> small = bp.project(model.fit(X, y), X, ["worst radius", "worst texture"])
    >>> small.predict_risk(X[small.markers]).shape
    (569,)
    """

    markers: list[str]
    intercept: np.ndarray
    coef: pd.DataFrame
    weights: np.ndarray
    kl_nats: float
    model: Any
    by_draw: bool

    @classmethod
    def onto(
        cls, reference: Reference, markers: list[str], targets: Targets, by_draw: bool
    ) -> "Projection":
        with single_threaded_blas:
            # Which markers bend is settled once, by the posterior mean risks.
            entered = Submodel.path(reference, reference.mean, markers)[-1].positions
            positions = sorted(entered, key=lambda at: at >= reference.preprocessor.n_straight)
            fits = project_onto(reference.submodel(positions), targets)
        terms = pd.Index(reference.preprocessor.of_terms("term")[positions], name="term")
        whole = reference.exported(positions, fits.coef, targets).coef
        coef, kl = pd.DataFrame(whole[:, 1:], columns=terms), float(targets.kl(fits.loss))
        return cls(markers, whole[:, 0], coef, targets.share, kl, reference.model, by_draw)

    @cached_property
    def _preprocessor(self) -> Preprocessor:
        whole = self.model.linear_posterior().preprocessor
        return whole.only(pd.Index(whole.of_terms("term")).get_indexer(self.coef.columns))

    @property
    def formula(self) -> Formula:
        """The mean coefficients, in the units of the table."""
        mean = self.weights @ self.coef.to_numpy()
        return self._preprocessor.formula(self.weights @ self.intercept, np.arange(len(mean)), mean)

    @property
    def posterior(self) -> "DataTree":
        """The projected draws, for ArviZ."""
        if not self.by_draw:
            raise ValueError(
                "Only a draw-by-draw projection has a posterior. Project with draws=400."
            )
        intercept = self.intercept.reshape(len(self.model.linear_posterior().intercept), -1)
        variables = {
            "intercept": intercept,
            "coef": self.coef.to_numpy().reshape(*intercept.shape, -1),
        }
        return data_tree(Draws(variables, {}), self._preprocessor, {})

    def predict_risk(self, X: Any) -> np.ndarray:
        """The mean risk over projected draws.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            A frame needs only the panel's own columns.

        Returns
        -------
        array of shape (subjects,)
            At the prevalence of the training subjects.
        """
        if is_regressor(self.model):
            raise ValueError("A continuous outcome has no risk. Use formula.score.")
        design = self._preprocessor.design(scoring_frame(self.model, X))
        require_case(self.model.classes_, self.model.stated_case_)
        require_risks(self.model)
        likelihood, risk = self.model.linear_posterior().likelihood, np.empty(len(design))
        for rows, eta in linear_predictors(self.intercept, self.coef.to_numpy(), design):
            risk[rows] = likelihood.mean(eta) @ self.weights
        return risk

    def to_frame(self) -> pd.DataFrame:
        """The projected effects.

        Returns
        -------
        DataFrame
            One row a term, with 95% limits if single draws were projected.
        """
        mean = self.weights @ self.coef.to_numpy()
        name, shown = (
            ("effect", np.positive) if is_regressor(self.model) else ("odds_ratio", np.exp)
        )
        frame = pd.DataFrame({"mean": mean, name: shown(mean)}, self.coef.columns)
        if self.by_draw:
            frame[["lower", "upper"]] = shown(self.coef.quantile([0.025, 0.975]).T)
        return frame

    def _heading(self) -> str:
        limits = ", with 95% credible intervals" * self.by_draw
        towards = "" if is_regressor(self.model) else f" towards {self.model.case_}"
        return f"Projected effects{towards}{limits}. KL: {self.kl_nats:.4f} nats a subject."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a forest plot.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots.effects import forest

        return forest(self.to_frame(), len(self.coef.columns), ax)


def project(
    model: ReferenceModel,
    X: Any,
    markers: Columns,
    *,
    draws: int = 400,
    clusters: int | None = None,
    sample_weight: Any = None,
) -> Projection:
    """Project a fitted model onto its covariates and the named markers.

    Parameters
    ----------
    model : PanelClassifier or PanelRegressor
        Fitted.
    X : DataFrame or array
        The subjects whose risks are imitated: normally those of the fit.
    markers : list of str
        Those of the small panel.
    draws : int, default=400
        How many draws to project one by one.
    clusters : int, optional
        Project this many clusters of draws instead; 1 projects the posterior mean risks.
    sample_weight : array of shape (subjects,), optional
        How much each row counts. A model remembers that of its own rows until it is saved.

    Returns
    -------
    Projection
        It prints the effects.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> small = bp.project(model.fit(X, y), X, ["worst radius", "worst texture"])
    >>> small.formula.columns
    ['worst radius', 'worst texture']
    """
    if draws < 1 or (clusters is not None and clusters < 1):
        raise ValueError("draws and clusters must be at least 1.")
    reference = Reference.of(model, X, sample_weight)
    names = reference.markers(markers, "named as a marker to project onto")
    targets = reference.draws(draws) if clusters is None else reference.clusters(clusters)
    return Projection.onto(reference, names, targets, by_draw=clusters is None)
