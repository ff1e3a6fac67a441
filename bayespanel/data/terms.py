"""What is learnt of each column: its transform, the value for its gaps, its centre and its scale.

A set of terms is a dict of arrays, as every fold builds one and a DataFrame would be slower.
"""

from collections import Counter

import numpy as np
import pandas as pd

from .frames import numeric_values
from .labels import label_key
from .messages import listed

Terms = dict[str, np.ndarray]
_LARGEST_LOGARITHM = 35  # above any assay's log2 intensity
_CELLS = 2**20  # described at a time, so that memory does not grow with the table


def joined(parts: list[Terms]) -> Terms:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _medians(values: np.ndarray) -> np.ndarray:
    """Column medians that ignore gaps; 0 for a column with no value."""
    known, ordered = (~np.isnan(values)).sum(axis=0), np.sort(values, axis=0)
    middle = np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]).clip(0), axis=0)
    return np.nan_to_num(middle.mean(axis=0))


def logged(values: np.ndarray, floors: np.ndarray) -> np.ndarray:
    if (which := ~np.isnan(floors)).any():
        values[:, which] = np.log(np.maximum(values[:, which], floors[which]))
    return values


def replace_limits(values: np.ndarray, below: np.ndarray, above: np.ndarray) -> None:
    if np.isinf(values).any():
        np.copyto(values, below, where=values == -np.inf)
        np.copyto(values, above, where=values == np.inf)


def _describe(frame: pd.DataFrame, columns: list[str]) -> Terms:
    """All that might be needed of some numeric columns, both as they are and logged."""
    values = numeric_values(frame, columns)
    measured = np.where(np.isinf(values), np.nan, values)
    low, high = (np.nan_to_num(extreme.reduce(measured)) for extreme in (np.fmin, np.fmax))
    below = np.where(low > 0, low / 2, low)
    replace_limits(values, below, high)
    varies = np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values)) > 0
    median = _medians(values)
    np.copyto(values, median, where=np.isnan(values))
    # A value at or below 0 is logged as half the lowest positive measurement.
    floor = np.fmin.reduce(np.where(measured > 0, measured, np.nan)) / 2
    floor[low < 0] = np.nan
    described = {"low": low, "high": high, "below_limit": below, "log_floor": floor}
    for prefix, floors in ("", np.full_like(floor, np.nan)), ("log_", floor):
        values = logged(values, floors)
        centre = values.mean(axis=0)
        deviations = values - centre
        squares = deviations * deviations
        spread = np.sqrt(squares.mean(axis=0))
        described |= {
            f"{prefix}fill": logged(median[None].copy(), floors)[0],
            f"{prefix}centre": centre,
            # An infinite scale keeps a constant column at zero, whatever is scored later.
            f"{prefix}scale": np.where(
                varies, spread * np.sqrt(len(values) / (len(values) - 1)), np.inf
            ),
            f"{prefix}skewness": np.vecdot(squares.T, deviations.T)
            / (len(values) * spread**3 + 1e-300),
        }
    return described


def _to_log(described: Terms, columns: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """Which columns to log.

    "auto" logs a column with no negative value if its skewness is above 1 and logs reduce it.
    It spares a table that is on a log scale already, as Olink's NPX is: there some markers go
    negative and the typical marker is not skewed. Values too large to be logarithms are not spared.
    """
    negative, skewness, auto = described["low"] < 0, described["skewness"], transforms == "auto"
    if (impossible := negative & (transforms == "log")).any():
        raise ValueError(
            f"{listed(columns[impossible])} cannot be logged: some values are negative."
            ' Use marker_transform="auto", or "none" for those markers.'
        )
    on_log_scale = negative[auto].any() and np.median(skewness[auto]) < 0.5
    spared = on_log_scale & (described["high"] <= _LARGEST_LOGARITHM)
    helped = (skewness > 1) & (np.abs(described["log_skewness"]) < 0.99 * skewness)
    return ((transforms == "log") | (auto & helped & ~spared)) & ~np.isnan(described["log_floor"])


def numeric_terms(frame: pd.DataFrame, transforms: dict[str, str]) -> Terms:
    names, width = list(transforms), max(_CELLS // len(frame), 1)
    starts = range(0, max(len(names), 1), width)
    described = joined([_describe(frame, names[start : start + width]) for start in starts])
    columns, blank = np.array(names, object), np.full(len(names), "", object)
    to_log = _to_log(described, columns, np.array(list(transforms.values()), object))
    terms = {name: described[name] for name in ("low", "high", "below_limit")}
    terms["log_floor"] = np.where(to_log, described["log_floor"], np.nan)
    for name in "fill", "centre", "scale":
        terms[name] = np.where(to_log, described[f"log_{name}"], described[name])
    return terms | {"column": columns, "level": blank, "reference": blank, "term": columns}


def _levels(values: pd.Series) -> tuple[list[str], np.ndarray]:
    """Each level's spelling and count, the commonest first."""
    codes, distinct = pd.factorize(values)
    texts = np.asarray(distinct.astype(str)).tolist()
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for label, text, count in zip(
        distinct.tolist(), texts, np.bincount(codes + 1)[1:], strict=True
    ):
        if key := label_key(label):
            counts[key] += count
            spellings[key] = min(spellings.get(key, text.strip()), text.strip())
    keys = sorted(counts, key=lambda key: (-counts[key], key))
    return [spellings[key] for key in keys], np.array([counts[key] for key in keys], int)


def category_terms(values: pd.Series, is_covariate: bool) -> Terms:
    """One indicator for each level but the commonest."""
    spellings, counts = _levels(values)
    if len(counts) > max(len(values) / 2, 10):
        raise ValueError(
            f"Column {values.name!r} is text that differs for most subjects, like an ID or a date."
            " Leave it out."
        )
    levels, share = spellings[1:], counts[1:] / counts.sum()
    # A covariate's levels stay in log odds: scaling a rare one would all but remove its prior.
    scale = 1.0 if is_covariate else np.sqrt(share * (1 - share) * counts.sum() / (len(values) - 1))
    numbers = {"low": 0.0, "high": 1.0, "below_limit": 0.0, "log_floor": np.nan}
    texts = {
        "column": [values.name] * len(levels),
        "level": levels,
        "reference": spellings[:1] * len(levels),
        "term": [f"{values.name}[{level}]" for level in levels],
    }
    terms = {
        name: np.full(len(levels), value, float)
        for name, value in (numbers | {"fill": share, "centre": share, "scale": scale}).items()
    }
    return terms | {name: np.array(cells, object) for name, cells in texts.items()}
