"""Whether the conclusions depend on the guess at how many markers matter."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone

from ..evidence.comparison import interval_columns, paired_difference
from ..evidence.cross_validation import cross_evaluate
from ..model.classifier import PanelClassifier
from ..model.priors import Horseshoe
from .reference import require_reference_model
from .search import MarkerSearch


def prior_sensitivity(
    model: PanelClassifier,
    X: Any,
    y: Any,
    expected_nonzero: Sequence[float] = (1, 5, 20),
    **cv_options: Any,
) -> pd.DataFrame:
    """Refit and cross-validate `model` at each value of `expected_nonzero`.

    It is a check, not a way to tune: the best row is optimistic.

    Parameters
    ----------
    model : PanelClassifier
        With one of the horseshoe priors.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    expected_nonzero : sequence of float, default=(1, 5, 20)
        Guesses at how many markers matter, each below their number.
    **cv_options : dict
        Those of `cross_evaluate`.

    Returns
    -------
    DataFrame
        For each guess: the effective number of markers, the first five of the forward search, C, Λ,
        and the paired difference in log-likelihood from the first guess.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> bool(bp.prior_sensitivity(model, X, y, [1, 3], cv=3)["c_statistic"].min() > 0.95)
    True
    """
    require_reference_model(model)
    if not isinstance(model.prior, Horseshoe | None):
        raise ValueError("Only the horseshoe priors have an expected_nonzero to vary.")
    rows = {}
    # The largest comes first because it is the one that may be refused.
    for count in sorted(expected_nonzero, reverse=True):
        variant = clone(model).set_params(prior__expected_nonzero=count, prior__global_scale=None)
        search = MarkerSearch(variant, max_size=5, case=cv_options.get("case"))
        search.fit(X, y, cv_options.get("groups"))
        rows[count] = search, cross_evaluate(variant, X, y, **cv_options)
    first, table = rows[expected_nonzero[0]][1], []
    for search, evaluation in (rows[count] for count in expected_nonzero):
        difference = paired_difference(evaluation, first, "log_likelihood_bits")
        table.append(
            {"effective_markers": search.model_.summary().effective_markers.value}
            | {name: getattr(evaluation, name) for name in evaluation.headline}
            | {"calibration_slope": evaluation.calibration_slope}
            | interval_columns("delta_log_likelihood_bits", difference)
            | {"first_markers": ", ".join(search.ranking_)}
            | {"converged": evaluation.converged and search.diagnostics_.converged}
        )
    return pd.DataFrame(table, pd.Index(expected_nonzero, name="expected_nonzero"))
