"""Cross-validation of the whole search, and the size that it suggests."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..base.result import Result, choose_plot
from ..data.columns import column_list
from ..data.splits import Fold, make_folds
from ..evidence.comparison import interval_columns, paired_difference
from ..evidence.cross_validation import FoldResult, gather, in_folds
from ..evidence.evaluation import Evaluation
from ..evidence.intervals import Sample
from ..fitting.cohort import Cohort
from ..fitting.estimators import stated_case, with_case
from ..runtime.runner import Batch
from ..runtime.seeds import Seed
from .reference import ReferenceModel
from .search import FULL, MarkerSearch
from .stability import selection_frequency, stand_ins

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A likelihood ratio below 8 is weak evidence however small its standard error.
NEGLIGIBLE_BITS = 3.0


@dataclass(frozen=True, repr=False, eq=False)
class SelectionPath(Result):
    """The markers in order, and how well each size of panel predicts unseen subjects.

    The ranking comes from all subjects. Each fold repeats the search, so the figures for a size
    are those of the procedure, not of the very markers listed.

    Attributes
    ----------
    search : MarkerSearch
        Fitted to all subjects; `search.model_` is the full model.
    evaluations : dict
        An `Evaluation` for each size, and for "full".
    fold_rankings : list of list of str
        Each fold's own order of the markers.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> path = bp.select_markers(model, X, y, cv=3)
    >>> path.evaluations[2].log_likelihood_bits > path.evaluations[0].log_likelihood_bits
    True
    """

    search: MarkerSearch
    evaluations: dict[int | str, Evaluation]
    fold_rankings: list[list[str]]

    @property
    def ranking(self) -> list[str]:
        """The markers in order of entry."""
        return self.search.ranking_

    @property
    def sizes(self) -> list[int]:
        """The sizes that were cross-validated."""
        return [size for size in self.evaluations if isinstance(size, int)]

    @property
    def full(self) -> Evaluation:
        """The evaluation of the model with all markers."""
        return self.evaluations[FULL]

    @property
    def suggested_size(self) -> int | None:
        """The smallest size within one standard error, or 3 bits, of the full model; else None."""
        reference = self.full.data
        for size in self.sizes:
            panel = self.evaluations[size].data.measure("log_likelihood_bits")
            shortfall = reference.measure("log_likelihood_bits").minus(panel)
            if shortfall.value <= max(
                Sample.of(reference.outcome).standard_error(shortfall), NEGLIGIBLE_BITS
            ):
                return size
        return None

    @property
    def chosen_size(self) -> int:
        """`suggested_size` or, if no size qualifies, the one with the best log-likelihood."""
        best = max(self.sizes, key=lambda size: self.evaluations[size].log_likelihood_bits)
        return best if self.suggested_size is None else self.suggested_size

    def stability(self, size: int | None = None) -> pd.DataFrame:
        """How often each marker is in a fold's panel.

        Parameters
        ----------
        size : int, optional
            Of the panel; by default `chosen_size`.

        Returns
        -------
        DataFrame
            One row a marker. `frequency_with_correlates` also counts folds that chose a marker
            correlated at 0.8 or more.
        """
        size = self.chosen_size if size is None else size
        panels = [ranking[:size] for ranking in self.fold_rankings]
        return selection_frequency(self.search.reference_, self.ranking[:size], panels)

    def stand_ins(self, size: int | None = None, most: int = 3) -> pd.DataFrame:
        """For each marker of the panel, the correlates that could replace it, at what loss.

        Parameters
        ----------
        size : int, optional
            Of the panel; by default `chosen_size`.
        most : int, default=3
            How many to give for each marker.

        Returns
        -------
        DataFrame
            One row for each marker and stand-in.
        """
        size = self.chosen_size if size is None else size
        banned = column_list(self.search.banned)
        return stand_ins(self.search.reference_, self.ranking[:size], banned, most)

    def to_frame(self) -> pd.DataFrame:
        """The search and its cross-validation.

        Returns
        -------
        DataFrame
            For each size: the marker added, the measures, and the loss against the full model.
        """
        rows = {}
        for size in self.sizes:
            evaluation = self.evaluations[size]
            difference = paired_difference(evaluation, self.full, "log_likelihood_bits")
            rows[size] = {"log_likelihood_bits": evaluation.log_likelihood_bits}
            rows[size] |= interval_columns("delta_full_bits", difference)
            for measure in evaluation.headline[::-1]:
                rows[size] |= interval_columns(measure, evaluation.estimate(measure))
            rows[size]["calibration_slope"] = evaluation.calibration_slope
        return (
            self.search.to_frame()
            .join(pd.DataFrame.from_dict(rows, orient="index"), how="inner")
            .rename_axis("size")
        )

    def _display(self) -> pd.DataFrame:
        return self.to_frame().filter(regex=r"^(?!(lambda_bits|c_statistic|r_squared|rmse)_)")

    def _heading(self) -> str:
        size = self.suggested_size
        verdict = f"Suggested size: {size}."
        if size is None:
            verdict = (
                f"No panel of up to {self.sizes[-1]} markers predicts as well as the full model."
            )
        elif size == 0:
            verdict += " No marker is shown to help."
        unconverged = " Some fits did not converge." * (not self.full.converged)
        return f"{verdict} KL is apparent; the other measures are cross-validated.{unconverged}"

    def plot(self, ax: "Axes | None" = None, kind: str = "performance") -> "Axes":
        """Draw one figure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        kind : {"performance", "explanatory_power", "stability"}, default="performance"
            The first two are by size of panel.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from ..plots import selection as draw

        routines = {
            "performance": lambda: draw.performance(self.to_frame(), self.suggested_size, ax),
            "explanatory_power": lambda: draw.explanatory_power(self.search.to_frame(), ax),
            "stability": lambda: draw.stability(self.stability(), ax),
        }
        return choose_plot(routines, kind)


