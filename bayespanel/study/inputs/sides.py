"""From a column of labels, and the user's word on them, to cases and controls."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.messages import counted, listed
from ...data.levels import label_key, label_keys
from ...data.missing_codes import CODES
from ...outcomes.calls import INDETERMINATE, NO_RESULT

_OBVIOUS_CASE = {frozenset({"0", "1"}): "1", frozenset({"false", "true"}): "true"}
_MISSING_CODES = {label_key(code) for code in CODES.tolist() if code != -1}
_MOST_NAMES_IN_ONE = 3


MEASURED = "measured"
ENDINGS = CENSORED, EVENT, COMPETING = "censored", "event", "competing event"


class Sides(NamedTuple):
    is_case: np.ndarray
    is_control: np.ndarray
    case_name: str
    control_name: str
    counts: pd.DataFrame  # for each label: its rows, and the side that they are on
    names: Mapping[str, str] = {}  # what the user calls a label, by its key
    ending: np.ndarray | None = None  # with times, how each row's follow-up ended; see `ENDINGS`

    @property
    def used(self) -> np.ndarray:
        return self.is_case | self.is_control

    def labels_on(self, *sides: str) -> list[str]:
        return self.counts.index[self.counts["side"].isin(sides)].tolist()

    @property
    def stored_labels(self) -> dict[str, list[str]]:
        """As a panel keeps them."""
        return {
            "case_labels": self.labels_on("case", EVENT),
            "control_labels": self.labels_on("control", CENSORED),
        }

    def name_of(self, label: object) -> str:
        return self.names.get(label_key(label), str(label))

    def with_name(self, label: str) -> str:
        return label if label_key(label) not in self.names else f"{label} ({self.name_of(label)})"

    def named(self, labels: pd.Series) -> pd.Series:
        if not self.names:
            return labels
        return labels.convert_dtypes().astype(object).map(self.name_of, na_action="ignore")

    def with_names(self, names: Mapping[str, str] | None) -> "Sides":
        """A side whose labels all have names is called by them."""
        keyed = {label_key(label): name for label, name in (names or {}).items()}
        own = self._replace(names=keyed)
        if self.ending is not None:  # the sides are named after the horizon, not the labels
            return own
        by_side = self.counts.groupby("side").groups
        cases, controls = (
            list(dict.fromkeys(map(own.name_of, by_side[side]))) for side in ("case", "control")
        )
        if shared := set(cases) & set(controls):
            raise ValueError(f"{listed(shared)} cannot name both cases and controls.")
        found = []
        for side, mine, other in ("case", cases, controls), ("control", controls, cases):
            all_named = len(mine) <= _MOST_NAMES_IN_ONE and set(mine) <= set(keyed.values())
            found.append(_name([" or ".join(mine)] if all_named else mine, other, side))
        return own._replace(case_name=found[0], control_name=found[1])

    def called(self, case: str | None, control: str | None) -> "Sides":
        """With these names for the two sides, which are a test's calls."""
        names = case or self.case_name, control or self.control_name
        if case and not control and self.control_name.startswith("not "):
            names = case, f"not {case}"
        if len({*map(label_key, names), INDETERMINATE, NO_RESULT}) < 4:
            raise ValueError(
                f"Cases and controls need two different names, other than {INDETERMINATE!r} and "
                f"{NO_RESULT!r}; not {listed(names)}."
            )
        return self._replace(case_name=names[0], control_name=names[1])

    def without(self, rows: np.ndarray, labels: pd.Series, reason: str) -> "Sides":
        """With these rows of the table set aside, and counted apart under their labels."""
        labels = labels if self.case_name else pd.Series(MEASURED, labels.index)
        by_key = label_keys(labels[rows]).value_counts()
        moved = self.counts.index.map(lambda label: by_key.get(label_key(label), 0)).to_numpy()
        aside = self.counts.assign(rows=moved, side="set aside")[moved > 0]
        counts = self.counts.assign(rows=self.counts["rows"] - moved)
        return self._replace(
            is_case=self.is_case & ~rows,
            is_control=self.is_control & ~rows,
            counts=pd.concat([counts, aside.rename(lambda label: f"{label}, {reason}")]),
        )

    @property
    def notes(self) -> list[str]:
        aside = self.counts["rows"][self.counts["side"] == "set aside"]
        each = ", ".join(f"{count} {self.name_of(label)}" for label, count in aside.items())
        total = counted(aside.sum(), "row")
        why = "as neither case nor control" if self.case_name else "with no outcome"
        return [f"Set aside {total} {why}: {each}."] if each else []


def _name(own: list[str], other: list[str], default: str) -> str:
    name = own[0] if len(own) == 1 else f"not {other[0]}" if len(other) == 1 else default
    return default if label_key(name) in (INDETERMINATE, NO_RESULT) else name


def choose_sides(labels: pd.Series, case: Sequence[str], control: Sequence[str]) -> Sides:
    """Name one side and every other label is the other; name both and the rest are set aside."""
    keys = label_keys(labels)
    spelt = labels.convert_dtypes().astype("string").str.strip().groupby(keys.to_numpy())
    spelling = (
        spelt.agg(lambda same: same.mode().iloc[0]).to_dict() if spelt.ngroups <= 1000 else {}
    )
    if not spelling or (labels.dtype.kind == "f" and len(spelling) > 20):
        raise ValueError(
            f"{labels.name!r} holds {spelt.ngroups} different values, not class labels. Name the "
            "outcome or, if this is a measurement to predict, give --continuous."
        )
    found = listed(spelling.values())
    if unknown := [label for label in (*case, *control) if label_key(label) not in spelling]:
        raise ValueError(f"{labels.name!r} has no label {listed(unknown)}. Choose from {found}.")
    if len(spelling) < 2:
        raise ValueError(
            f"{labels.name!r} has one class only ({found}). Add subjects of the other class."
        )
    cases, controls = set(map(label_key, case)), set(map(label_key, control))
    if not cases and not controls:
        if frozenset(spelling) not in _OBVIOUS_CASE:
            raise ValueError(
                f"Say which labels of {labels.name!r} are the case, or the control: it has {found}."
            )
        cases = {_OBVIOUS_CASE[frozenset(spelling)]}
    if cases & controls:
        raise ValueError(
            f"{listed(spelling[k] for k in cases & controls)} cannot be both case and control."
        )
    unnamed = set() if cases and controls else set(spelling) - cases - controls
    if coded := sorted(unnamed & _MISSING_CODES):
        raise ValueError(
            f"{labels.name!r} has the label {coded[0]}, which looks like a code for missing. Give "
            f"--missing-code {coded[0]}, or name both the cases and the controls."
        )
    cases, controls = cases or set(spelling) - controls, controls or set(spelling) - cases
    if not cases or not controls:
        raise ValueError(
            f"That puts every label of {labels.name!r} on one side. Leave some for the other."
        )

    counts = keys.value_counts(dropna=False).sort_index()
    sides = [
        "case" if key in cases else "control" if key in controls else "set aside"
        for key in counts.index
    ]
    index = pd.Index([spelling.get(key, "(empty)") for key in counts.index], name="label")
    names = [sorted(spelling[key] for key in side) for side in (cases, controls)]
    return Sides(
        keys.isin(cases).to_numpy(),
        keys.isin(controls).to_numpy(),
        _name(names[0], names[1], "case"),
        _name(names[1], names[0], "control"),
        pd.DataFrame({"rows": counts.to_numpy(), "side": sides}, index),
    )
