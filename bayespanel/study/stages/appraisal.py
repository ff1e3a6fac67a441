"""How well the locked test itself does, from its refits. Only subjects with a result count."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.result import Estimate
from ...decision.cross_fitting import unseen_scores
from ...decision.cutoff import Cutoff, np_cutoff
from ...decision.grey_zone import as_cut, uncrossed
from ...evidence.cross_validation import FoldResult, gather
from ...evidence.evaluation import Evaluation
from ...evidence.training_noise import probe_rows
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE, NO_RESULT
from ..inputs.plan import Plan
from .locking import Attempt
from .own_rate import own_rate

_CALLS = {1: "called_case", 0: "called_control", 0.5: "indeterminate"}
_SIDES = {"cases": True, "controls": False}


class Appraisal(NamedTuple):
    """Each row's `calls` and its scores in `evaluation` come from the refit that left it out."""

    rates: dict[str, Estimate]  # the shipped test's own
    evaluation: Evaluation
    calls: np.ndarray  # in the panel's words
    splits: pd.DataFrame  # for each refit and class: how its subjects were called


def called(scores: np.ndarray, cutoffs: list[Cutoff]) -> np.ndarray:
    """A key of `_CALLS` for each score, which is also how a `Trial` codes it."""
    final = uncrossed(*cutoffs) if len(cutoffs) == 2 else cutoffs
    return np.mean([cutoff.is_case(scores) for cutoff in final], axis=0)


def _fair_calls(
    plan: Plan, scores: np.ndarray, setting: np.ndarray, held_out: list[np.ndarray]
) -> np.ndarray:
    """With cut-offs set on `setting`. A row that sets one is called by the others' cut-off."""
    pairs = zip(held_out, as_cut(plan.targets), strict=True)
    cutoffs = [np_cutoff(setting[rows], target) for rows, target in pairs]
    calls = called(scores, cutoffs)
    for number, (rows, cutoff) in enumerate(zip(held_out, cutoffs, strict=True)):
        worst_first = np.sort(setting[rows])[:: 1 if cutoff.target.protects_cases else -1]
        moved = replace(cutoff, threshold=worst_first[min(cutoff.misses + 1, len(rows) - 1)])
        calls[rows] = called(scores[rows], [*cutoffs[:number], moved, *cutoffs[number + 1 :]])
    return calls


def _evaluation(plan: Plan, test: Attempt, answered: np.ndarray) -> Evaluation:
    cohort = replace(plan.cohort, outcome=plan.cohort.outcome.among(answered))
    probes = probe_rows(cohort.outcome)
    results, prior = [], plan.cohort.outcome.null_fit
    trained = test.as_trained(plan.cohort).outcome
    for fold, scores, diagnostics in test.refits:
        # As the shipped test's risks are, these are moved from the training subjects' prevalence.
        log_odds = scores - trained.take(fold.train).null_fit + prior
        rows = np.concatenate([fold.test, probes])
        results.append(FoldResult({None: log_odds[rows]}, diagnostics, prior_log_odds=prior))
    evaluation = gather(results, None, cohort, [refit.fold for refit in test.refits])
    return replace(evaluation, prevalence=plan.settings.prevalence)


def _split_counts(plan: Plan, test: Attempt, size: int, calls: np.ndarray) -> pd.DataFrame:
    rows = {}
    for number, refit in enumerate(test.refits, 1):
        for name, side in _SIDES.items():
            member = plan.cohort.outcome.is_case if side else plan.cohort.outcome.is_control
            own = calls[refit.fold.test][member[refit.fold.test]]
            counts = [int((own == call).sum()) for call in _CALLS]
            rows[number, name] = size, *counts, len(own) - sum(counts)
    index = pd.MultiIndex.from_tuples(rows, names=["split", "class"])
    return pd.DataFrame(list(rows.values()), index, ["panel_size", *_CALLS.values(), "no_result"])


def appraise(plan: Plan, test: Attempt, panel: Panel) -> Appraisal | None:
    """None if there were too few subjects to refit the test, or a class has no result."""
    outcome, results = plan.cohort.outcome, panel.predict(plan.cohort.X)
    answered = ~np.isnan(scores := results["score"].to_numpy())
    if not test.refits or len(np.unique(outcome.is_case[answered & (outcome.weight > 0)])) < 2:
        return None
    named = {panel.case: 1, panel.control: 0, INDETERMINATE: 0.5, NO_RESULT: np.nan}
    held_out, unseen = [rows[answered[rows]] for rows in test.held_out], unseen_scores(test.refits)
    shipped = results["call"].map(named).to_numpy(dtype=float)
    if panel.is_proved:
        shipped = np.where(answered, _fair_calls(plan, scores, scores, held_out), np.nan)
    refits, calls = [], np.full(len(outcome), np.nan)
    for fold, own, _ in test.refits:
        every_call = _fair_calls(plan, own, own if panel.is_proved else unseen, held_out)
        refits.append((fold, np.where(answered, every_call, np.nan)))
        calls[fold.test] = refits[-1][1][fold.test]
    rates = {}
    for name, side in _SIDES.items():
        events = {"sensitivity" if side else "specificity": float(side)}
        if len(plan.targets) == 2:
            wrong = "cases_missed" if side else "controls_called_cases"
            events |= {f"indeterminate_in_{name}": 0.5, wrong: float(not side)}
        for rate, call in events.items():
            rates[rate] = own_rate(outcome, outcome.is_case == side, call, shipped, refits)
    words = np.select([calls == code for code in named.values()], list(named), NO_RESULT)
    counts = _split_counts(plan, test, len(panel.markers), calls)
    return Appraisal(rates, _evaluation(plan, test, answered), words, counts)
