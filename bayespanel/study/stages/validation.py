"""A locked test, applied as it stands to a new cohort."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...base.cautions import silenced
from ...data.frames import as_table
from ...data.reading.provenance import Provenance, fingerprint
from ...data.splits import hold_out
from ...evidence.confidence_sets.goodness import risk_model_p_value
from ...evidence.error_rates import count_errors
from ...evidence.evaluation import Evaluation
from ...evidence.intervals import Sample
from ...evidence.judged import Kind
from ...evidence.measures import calibration_intercept
from ...evidence.predictions import Predictions
from ...evidence.trial import CONFIDENCE, FEWEST_FOR_A_CURVE
from ...features.numbers import NumberTerm
from ...locked.frozen import Frozen
from ...locked.interval import Formulated
from ...locked.panel import Panel
from ...locked.plausibility import ScaleWarning
from ...locked.spreads import spread
from ...outcomes.binary import BinaryOutcome
from ...outcomes.calls import INDETERMINATE, NO_RESULT
from ...outcomes.censored import CensoredOutcome
from ...outcomes.matched import MatchedOutcome
from ..inputs.labelled import Labelled, labelled
from ..inputs.questions import ask
from ..inputs.settings import ValidationSettings
from ..results.assessment import focus_of
from ..results.design_wording import across_sites
from ..results.validation import Validated, ValidatedFormula
from .assessment import assess, calibration_of, estimates_table, trial_of
from .follow_up import follow_up
from .formula import evaluation_of, performance_of
from .participants import describe_participants
from .sites import by_site


def _drift(panel: Frozen, values: pd.DataFrame, is_case: np.ndarray) -> pd.DataFrame:
    rows = {}
    for term, cells in panel.formula.read(values):
        if not isinstance(term, NumberTerm):
            continue
        points = term.transformed(cells)
        then, now = (
            np.array(list(dict(s).values()), float)
            for s in (panel.study_values[term.column], spread(points, is_case))
        )
        remarks = term.remarks(cells)
        outside = remarks["is below the training range"] | remarks["is above the training range"]
        rows[term.column] = (
            *((now[:2] - then[:2]) / then[2]),
            outside.mean(),
            np.isnan(points).mean(),
        )
    columns = ["shift_in_cases", "shift_in_controls", "out_of_range", "missing"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="column"), columns, dtype=float)


def _predicted(panel: Frozen, cohort: Labelled, notes: list[str]) -> pd.DataFrame:
    notes += filter(None, [panel.doubts_about_scale(cohort.frame)])
    with silenced(ScaleWarning):
        return panel.predict(cohort.frame)


def _log_odds(panel: Panel, score: np.ndarray, outcome: BinaryOutcome) -> np.ndarray:
    """The evidence is the panel's; the risks are those that it implies at this cohort's share."""
    if panel.gives_risk:
        return panel.log_odds(score, outcome.mean)
    return score + calibration_intercept(Sample.of(outcome), np.nan_to_num(score)).value


def _fit_p_value(outcome: BinaryOutcome, log_odds: np.ndarray, seed: int) -> float | None:
    eligible, rng = outcome.is_counted & outcome.fair, np.random.default_rng(seed)
    rows = hold_out(eligible, len(outcome), outcome.subject, rng).test
    if len(np.unique(is_case := outcome.is_case[rows])) < 2:
        return None
    return risk_model_p_value(is_case, log_odds=log_odds[rows], given_cases=True, random_state=seed)


def validate_panel(panel: Panel, table: Any, settings: ValidationSettings) -> Validated:
    whole = as_table(table)
    record, digest = Provenance.of(whole), fingerprint(whole)
    cohort = labelled(panel, whole, settings)
    frame, outcome, is_case = cohort.frame, cohort.outcome, cohort.is_case
    if (is_matched := isinstance(outcome, MatchedOutcome)) and settings.prevalence:
        raise ValueError("Matched controls give no predictive values. State no prevalence.")
    sides = cohort.sides.with_names(settings.label_names)
    asked = ask(frame, settings, sides, outcome, record)
    notes = record.notes + cohort.notes + asked.notes
    results = _predicted(panel, cohort, notes)
    calls, score = results["call"].to_numpy(), results["score"].to_numpy()
    scored, definite = calls != NO_RESULT, np.isin(calls, [panel.case, panel.control])
    is_known = is_case | outcome.is_control
    if len(np.unique(is_case[scored & is_known])) < 2:
        raise ValueError(
            f"Cases or controls all got no result: {results['flags'][~scored].iloc[0]}. Complete "
            "the table."
        )
    test = trial_of(panel, score, calls, outcome)
    names = [panel.case, panel.control, INDETERMINATE, NO_RESULT]
    counts = {
        side: [int((calls[member] == name).sum()) for name in names]
        for side, member in (("cases", is_case), ("controls", outcome.is_control))
    }
    own = panel.share_of_own_subjects(frame, is_case)
    kind: Kind = "apparent" if own else "external"
    two_way = None
    if len(np.unique(is_case[definite & is_known])) == 2 and not is_matched:
        sample, positive = Sample.of(outcome.among(definite)), (calls == panel.case)[None]
        two_way = count_errors(sample, positive, kind, settings.prevalence, CONFIDENCE)
    log_odds, judged = _log_odds(panel, score, outcome.among(scored)), outcome.take(scored)
    prior = np.full((1, len(judged)), judged.null_fit)
    data = Predictions(judged, log_odds[None, scored], prior, pd.RangeIndex(len(judged)))
    evaluation, rates = Evaluation(data, kind, settings.prevalence), test.rates()
    estimates = rates | calibration_of(evaluation)
    if is_matched:
        estimates["c_statistic"] = evaluation.estimate("c_statistic")
    else:
        estimates |= test.predictive_values(settings.prevalence)
    prevalence = None if is_matched else settings.prevalence or judged.mean
    tables = assess(test, asked, focus_of(panel), prevalence, estimates)
    values, seed = panel.own_columns(frame), settings.random_state
    tables |= describe_participants(
        values, panel.markers, asked, sides, record, outcome, test, seed
    )
    more, doubts = [], asked.problems
    if isinstance(outcome, CensoredOutcome):
        timed = follow_up(outcome, log_odds, panel, calls)
        tables, more, doubts = tables | timed.tables, timed.sentences, doubts + timed.problems
    if outcome.site is not None:
        tables["sites"] = by_site(outcome, log_odds, test.calls)
        more += across_sites(tables["sites"], panel, is_left_out=False)
    has_risks = panel.gives_risk and not is_matched
    return Validated(
        panel=panel,
        labels=sides.counts,
        calls=results.assign(is_case=is_case, **outcome.columns),
        counts=pd.DataFrame(counts, pd.Index(names, name="call")),
        rates=rates,
        error_rates=two_way,
        evaluation=evaluation,
        fit_p_value=_fit_p_value(outcome.among(scored), log_odds, seed) if has_risks else None,
        drift=_drift(panel, values, is_case),
        tables=tables,
        comparator_rule=asked.rule and str(asked.rule),
        class_names=(sides.case_name, sides.control_name)
        if sides.names
        else (panel.case, panel.control),
        doubts=doubts,
        more=more,
        notes=notes,
        data_sha256=digest,
        own_subjects=own,
        inputs=record.source.files if record.source else [],
    )


def validate_formula(
    panel: Formulated, table: Any, settings: ValidationSettings
) -> ValidatedFormula:
    for name in "case", "control", "comparator", "subgroups", "prevalence", "label_names":
        if getattr(settings, name):
            raise ValueError(f"A formula for a continuous outcome takes no {name}. Leave it out.")
    whole = as_table(table)
    record, cohort = Provenance.of(whole), labelled(panel, whole, settings)
    outcome, notes = cohort.outcome, record.notes + cohort.notes
    results = _predicted(panel, cohort, notes)
    if (
        scored := ~np.isnan(predicted := results["prediction"].to_numpy())
    ).sum() < FEWEST_FOR_A_CURVE:
        why = "" if scored.all() else f": {results['flags'][~scored].iloc[0]}"
        raise ValueError(f"Only {scored.sum()} rows got a result{why}. Add subjects or values.")
    outside = (np.abs(outcome.response - predicted) > panel.interval.half_width) * 1.0
    own = panel.share_of_own_subjects(cohort.frame, cohort.is_case)
    tables = {
        "performance": estimates_table(performance_of(outcome, predicted, outside)),
        "predictions": results.assign(outcome=outcome.response, **outcome.columns),
        "labels": cohort.sides.counts,
        "drift": _drift(panel, panel.own_columns(cohort.frame), cohort.is_case),
    }
    tables |= {} if outcome.site is None else {"sites": by_site(outcome, predicted, outside)}
    evaluation = replace(evaluation_of(outcome, predicted), kind="apparent" if own else "external")
    inputs = record.source.files if record.source else []
    return ValidatedFormula(panel, evaluation, tables, notes, fingerprint(whole), own, inputs)
