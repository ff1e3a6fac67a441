"""A test's performance, its contest with the current test and its subgroups, in plain sentences."""

import math

import pandas as pd

from ...base.messages import counted
from ...base.result import Estimate
from ...evidence.trial import FEWEST_FOR_A_CURVE
from ...locked.frozen import Frozen
from ..inputs.subgroups import EMPTY
from .assessment import OVERALL, Assessment, deciding_measure, estimate_in

_MOST_LEVELS_IN_A_SENTENCE = 12


def in_words(names: list[str], most: int = 12) -> str:
    shown = names if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def what_it_uses(panel: Frozen) -> str:
    covariates = [name for name in panel.columns if name not in panel.markers]
    markers = in_words(panel.markers, 20) if panel.markers else "no marker"
    return f"{markers}, with {in_words(covariates)}" if covariates else markers


def percent(share: float) -> str:
    """With the digits that a rare disease needs."""
    return f"{100 * share:.3g}%"


def share_format(share: float) -> str:
    """Enough decimals to tell a share from 0 and from 1."""
    distance = min(share, 1 - share)
    return f".{min(math.ceil(-math.log10(distance)) - 1, 4) if 0 < distance < 0.01 else 1}%"


def points(difference: Estimate, spec: str = "+.1f") -> str:
    return format(Estimate(*(100 * x for x in difference)), spec)


def p_value(p: float) -> str:
    return "" if p != p else "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def _p_is(p: float) -> str:
    return f"p = {p_value(p)}".replace("= <", "< ")


def discrimination(found: Assessment) -> str:
    own, within = found.performance, " within sets" * (found.prevalence is None)
    return (
        f"C{within} is {own['c_statistic']:.3f}, and the calibration slope, ideally 1, is "
        f"{own['calibration_slope']:.2f}."
    )


def predictive_values(found: Assessment, is_stated: bool) -> list[str]:
    if found.prevalence is None:
        return []
    own = found.performance
    right = [
        f"{own[name]:{share_format(own[name].value)}} of {side} calls"
        for side in ("positive", "negative")
        if (name := f"{side}_predictive_value") in own and own[name].value == own[name].value
    ]
    where = f"a prevalence of {percent(found.prevalence)}"
    where += "" if is_stated else ", as among these subjects (--prevalence states another)"
    return [f"At {where}, {' and '.join(right)} are right."] * bool(right)


def _verdict(contest: pd.DataFrame) -> str:
    gain = estimate_in(contest.loc[deciding_measure(contest)], "difference")
    return "beats" if gain.lower > 0 else "loses to" if gain.upper < 0 else "is not shown to beat"


def _gains(contest: pd.DataFrame) -> list[str]:
    """The deciding measure first."""
    gains = {}
    for measure, row in contest.iterrows():
        difference = estimate_in(row, "difference")
        if measure == "matched_sensitivity":
            gains[measure] = (
                f"at the same specificity, {row['at']:.1%}, sensitivity is {row['test']:.1%} "
                f"against {row['comparator']:.1%}, a difference of {points(difference)} points"
            )
        elif measure == "c_statistic":
            gains[measure] = (
                f"C is {row['test']:.3f} against {row['comparator']:.3f}, a difference of "
                f"{difference:+.3f}"
            )
    return [gains.pop(deciding_measure(contest)), *gains.values()]


def _sizes(contest: pd.DataFrame) -> str:
    first = contest.iloc[0]
    return " and ".join(counted(int(first[f"{side}s"]), side) for side in ("case", "control"))


def _at_own_cutoffs(contest: pd.DataFrame, is_refitted: bool) -> list[str]:
    parts = [
        f"{name} is {row['test']:.1%} against {row['comparator']:.1%} ({_p_is(row['p_value'])})"
        for name, row in contest.iterrows()
        if name in ("sensitivity", "specificity")
    ]
    at = "At each test's own cut-off, in those subjects" + " and cross-validated" * is_refitted
    return [f"{at}, {' and '.join(parts)}, by McNemar's test."] * bool(parts)


def against_comparator(found: Assessment) -> list[str]:
    if found.comparator is None:
        return []
    contests = found.contests
    if OVERALL not in contests:
        return [
            f"The {found.name} cannot be compared with {found.comparator}: fewer than "
            f"{FEWEST_FOR_A_CURVE} cases or controls have a result from both."
        ]
    overall = contests.pop(OVERALL)
    the = "Cross-validated, the" if "cross" in found.kind else "The"
    sentences = [
        f"{the} {found.name} {_verdict(overall)} {found.comparator}, among the {_sizes(overall)} "
        f"with a result from both: {'; '.join(_gains(overall))}.",
        *_at_own_cutoffs(overall, found.is_refitted),
    ]
    measure = deciding_measure(overall)
    title = "C" if measure == "c_statistic" else "points of sensitivity at the same specificity"
    for column, levels in _levels(found).items():
        each = [f"{level}, {_in_brief(contests.get((column, level)))}" for level in levels]
        sentences.append(f"Against it by {column}, in {title}: {'; '.join(each)}.")
    return sentences


def _in_brief(contest: pd.DataFrame | None) -> str:
    if contest is None:
        return "too few have both results"
    gain = estimate_in(contest.loc[measure := deciding_measure(contest)], "difference")
    verdict = (
        "better" if gain.lower > 0 else "worse" if gain.upper < 0 else "not shown to be better"
    )
    return f"{verdict}, {format(gain, '+.3f') if measure == 'c_statistic' else points(gain)}"


def _levels(found: Assessment) -> dict[str, list[str]]:
    """Of the columns that are short enough to be told in a sentence."""
    levels: dict[str, list[str]] = {}
    for column, level in found.subgroups.index:
        levels.setdefault(column, []).extend([level] * (level != EMPTY))
    return {c: names for c, names in levels.items() if 0 < len(names) <= _MOST_LEVELS_IN_A_SENTENCE}


def in_subgroups(found: Assessment) -> list[str]:
    sentences = []
    whose = ", cross-validated" * ("cross" in found.kind) + ", with all markers" * (
        not found.has_calls
    )
    for column, levels in _levels(found).items():
        table, held = found.subgroups.loc[column].loc[levels], f"{found.focus.other}_at"
        measures = ["sensitivity", "specificity"] if found.has_calls else ["c_statistic"]
        if not table["controls" if found.focus.rate == "specificity" else "cases"].any():
            measures.append(held)  # every group is then judged at one cut-off
        parts = []
        for measure in measures:
            spec, known = ".2f" if measure == "c_statistic" else ".0%", table.dropna(subset=measure)
            each = [
                f"{level} {estimate_in(row, measure):{spec}}" for level, row in known.iterrows()
            ]
            parts += [f"{found.title_of(measure)}: {', '.join(each)}."] * bool(each)
        sentences += [f"By {column}{whose}. {' '.join(parts)}"] * bool(parts)
    return sentences