def _fold_result(fitted: MarkerSearch, X: Any, case: Any) -> FoldResult:
    candidates = fitted.candidate_forecasts if case is None else fitted.candidate_log_odds
    return FoldResult(candidates(X, fitted.max_size), (fitted.diagnostics_,), fitted.ranking_)


def search_in_folds(search: MarkerSearch, cohort: Cohort, folds: list[Fold], seed: Seed) -> Batch:
    """It gives a function from the search on the whole cohort to its `SelectionPath`."""
    cohort = cohort.for_judging(search)

    def path(results: list[FoldResult], fitted: MarkerSearch) -> SelectionPath:
        names = [n for n in results[0].log_odds if n == FULL or n <= len(fitted.ranking_)]
        evaluations = {name: gather(results, name, cohort, folds) for name in names}
        return SelectionPath(fitted, evaluations, [result.detail for result in results])

    return in_folds(search, cohort, folds, seed, _fold_result).then(
        lambda results: partial(path, results)
    )


def validate_search(
    fitted: MarkerSearch, cohort: Cohort, folds: list[Fold], n_jobs: int | None, seed: Seed
) -> SelectionPath:
    """Repeat, in each fold, a search that has been done on the whole cohort."""
    return search_in_folds(fitted, cohort, folds, seed).run(n_jobs, "Search in each fold")(fitted)


def select_markers(
    model: ReferenceModel,
    X: Any,
    y: Any,
    *,
    max_size: int = 20,
    cv: Any = 10,
    groups: Any = None,
    repeats: int = 1,
    case: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
    **search_options: Any,
) -> SelectionPath:
    """Rank the markers by projection, and cross-validate every size of panel.

    `cv`, `groups`, `repeats` and `random_state` give the same folds as in `cross_evaluate`.

    Parameters
    ----------
    model : PanelClassifier or PanelRegressor
        The full model. It is fitted anew in each fold.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    max_size : int, default=20
        The largest panel that is tried.
    cv : int, array of shape (subjects,), splitter or list of (train, test), default=10
        A number of stratified folds, a fold label for each row, or the folds themselves.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay together, and count as one.
    repeats : int, default=1
        How often to draw new folds.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.
    **search_options : dict
        Those of `MarkerSearch`: method, forced, banned, costs and clusters.

    Returns
    -------
    SelectionPath
        It prints a row for each size.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> path = bp.select_markers(model, X, y, cv=3)
    >>> path.ranking[0]
    'worst radius'
    """
    search = MarkerSearch(model, max_size=max_size, **search_options)
    search.check(X)
    cohort = Cohort.of(X, y, groups, stated_case(model, case), model, may_guess=True)
    folds = make_folds(cohort.outcome.strata, cv, cohort.groups, random_state, repeats)
    search = with_case(search, cohort.stated_case)
    if getattr(model, "n_jobs", 1) is None:
        search.set_params(model__n_jobs=n_jobs)
    return validate_search(search.fit(cohort.X, y, groups), cohort, folds, n_jobs, random_state)
