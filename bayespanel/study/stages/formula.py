"""How well a locked formula predicts a continuous outcome. Only subjects with a result count."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...base.result import Estimate
from ...decision.cross_fitting import unseen_scores
from ...evidence.cross_validation import FoldResult, gather
from ...evidence.error_rates import share_of
from ...evidence.regression import Forecasts, RegressionEvaluation
from ...evidence.training_noise import probe_rows
from ...evidence.trial import CONFIDENCE, FEWEST_FOR_A_CURVE, UNKNOWN
from ...locked.interval import Formulated
from ...outcomes.continuous import ContinuousOutcome
from ..inputs.plan import Plan
from .assessment import estimates_table
from .locking import Attempt

MEASURES = ("r_squared", "rmse", "calibration_intercept", "calibration_slope")


def evaluation_of(outcome: ContinuousOutcome, predicted: np.ndarray) -> RegressionEvaluation:
    """`predicted` is NaN where there is no result."""
    own, index = outcome.among(~np.isnan(predicted)), pd.RangeIndex(len(predicted))
    filled = np.where(own.is_counted, predicted, outcome.response)
    return RegressionEvaluation(Forecasts(own, filled[None], None, index), "external")


def _estimates(evaluation: RegressionEvaluation, outside: Any) -> dict[str, Estimate]:
    found, data = {name: evaluation.estimate(name) for name in MEASURES}, evaluation.data
    if outside is not None:
        among = data.outcome.is_counted & ~np.isnan(outside)
        found["coverage"] = share_of(data.sample, (outside == 0)[None], among, CONFIDENCE)
    return found


def performance_of(
    outcome: ContinuousOutcome, predicted: np.ndarray, outside: np.ndarray | None
) -> dict[str, Estimate]:
    """`outside` is 1 for a value beyond its interval, and 0 for one within it."""
    if (~np.isnan(predicted)).sum() < FEWEST_FOR_A_CURVE:
        return dict.fromkeys([*MEASURES, *["coverage"] * (outside is not None)], UNKNOWN)
    return _estimates(evaluation_of(outcome, predicted), outside)


def appraise_formula(
    plan: Plan, test: Attempt, panel: Formulated
) -> tuple[pd.DataFrame, np.ndarray]:
    """From the refits; and each row's prediction by the refit that left it out."""
    outcome, answered = plan.cohort.outcome, panel.formula.has_result(plan.cohort.X)
    probes, unseen = probe_rows(outcome), unseen_scores(test.refits)
    results = [
        FoldResult({None: scores[np.append(fold.test, probes)]}, fits)
        for fold, scores, fits in test.refits
    ]
    cohort = replace(plan.cohort, outcome=outcome.among(answered))
    evaluation = gather(results, None, cohort, [refit.fold for refit in test.refits])
    outside = (np.abs(outcome.response - unseen) > panel.interval.half_width) * 1.0
    return estimates_table(_estimates(evaluation, outside)), np.where(answered, unseen, np.nan)
