"""Cut-offs set on subjects who took no part in the fit, which makes them a guarantee."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..data.frames import take_rows
from ..data.splits import ThreeWaySplit, count_subjects, hold_out, three_way_split
from ..evidence.intervals import exact_proportion
from ..fitting.cohort import Cohort
from ..runtime.seeds import generator, spawn_seeds
from .cutoff import Cutoff, np_cutoff
from .targets import FEWEST_TO_LEARN_FROM, Target

_GAPPIEST_COLUMNS = 5


def protected_rows(cohort: Cohort, target: Target) -> np.ndarray:
    """Those of the class that may set a cut-off, which needs a plain random sample of it."""
    return (cohort.outcome.sides == target.protects_cases) & cohort.outcome.fair


def split_three_ways(cohort: Cohort, protects_cases: bool, count: int, seed: int) -> ThreeWaySplit:
    protected, others = (
        (cohort.outcome.sides == side) & cohort.outcome.fair
        for side in (protects_cases, not protects_cases)
    )
    return three_way_split(protected, others, count, cohort.groups, seed)


def _available(member: np.ndarray, groups: Any, both_classes: bool) -> int:
    """A group can set only one cut-off, so two targets share those that have both classes."""
    own, other, everyone = (
        count_subjects(rows, groups) for rows in (member, ~member, member | ~member)
    )
    return own - both_classes * ((own + other - everyone + 1) // 2)


def number_to_hold_out(
    cohort: Cohort, target: Target, stated: int | None = None, *, both_classes: bool = False
) -> int:
    member = protected_rows(cohort, target)
    available = _available(member, cohort.groups, both_classes)
    if stated is None:
        return target.held_out(available, grouped=cohort.groups is not None)
    if not target.min_held_out <= stated < available:
        raise ValueError(
            f"held_out must be at least {target.min_held_out} for {target}, and below the "
            f"{available} {target.protected_class} that there are; it is {stated}."
        )
    return stated


def _allowing_for_gaps(
    cohort: Cohort, target: Target, planned: int, seed: int, rows: np.ndarray, both_classes: bool
) -> int:
    """Hold out enough for the number with a result to reach one of the target's steps.

    Given that the table has gaps, their rate is judged only from subjects who train whatever
    number is chosen.
    """
    missing = np.asarray(pd.isna(cohort.X))
    member = protected_rows(cohort, target) & rows
    if not missing[member].any():
        return planned
    available = _available(protected_rows(cohort, target), cohort.groups, both_classes)
    most = max(available - max(available // 3, FEWEST_TO_LEARN_FROM), planned)
    always_train = hold_out(member, most, cohort.groups, generator(seed)).train
    always_train = always_train[rows[always_train]]
    gaps = missing[always_train]
    # The panel is not known yet, so suppose that it takes the columns with most gaps.
    whole: Any = ~gaps[:, np.argsort(gaps.sum(axis=0))[-_GAPPIEST_COLUMNS:]].any(axis=1)
    likely = whole[member[always_train]].mean()
    # Rare gaps are easily underestimated, and a single one can cost a step.
    complete = min(likely, exact_proportion(whole.sum(), len(whole), 0.95).lower)
    steps = takewhile(lambda step: step <= planned, target.steps())
    aim = min(steps, key=lambda step: abs(step - planned * likely))
    counts = np.arange(planned, most + 1)
    enough = stats.binom.sf(aim - 1, counts, complete) >= 0.999
    return int(counts[enough.argmax()] if enough.any() else most)


class FittedCutoffs(NamedTuple):
    estimator: Any
    cutoffs: list[Cutoff]
    held_out: list[np.ndarray]  # the rows drawn to set each cut-off, with a result or not
    training_rows: np.ndarray
    folds: tuple[Any, ...] = ()  # the fits behind a cross-fitted cut-off


def _cut(
    fitted: Any, cohort: Cohort, target: Target, rows: np.ndarray, complete_only: bool
) -> Cutoff:
    subjects = take_rows(cohort.X, rows)
    scores = cohort.to_be_cut(cohort.scores(fitted, rows), rows)
    cutoff = np_cutoff(scores[fitted.has_result(subjects)] if complete_only else scores, target)
    return replace(cutoff, without_result=len(rows) - cutoff.held_out)


def fit_and_cut(
    estimator: Any,
    cohort: Cohort,
    targets: Sequence[Target],
    counts: Sequence[int],
    complete_only: bool,
    seed: int,
) -> FittedCutoffs:
    """Hold out subjects for each target, fit once on the rest, and set each cut-off."""
    *seeds, fit_seed = spawn_seeds(seed, len(targets) + 1)
    training, held = np.ones(len(cohort.outcome), bool), []
    for target, count, own_seed in zip(targets, counts, seeds, strict=True):
        if complete_only:
            count = _allowing_for_gaps(cohort, target, count, own_seed, training, len(targets) == 2)
        member = protected_rows(cohort, target) & training
        split = hold_out(member, count, cohort.groups, generator(own_seed))
        training &= np.isin(np.arange(len(training)), split.train)
        held.append(split.test)
    rest = cohort.making_up_for(*held)
    fitted = rest.fit(estimator, np.flatnonzero(training), fit_seed, as_fold=False)
    cutoffs = [
        _cut(fitted, cohort, *pair, complete_only) for pair in zip(targets, held, strict=True)
    ]
    return FittedCutoffs(fitted, cutoffs, held, np.flatnonzero(training))
