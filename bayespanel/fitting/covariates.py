"""Subjects who lack a covariate, and so cannot show what a marker adds to it.

Were their gaps filled in, any marker related to the covariate would take the credit for it.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base.cautions import caution
from ..base.messages import counted, listed
from ..data.columns import column_list
from ..data.frames import as_frame, has_values, row_index
from ..outcomes.reading import AnyOutcome
from .estimators import parameters_called


class MissingCovariateWarning(UserWarning):
    """Some rows lack a covariate, and take no part in the fit.

    To keep them, fill in the covariate yourself.

    Examples
    --------
    >>> import bayespanel as bp
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=bp.MissingCovariateWarning):
    ...     pass  # in here, it stops the program
    """


def with_covariates(outcome: AnyOutcome, estimator: Any, X: Any) -> AnyOutcome:
    """`outcome`, counting only the rows that have each of the estimator's covariates."""
    stated = parameters_called(estimator, "covariates").values()
    names = [name for each in stated for name in column_list(each)]
    if not names or parameters_called(estimator, "steps"):  # a pipeline may fill the gaps itself
        return outcome
    frame = as_frame(X)
    names = [name for name in names if name in frame]  # fitting refuses the others
    outcome = outcome.fitted_among(has_values(frame, names))
    if not np.bincount(outcome.sides, outcome.weight).all():
        raise ValueError(
            f"Every case, or every control, lacks a value of {listed(names)}. Fill in the "
            "covariates, or use fewer."
        )
    return outcome


def training_outcome(outcome: AnyOutcome, estimators: Iterable[Any], X: Any) -> AnyOutcome:
    """`with_covariates` of them all, with a warning that names the rows that are left out."""
    for estimator in estimators:
        outcome = with_covariates(outcome, estimator, X)
    if outcome.counted is not None:
        rows = row_index(X, len(outcome))[~outcome.counted]
        whose = ", or in their case" * ("matched_set" in outcome.columns)
        caution(
            f"A covariate is missing in {counted(len(rows), 'row')}{whose} ({listed(rows, 5)}), "
            "which the fit leaves out: with a value filled in, markers would take its credit.",
            MissingCovariateWarning,
        )
    return outcome
