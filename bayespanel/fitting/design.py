"""The columns of `X` that an estimator names as its study's design, and the outcome they give."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

from ..base.messages import listed
from ..data.columns import require_columns
from ..data.frames import as_frame
from ..outcomes.reading import designed, read_continuous, read_outcome
from .estimators import parameters_called

_PARAMETERS = ("site", "matched_sets", "sampling_weights")


def design_columns_of(*estimators: Any) -> dict[str, str]:
    found: dict[str, str] = {}
    for name in _PARAMETERS:
        stated = (parameters_called(each, name).values() for each in estimators)
        columns = {str(column) for each in stated for column in each if column is not None}
        if len(columns) > 1:
            raise ValueError(f"The estimators disagree on {name}: {listed(sorted(columns))}.")
        found |= {name: columns.pop()} if columns else {}
    return found


def is_continuous(estimator: Any) -> bool:
    """A search is of whichever kind its model is."""
    inner = getattr(estimator, "model", None)
    return is_regressor(inner if hasattr(inner, "linear_posterior") else estimator)


def with_design(outcome: Any, X: Any, *estimators: Any, if_present: bool = False) -> Any:
    """`if_present` is for a new cohort, which need not have the design of the study."""
    if not (columns := design_columns_of(*estimators)):
        return outcome
    frame = as_frame(X)
    columns = {role: name for role, name in columns.items() if name in frame or not if_present}
    for role, name in columns.items():
        require_columns([name], frame.columns, f"named as {role}")
    return designed(outcome, **{role: frame[name] for role, name in columns.items()})


def at_no_site(estimator: Any, X: Any) -> Any:
    """These subjects as a locked test would see them: from nowhere in particular."""
    site = design_columns_of(estimator).get("site")
    return X if site is None else as_frame(X).assign(**{site: np.nan})


def outcome_for(
    estimator: Any, y: Any, case: Any, groups: Any, sample_weight: Any, *, may_guess: bool
) -> Any:
    if estimator is not None and is_continuous(estimator):
        return read_continuous(y, groups, sample_weight)
    return read_outcome(y, case, groups, sample_weight, may_guess=may_guess)
