"""Out-of-fold predictions from any classifier, or from a family of them that shares its fits."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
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
from ..fitting.estimators import case_log_odds, diagnostics_of, stated_case
from ..outcomes.binary import read_outcome
from ..outcomes.classes import require_known_labels
from ..runtime.checkpoints import NO_CHECKPOINTS, Checkpoints
from ..runtime.runner import run_tasks
from ..runtime.seeds import Seed, spawn_seeds
from .evaluation import Evaluation, evaluate
from .predictions import Predictions
from .training_noise import probe_rows


class FoldResult(NamedTuple):
    log_odds: Mapping[Any, np.ndarray]  # for each candidate: of the test rows, then the probes
    diagnostics: tuple[Any, ...]
    detail: Any = None
    prior_log_odds: float = math.nan


def _predict_one(fitted: Any, X: Any, case: Any) -> FoldResult:
    return FoldResult({None: case_log_odds(fitted, X, case)}, diagnostics_of(fitted))


def _run_fold(
    estimator: Any, cohort: Cohort, fold: Fold, seed: int, predict: Callable[..., FoldResult]
) -> FoldResult:
    fitted = cohort.fit(estimator, fold.train, seed)
    rows = np.concatenate([fold.test, probe_rows(cohort.outcome)])
    result = predict(fitted, take_rows(cohort.X, rows), cohort.outcome.case)
    return result._replace(prior_log_odds=cohort.prior_log_odds(estimator, fold.train))


def run_folds(
    estimator: Any,
    cohort: Cohort,
    folds: list[Fold],
    random_state: Seed,
    n_jobs: int | None,
    label: str,
    predict: Callable[..., FoldResult] = _predict_one,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> list[FoldResult]:
    # A fitted estimator would carry its training table into every task.
    unfitted, seeds = clone(estimator), spawn_seeds(random_state, len(folds))
    tasks = [(unfitted, cohort, *pair, predict) for pair in zip(folds, seeds, strict=True)]
    return run_tasks(_run_fold, tasks, n_jobs=n_jobs, label=label, checkpoints=checkpoints)


def gather(
    results: list[FoldResult], candidate: Hashable, cohort: Cohort, folds: list[Fold]
) -> Evaluation:
    """Put one candidate's predictions back in the subjects' order."""
    is_case = cohort.outcome.is_case
    shape = sum(len(fold.test) for fold in folds) // len(is_case), len(is_case)
    log_odds, prior, numbers = np.empty(shape), np.empty(shape), np.empty(shape, int)
    times_tested = np.zeros(len(is_case), int)
    for number, ((_, test), result) in enumerate(zip(folds, results, strict=True), 1):
        cells = times_tested[test], test
        log_odds[cells], numbers[cells] = result.log_odds[candidate][: len(test)], number
        prior[cells] = result.prior_log_odds
        times_tested[test] += 1
    if not np.isfinite(log_odds).all():
        rows = listed(np.flatnonzero(~np.isfinite(log_odds).all(axis=0)))
        raise ValueError(
            f"The estimator gave a probability of 0, 1 or NaN at positions {rows}, which is "
            "infinite evidence. Wrap it in CalibratedClassifierCV."
        )
    index = row_index(cohort.X, len(is_case))
    probes = np.array(
        [r.log_odds[candidate][len(f.test) :] for r, f in zip(results, folds, strict=True)]
    )
    data = Predictions(cohort.outcome, log_odds, prior, index, numbers, probes)
    diagnostics = tuple(found for result in results for found in result.diagnostics)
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
) -> Evaluation:
    """Evaluate a probabilistic classifier on subjects that it has not seen.

    Calls with the same `y`, `cv`, `groups` and `random_state` share their folds.

    Parameters
    ----------
    estimator : scikit-learn classifier
        It is cloned for each fold, and so learns everything anew there.
    cv : int, array of shape (subjects,), splitter or list of (train, test)
        A number of stratified folds, or a fold label for each row: give each row's site to leave
        one site out at a time.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay in one fold, and count as one subject.
    repeats : int
        How often to draw new folds. Each measure is averaged over the repeats.
    case : label, optional
        By default the estimator's. The measures need none; risks and error rates do.
    prevalence, confidence
        As for `evaluate`.
    """
    require_share(prevalence, "prevalence")
    tail_probabilities(confidence)
    cohort = Cohort.of(X, y, groups, stated_case(estimator, case), may_guess=prevalence is None)
    cohort = cohort.for_judging(estimator)
    folds = make_folds(cohort.outcome.is_case, cv, cohort.groups, random_state, repeats)
    results = run_folds(estimator, cohort, folds, random_state, n_jobs, "Cross-validation")
    evaluation = gather(results, None, cohort, folds)
    return replace(evaluation, prevalence=prevalence, confidence=confidence)


def evaluate_model(
    fitted: Any,
    X: Any,
    y: Any,
    *,
    training_prevalence: float | None = None,
    case: Any = None,
    **options: Any,
) -> Evaluation:
    """Evaluate a fitted classifier on an external test set. `options` are those of `evaluate`.

    This package's estimators know their `case` and `training_prevalence`; others must be told.
    """
    known = getattr(fitted, "case_", None)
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
    data = replace(evaluation.data, outcome=with_covariates(outcome, fitted, X))
    return replace(evaluation, data=data, diagnostics=diagnostics_of(fitted))
