"""What a recut test says of the samples that set its cut-off."""

import numpy as np

from ...base.messages import counted
from ...evidence.intervals import exact_proportion
from ...locked.panel import Panel
from ...locked.parts import Measured
from ...outcomes.calls import INDETERMINATE
from ..inputs.labelled import Labelled

Rows = dict[bool, np.ndarray]  # of the cases (True), and of the controls
_MUCH_CLIPPED = 0.25


def _how_called(parent: Panel, new: Panel, scores: np.ndarray, is_case: bool) -> str:
    """With an interval only for a class that set no cut-off, as the other's count is fixed."""
    name, rate = ("case", "sensitivity") if is_case else ("control", "specificity")
    own, other = (new.case, new.control) if is_case else (new.control, new.case)
    if not len(scores):
        return f"With no {name}s, neither their error rate nor a later batch's scale is checked."

    def tally(panel: Panel, call: str) -> str:
        chosen = panel.calls(scores) == call
        return f"{chosen.sum():,} ({chosen.mean():.1%})"

    among = f"Of {counted(len(scores), name)} with a result"
    if len(new.guarantees) == 2:
        return (
            f"{among}, {tally(new, other)} are called {other} and {tally(new, INDETERMINATE)} "
            f"indeterminate; by the old rule, {tally(parent, other)} and "
            f"{tally(parent, INDETERMINATE)}."
        )
    text = f"{among}, {tally(new, own)} are called {own}; by the old rule, {tally(parent, own)}."
    if new.guarantees[0].measure == rate:
        return text
    right = int((new.calls(scores) == own).sum())
    return f"{text} The {rate} is {exact_proportion(right, len(scores), 0.95):.1%}."


def _clipping(columns: dict[str, Measured], most: int = 10) -> list[str]:
    shares = {name: each.below_limits + each.above_limits for name, each in columns.items()}
    clipped = sorted(filter(shares.get, shares), key=lambda name: -shares[name])
    if not clipped:
        return []
    each = "; ".join(
        f"{name} {columns[name].below_limits:.1%} low, {columns[name].above_limits:.1%} high"
        for name in clipped[:most]
    )
    more = f"; and less in {len(clipped) - most} more" * (len(clipped) > most)
    notes = [f"Values beyond the formula's limits count as those limits: {each}{more}."]
    if shares[clipped[0]] > _MUCH_CLIPPED:
        notes.append(
            f"With {shares[clipped[0]]:.0%} of its values clipped, {clipped[0]} says less than it "
            "did. The promise holds, but the other error rate pays. If the lot differs by a known "
            "factor, convert its values and recut again."
        )
    return notes


def recut_notes(
    parent: Panel,
    new: Panel,
    cohort: Labelled,
    score: np.ndarray,
    rows: Rows,
    columns: dict[str, Measured],
) -> list[str]:
    notes = [
        f"Recut from the panel {parent.sha256[:12]}, whose rule was: {parent.rule}.",
        *cohort.notes,
        *(_how_called(parent, new, score[own], side) for side, own in rows.items()),
    ]
    if lacking := np.isnan(score).sum():
        notes.append(f"{counted(lacking, 'row')} got no result, and did not count.")
    if all(map(len, rows.values())) and score[rows[True]].mean() <= score[rows[False]].mean():
        notes.append("Cases score no higher than controls here. Check which labels are the cases.")
    notes += _clipping(columns)
    if doubt := parent.doubts_about_scale(cohort.frame):
        notes.append(f"{doubt} The new test expects this batch's scale.")
    if new.calibration != parent.calibration:
        notes.append(f"The risk is recalibrated, to {new.risk_formula}.")
    elif new.gives_risk:
        notes.append("The risk is not recalibrated, so any shift in the markers shifts it too.")
    unseen = "Samples that were measured again cannot be recognised"
    if parent.lineage[0].fingerprints is None:
        unseen = "A panel of format 1 recognises only its whole table"
    return [*notes, f"{unseen}, so make sure that none of these subjects was in the study."]
