"""The facts about each column that the audit reasons from."""

import numpy as np
import pandas as pd
from scipy import special, stats

from ...data.frames import numeric_values
from ...data.levels import label_keys

_CELLS = 2**21  # described at a time
_ROUNDING = 1e-9  # values that differ by less than this share are the same


def _signatures(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each column."""
    cells = pd.util.hash_array(np.where(np.isnan(values), np.nan, values + 0.0).ravel("F"))
    weights = np.random.default_rng(0).integers(2**63, size=len(values), dtype=np.uint64)
    return (cells.reshape(-1, len(values)) @ weights).view(np.int64)


def _of_numbers(table: pd.DataFrame, names: pd.Index, is_case: np.ndarray) -> pd.DataFrame:
    values = numeric_values(table, names)
    gaps, ordered = np.isnan(values), np.sort(values, axis=0)
    distinct = (ordered[1:] > ordered[:-1]).sum(axis=0) + ~gaps.all(axis=0)
    (case_low, case_high), (control_low, control_high) = (
        (np.fmin.reduce(values[side]), np.fmax.reduce(values[side])) for side in (is_case, ~is_case)
    )
    low, high = np.fmin(case_low, control_low), np.fmax(case_high, control_high)
    with np.errstate(all="ignore"):
        span = high - low
        distinct = np.where(span < _ROUNDING * np.fmax(high, -low), 1, distinct)
        # A table may be sorted by a marker. Serial numbers also lie close, or evenly.
        even = (np.diff(values[:50], axis=0) == values[1] - values[0]).all(axis=0)
        serial = even | (span < 5 * len(values)) | (span < low / 2)
    in_order = (values[1:] > values[:-1]).all(axis=0) | (values[1:] < values[:-1]).all(axis=0)
    consecutive = (distinct == len(values)) & (span == len(values) - 1)
    described = {
        "distinct": distinct,
        "gaps_in_cases": gaps[is_case].sum(axis=0),
        "gaps_in_controls": gaps[~is_case].sum(axis=0),
        "separates": ((case_low > control_high) | (case_high < control_low)) & (distinct > 1),
        "counts_rows": (values == np.rint(values)).all(axis=0)
        & ((in_order & serial) | consecutive)
        & (len(values) > 9),
        "signature": pd.array(_signatures(values), "Int64"),
        "is_text": False,
    }
    return pd.DataFrame(described, names)


def _of_text(cells: pd.Series, is_case: np.ndarray) -> dict[str, object]:
    codes, levels = pd.factorize(label_keys(cells, keep_case=True))
    counts = np.bincount(2 * (codes + 1) + is_case, minlength=2 * len(levels) + 2).reshape(-1, 2)
    seen = counts[counts.any(axis=1)]
    few = 1 < len(seen) <= min(50, len(cells) / 3)
    return {
        "distinct": len(levels),
        "gaps_in_cases": counts[0, 1],
        "gaps_in_controls": counts[0, 0],
        "separates": few and not seen.all(axis=1).any(),
        "counts_rows": False,
        "p_value": stats.chi2_contingency(seen, correction=False).pvalue if few else np.nan,
        "is_text": True,
    }


def column_statistics(
    table: pd.DataFrame, numbers: pd.Index, text: pd.Index, is_case: np.ndarray
) -> pd.DataFrame:
    """One row a column. `p_value` tests a column of text against the outcome."""
    width = max(_CELLS // len(table), 1)
    parts = [
        _of_numbers(table, numbers[j : j + width], is_case)
        for j in range(0, max(len(numbers), 1), width)
    ]
    if len(text):
        parts.append(pd.DataFrame([_of_text(table[name], is_case) for name in text], text))
    facts = pd.concat([parts[0].assign(p_value=np.nan), *parts[1:]])
    gap_shares = (
        facts["gaps_in_cases"] / is_case.sum(),
        facts["gaps_in_controls"] / (~is_case).sum(),
    )
    facts["gaps_tell_outcome"] = (gap_shares[0] - gap_shares[1]).abs() == 1
    # The few values of a sparse marker often fall apart by chance.
    seen = [
        (member.sum() - facts[f"gaps_in_{side}"]).astype(float)
        for side, member in (("cases", is_case), ("controls", ~is_case))
    ]
    facts["values"] = seen[0] + seen[1]
    log_orders = special.gammaln(facts["values"] + 1) - sum(special.gammaln(n + 1) for n in seen)
    telling = (log_orders > np.log(200 * len(facts))) | (facts["values"] > len(table) / 2)
    facts["separates"] &= telling | facts["is_text"]
    return facts
