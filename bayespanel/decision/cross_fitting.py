"""Cut-offs for a score that is fitted to every subject. They are checked by simulation only.

Folds give each protected subject a score from a fit that never saw them, and the umbrella's rank
picks one. That threshold is on the folds' scale, and is then carried over to the final score's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.splits import Fold, count_subjects, hold_out, make_folds
from ..fitting.cohort import Cohort
from ..fitting.estimators import diagnostics_of
from ..runtime.runner import Batch
from ..runtime.seeds import generator, spawn_seeds
from .cutoff import Cutoff, np_cutoff
from .held_out import FittedCutoffs, protected_rows
from .targets import FEWEST_TO_LEARN_FROM, GROUPS_COUNT_ONCE, Target, TooFewSubjects

FOLDS = 5
FEWEST_PROTECTED = 14  # no simulation vouches for fewer


def fewest_to_cross_fit(target: Target) -> int:
    return max(target.min_held_out, FEWEST_PROTECTED)


def require_enough_to_cross_fit(cohort: Cohort, target: Target) -> None:
    member = protected_rows(cohort, target)
    rest = member if cohort.is_continuous else cohort.outcome.sides != target.protects_cases
    own, other = (count_subjects(rows, cohort.groups) for rows in (member, rest))
    if own < fewest_to_cross_fit(target) or other < FEWEST_TO_LEARN_FROM:
        lower_would_do = own >= FEWEST_PROTECTED and other >= FEWEST_TO_LEARN_FROM
        advice = target.advice(own) if lower_would_do else "Add subjects."
        found = f" and {FEWEST_TO_LEARN_FROM} of the other class, but there are {own} and {other}"
        found = f", but there are {own}" if cohort.is_continuous else found
        raise TooFewSubjects(
            f"Even cross-fitted, {target} needs {fewest_to_cross_fit(target)} "
            f"{target.protected_class}{found}. {advice}"
            f"{GROUPS_COUNT_ONCE * (cohort.groups is not None)}"
        )


class FoldFit(NamedTuple):
    """What a fit to one fold's training rows makes of every row, with any gaps filled in."""

    fold: Fold
    scores: np.ndarray
    diagnostics: tuple[Any, ...]


def _fit_fold(estimator: Any, cohort: Cohort, fold: Fold, seed: int) -> FoldFit:
    fitted = cohort.fit(estimator, fold.train, seed)
    return FoldFit(fold, cohort.scores(fitted), diagnostics_of(fitted))


def refits(estimator: Any, cohort: Cohort, folds: list[Fold], seed: int) -> Batch:
    """It gives a `FoldFit` for each fold."""
    pairs = zip(folds, spawn_seeds(seed, len(folds)), strict=True)
    return Batch(_fit_fold, [(estimator, cohort, fold, own) for fold, own in pairs])


def unseen_scores(fits: Sequence[FoldFit]) -> np.ndarray:
    """Each row's score from the fit that left it out."""
    scores = np.full(len(fits[0].scores), np.nan)
    for fit in fits:
        scores[fit.fold.test] = fit.scores[fit.fold.test]
    return scores


def carried_over(
    target: Target, rows: np.ndarray, final: np.ndarray, fits: Sequence[FoldFit], weight: np.ndarray
) -> Cutoff:
    """The cut-off on the `final` scores, given the protected `rows` that set it."""
    own = np_cutoff(final[rows], target)
    if not fits:
        return own
    raw, by_fold = np_cutoff(unseen_scores(fits)[rows], target), np.array([f.scores for f in fits])
    mean = by_fold.mean(axis=0)
    covariance = np.cov(final, mean, aweights=weight)
    if not covariance[0, 1] > 0:
        return own
    centres = np.average([final, mean], axis=1, weights=weight)
    # A weak signal is released more often when the subjects are unusually easy, and weak signals
    # are those on which the folds disagree.
    margin = np.sqrt(np.average(by_fold.var(axis=0), weights=weight) / len(rows))
    cautious = raw.threshold + (-margin if target.protects_cases else margin)
    mapped = centres[0] + (cautious - centres[1]) * covariance[0, 0] / covariance[0, 1]
    # A line can step over a tie, but the final score's own order statistic cannot.
    safer = min if target.protects_cases else max
    return replace(raw, threshold=float(safer(mapped, own.threshold)))


def fit_and_cross_cut(
    estimator: Any,
    cohort: Cohort,
    targets: Sequence[Target],
    complete_only: bool,
    seed: int,
    n_jobs: int | None,
) -> FittedCutoffs:
    for target in targets:
        require_enough_to_cross_fit(cohort, target)
    fit_seed, fold_seed, row_seed = spawn_seeds(seed, 3)
    outcome, everyone = cohort.outcome, np.arange(len(cohort.outcome))
    fitted = cohort.fit(estimator, everyone, fit_seed, as_fold=False)
    final, fits = cohort.scores(fitted), []
    # A constant score has learnt nothing that folds could allow for.
    if np.ptp(final) or cohort.is_continuous:
        # A fold that chose no marker would give every subject the same, harmless-looking score.
        again = fitted.with_settled_size() if hasattr(fitted, "with_settled_size") else estimator
        folds = make_folds(outcome.strata, FOLDS, cohort.groups, fold_seed)
        fits = refits(again, cohort, folds, fold_seed).run(n_jobs, "Refits")
    answered = fitted.has_result(cohort.X) if complete_only else np.ones(len(final), bool)
    cutoffs, used = [], []
    for target in targets:
        member = protected_rows(cohort, target)
        used.append(drawn := hold_out(member, len(member), cohort.groups, generator(row_seed)).test)
        if len(rows := drawn[answered[drawn]]) < fewest_to_cross_fit(target):
            raise TooFewSubjects(
                f"{target} needs {fewest_to_cross_fit(target)} {target.protected_class} with a "
                f"score, but there are {len(rows)}."
            )
        if cohort.is_continuous:  # errors are in the outcome's units, whichever fit made them
            cutoff = np_cutoff(cohort.to_be_cut(unseen_scores(fits)[rows], rows), target)
        else:
            cutoff = carried_over(target, rows, final, fits, outcome.fit_weight * answered)
        cutoffs.append(replace(cutoff, without_result=len(drawn) - len(rows)))
    return FittedCutoffs(fitted, cutoffs, used, everyone, tuple(fits))
