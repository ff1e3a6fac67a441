"""Fitting the risk to new subjects, with the score left as it is."""

import numpy as np

from ..features.terms import as_printed
from ..outcomes.binary import LOGISTIC
from ..outcomes.newton import newton_fit
from .parts import Calibration

FEWEST_TO_RECALIBRATE = 10


def recalibrated(score: np.ndarray, is_case: np.ndarray, weight: np.ndarray) -> Calibration:
    """The logistic regression of the outcome on the score. A subject's weights add up to 1."""
    cases, controls = (round(weight[side].sum()) for side in (is_case, ~is_case))
    if min(cases, controls) < FEWEST_TO_RECALIBRATE:
        raise ValueError(
            f"Recalibrating needs {FEWEST_TO_RECALIBRATE} cases and as many controls with a "
            f"result, but there are {cases} and {controls}. Add subjects, or do not recalibrate."
        )
    if score[is_case].min() >= score[~is_case].max():
        raise ValueError(
            "No case scores below any control, so the risk has no finite slope. Add subjects, or "
            "do not recalibrate."
        )
    design = np.column_stack([np.ones(len(score)), score])
    fit = newton_fit(LOGISTIC, design, is_case.astype(float), weight, np.zeros((1, 2)))
    intercept, slope = map(as_printed, fit.coef[0])
    if slope <= 0:
        raise ValueError(
            "The score does not rise with the risk in these subjects, so it cannot be "
            "recalibrated. Check which labels are the cases."
        )
    share = float(np.average(is_case, weights=weight))
    return Calibration(intercept=intercept, slope=slope, prevalence=share)
