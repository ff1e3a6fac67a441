"""Tables as a paper prints them. The report, the page of tables and its workbook share them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd

from ...base.result import Estimate
from ..inputs.subgroups import EMPTY
from ..results.assessment import MEASURED, OVERALL, Assessment, estimate_in
from ..results.clinical_wording import p_value, percent, points, share_format

MOST_MARKERS = 200
_FORMATS = {"c_statistic": ".3f", "partial_c": ".3f", "calibration_slope": ".2f"}
_FORMATS |= dict.fromkeys(("positive_likelihood_ratio", "negative_likelihood_ratio"), ".2f")
_FORMATS |= {"calibration_intercept": ".2f"}
_INTERVALS = "Brackets hold 95% intervals."


class Heading(str):
    """A row that names those below it."""


class Printed(NamedTuple):
    title: str
    headings: list[str]
    rows: list[Any]  # each a `Heading`, or a list of texts
    note: str = ""


def _number(value: float) -> str:
    """Three digits, and no exponent for any amount that an assay reports."""
    if value != value:
        return ""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:z.3g}"


def _shown(estimate: Estimate, spec: str) -> str:
    if estimate.value != estimate.value:
        return ""
    if estimate.lower != estimate.lower:
        return format(estimate.value, spec)
    return format(estimate, spec).replace("inf", "∞")


def _ratio(estimate: Estimate) -> str:
    texts = (f"{x:.2f}" if 0.1 <= x < 100 else _number(x) for x in estimate)
    return "{} ({} to {})".format(*texts) if estimate.value > 0 else ""


def _quartiles(row: pd.Series, side: str) -> str:
    parts = [row[f"{part}_in_{side}"] for part in ("median", "lower_quartile", "upper_quartile")]
    return "{} ({} to {})".format(*map(_number, parts)) if row[side] else ""


def _count(value: float) -> str:
    return "" if value != value else f"{value:,.0f}"


def _in_sections(
    table: pd.DataFrame, heading: Callable[[Any], str], cells: Callable[[Any, pd.Series], list[str]]
) -> list[Any]:
    """Under a heading for each entry in the first level of the index."""
    rows: list[Any] = []
    for name, part in table.groupby(level=0, sort=False):
        if title := heading(name):
            rows.append(Heading(title))
        rows += [cells(key, row) for key, row in part.iterrows()]
    return rows


def _of_repeated_subjects(found: Assessment) -> bool:
    analysed = found.tables["flow"].loc["analysed", "all"]
    return bool(analysed["subjects"] < analysed["rows"])


def _one_row(found: Assessment) -> str:
    drawn = " Of a subject's several rows in a class, one was drawn at random."
    return drawn * _of_repeated_subjects(found) + found.sample_note


def _refits(found: Assessment) -> str:
    return found.is_refitted * (
        " Each subject is scored and called by a refit that left them out, with that refit's "
        "cut-off, so these figures can differ a little from the test's own."
    )


def _read_off(found: Assessment) -> str:
    title = found.title_of(f"{found.focus.other}_at")
    return f"{title} is read off the ROC curve, at a cut-off that carries no promise."


def flow(found: Assessment) -> Printed:
    titles = {
        "left out": "Left out",
        "use": "Use in building the test",
        "result": f"Result of the {found.name}" + " (cross-validated)" * ("cross" in found.kind),
        "comparison": f"Comparison with {found.comparator}",
    }
    columns = ["rows", "cases", "controls"] + ["subjects"] * _of_repeated_subjects(found)

    def cells(key: tuple[str, str], row: pd.Series) -> list[str]:
        return [key[0].capitalize() if key[1] == "all" else key[1], *map(_count, row[columns])]

    headings = ["", "Samples", found.case, found.control, "Subjects"][: len(columns) + 1]
    rows = _in_sections(found.tables["flow"], lambda stage: titles.get(stage, ""), cells)
    note = "Each part below “Analysed” divides all of those samples." + _refits(found)
    if (analysed := found.tables["flow"].loc["analysed", "all"])["rows"] > analysed[
        ["cases", "controls"]
    ].sum():
        note += " The samples in neither class were censored before the horizon."
    return Printed("Flow of participants", headings, rows, note)


def characteristics(found: Assessment) -> Printed:
    table, sides = found.tables["characteristics"], ("cases", "controls")
    total = table.loc[OVERALL]

    def cells(key: tuple[str, str], row: pd.Series) -> list[str]:
        if key[1] == MEASURED:
            return ["median (quartiles)", *(_quartiles(row, side) for side in sides)]
        counts = (f"{row[side]:,.0f} ({row[side] / total[side]:.1%})" for side in sides)
        return ["not recorded" if key[1] == EMPTY else key[1], *counts]

    names = found.case, found.control
    headings = [f"{n} (n = {total[side]:,.0f})" for n, side in zip(names, sides, strict=True)]
    rows = _in_sections(table.iloc[1:], found.with_unit, cells)
    return Printed("Characteristics by class", ["", *headings], rows, _one_row(found).strip())


def each_marker(found: Assessment) -> Printed:
    table = found.tables["each_marker"]
    rows = [
        [
            found.with_unit(name),
            f"{row['cases']:,} / {row['controls']:,}",
            *(_quartiles(row, side) for side in ("cases", "controls")),
            _shown(estimate_in(row, "c_statistic"), ".2f"),
            _ratio(estimate_in(row, "odds_ratio")),
            row["per"],
            p_value(row["adjusted_p_value"]),
        ]
        for name, row in table.head(MOST_MARKERS).iterrows()
    ]
    rest = f" The other {len(table) - MOST_MARKERS:,} markers are in tables/each_marker.csv."
    note = (
        "Medians with quartiles; other brackets hold 95% intervals. C is below 0.5 for a marker "
        "that is lower in cases. The odds ratio is unadjusted: per doubling, or per SD for a "
        "marker that can be negative, never doubles or may be a logarithm already; there is none "
        "if the classes do not overlap. "
        "p is from the Mann-Whitney test, adjusted by Benjamini and Hochberg's rule over "
        f"{len(table):,} markers.{_one_row(found)}{rest * (len(table) > MOST_MARKERS)}"
    )
    headings = ["Marker", "Cases / controls", found.case, found.control, "C", "Odds ratio", "Per"]
    return Printed("Each marker alone", [*headings, "Adjusted p"], rows, note)


def covariates(found: Assessment) -> Printed:
    rows = [
        [
            found.with_unit(name),
            _ratio(Estimate(*row[["odds_ratio", "lower", "upper"]])),
            row["per"],
        ]
        for name, row in found.tables["covariates"].iterrows()
    ]
    note = (
        "Posterior medians with 95% credible intervals, from the model on all subjects, with the "
        "other covariates and every marker held fixed."
    )
    return Printed("Effects of the covariates", ["Covariate", "Odds ratio", "Per"], rows, note)


def performance(found: Assessment) -> Printed:
    own, at = found.performance, f" at {percent(found.prevalence or 0)} prevalence"
    grey = ["cases_missed", "controls_called_cases"] * found.has_grey_zone
    order = [
        *("sensitivity", "specificity", *grey),
        *("indeterminate_in_cases", "indeterminate_in_controls", "no_result"),
        *("positive_predictive_value", "negative_predictive_value"),
        *("positive_likelihood_ratio", "negative_likelihood_ratio"),
        *("c_statistic", "partial_c", f"{found.focus.other}_at"),
        *("calibration_slope", "calibration_intercept"),
    ]
    rows = [
        [found.title_of(name) + at * ("predictive" in name), text]
        for name in order
        if name in own
        and (text := _shown(own[name], _FORMATS.get(name) or share_format(own[name].value)))
    ]
    note = (
        f"{_INTERVALS} Partial C is the area under that part of the ROC curve, scaled to run from "
        f"0.5 for chance to 1. {_read_off(found)}"
    ) + " Subjects with no result are left out." * found.has_calls
    note += (
        " Rates are the test's own on these subjects, less the optimism that its refits show; C, "
        "the ROC curve and calibration are those of the refits."
    ) * found.is_refitted
    note += " C and the slope are within sets, and the rest across them." * (
        found.prevalence is None
    )
    title = f"Performance of the {found.name} ({found.kind})"
    return Printed(title, ["Measure", "Estimate"], rows, note)


def _paired_cells(found: Assessment, measure: str, row: pd.Series) -> list[str]:
    title, spec = found.title_of(measure), _FORMATS.get(measure, ".1%")
    test, current, gain = (estimate_in(row, n) for n in ("test", "comparator", "difference"))
    if measure == "net_benefit":
        title = "Net benefit, per 100 subjects"
        spec = ".2f" if row["at"] >= 0.01 else ".3f"
        texts = [points(test, spec), points(current, spec), points(gain, f"+{spec}")]
    else:
        difference = points(gain) if "%" in spec else format(gain, f"+{spec}")
        texts = [_shown(test, spec), _shown(current, spec), difference]
    title += f", {row['at']:.1%}" * (measure == "matched_sensitivity")
    title += " at own cut-off" * (measure in ("sensitivity", "specificity"))
    return [title, *texts, p_value(row["p_value"])]


def _contests(found: Assessment, title: str, groups: dict[Any, pd.DataFrame], note: str) -> Printed:
    rows: list[Any] = []
    for group, contest in groups.items():
        name, first = "All" if group == OVERALL else ": ".join(group), contest.iloc[0]
        rows.append(Heading(f"{name} ({first['cases']:,} cases, {first['controls']:,} controls)"))
        rows += [_paired_cells(found, measure, row) for measure, row in contest.iterrows()]
    headings = ["", found.name.capitalize(), str(found.comparator), "Difference", "p"]
    return Printed(f"{title} ({found.kind})", headings, rows, note)


def comparator(found: Assessment) -> Printed:
    note = (
        f"Among subjects with a result from both. {_INTERVALS} Differences are paired, and those "
        "of rates are in percentage points. p rests on DeLong's variance for C, and is McNemar's "
        "exact one for the rates at each test's own cut-off."
    )
    if found.prevalence is not None:
        note += (
            " Net benefit counts true positives, less false ones weighted for someone who would "
            f"act at a risk equal to the prevalence, {percent(found.prevalence)}."
        )
    overall = {group: contest for group, contest in found.contests.items() if group == OVERALL}
    return _contests(found, "Against the current test", overall, note + _refits(found))


def comparator_by_subgroup(found: Assessment) -> Printed:
    groups = {
        group: contest[contest.index.isin(["c_statistic", "matched_sensitivity"])]
        for group, contest in found.contests.items()
        if group != OVERALL
    }
    note = (
        "Groups with at least 5 cases and 5 controls who have both results. The intervals do not "
        "allow for the number of groups. The other measures are in tables/comparator.csv."
    )
    return _contests(found, "Against the current test, by subgroup", groups, note)


def subgroups(found: Assessment) -> Printed:
    table = found.subgroups
    measures = ["sensitivity", "specificity", "c_statistic", f"{found.focus.other}_at", "no_result"]
    measures = [name for name in measures if name in table and table[name].fillna(0).any()]

    def cells(key: tuple[str, str], row: pd.Series) -> list[str]:
        texts = (_shown(estimate_in(row, m), ".2f" if m in _FORMATS else ".0%") for m in measures)
        name = "not recorded" if key[1] == EMPTY else key[1]
        return [name, _count(row["cases"]), _count(row["controls"]), *texts]

    note = (
        f"{_INTERVALS} They do not allow for the number of groups. A group of one class, such as "
        f"a stage, is set against all of the other class. C needs 5 of each. {_read_off(found)}"
    ) + " The test's promise is for all subjects together, not for each group." * found.has_calls
    headings = ["", "Cases", "Controls", *map(found.title_of, measures)]
    rows = _in_sections(table, str, cells) if len(table) else []
    return Printed(
        f"The {found.name} by subgroup ({found.kind})", headings, rows, note + _refits(found)
    )


def sites(table: pd.DataFrame) -> Printed:
    columns = {
        "c_statistic": ("C", ".2f"),
        "r_squared": ("R²", ".2f"),
        "rmse": ("Root mean squared error", ".3g"),
        "sensitivity": ("Sensitivity", ".0%"),
        "specificity": ("Specificity", ".0%"),
        "coverage": ("Within the interval", ".0%"),
        "calibration_intercept": ("Mean error", ".3g")
        if "rmse" in table
        else ("Calibration intercept", ".2f"),
    }
    columns = {name: shown for name, shown in columns.items() if name in table}
    counts = table.filter(["cases", "controls", "subjects"]).columns
    rows = [
        [site, *map(_count, row[counts])]
        + [_shown(estimate_in(row, name), spec) for name, (_, spec) in columns.items()]
        for site, row in table.iterrows()
    ]
    headings = ["Site", *counts.str.capitalize(), *(title for title, _ in columns.values())]
    note = (
        f"{_INTERVALS} They do not allow for the number of sites. A blank means too few subjects."
    )
    return Printed("Site by site", headings, rows, note)


def printed_tables(found: Assessment) -> dict[str, Printed]:
    """Those that have any row, in a paper's order."""
    makers = [flow, characteristics, each_marker, *[covariates] * ("covariates" in found.tables)]
    makers += [performance, comparator, subgroups, comparator_by_subgroup]
    made = {make.__name__: table for make in makers if (table := make(found)).rows}
    return made | ({"sites": sites(found.tables["sites"])} if "sites" in found.tables else {})
