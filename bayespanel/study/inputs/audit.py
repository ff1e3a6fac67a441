"""What each column is for, and what about the table could undermine a study of it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

from ...base.messages import listed
from ...data.columns import find_columns, folded, match_columns
from ...data.frames import category_columns
from ...data.reading.provenance import Provenance
from ...data.reading.vendors.counts import TOTALS
from ...data.splits import connected
from .cell_checks import check_numbers, merged_spellings, row_names, visits_in_ids
from .column_statistics import column_statistics
from .comparator import read_rule
from .design_columns import DATE, SITE, design_columns
from .settings import Settings
from .subgroups import read_grouping
from .subjects import (
    BATCH_NAME,
    FEWEST_IDS,
    ID_NAME,
    MOST_ROWS_OF_AN_ID,
    SUBJECT_NAME,
    links_by_id,
    links_by_values,
)

FALSE_ALARM = 0.01  # for each kind of finding, over all columns together
SUBGROUP = "a subgroup"
_ID_OR_ROW_NAME = re.compile(rf"{ID_NAME.pattern}|idx|index|row|column 1|unnamed: 0")


@dataclass
class Findings:
    """`problems` could undermine the answer. `notes` say what was done about lesser things."""

    columns: pd.DataFrame
    groups: np.ndarray | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def having(self, role: str) -> list[str]:
        return self.columns.index[self.columns["role"] == role].tolist()

    def leave_out(self, found: pd.Series, reason: str) -> list[str]:
        """Take markers out of the study, unless the user named them one by one."""
        columns = self.columns
        hit = found.reindex(columns.index).isin([True])
        hit &= (columns["role"] == "marker") & ~columns["named"]
        columns.loc[hit, ["role", "reason"]] = "left out", reason
        return columns.index[hit].tolist()


def _stated_roles(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    names = table.columns
    columns = pd.DataFrame({"role": "marker", "reason": "", "named": False}, names.rename("column"))
    if settings.markers:
        columns[["role", "reason"]] = "left out", "not among the markers"
        columns.loc[
            match_columns(settings.markers, names, "named as a marker"), ["role", "reason"]
        ] = "marker", ""
    columns["named"] = names.map(folded).isin(list(map(folded, settings.markers + settings.forced)))
    columns.loc[match_columns(settings.exclude, names, "named in exclude"), ["role", "reason"]] = (
        "left out",
        "excluded",
    )
    stated: dict[str, list] = {
        "id": [settings.id],
        "groups": [settings.groups],
        "covariate": settings.covariates,
        "outcome": [settings.outcome],
        "time": [settings.time],
        "site": [settings.site],
        "matched sets": [settings.matched_sets],
        "weights": [settings.weights],
    }
    for role, wanted in stated.items():
        found = find_columns(filter(None, wanted), names, f"named as {role}")
        clash = [
            name
            for name in found
            if columns.at[name, "role"] in {*stated} - {role} and role != "groups"
        ]
        if clash:
            raise ValueError(
                f"{listed(clash)} cannot be both {role} and {columns.at[clash[0], 'role']}. "
                "Choose one."
            )
        columns.loc[found, ["role", "reason"]] = role, ""
    # A stage gives the outcome away, and a test that holds the current one is no rival to it.
    asked = [
        (read_grouping(text, names).column, "left out", SUBGROUP) for text in settings.subgroups
    ]
    if settings.comparator is not None:
        asked.append((read_rule(settings.comparator, names).column, "comparator", ""))
    for name, role, reason in asked:
        is_marker = columns.at[name, "role"] == "marker" and columns.at[name, "named"]
        if not is_marker and columns.at[name, "role"] not in stated:
            columns.loc[name, ["role", "reason"]] = role, reason
    return columns


def _differs_by_class(
    in_cases: pd.Series, in_controls: pd.Series, is_case: np.ndarray
) -> pd.Series:
    """Whether counts of some event differ between the classes by more than chance allows."""
    n, n_cases, total = len(is_case), is_case.sum(), in_cases + in_controls
    variance = total * (n - total) * n_cases * (n - n_cases) / (n * n * (n - 1))
    z = ((in_cases - total * n_cases / n).abs() - 0.5) / np.sqrt(variance.where(variance > 0))
    return 2 * special.ndtr(-z) < FALSE_ALARM / max((variance > 0).sum(), 1)


def _named_like(pattern: re.Pattern, names: pd.Index) -> np.ndarray:
    return np.array([bool(pattern.fullmatch(name)) for name in names], bool)


def _choose_markers(
    found: Findings,
    facts: pd.DataFrame,
    describes: pd.Series,
    design: pd.Series,
    n_rows: int,
    all_assays: bool,
) -> None:
    """`all_assays` if the file's layout shows that whatever does not describe is a marker."""
    most = 2 if all_assays else np.minimum(10, facts["values"] / 4).clip(lower=1)
    few_values = facts["is_text"] | (facts["distinct"] <= most)
    called_id = _named_like(_ID_OR_ROW_NAME, facts.index) & (facts["distinct"] > n_rows / 2)
    called_id |= _named_like(ID_NAME, facts.index) & (facts["distinct"] >= FEWEST_IDS)
    advice = " Name a column as a covariate or a marker to use it."
    for reason, which, remark in (
        ("copy of the outcome", (facts["separates"] | facts["gaps_tell_outcome"]) & few_values, ""),
        (
            "looks like an ID",
            called_id | _named_like(SUBJECT_NAME, facts.index) | facts["counts_rows"],
            "",
        ),
        ("describes the sample", describes, advice),
        *((reason, design == reason, advice) for reason in design.unique()),
        (
            "reads that count for no gene",
            pd.Series(_named_like(TOTALS, facts.index), facts.index),
            "",
        ),
        ("text", facts["is_text"], advice),
        ("constant", facts["distinct"] < 2, ""),
    ):
        if names := found.leave_out(which, reason):
            found.notes.append(f"Left out ({reason}): {listed(names)}.{remark}")
    # Of identical columns, the one first by name stays, whatever the order of the table.
    signatures = facts["signature"][
        found.having("covariate") + sorted(found.having("marker"))
    ].dropna()
    if names := found.leave_out(signatures.duplicated(), "duplicate of another column"):
        found.notes.append(f"Left out (duplicate of another column): {listed(names)}.")


