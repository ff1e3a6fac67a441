"""The levels of a column of text, whatever their spelling."""

import unicodedata

import numpy as np
import pandas as pd

NO_LEVEL, UNKNOWN_LEVEL = -1, -2


def label_key(label: object) -> str:
    """What spellings of one label share: `Male` and ` male`; 1, 1.0 and `1`."""
    text = " ".join(unicodedata.normalize("NFKC", str(label)).split())
    return text.casefold().removesuffix(".0").removesuffix(".")


def label_keys(labels: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(labels)
    keys = np.array([*(label_key(label) or None for label in distinct), None], dtype=object)
    return pd.Series(keys[codes], labels.index, dtype=object, name=labels.name)


def level_codes(labels: pd.Series, levels: list[str]) -> np.ndarray:
    """Each label's position among `levels`, or `NO_LEVEL` for a gap, or `UNKNOWN_LEVEL`."""
    codes, distinct = pd.factorize(labels)
    known = {label_key(level): number for number, level in enumerate(levels)} | {"": NO_LEVEL}
    numbers = [known.get(label_key(label), UNKNOWN_LEVEL) for label in distinct.tolist()]
    return np.array([*numbers, NO_LEVEL])[codes]
