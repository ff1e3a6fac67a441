"""A study's tables for a clinician: of its locked test or, failing that, of the full model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.result import Estimate
from ...evidence.error_rates import complement
from ...evidence.evaluation import Evaluation
from ...evidence.predictive_values import predictive_values
from ...evidence.trial import Trial
from ...locked.panel import Panel
from ...model.estimator import PanelModel
from ..inputs.plan import Plan
from ..results.assessment import focus_on
from .appraisal import Appraisal
from .assessment import assess, calibration_of, trial_of
from .locking import Attempt
from .participants import Steps, describe_participants


def _with_derived(rates: dict[str, Estimate], prevalence: float | None) -> dict[str, Estimate]:
    wrong = {"cases_missed": "sensitivity", "controls_called_cases": "specificity"}
    rates = {name: complement(rates[right]) for name, right in wrong.items()} | rates
    cases = rates["sensitivity"], rates["cases_missed"]
    controls = rates["controls_called_cases"], rates["specificity"]
    return rates | ({} if prevalence is None else predictive_values(cases, controls, prevalence))


def _uses(test: Attempt, n_rows: int) -> Steps:
    everyone = np.arange(n_rows)
    trained, held = (np.isin(everyone, r) for r in (test.training_rows, np.hstack(test.held_out)))
    steps = {
        "trained it": trained & ~held,
        "trained it, and set its cut-off": trained & held,
        "held out to set its cut-off": ~trained & held,
        "other rows of those held out": ~trained & ~held,
    }
    return {("use", step): rows for step, rows in steps.items() if rows.any()}


def covariate_effects(model: PanelModel, effects: pd.DataFrame) -> pd.DataFrame:
    """In the table's own units: a logged covariate per doubling, and any other per a stated SD."""
    own = effects[effects["role"] == "covariate"]
    scale, is_logged = model.preprocessor_.terms_["scale"][own.index], own["per"] == "SD of log"
    ratios = own[["odds_ratio", "lower", "upper"]]
    ratios = ratios.pow((np.log(2) / scale).where(is_logged, 1), axis=0)
    per = own["per"].mask(own["per"] == "SD", scale.map("SD ({:.3g})".format))
    return ratios.assign(per=per.mask(is_logged, "doubling"))


def clinical_tables(
    plan: Plan,
    full: Evaluation,
    test: Attempt | None,
    panel: Panel | None,
    appraisal: Appraisal | None,
) -> dict[str, pd.DataFrame]:
    outcome, tables = plan.cohort.outcome, {}
    evaluation = appraisal.evaluation if appraisal else full
    score, own = evaluation.data.ranking[0], calibration_of(evaluation)
    own["c_statistic"] = evaluation.estimate("c_statistic")
    trial = Trial.of(outcome, score)
    if panel and appraisal:
        trial = trial_of(panel, score, appraisal.calls, outcome)
        own |= _with_derived(appraisal.rates, plan.prevalence)
        if not evaluation.data.is_matched:
            tables["test_calibration"] = evaluation.calibration_curve()
    trial = replace(trial, training_noise=evaluation.data.sample.training_noise)
    focus = focus_on({target.name: target.level for target in plan.targets})
    tables |= assess(trial, plan.asked, focus, plan.prevalence, own)
    uses = _uses(test, len(outcome)) if test and panel else None
    markers, seed = plan.findings.having("marker"), plan.settings.random_state
    frame = plan.cohort.X.drop(
        columns=plan.findings.having("matched sets") + plan.findings.having("weights")
    )
    about = plan.asked, plan.sides, plan.record
    return tables | describe_participants(frame, markers, *about, outcome, trial, seed, uses)
