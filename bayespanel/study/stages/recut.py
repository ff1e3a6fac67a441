"""A locked formula with new cut-offs, set on subjects who had no part in it.

The formula is fixed before they are seen, so all of them are held out. Nothing else that is learnt
from them changes a score, or who gets a result.
"""

from dataclasses import replace
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...base.cautions import silenced
from ...base.messages import listed
from ...data.frames import as_table
from ...data.reading.provenance import fingerprint
from ...data.splits import connected, count_subjects, hold_out
from ...decision.cutoff import Cutoff, np_cutoff
from ...decision.grey_zone import as_cut, uncrossed
from ...decision.targets import GROUPS_COUNT_ONCE, Target, TooFewSubjects, stated_targets
from ...locked.design import Design
from ...locked.fingerprints import Fingerprints
from ...locked.lot import measure
from ...locked.panel import Panel
from ...locked.parts import Guarantee, Lot
from ...locked.plausibility import ScaleWarning
from ...locked.recalibration import recalibrated
from ...locked.spreads import spreads
from ...outcomes.matched import MatchedOutcome
from ..inputs.labelled import Labelled, labelled
from ..inputs.recut_settings import RecutSettings
from ..inputs.subjects import links_by_values
from .recut_notes import Rows, recut_notes

AnyPanel = TypeVar("AnyPanel", bound=Panel)


def _targets(parent: Panel, settings: RecutSettings) -> list[Target]:
    levels = [settings.sensitivity, settings.specificity]
    if not any(levels):
        own: dict[str, float] = {each.measure: each.at_least for each in parent.guarantees}
        levels = [own.get("sensitivity"), own.get("specificity")]
    return stated_targets(levels[0], levels[1], settings.confidence or parent.confidence)


def _require_new(parent: Panel, cohort: Labelled) -> None:
    values, first = parent.own_columns(cohort.frame), parent.lineage[0].sha256
    shares = parent.shares_recognised(cohort.frame, cohort.is_case)
    for known, share in zip(parent.lineage, shares, strict=True):
        prints = known.fingerprints
        rows = prints.rows_recognised(parent.formula, values) if prints else np.empty(0, int)
        if not (share or len(rows)):
            continue
        which = "These subjects"
        if share < 1:
            which = f"At least {len(rows):,} of these subjects ({listed(values.index[rows])})"
        raise ValueError(
            f"{which} built the test, so a cut-off set on them would prove nothing. Leave out "
            "everyone who was in the study."
            if known.sha256 == first
            else f"{which} set an earlier cut-off of this test. Leave them out; or, to pool them "
            f"with new subjects, recut the study's own panel ({first[:12]})."
        )


def _with_twins(parent: Panel, cohort: Labelled) -> Labelled:
    """Rows that were pasted in twice are one subject, whatever their IDs."""
    fractional = (cohort.frame.select_dtypes("float") % 1 > 0).any()
    values = parent.own_columns(cohort.frame)
    others = cohort.frame[fractional.index[fractional].difference(values.columns)]
    values, notes = pd.concat([values, others], axis=1), list(cohort.notes)
    links = links_by_values(values, values.nunique(), notes)
    known = [] if cohort.subjects is None else [cohort.subjects]
    outcome = replace(cohort.outcome, subject=connected(known + links))
    return cohort._replace(outcome=outcome, notes=notes)


def _one_row_each(cohort: Labelled, scored: np.ndarray, seed: int) -> Rows:
    """For the cases (True) and the controls, one row with a result of each subject."""
    rng = np.random.default_rng(seed)
    return {
        side: hold_out(scored & (cohort.is_case == side), len(scored), cohort.subjects, rng).test
        for side in (True, False)
    }


def _apart(rows: Rows, subjects: np.ndarray, seed: int) -> Rows:
    """Two cut-offs must be independent, so they share out the subjects who are in both classes."""
    both = np.intersect1d(subjects[rows[True]], subjects[rows[False]])
    both = np.random.default_rng(seed).permutation(both)
    return {side: own[~np.isin(subjects[own], both[side::2])] for side, own in rows.items()}


