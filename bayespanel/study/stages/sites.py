"""How a test does at each site: in a study, at a site that had no part in building it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...data.splits import Fold, group_codes
from ...decision.cross_fitting import FoldFit, refits
from ...decision.cutoff import Cutoff
from ...decision.grey_zone import as_cut
from ...decision.targets import Target
from ...evidence import measures
from ...evidence.comparison import interval_columns
from ...evidence.trial import CONFIDENCE, UNKNOWN, Trial
from ...outcomes.censored import CensoredOutcome
from ...runtime.runner import Batch, ready
from ...runtime.seeds import spawn_seeds
from ...selection.path import SelectionPath
from ...selection.size import size_by_power
from ..inputs.plan import FEWEST_IN_A_CLASS, MOST_SITES_LEFT_OUT, Plan
from .appraisal import called
from .evidence import Execution
from .formula import performance_of
from .locking import Attempt, panel_like


def _can_be_fitted(outcome: Any) -> bool:
    is_followed = (
        not isinstance(outcome, CensoredOutcome) or (outcome.time >= outcome.horizon).any()
    )
    return bool(is_followed and np.bincount(outcome.strata, minlength=2).min() >= FEWEST_IN_A_CLASS)


def _folds(outcome: Any, training: np.ndarray) -> list[Fold]:
    subject = group_codes(outcome.subject, len(outcome))
    by_size = np.argsort(-np.bincount(outcome.blocks), kind="stable").argsort()
    group, folds = (by_size % MOST_SITES_LEFT_OUT)[outcome.blocks], []
    for test in (np.flatnonzero(group == each) for each in np.unique(group)):
        train = training[~np.isin(subject[training], subject[test])]
        if len(train) and _can_be_fitted(outcome.take(train)):
            folds.append(Fold(train, test))
    return folds


def leave_sites_out(plan: Plan, path: SelectionPath, test: Attempt | None, how: Execution) -> Batch:
    """The locked test without each site; or, if there is none, a panel of the usual size."""
    cohort, training = plan.cohort, np.arange(len(plan.cohort.outcome))
    if cohort.outcome.site is None:
        return ready([])
    if test is not None and test.is_a_test:
        markers, cohort, training = test.panel.markers, test.as_trained(cohort), test.training_rows
    else:
        markers = path.ranking[: size_by_power(path.search)]
    folds, seed = _folds(cohort.outcome, training), spawn_seeds(plan.seed_of("locking"), 3)[2]
    batch = refits(panel_like(plan, markers), cohort, folds, seed)
    batch = batch.kept_in(how.checkpoints.under("sites"))
    if cohort.is_continuous:
        return batch
    # From the share of cases that each was trained on to that of all the other sites.
    shifts = (
        plan.cohort.outcome.take(np.delete(np.arange(len(cohort.X)), fold.test)).null_fit
        - cohort.outcome.take(fold.train).null_fit
        for fold in folds
    )
    return batch.then(lambda fits: [fit._replace(scores=fit.scores + next(shifts)) for fit in fits])


def _as_strict(scores: np.ndarray, target: Target, setters: int) -> Cutoff:
    """At the quantile that the test's own cut-off has among all who set it."""
    share = (target.allowed_misses(setters) + 1) / (setters + 1)
    misses = int(np.clip(round(share * (len(scores) + 1)) - 1, 0, len(scores) - 1))
    threshold = np.sort(scores)[misses if target.protects_cases else -1 - misses]
    return Cutoff(float(threshold), target, len(scores), misses)


def left_out_sites(plan: Plan, test: Attempt | None, fits: list[FoldFit]) -> pd.DataFrame:
    """Each site is scored by its refit, and called by a cut-off from the other sites."""
    cohort, everyone = plan.cohort, np.arange(len(plan.cohort.X))
    unseen, calls = np.full((2, len(everyone)), np.nan)
    for fit in fits:
        unseen[fit.fold.test] = fit.scores[fit.fold.test]
    if test is None or not test.is_a_test:
        return by_site(cohort.outcome, unseen, None)
    answered = test.panel.formula.has_result(cohort.X)
    for (_, own), scores, _ in fits:
        setting = cohort.to_be_cut(scores if test.panel.is_proved else unseen, everyone)
        cutoffs = []
        for rows, target in zip(test.held_out, as_cut(plan.targets), strict=True):
            others = setting[np.setdiff1d(rows[answered[rows]], own)]
            if len(others := others[~np.isnan(others)]):
                cutoffs.append(_as_strict(others, target, int(answered[rows].sum())))
        if len(cutoffs) == len(plan.targets):
            calls[own] = called(cohort.to_be_cut(scores[own], own), cutoffs)
    return by_site(cohort.outcome, np.where(answered, unseen, np.nan), calls)


def _of_classes(trial: Trial) -> dict[str, Any]:
    own, found = trial.answered, dict.fromkeys(("c_statistic", "calibration_intercept"), UNKNOWN)
    if trial.has_curve:
        intercept = measures.calibration_intercept(own.sample, own.score)
        found["c_statistic"] = own.sample.proportion(own.area, CONFIDENCE)
        found["calibration_intercept"] = own.sample.estimate(intercept, CONFIDENCE)
    if trial.calls is not None:
        rates = replace(trial, score=np.where(np.isnan(trial.calls), np.nan, trial.score)).rates()
        found |= {name: rate for name, rate in rates.items() if name != "no_result"}
    return found


def by_site(outcome: Any, scores: np.ndarray, calls: np.ndarray | None) -> pd.DataFrame:
    """Scores are log odds, or predictions whose `calls` say who is outside the interval."""
    rows = {}
    for site in sorted(set(outcome.site), key=lambda name: (name.isdigit() * len(name), name)):
        own = outcome.site == site
        if hasattr(outcome, "is_case"):
            trial = Trial.of(outcome, scores, calls).take(own)
            row, found = dict[str, float](trial.sizes), _of_classes(trial)
        else:
            row = {"subjects": int(own.sum())}
            found = performance_of(outcome, np.where(own, scores, np.nan), calls)
        for name, estimate in found.items():
            row |= interval_columns(name, estimate)
        rows[site] = row
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="site"))
