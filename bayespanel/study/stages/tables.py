"""The tables that a study writes. Every figure in the report is drawn from them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ...data.splits import group_codes
from ...decision.criterion import NPCResult
from ...decision.cross_fitting import FoldFit
from ...evidence.comparison import Comparison
from ...evidence.predictions import Predictions
from ...evidence.regression import Forecasts
from ...evidence.training_noise import probe_rows
from ...evidence.trial import NEGATIVE, POSITIVE
from ...model.diagnostics import Diagnostics
from ...outcomes.calls import NO_RESULT
from ...selection.path import SelectionPath
from ..inputs.plan import Plan
from .appraisal import Appraisal
from .clinical import covariate_effects
from .evidence import Evidence
from .locking import Attempt
from .marker_values import marker_values
from .price import price_promises


def tabulate(
    plan: Plan,
    evidence: Evidence,
    criterion: NPCResult | None,
    test: Attempt | None,
    appraisal: Appraisal | None,
    without_sites: list[FoldFit],
) -> dict[str, pd.DataFrame]:
    model = evidence.path.search.model_
    tables = {"labels": plan.sides.counts, "columns": plan.findings.columns}
    tables |= {"effects": model.summary().to_frame()} | _of_evidence(*evidence)
    if not plan.settings.continuous:
        tables["predictions"] = _with_questions(tables["predictions"], plan, appraisal)
        if len(covariates := covariate_effects(model, tables["effects"])):
            tables["covariates"] = covariates
        tables["price"] = price_promises(plan, evidence.path)
        if test and test.panel and (values := marker_values(test.panel, plan.cohort)) is not None:
            tables["marker_values"] = values
    id = tables["predictions"].index.name
    if id in tables["predictions"]:
        tables["predictions"] = tables["predictions"].rename_axis(f"{id} (id)")
    fits = {
        "the posterior": (model.diagnostics_,),
        "cross-validation": evidence.path.full.diagnostics,
        "the baseline": evidence.comparison.evaluations["baseline"].diagnostics,
    }
    if criterion is not None:
        tables["npc"], fits["NPC"] = criterion.to_frame().rename(str), criterion.diagnostics
    if test is not None:
        fits["locking"] = test.diagnostics
        fits["the outer splits"] = tuple(fit for each in test.refits for fit in each.diagnostics)
    fits["the sites left out"] = tuple(fit for each in without_sites for fit in each.diagnostics)
    if appraisal is not None:
        tables["outer_splits"] = appraisal.splits
    return tables | {"convergence": _of_diagnostics(fits)}


def _scores(name: str, data: Predictions | Forecasts) -> dict[str, Any]:
    if isinstance(data, Forecasts):
        return {f"{name}_prediction": data.mean, f"{name}_sd": data.sd}
    columns = {"prior_log_odds": data.prior_log_odds, f"{name}_log_odds": data.log_odds}
    columns |= {} if data.is_matched else {f"{name}_risk": data.risk(None)}
    return columns | ({} if data.of_site is None else {f"{name}_site_log_odds": data.of_site})


def _of_evidence(path: SelectionPath, evidence: Comparison) -> dict[str, pd.DataFrame]:
    models = dict(evidence.evaluations)
    if path.chosen_size:
        models["panel"] = path.evaluations[path.chosen_size]
    data = path.full.data
    shared = ["outcome", "is_case", *data.outcome.columns, "fold", "repeat"]
    predictions = path.full.predictions.filter(shared)
    predictions["subject"] = np.tile(
        group_codes(data.outcome.subject, len(data.index)), data.repeats
    )
    for name, evaluation in models.items():
        for column, values in _scores(name, evaluation.data).items():
            predictions[column] = values.ravel()
    probes = {name: np.ravel(evaluation.data.probes) for name, evaluation in models.items()}  # type: ignore[arg-type]
    cells = np.unique(predictions["fold"]), probe_rows(data.outcome) + 1
    return {
        "evidence": Comparison(models, "baseline").to_frame(),
        "predictions": predictions,
        "fold_scores": pd.DataFrame(
            probes, pd.MultiIndex.from_product(cells, names=["fold", "row"])
        ),
        "selection": path.to_frame(),
        "stability": path.stability(),
        "stand_ins": path.stand_ins(),
    }


def _with_questions(
    predictions: pd.DataFrame, plan: Plan, appraisal: Appraisal | None
) -> pd.DataFrame:
    """What is the same in every repeat: the label, the two tests' results and the subgroups."""
    asked = plan.asked
    columns = {"label": asked.labels.convert_dtypes().astype(str)}
    if appraisal is not None:
        data = appraisal.evaluation.data
        log_odds = np.where(appraisal.calls == NO_RESULT, np.nan, data.log_odds[0])
        columns["test_log_odds"] = log_odds
        columns |= {} if data.is_matched else {"test_risk": expit(log_odds)}
        columns["test_call"] = appraisal.calls
    if asked.comparator is not None and asked.comparator_cells is not None:
        cells = asked.comparator_cells
        columns["comparator"] = (
            cells if cells.dtype.kind == "f" else cells.astype("string").fillna("")
        )
        if (calls := asked.comparator.calls) is not None:
            sides = [plan.sides.case_name, plan.sides.control_name]
            columns["comparator_call"] = np.select(
                [calls == POSITIVE, calls == NEGATIVE], sides, NO_RESULT
            )
    for name, groups in asked.subgroups.items():
        is_taken = name in columns or name in predictions
        columns[f"{name} (subgroup)" if is_taken else name] = groups.astype(str)
    repeats = plan.settings.repeats
    added = {name: np.tile(np.asarray(cells), repeats) for name, cells in columns.items()}
    return pd.concat([predictions, pd.DataFrame(added, predictions.index)], axis=1)


def _of_diagnostics(fits: Mapping[str, Sequence[Diagnostics]]) -> pd.DataFrame:
    names = (
        "converge_on",
        "iterations",
        "max_r_hat",
        "min_ess",
        "divergences",
        "converged",
        "message",
    )
    rows = {
        (stage, number): [getattr(fit, name) for name in names]
        for stage, each in fits.items()
        for number, fit in enumerate(each, 1)
    }
    return pd.DataFrame(
        list(rows.values()), pd.MultiIndex.from_tuples(rows, names=["stage", "fit"]), list(names)
    )
