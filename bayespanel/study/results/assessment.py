"""One test as a clinician judges it: alone, against the current test, and in subgroups."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from ...base.result import Estimate
from ...data.columns import folded
from ...evidence.operating import Focus
from ...locked.panel import Panel

OVERALL = "(all)", "(all)"  # the column and level under which all subjects are listed
MEASURED = "(measured)"  # the level under which a characteristic has its quartiles


def estimate_in(row: pd.Series, name: str = "value") -> Estimate:
    prefix = "" if name == "value" else f"{name}_"
    return Estimate(row[name], row[f"{prefix}lower"], row[f"{prefix}upper"])


def focus_on(promised: Mapping[str, float | None]) -> Focus:
    """The promised rate; of a grey zone's two, the specificity; and with none, a usual one."""
    if promised.get("specificity") is None and (level := promised.get("sensitivity")):
        return Focus("sensitivity", level)
    return Focus("specificity", promised.get("specificity") or 0.9)


def focus_of(panel: Panel) -> Focus:
    return focus_on({each.measure: each.at_least for each in panel.guarantees})


class Assessment(NamedTuple):
    """The tables of a study or a validation, with what is needed to put them in words."""

    tables: Mapping[str, pd.DataFrame]
    kind: str
    case: str
    control: str
    focus: Focus
    prevalence: float | None  # None in matched sets
    comparator: str | None
    units: Mapping[str, str] | None
    sample_note: str = ""  # what of the design the descriptive tables ignore

    @property
    def name(self) -> str:
        return "locked test" if self.has_calls else "model with all markers"

    @property
    def is_refitted(self) -> bool:
        """Whether the scores and calls are those of refits, and not of the test itself."""
        return self.has_calls and self.kind == "cross-validated"

    def with_unit(self, column: str) -> str:
        units = {folded(name): unit for name, unit in (self.units or {}).items()}
        return f"{column} ({unit})" if (unit := units.get(folded(column))) else column

    @property
    def performance(self) -> dict[str, Estimate]:
        return {name: estimate_in(row) for name, row in self.tables["performance"].iterrows()}

    @property
    def has_calls(self) -> bool:
        return "sensitivity" in self.tables["performance"].index

    @property
    def has_grey_zone(self) -> bool:
        return "indeterminate_in_cases" in self.tables["performance"].index

    @property
    def subgroups(self) -> pd.DataFrame:
        """Less any that is a whole class, as are the controls when the column is a stage."""
        table = self.tables["subgroups"]
        if not len(table):
            return table
        sizes = table[["cases", "controls"]]
        whole = sizes == sizes.groupby(level="column").transform("sum")
        return table[~(whole.any(axis=1) & (sizes == 0).any(axis=1))]

    @property
    def contests(self) -> dict[tuple[str, str], pd.DataFrame]:
        """The measures against the comparator, for each group that is large enough to have any."""
        table = self.tables.get("comparator")
        groups = [] if table is None else table.groupby(level=["column", "level"], sort=False)
        shown = [OVERALL, *self.subgroups.index]
        return {group: rows.droplevel([0, 1]) for group, rows in groups if group in shown}

    def title_of(self, measure: str) -> str:
        held = f"{100 * self.focus.level:g}% {self.focus.rate}"
        grey = {"sensitivity": "Cases ruled in", "specificity": "Controls ruled out"}
        titles = (grey if self.has_grey_zone else {}) | {
            "c_statistic": "C",
            "partial_c": f"Partial C, from {held}",
            f"{self.focus.other}_at": f"{self.focus.other.capitalize()} at {held}",
            "cases_missed": "Cases ruled out",
            "controls_called_cases": "Controls ruled in",
            "matched_sensitivity": "Sensitivity at the same specificity",
        }
        return titles.get(measure, measure.replace("_", " ").capitalize())


def deciding_measure(contest: pd.DataFrame) -> str:
    """Fixed in advance: a comparator with a cut-off is met there, and any other on C."""
    has_cutoff = contest["comparator_has_cutoff"].iloc[0]
    return "matched_sensitivity" if has_cutoff else "c_statistic"
