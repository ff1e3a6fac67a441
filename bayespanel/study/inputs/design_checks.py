"""What a design means for a table, and the signs of a design that the user has not named."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...base.messages import counted, listed
from ...data.frames import is_numeric
from ...data.levels import label_keys
from ...outcomes.censored import CensoredOutcome
from ...outcomes.continuous import ContinuousOutcome
from ...outcomes.matched import MatchedOutcome
from .audit import Findings
from .design_columns import FOLLOW_UP, SITE, WEIGHT, design_columns
from .settings import Settings
from .sides import COMPETING, Sides
from .subjects import BATCH_NAME, FEWEST_IDS, SUBJECT_NAME

FEWEST_FOLLOWED = 10  # to the horizon
_EVENT_WORDS = re.compile(
    r"(?i).*(status|event|dea(d|th)|died|deceased|alive|surviv|censor|relapse|recur|progress).*"
)
_MOST_COLUMNS = 200  # that are tried as matched sets


def _looks_censored(rows: pd.DataFrame, found: Findings, sides: Sides) -> list[str]:
    """Times that end earlier for some controls than for some cases."""
    kinds, is_case = design_columns(rows), sides.is_case[sides.used]
    words = *found.having("outcome"), *sides.counts.index
    is_event = any(_EVENT_WORDS.fullmatch(str(word)) for word in words)
    for name in kinds.index[kinds == FOLLOW_UP].intersection(found.having("left out")):
        cases, controls = (rows[name][side].dropna().astype(float) for side in (is_case, ~is_case))
        if min(cases.nunique(), controls.nunique()) < 3 or min(cases.min(), controls.min()) < 0:
            continue
        early = int((controls < cases.max()).sum())
        if early and (
            is_event or stats.mannwhitneyu(cases, controls, alternative="less").pvalue < 0.01
        ):
            return [
                f"The outcome looks censored: by {name!r}, {counted(early, 'control')} left before "
                "the last case arose, and may have become cases unseen. Give --time and --horizon."
            ]
    return []


def _looks_matched(rows: pd.DataFrame, found: Findings, is_case: np.ndarray) -> list[str]:
    """A column in nearly each of whose levels there is one case, with some controls."""
    named = found.having("left out") + found.having("groups") + found.having("covariate")
    for name in named[:_MOST_COLUMNS] + found.having("marker")[:_MOST_COLUMNS]:
        if SUBJECT_NAME.fullmatch(name) or not 0.8 < rows[name].nunique() / is_case.sum() < 1.2:
            continue
        by_level = pd.Series(is_case).groupby(rows[name].to_numpy()).agg(["sum", "size"])
        are_sets = (by_level["sum"] == 1) & (by_level["size"] > 1)
        is_person = found.groups is not None and name not in found.having("groups")
        is_person = is_person and name.casefold().endswith("id") and "set" not in name.casefold()
        if len(are_sets) >= FEWEST_IDS and are_sets.mean() > 0.9 and not is_person:
            return [
                f"The table looks matched: each level of {name!r} has one case. Ignoring that "
                "makes effects look too small. Name the column with --matched-sets."
            ]
    return []


def unnamed_designs(rows: pd.DataFrame, settings: Settings, found: Findings, sides: Sides) -> None:
    if not (settings.time or settings.matched_sets or settings.continuous):
        found.problems += _looks_censored(rows, found, sides)
        found.problems += _looks_matched(rows, found, sides.is_case[sides.used])
    reasons = found.columns["reason"]
    if not settings.weights and (names := reasons.index[reasons == WEIGHT].tolist()):
        found.notes.append(
            f"If subjects had unequal chances of being sampled, as {listed(names)} suggests, give "
            "their inverses with --weights."
        )
    covariates = rows[found.having("covariate")]
    sites = design_columns(covariates).loc[lambda kinds: kinds == SITE].index.tolist()
    if names := [name for name in covariates if name in sites or BATCH_NAME.fullmatch(name)]:
        found.notes.append(
            f"With {listed(names)} as a covariate, the locked test has no result for a new one. "
            "--site allows for sites or batches without that."
        )


def leave_out_constant_within(rows: pd.DataFrame, cells: pd.Series, found: Findings) -> None:
    """What was matched on, or is the same throughout each site, can have no effect within them."""
    is_set = cells.name in found.having("matched sets")
    names = found.having("marker") + found.having("covariate") * is_set
    codes = pd.factorize(label_keys(cells, keep_case=True), use_na_sentinel=False)[0]
    first, terms = np.unique(codes, return_index=True)[1][codes], rows[names]
    numbers = terms.loc[:, is_numeric(terms)].to_numpy(dtype=float, na_value=np.nan)
    constant = pd.Series(False, terms.columns)
    constant[is_numeric(terms)] = (numbers == numbers[first]).all(axis=0)
    for name in terms.columns[~is_numeric(terms)]:
        constant[name] = terms[name].iloc[first].set_axis(terms.index).equals(terms[name])
    if names := constant.index[constant].tolist():
        reason = f"the same throughout each {'matched set' if is_set else 'site'}"
        found.columns.loc[names, ["role", "reason"]] = "left out", reason
        found.notes.append(f"Left out ({reason}): {listed(names)}.")


def _about_times(outcome: CensoredOutcome, sides: Sides) -> list[str]:
    if (followed := int((outcome.time >= outcome.horizon).sum())) < FEWEST_FOLLOWED:
        latest = np.sort(outcome.time)[-min(FEWEST_FOLLOWED, len(outcome))]
        raise ValueError(
            f"Only {followed} are still followed at the horizon, {outcome.horizon:g}, and "
            f"{FEWEST_FOLLOWED} are needed. Choose a horizon of {latest:g} or less."
        )
    if len(np.unique(outcome.time[outcome.event])) < 3:
        raise ValueError("The events have under three different times. Leave out --time.")
    censored = int((~outcome.is_case & ~outcome.is_control).sum())
    notes = [
        f"By the horizon, {outcome.horizon:g}, {outcome.is_case.sum():,} have the event, "
        f"{outcome.is_control.sum():,} are known not to, and {censored:,} are censored. All are "
        f"used. Allowing for censoring, the risk by then is {outcome.mean:.1%}."
    ]
    if competing := sides.labels_on(COMPETING):
        notes.append(
            f"{listed(competing)} is a competing event: it rules out the event, and so makes a "
            "control. If it only ends follow-up, name it with --control."
        )
    return notes


def _about_sites(outcome: Any) -> list[str]:
    names, codes = np.unique(outcome.site, return_inverse=True)
    if len(names) < 2:
        raise ValueError(f"Every row is from the site {listed(names)}. Leave out --site.")
    if len(names) > len(outcome) / 2:
        raise ValueError(f"{len(names):,} sites are too many for {len(outcome):,} rows. Pool them.")
    if isinstance(outcome, ContinuousOutcome):
        return []
    events = outcome.event if isinstance(outcome, CensoredOutcome) else outcome.is_case
    one_class = ~np.bincount(codes, events).astype(bool)
    if not isinstance(outcome, CensoredOutcome):
        one_class |= ~np.bincount(codes, ~events).astype(bool)
    if one_class.all():
        raise ValueError(
            "No site has both cases and controls, so no marker can be told from a site's effect. "
            "Add subjects of the other class to some site."
        )
    note = f"Site {listed(names[one_class])} has one class only, and so says nothing of any marker."
    return [note] * bool(one_class.any())


def about_design(outcome: Any, sides: Sides) -> list[str]:
    """Notes for the audit. What a study cannot work with is refused."""
    notes = _about_times(outcome, sides) if isinstance(outcome, CensoredOutcome) else []
    notes += [] if outcome.site is None else _about_sites(outcome)
    if isinstance(outcome, MatchedOutcome):
        sizes = outcome.conditional.size[outcome.is_case] - 1
        each = " to ".join(map(str, dict.fromkeys([sizes.min(), sizes.max()])))
        notes.append(f"There are {len(sizes):,} matched sets, with {each} controls a case.")
        if alone := int((sizes == 0).sum()):
            notes.append(f"{counted(alone, 'case')} with no control can only set a cut-off.")
    if outcome.sampling_weight is not None:
        weights = outcome.sampling_weight
        notes.append(
            f"The heaviest sampling weight is {weights.max() / weights.min():.3g} times the "
            "lightest. Every measure is for the population that they stand for."
        )
    if isinstance(outcome, ContinuousOutcome) and stats.skew(outcome.response) > 2:
        notes.append(
            "The outcome is very skewed, and the interval has one width for all. Its logarithm may "
            "be predicted better."
        )
    return notes