def _cutoff(target: Target, cohort: Labelled, results: pd.DataFrame, rows: np.ndarray) -> Cutoff:
    member = (cohort.is_case == target.protects_cases) & cohort.outcome.fair
    score = results["score"].to_numpy()
    everyone, answered = (
        count_subjects(among, cohort.subjects) for among in (member, member & ~np.isnan(score))
    )
    if len(rows) >= target.min_held_out:
        return replace(np_cutoff(score[rows], target), without_result=everyone - answered)
    why = GROUPS_COUNT_ONCE * (cohort.subjects is not None)
    why += " They are thinned to a plain random sample." * (cohort.outcome.stands_for is not None)
    if everyone > answered:
        flags = results["flags"][member & np.isnan(score)].mode()[0]
        why += f" Another {everyone - answered} got no result, most often because {flags}."
    raise TooFewSubjects(
        f"{target} needs {target.min_held_out} {target.protected_class} with a result, but there "
        f"are {len(rows)}.{why} Add {target.min_held_out - len(rows)}, or lower the target."
    )


def _labels(parent: Panel, cohort: Labelled) -> dict[str, list[str]]:
    """The parent's labels for each class, unless this table has others."""
    own = {"case": parent.case_labels, "control": parent.control_labels}
    used = {side: cohort.sides.stored_labels[f"{side}_labels"] for side in own}
    if all(set(used[side]) <= set(own[side]) for side in own):
        return {}
    taken = {*used["case"], *used["control"]}
    return {
        f"{side}_labels": [name for name in own[side] if name not in taken] + used[side]
        for side in own
    }


def _guarantees(
    targets: list[Target], cohort: Labelled, results: pd.DataFrame, rows: Rows, seed: int
) -> list[Guarantee]:
    if len(targets) == 2 and cohort.subjects is not None:
        rows = _apart(rows, cohort.subjects, seed)
    cutoffs = [
        _cutoff(each, cohort, results, rows[each.protects_cases]) for each in as_cut(targets)
    ]
    return list(map(Guarantee.of, uncrossed(*cutoffs) if len(cutoffs) == 2 else cutoffs))


def _calibration(cohort: Labelled, score: np.ndarray, prevalence: float | None) -> dict[str, Any]:
    if isinstance(cohort.outcome, MatchedOutcome):
        raise ValueError("Matched sets cannot calibrate a risk. Do not recalibrate.")
    scored = ~np.isnan(score)
    weight = cohort.outcome.among(scored).weight
    scored &= weight > 0
    line = recalibrated(score[scored], cohort.is_case[scored], weight[scored])
    return {
        "calibration": line,
        "training_prevalence": None,
        "prevalence": prevalence or line.prevalence,
    }


def _design(parent: Panel, cohort: Labelled, settings: RecutSettings) -> Design | None:
    """The promise is now for these subjects, so only what defines a case is inherited."""
    old, outcome = parent.design or Design(), cohort.outcome
    design = Design(
        **old.model_dump(include={"horizon", "time", "competing_labels"}),
        matched_sets=(settings.matched_sets or old.matched_sets)
        if "matched_set" in outcome.columns
        else None,
        weights=(settings.weights or old.weights) if "sampling_weight" in outcome.columns else None,
    )
    return design if design.model_dump() else None


def recut_panel(parent: AnyPanel, table: Any, settings: RecutSettings) -> AnyPanel:
    targets, table = _targets(parent, settings), as_table(table)
    prevalence = settings.prevalence or parent.prevalence
    if prevalence and not (parent.gives_risk or settings.recalibrate):
        raise ValueError("This test gives no risk. Recalibrate it, or state no prevalence.")
    cohort = _with_twins(parent, labelled(parent, table, settings, one_class=True))
    _require_new(parent, cohort)
    with silenced(ScaleWarning):
        results = parent.predict(cohort.frame)
    score, values = results["score"].to_numpy(), parent.own_columns(cohort.frame)
    rows = _one_row_each(cohort, ~np.isnan(score) & cohort.outcome.fair, settings.random_state)
    changes = {
        "written_by": f"bayespanel {version('bayespanel')}",
        "guarantees": _guarantees(targets, cohort, results, rows, settings.random_state),
        "cutoff_method": "held-out",
        "confidence": targets[0].confidence,
        "design": _design(parent, cohort, settings),
        "prevalence": prevalence,
        "study_values": spreads(parent.formula, values, cohort.is_case),
        "fingerprints": Fingerprints.of(parent.formula, values),
        "ancestors": parent.lineage,
        **_labels(parent, cohort),
        **(_calibration(cohort, score, prevalence) if settings.recalibrate else {}),
    }
    new = parent.model_copy(update=changes)
    columns = measure(parent.formula, values, cohort.is_case)
    lot = Lot(
        data_sha256=fingerprint(table),
        columns=columns,
        recalibrated=settings.recalibrate,
        notes=recut_notes(parent, new, cohort, score, rows, columns),
    )
    new = new.model_copy(update={"lot": lot})
    return new.described(settings.units, settings.assay_names, table.columns)
