"""The levels of a column of text, whatever their spelling."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .cells import GAPS

NO_LEVEL, UNKNOWN_LEVEL = -1, -2
_ALLELES = re.compile(r"(?:([a-z])[/|]?\1 ?)+|[^fmnty]")  # those five are sexes and answers
_LONGEST_CODE = 6


def _spelling(label: object) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split())
    return re.sub(r"\.0*$", "", text) if "." in text else text


def label_key(label: object) -> str:
    """What spellings of one label share: `Male` and ` male`; 1, 1.0 and `1`."""
    return _spelling(label).casefold()


def _case_has_meaning(spelling: str) -> bool:
    """True of genotypes (Aa, aa) and of codes in a mixed case that no slip gives (CcDee, mM)."""
    usual = spelling.lower(), spelling.upper(), spelling.title(), spelling.capitalize()
    is_code = len(spelling) <= _LONGEST_CODE and spelling not in usual
    return is_code or bool(_ALLELES.fullmatch(spelling.casefold()))


def distinct_keys(labels: Iterable[object]) -> list[str]:
    """`label_key` of each, but spellings stay apart wherever their case may carry meaning."""
    spellings = list(map(_spelling, labels))
    variants = Counter(spelling.casefold() for spelling in set(spellings))
    apart = {s.casefold() for s in spellings if variants[s.casefold()] > 1 and _case_has_meaning(s)}
    return [s if s.casefold() in apart else s.casefold() for s in spellings]


def label_keys(labels: pd.Series, keep_case: bool = False) -> pd.Series:
    """Each row's key: by `distinct_keys` with `keep_case`, and otherwise by `label_key`."""
    codes, distinct = pd.factorize(labels)
    found = distinct_keys(distinct.tolist()) if keep_case else map(label_key, distinct.tolist())
    keys = np.array([*(key or None for key in found), None], dtype=object)
    return pd.Series(keys[codes], labels.index, dtype=object, name=labels.name)


def level_codes(labels: pd.Series, levels: list[str]) -> np.ndarray:
    """Each label's position among `levels`, or `NO_LEVEL` for a gap, or `UNKNOWN_LEVEL`.

    A label matches in another case unless the levels themselves differ by case alone.
    """
    codes, distinct = pd.factorize(labels)
    exact = {_spelling(level): number for number, level in enumerate(levels)}
    folded = dict.fromkeys(GAPS, NO_LEVEL)
    variants = Counter(map(label_key, levels))
    for number, key in enumerate(map(label_key, levels)):
        folded[key] = number if variants[key] == 1 else UNKNOWN_LEVEL
    spellings = map(_spelling, distinct.tolist())
    numbers = [exact.get(s, folded.get(s.casefold(), UNKNOWN_LEVEL)) for s in spellings]
    return np.array([*numbers, NO_LEVEL])[codes]
