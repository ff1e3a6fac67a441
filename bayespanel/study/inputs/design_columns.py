"""Columns of numbers that record how a study was run, and are no measurement of a subject."""

import re

import numpy as np
import pandas as pd

from ...data.frames import is_numeric

DATE, SITE = "looks like a date", "looks like a site"
FOLLOW_UP, WEIGHT = "looks like follow-up", "looks like part of the sampling"
_UNIT = "(days?|weeks?|months?|years?|yrs?|mos?|time)"
_ENDPOINT = "(os|pfs|dfs|rfs|fu|surv(ival)?|follow ?up)"
_PERIOD = "(efs|dss|dfi|pfi|obs(ervation)?|event|censor(ing)?|death|exit|person|last ?contact)"
_FOLLOW_UP = re.compile(
    rf"{_UNIT}|time (in )?{_UNIT}|[drsf]time|lenfol|tte|t ?stop|t ?start|length of stay"
    r"|censor(ed|ing)?|cens|event|dead|died|death|(vital )?status"
    r"|(.* )?(follow ?up|followed)( .*)?|.* survival"
    rf"|(.* )?({_ENDPOINT}|{_PERIOD})( ?(in )?({_UNIT}|status|event|censor))+|{_ENDPOINT}"
    rf"|(.* )?{_UNIT} (to|until|till) (?!peak).*|{_UNIT}to(event|death|relapse|progression)"
)
_NUMBERED = "( ?(id|no|num|number|code|name))?"
_SET = re.compile(
    rf"((.* )?(stratum|strata|(case|risk|match(ed|ing)?) ?(set|pair|group))"
    rf"|pair|set|match|triplet|cluster|family){_NUMBERED}"
)
_SITE = re.compile(
    rf"((.* )?(site|cent(re|er)|hospital|clinic|inst(itution)?|cohort|country|region)|lab|study"
    rf"|laboratory|operator|instrument|scanner|well|(run|injection) order){_NUMBERED}"
)
_DATE = re.compile(
    r"(.* )?(date|datetime|timestamp|dob)( .*)?|(visit|time ?point)( (no|number))?"
    rf"|(sampl(e|ing)|collection|draw|storage|enrol+ment|recruitment) {_UNIT}"
)
_SAMPLING = re.compile(
    r"(in )?sub ?cohort|sampling (weight|prob(ability)?|fraction)s?|ipw( weight)?"
)
_YEAR = re.compile(r"(.* )?(year|yr)( .*)?")
_DAY = re.compile(r".*date|.* dt")  # so do arachidate and molybdate
_FORM = re.compile(r".+ completed?|redcap .*|(.* )?(form|e?crf|record|entry|query) ?status")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).casefold()


def _are_days(values: np.ndarray) -> bool:
    """Whether they could be days as R, SAS or a spreadsheet counts them, or YYYYMMDD."""
    low, high = values.min(), values.max()
    return bool((low >= 3000 and high <= 60_000) or (low >= 19e6 and high <= 21e6))


def _reason(name: str, cells: pd.Series) -> str:
    words = _words(name)
    if _DATE.fullmatch(words):
        return DATE
    values = cells.dropna().to_numpy(dtype=float)
    # Genes such as SET have names like these, but not whole numbers for values.
    whole = len(values) and (values == np.rint(values)).all()
    if whole and _YEAR.fullmatch(words) and values.min() >= 1900:
        return DATE
    if whole and _DAY.fullmatch(words) and _are_days(values):
        return DATE
    if _FOLLOW_UP.fullmatch(words):
        return FOLLOW_UP
    if _SAMPLING.fullmatch(words):
        return WEIGHT
    for pattern, reason in (_SET, "looks like a matched set"), (_SITE, SITE):
        if whole and pattern.fullmatch(words):
            return reason
    is_status = whole and _FORM.fullmatch(words) and len(np.unique(values)) <= 10
    return "looks like a form's status" if is_status else ""


def design_columns(table: pd.DataFrame) -> pd.Series:
    """For each such column, why it is taken for one."""
    patterns = _FOLLOW_UP, _SET, _SITE, _SAMPLING, _DATE, _YEAR, _DAY, _FORM
    any_kind = re.compile("|".join(pattern.pattern for pattern in patterns))
    names = [name for name in table.columns[is_numeric(table)] if any_kind.fullmatch(_words(name))]
    reasons = pd.Series({name: _reason(name, table[name]) for name in names}, dtype=object)
    return reasons[reasons != ""]