def _find_leaks(found: Findings, facts: pd.DataFrame, is_case: np.ndarray, classes: str) -> None:
    used = facts.loc[found.having("covariate") + found.having("marker")]
    if names := used.index[used["separates"] | used["gaps_tell_outcome"]].tolist():
        found.problems.append(
            f"{classes.capitalize()} are separated perfectly by {listed(names)}. Check that "
            "this is not a leak of the outcome."
        )
    if names := used.index[
        _differs_by_class(used["gaps_in_cases"], used["gaps_in_controls"], is_case)
    ].tolist():
        found.problems.append(
            f"Gaps in {listed(names)} differ between {classes}, so being measured at all "
            "tells the outcome. Performance may be overstated; consider leaving out such columns."
        )
    unused = facts.loc[facts.index.intersection(found.having("left out"))]
    unused = unused[~(unused["separates"] | unused["gaps_tell_outcome"])]
    if names := unused.index[
        unused["p_value"] < FALSE_ALARM / max(unused["p_value"].count(), 1)
    ].tolist():
        found.problems.append(
            f"The outcome is related to {listed(names)}, which the model leaves out. The markers "
            "may be telling apart a batch, a site or a confounder rather than the disease. "
            "For a site or a batch, give --site."
        )


def _find_subjects(found: Findings, table: pd.DataFrame, facts: pd.DataFrame) -> None:
    groups, id = (next(iter(found.having(role)), None) for role in ("groups", "id"))
    distinct = facts.loc[found.having("covariate") + found.having("marker"), "distinct"]
    links = links_by_id(table, groups, id, found.having("left out"), found.notes)
    found.groups = connected(links + links_by_values(table, distinct, found.notes))
    if (
        groups is not None
        and (typical := table[groups].value_counts().median()) > MOST_ROWS_OF_AN_ID
    ):
        found.problems.append(
            f"A group of {groups!r} typically has {typical:.0f} rows, and its cases count as one "
            "subject, as do its controls. If the groups are sites or batches, name the column with "
            "--site instead."
        )


def _check_cells(
    found: Findings,
    table: pd.DataFrame,
    facts: pd.DataFrame,
    settings: Settings,
    record: Provenance,
    positions: np.ndarray,
) -> None:
    markers, rows = found.having("marker"), row_names(table, record.id)
    is_text = facts["is_text"][found.having("covariate") + markers].astype(bool)
    numbers, text = (is_text.index[which].tolist() for which in (~is_text, is_text))
    stated = {name: np.isin(positions, at) for name, at in record.beyond_limit.items()}
    real = settings.real_values or ()
    found.notes += check_numbers(table, numbers, set(markers), rows, real, stated)
    found.notes += merged_spellings(table, text + found.having("outcome"))
    if found.groups is None:
        found.notes += visits_in_ids(rows)


def audit(
    table: pd.DataFrame,
    settings: Settings,
    is_case: np.ndarray,
    record: Provenance,
    positions: np.ndarray,
) -> Findings:
    """Audit the rows that a study will use, which lie at `positions` in the table as read."""
    found = Findings(_stated_roles(table, settings), notes=list(record.notes))
    columns = found.columns
    names, role = columns.index, columns["role"]
    describes = pd.Series(names.isin(record.descriptors) | _named_like(BATCH_NAME, names), names)
    is_text = names.isin(category_columns(table))
    coded = np.array([dtype.kind not in "iuf" for dtype in table.dtypes]) & _named_like(
        _ID_OR_ROW_NAME, names
    )
    # Columns that are not used are still compared with the outcome, in case they are batches.
    unasked = (role == "left out") | ((role == "marker") & ~columns["named"])
    design = design_columns(table)
    batches = describes | names.isin(design.index[design.isin([SITE, DATE])])
    as_text = (is_text & role.isin(["marker", "covariate"])) | (
        unasked & (batches | is_text | coded)
    )
    facts = column_statistics(
        table, names[role.isin(["marker", "covariate"]) & ~as_text], names[as_text], is_case
    )

    _choose_markers(found, facts, describes, design, len(table), bool(record.id))
    _find_leaks(
        found,
        facts,
        is_case,
        "high and low values" if settings.continuous else "cases and controls",
    )
    _find_subjects(found, table, facts)
    _check_cells(found, table, facts, settings, record, positions)
    for side, member in ("cases", is_case), ("controls", ~is_case):
        columns[f"missing_in_{side}"] = facts[f"gaps_in_{side}"] / member.sum()
        beyond = {
            name: np.isin(positions[member], rows).mean()
            for name, rows in record.beyond_limit.items()
        }
        columns[f"beyond_limit_in_{side}"] = pd.Series(beyond, dtype=float)
    found.columns = columns.drop(columns="named")
    return found
