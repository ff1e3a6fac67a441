"""Out-of-fold predictions from any classifier, or from a family of them that shares its fits."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..base.checks import require_share
from ..base.messages import listed
from ..base.result import tail_probabilities
from ..data.frames import require_aligned, row_index, take_rows
from ..data.splits import Fold, make_folds
from ..fitting.cohort import Cohort
from ..fitting.covariates import with_covariates
from ..fitting.design import at_no_site, is_continuous, with_design
from ..fitting.estimators import case_log_odds, diagnostics_of, stated_case
from ..outcomes.classes import require_known_labels
from ..outcomes.follow_up import TimeToEvent
from ..outcomes.matched import MatchedOutcome
from ..outcomes.reading import read_continuous, read_outcome
from ..runtime.runner import Batch
from ..runtime.seeds import Seed, spawn_seeds
from .evaluation import Evaluation
from .given_risks import evaluate
from .judged import Kind
from .predictions import Predictions
from .regression import Forecasts, RegressionEvaluation
from .training_noise import probe_rows


class FoldResult(NamedTuple):
    log_odds: Mapping[Any, np.ndarray]  # for each candidate; see `_run_fold`
    diagnostics: tuple[Any, ...]
    detail: Any = None
    prior_log_odds: float = math.nan


def forecasts_of(fitted: Any, X: Any) -> np.ndarray:
    """A row of predictions and, if the regressor can give them, one of their SDs."""
    if "return_std" in signature(fitted.predict).parameters:
        return np.array(fitted.predict(X, return_std=True), float)
    return np.ravel(fitted.predict(X)).astype(float)[None]


def _predict_one(fitted: Any, X: Any, case: Any) -> FoldResult:
    scores = forecasts_of(fitted, X) if case is None else case_log_odds(fitted, X, case)
    return FoldResult({None: scores}, diagnostics_of(fitted))


def _run_fold(
    estimator: Any, cohort: Cohort, fold: Fold, seed: int, predict: Callable[..., FoldResult]
) -> FoldResult:
    """Score the test rows, then the probes. With sites, log odds get a second row without them."""
    fitted = cohort.fit(estimator, fold.train, seed)
    subjects = take_rows(cohort.X, np.concatenate([fold.test, probe_rows(cohort.outcome)]))
    result = predict(fitted, subjects, cohort.case)
    if cohort.outcome.site is not None and not cohort.is_continuous:
        anywhere = predict(fitted, at_no_site(estimator, subjects), cohort.case).log_odds
        both = {name: np.array([own, anywhere[name]]) for name, own in result.log_odds.items()}
        result = result._replace(log_odds=both)
    return result._replace(prior_log_odds=cohort.prior_log_odds(estimator, fold.train))


def in_folds(
    estimator: Any,
    cohort: Cohort,
    folds: list[Fold],
    random_state: Seed,
    predict: Callable[..., FoldResult] = _predict_one,
) -> Batch:
    """It gives a `FoldResult` for each."""
    # A fitted estimator would carry its training table into every task.
    unfitted, seeds = clone(estimator), spawn_seeds(random_state, len(folds))
    tasks = [(unfitted, cohort, *pair, predict) for pair in zip(folds, seeds, strict=True)]
    return Batch(_run_fold, tasks)


def gather(
    results: list[FoldResult], candidate: Hashable, cohort: Cohort, folds: list[Fold]
) -> Any:
    """Put one candidate's predictions back in the subjects' order, as an evaluation."""
    outcome, scores = cohort.outcome, [np.atleast_2d(r.log_odds[candidate]) for r in results]
    shape = sum(len(fold.test) for fold in folds) // len(outcome), len(outcome)
    tested, prior, numbers = (
        np.empty((len(scores[0]), *shape)),
        np.empty(shape),
        np.empty(shape, int),
    )
    times_tested = np.zeros(len(outcome), int)
    for number, ((_, test), result, own) in enumerate(zip(folds, results, scores, strict=True), 1):
        cells = times_tested[test], test
        tested[:, *cells], numbers[cells] = own[:, : len(test)], number
        prior[cells] = result.prior_log_odds
        times_tested[test] += 1
    if not np.isfinite(tested).all():
        rows = listed(np.flatnonzero(~np.isfinite(tested).all(axis=(0, 1))))
        raise ValueError(
            f"The estimator gave a probability of 0, 1 or NaN at positions {rows}, which is "
            "infinite evidence. Wrap it in CalibratedClassifierCV."
        )
    index, second = row_index(cohort.X, len(outcome)), tested[1] if len(tested) > 1 else None
    probes = np.array([own[:, len(f.test) :] for own, f in zip(scores, folds, strict=True)])
    diagnostics = tuple(found for result in results for found in result.diagnostics)
    if cohort.is_continuous:
        forecasts = Forecasts(outcome, tested[0], second, index, numbers, probes[:, 0])
        return RegressionEvaluation(forecasts, "cross-validated", diagnostics=diagnostics)
    of_site = None if second is None else tested[0] - second
    data = Predictions(outcome, tested[0], prior, index, numbers, probes[:, -1], of_site)
    return Evaluation(data, "cross-validated", diagnostics=diagnostics)


def cross_evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    groups: Any = None,
    repeats: int = 1,
    case: Any = None,
    prevalence: float | None = None,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> Any:
    """Evaluate a probabilistic classifier, or a regressor, on subjects that it has not seen.

    It allows for the `site`, `matched_sets` or `sampling_weights` that the estimator names, and for
    censoring. Calls with the same `y`, `cv`, `groups` and `random_state` share their folds.

    Parameters
    ----------
    estimator : scikit-learn estimator
        It is cloned for each fold, and so learns everything anew there.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    cv : int, array of shape (subjects,), splitter or list of (train, test), default=10
        A number of stratified folds, or a fold label for each row: give each row's site to leave
        one site out at a time.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows count as one subject, and stay in one fold, also in
        any cross-validation inside the estimator.
    repeats : int, default=1
        How often to draw new folds. Each measure is averaged over the repeats.
    case : label, optional
        By default the estimator's. The measures need none; risks and error rates do.
    prevalence : float, optional
        The share of cases where the test will be used; by default the sample's.
    confidence : float, default=0.95
        The level of the intervals.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    Evaluation or RegressionEvaluation
        It prints each measure with its interval.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> evaluation = bp.cross_evaluate(LogisticRegression(), X, y, case="malignant")
    >>> round(evaluation.c_statistic, 2)
    0.98
    """
    require_share(prevalence, "prevalence")
    tail_probabilities(confidence)
    cohort = Cohort.of(
        X, y, groups, stated_case(estimator, case), estimator, may_guess=prevalence is None
    )
    cohort = cohort.for_judging(estimator)
    if prevalence is not None and (
        cohort.is_continuous or isinstance(cohort.outcome, MatchedOutcome)
    ):
        raise ValueError("A prevalence moves risks, and this design has none. Leave it out.")
    folds = make_folds(cohort.outcome.strata, cv, cohort.groups, random_state, repeats)
    results = in_folds(estimator, cohort, folds, random_state).run(n_jobs, "Cross-validation")
    evaluation = replace(gather(results, None, cohort, folds), confidence=confidence)
    return evaluation if prevalence is None else evaluation.at_prevalence(prevalence)


def _evaluate_regressor(
    fitted: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    kind: Kind = "external",
    confidence: float = 0.95,
) -> RegressionEvaluation:
    require_aligned(y, X, "X")
    outcome = with_design(read_continuous(y, groups), X, fitted, if_present=True)
    mean, *sd = forecasts_of(fitted, X)[:, None]
    parts = with_covariates(outcome, fitted, X), mean, next(iter(sd), None), row_index(y, len(y))
    return RegressionEvaluation(Forecasts(*parts), kind, confidence, diagnostics_of(fitted))


def evaluate_model(
    fitted: Any,
    X: Any,
    y: Any,
    *,
    training_prevalence: float | None = None,
    case: Any = None,
    **options: Any,
) -> Any:
    """Evaluate a fitted classifier or regressor on an external test set.

    Parameters
    ----------
    fitted : scikit-learn estimator
        It must not have seen these subjects.
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    training_prevalence : float, optional
        The share of cases that it was fitted to. This package's estimators know their own.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.
    **options : dict
        Those of `evaluate`.

    Returns
    -------
    Evaluation or RegressionEvaluation
        It prints each measure with its interval.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> bp.evaluate_model(model.fit(X[::2], y[::2]), X[1::2], y[1::2]).c_statistic > 0.95
    True
    """
    if is_continuous(fitted):
        return _evaluate_regressor(fitted, X, y, **options)
    known = getattr(fitted, "case_", None)
    if isinstance(y, TimeToEvent) and (horizon := getattr(fitted, "horizon_", None)) not in (
        None,
        y.horizon,
    ):
        raise ValueError(f"The model's horizon is {horizon:g}. Give y the same.")
    case = getattr(fitted, "stated_case_", known) if case is None else case
    outcome = read_outcome(y, case, may_guess=known is not None)
    require_known_labels(outcome.classes, fitted.classes_)
    if training_prevalence is None:
        if not hasattr(fitted, "prevalence_"):
            raise ValueError(
                "Give training_prevalence, the share of cases the model was fitted on."
            )
        training_prevalence = (
            fitted.prevalence_ if outcome.case == known else 1 - fitted.prevalence_
        )
    require_aligned(y, X, "X")
    log_odds = case_log_odds(fitted, X, outcome.case)
    evaluation = evaluate(
        y, log_odds=log_odds, training_prevalence=training_prevalence, case=outcome.case, **options
    )
    outcome = replace(evaluation.data.outcome, stated_case=outcome.stated_case)
    outcome = with_covariates(with_design(outcome, X, fitted, if_present=True), fitted, X)
    data = replace(evaluation.data, outcome=outcome)
    return replace(evaluation, data=data, diagnostics=diagnostics_of(fitted))
