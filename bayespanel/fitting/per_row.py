"""Telling any scikit-learn estimator whose rows are whose, and how much each counts.

An estimator that cross-validates inside would otherwise test on subjects that it trained on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter


class TakesGroups:
    """Ours, which see to their own parts. Routing gives them `groups` without being asked."""

    __metadata_request__fit = {"groups": True}


@dataclass(eq=False, repr=False)
class BySubject(BaseCrossValidator):
    """Splits subjects as `cv` would have split rows."""

    __metadata_request__split = {"groups": True}

    cv: Any
    stratified: bool

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, ...]]:
        _, first, subject = np.unique(groups, return_index=True, return_inverse=True)
        labels = np.asarray(y)[first]
        for fold in check_cv(self.cv, labels, classifier=self.stratified).split(first, labels):
            yield tuple(np.flatnonzero(np.isin(subject, side)) for side in fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return check_cv(self.cv).get_n_splits(np.unique(groups))


def _parts(estimator: Any) -> Iterator[Any]:
    """It and the estimators inside it, but for those inside one of ours."""
    yield estimator
    if hasattr(estimator, "get_params") and not isinstance(estimator, TakesGroups):
        for name, inner in estimator.get_params(deep=True).items():
            if "__" not in name and hasattr(inner, "fit"):
                yield from _parts(inner)


def _steps(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """The parts that get every row, each under the prefix of its arguments."""
    if not isinstance(estimator, Pipeline):
        return {prefix: estimator} if hasattr(estimator, "fit") else {}
    nested = (_steps(inner, f"{prefix}{step}__") for step, inner in estimator.steps)
    return {name: part for own in nested for name, part in own.items()}


def _splits_rows(part: Any) -> bool:
    """Not if it is "prefit", or has been given the folds themselves."""
    cv = getattr(part, "cv", "none")
    is_rule = cv is None or isinstance(cv, int | np.integer) or hasattr(cv, "get_n_splits")
    return is_rule and not hasattr(cv, "test_fold") and not isinstance(part, TakesGroups)


def _splitter(part: Any, stratified: bool) -> Any:
    keeps_groups = get_routing_for_object(part.cv).consumes("split", ["groups"])
    return part.cv if keeps_groups else BySubject(part.cv, stratified)


def _needs_routing(estimator: Any) -> bool:
    """Whether a part that wants groups gets only such rows as another part picks for it."""
    inner = (part for step in _steps(estimator).values() for part in [*_parts(step)][1:])
    return any(_splits_rows(part) or isinstance(part, TakesGroups) for part in inner)


def weighs_rows(estimator: Any) -> bool:
    """Whether `fit_rows` can have it count a subject once, rather than every row."""
    last = [*_steps(estimator).values()][-1]
    if any(isinstance(part, TakesGroups) for part in _parts(last)):
        return True
    return has_fit_parameter(last, "sample_weight") and not _needs_routing(estimator)


def fit_rows(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    sample_weight: Any = None,
    shares: Any = None,
) -> Any:
    """Fit it, whether or not metadata routing is on. It may be changed, so give a copy.

    A part that takes weights but no `groups` gets the `shares` with which a subject counts once.
    """
    stratified, arguments = is_classifier(estimator), {}
    if groups is not None and _needs_routing(estimator):
        for part in filter(_splits_rows, list(_parts(estimator))):
            if hasattr(part, "final_estimator"):  # scikit-learn hands them to that, which fails
                raise ValueError(
                    f"{type(part).__name__} cannot pass groups to the estimators inside it, whose "
                    "folds would then divide subjects. Stack estimators that need no groups."
                )
            part.cv = _splitter(part, stratified)
        with config_context(enable_metadata_routing=True):
            return estimator.fit(X, y, groups=groups)
    for prefix, step in _steps(estimator).items():
        given = {"groups": groups, "sample_weight": sample_weight}
        if groups is not None and _splits_rows(step):
            step.cv = list(_splitter(step, stratified).split(np.zeros(len(groups)), y, groups))
        if shares is not None and not has_fit_parameter(step, "groups"):
            given["sample_weight"] = shares
        for name, value in given.items():
            if value is not None and has_fit_parameter(step, name):
                arguments[prefix + name] = value
    with config_context(enable_metadata_routing=False if arguments else None):
        return estimator.fit(X, y, **arguments)
