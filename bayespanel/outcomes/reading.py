"""From what a user gives as `y`, and as the columns of a design, to an `Outcome`."""

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.messages import listed
from ..data.levels import label_keys
from ..data.splits import connected, subjects_of
from .binary import BinaryOutcome, require_case
from .censored import CensoredOutcome
from .classes import read_classes, read_column
from .continuous import ContinuousOutcome
from .follow_up import TimeToEvent
from .matched import MatchedOutcome
from .outcome import Outcome, checked_weights

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)
MOST_SITES = 1000
LEAST_SD = 1e-4  # a formula is rounded to seven decimals


def _require_followed(y: TimeToEvent) -> None:
    if y.horizon > y.time.max():
        raise ValueError(
            f"The horizon, {y.horizon:g}, is beyond the longest follow-up, {y.time.max():g}. "
            "Choose an earlier one, in the units of the times."
        )
    if not y.is_case.any():
        first = f"the first is at {y.time[y.event].min():g}" if y.event.any() else "there is none"
        raise ValueError(
            f"No event happens by the horizon, {y.horizon:g}: {first}. Choose a later horizon, in "
            "the units of the times, and check what marks an event."
        )


def read_outcome(
    y: Any,
    case: Any = None,
    groups: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    may_guess: bool = False,
) -> BinaryOutcome:
    """Check that `y` has two labels. Without a `case`, `may_guess` allows the later one."""
    kind: Any = BinaryOutcome
    follow_up = {}
    if isinstance(y, TimeToEvent):
        _require_followed(y)
        if case is not None and case != y.labels[1]:
            raise ValueError(f"With times, the case is whoever has the event. Drop case={case!r}.")
        kind, case = CensoredOutcome, y.labels[1]
        follow_up = {name: getattr(y, name) for name in ("time", "event", "competing", "horizon")}
        classes, codes = read_classes(pd.Series(y.labels).to_numpy()[y.is_case.astype(int)])
    else:
        classes, codes = read_classes(y)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but the outcome has {len(classes)} labels: "
            f"{listed(classes)}. Recode it as cases and controls."
        )
    if not may_guess:
        require_case(classes, case)
    if case is not None and case not in classes.tolist():
        raise ValueError(
            f"The outcome has no label {case!r}. Give `case` one of {listed(classes)}."
        )
    code = 1 if case is None else classes.tolist().index(case)
    outcome = kind(
        response=codes == code,
        subject=subjects_of(groups, y),
        sample_weight=checked_weights(sample_weight, y),
        classes=classes,
        stated_case=None if case is None else classes[code],
        **follow_up,
    )
    if not np.bincount(codes, outcome.frequency).all():
        raise ValueError("One class has no weight. Both classes need a sample_weight above zero.")
    return outcome


def read_continuous(
    y: Any, groups: Any = None, sample_weight: ArrayLike | None = None
) -> ContinuousOutcome:
    if isinstance(y, TimeToEvent):
        raise ValueError("Censored times are no continuous outcome. Use PanelClassifier.")
    cells = pd.Series(read_column(y))
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (invalid := ~np.isfinite(values)).any():
        raise ValueError(
            "The outcome is missing (NaN), infinite or not a number at positions "
            f"{listed(np.flatnonzero(invalid))}. Correct it, or remove those subjects."
        )
    if not len(values):
        raise ValueError("The outcome has 0 samples. Give it one value a subject.")
    outcome = ContinuousOutcome(
        response=values,
        subject=subjects_of(groups, y),
        sample_weight=checked_weights(sample_weight, y),
    )
    if not outcome.sd >= LEAST_SD:
        raise ValueError(
            f"The outcome's standard deviation, over {len(values)} sample(s), is {outcome.sd:.2g}. "
            f"It must vary, in units in which that is at least {LEAST_SD:g}."
        )
    return outcome


def names_in(cells: pd.Series, what: str) -> np.ndarray:
    """Each row's site or set, with all spellings of one under the first in order."""
    keys = label_keys(cells, keep_case=True)
    if keys.isna().any():
        raise ValueError(
            f"{cells.name!r} is empty in rows {listed(cells.index[keys.isna()], 5)}. Name every "
            f"row's {what}, or remove those rows."
        )
    spellings = cells.convert_dtypes().astype(str).str.strip().groupby(keys.to_numpy())
    return spellings.transform("min").to_numpy(dtype=object)


def sampling_weights_in(cells: pd.Series) -> np.ndarray:
    weights = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (invalid := ~(np.isfinite(weights) & (weights > 0))).any():
        raise ValueError(
            f"{cells.name!r} is missing, or not a number above zero, in rows "
            f"{listed(cells.index[invalid], 5)}. Give each row one over its chance of being "
            "sampled, or remove those rows."
        )
    return weights / weights.max()


def _in_sets(outcome: Outcome, cells: pd.Series) -> MatchedOutcome:
    others = {
        "times to an event": isinstance(outcome, CensoredOutcome),
        "a continuous outcome": isinstance(outcome, ContinuousOutcome),
        "sites": outcome.site is not None,
        "weights": outcome.sampling_weight is not None or outcome.sample_weight is not None,
    }
    if clash := [name for name, is_given in others.items() if is_given]:
        raise ValueError(
            f"Matched sets cannot be combined with {clash[0]}: each set is compared only within "
            f"itself. Leave out either the sets or {clash[0].replace('a cont', 'the cont')}."
        )
    sets, names = pd.factorize(names_in(cells, "matched set"))
    cases = np.bincount(sets, outcome.response)
    for wrong, fault, advice in (
        (cases == 0, "no case", "Remove such sets, or add their cases"),
        (cases > 1, "more than one case", "Give each case its own set, or name the column as site"),
    ):
        if wrong.any():
            raise ValueError(
                f"Set {listed(names[wrong], 5)} of {cells.name!r} has {fault}. {advice}."
            )
    parts: Any = {each.name: getattr(outcome, each.name) for each in fields(outcome)}
    together = sets if outcome.subject is None else connected([sets, outcome.subject])
    return MatchedOutcome(**parts | {"subject": together, "sets": sets})


def designed(
    outcome: AnyOutcome,
    site: pd.Series | None = None,
    matched_sets: pd.Series | None = None,
    sampling_weights: pd.Series | None = None,
) -> AnyOutcome:
    if site is not None:
        outcome = replace(outcome, site=names_in(site, "site"))
        if (count := site.nunique()) > MOST_SITES:
            raise ValueError(
                f"{site.name!r} has {count:,} sites, and there can be {MOST_SITES:,}. Pool them, "
                "or name another column."
            )
    if sampling_weights is not None:
        outcome = replace(outcome, sampling_weight=sampling_weights_in(sampling_weights))
    return outcome if matched_sets is None else _in_sets(outcome, matched_sets)  # type: ignore[return-value]
