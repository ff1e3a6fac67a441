"""Values that no subject can have, and batches that are not on the study's scale."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.frames import is_numeric
from ..data.missing_codes import CODES
from ..features.formula import Formula
from ..features.numbers import NumberTerm
from ..features.scales import LARGEST_LOGARITHM

BEYOND_LIMIT = "is beyond a detection limit"
CODED, NEGATIVE = "looks like a code for missing", "is negative, which is impossible"
_FEWEST_TO_JUDGE = 5
_FACTOR = 2.5  # less than any usual change of unit, and more than most calibrations differ by


class ScaleWarning(UserWarning):
    """A column of new subjects seems to be in other units than the study's, or already logged.

    `LockedPanel.doubts_about_scale` gives the same message as text.

    Examples
    --------
    >>> import bayespanel as bp
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=bp.ScaleWarning):
    ...     pass  # in here, it stops the program
    """


def never_negative(formula: Formula, frame: pd.DataFrame, is_olink: bool) -> list[str]:
    """The formula's columns that look like amounts. Logarithms, such as NPX, can fall below 0."""
    signed = (frame.loc[:, is_numeric(frame)].min() < 0).any()
    return [
        term.column
        for term, cells in formula.read(frame)
        if isinstance(term, NumberTerm)
        and not (cells[np.isfinite(cells)] < 0).any()
        and (
            term.training_range[1] > LARGEST_LOGARITHM
            or (not is_olink and (term.arithmetic.logged or not signed))
        )
    ]


def missing_codes(term: NumberTerm) -> list[float]:
    """Every value that looks coded in this column."""
    candidates = np.append(CODES, 0.0)
    return sorted(candidates[term.looks_coded(candidates)].tolist())


def impossible(term: NumberTerm, cells: np.ndarray, is_amount: bool) -> dict[str, np.ndarray]:
    """The rows that cannot be scored, under each reason."""
    coded = term.looks_coded(cells)
    negative = is_amount & np.isfinite(cells) & (cells < 0) & ~coded
    return {CODED: coded, NEGATIVE: negative}


def _are_logarithms(values: np.ndarray, means: Sequence[float], sd: float) -> bool:
    """Whether they are too low and too alike for amounts, yet fit the study as logs of amounts."""
    if len(np.unique(values)) < max(2 * _FEWEST_TO_JUDGE, len(values) / 3) or values.min() <= 0:
        return False
    logs, error = np.log(values), 3 * 1.25 / np.sqrt(len(values))
    if logs.std() > 0.6 * sd or np.median(logs) + error * logs.std() > min(means) - sd / 3:
        return False
    return any(
        min(means) - error * sd < np.median(natural) < max(means) + error * sd
        and sd / 2 < natural.std() < 2 * sd
        for natural in np.outer(np.log([2, np.e, 10]), values)
    )


def other_scale(
    term: NumberTerm,
    values: np.ndarray,
    means: Sequence[float],
    sd: float,
    span: tuple[float, float],
) -> str:
    """Why these measurements cannot be on the study's scale, or nothing if they can be.

    A batch may be all cases or all controls, so its median is held against the nearer of the two
    `means`. It must lie a standard deviation beyond, with three standard errors to spare, or else
    nearly all values must be beyond `span`; and amounts must differ by a factor as well, unless a
    marker's lie very far out, as logarithms to another base do.
    """
    (low, high), logged = span, term.arithmetic.logged
    values = values[np.isfinite(values) & (values != 0)]
    if len(values) < _FEWEST_TO_JUDGE or not sd > 0:
        return ""
    median = float(np.sort(values)[len(values) // 2])
    centre = np.log(max(median, 1e-300)) if logged else median
    nearest = float(np.clip(centre, min(means), max(means)))
    usual = float(np.exp(nearest)) if logged else nearest
    needed = 1 + 3 * 1.25 / np.sqrt(len(values))
    outside = max((values < low).mean(), (values > high).mean())
    very_far = abs(centre - nearest) > (needed + 2) * sd
    if low < 0 and not logged:
        plain = very_far
    elif usual < median <= high and (low <= 0 or not logged):
        plain = False  # the means count zeros, and a batch may be all smokers or all of stage 4
    else:
        by_a_factor = not usual / _FACTOR < median < usual * _FACTOR
        plain = by_a_factor and (abs(centre - nearest) > needed * sd or outside >= 0.8)
        plain |= very_far and outside >= 0.8 and term.role == "marker"
        plain |= logged and _are_logarithms(values, means, sd)
    return (
        f"{term.column!r} has a median of {median:.4g}, where the study's values were around "
        f"{usual:.4g} and ran from {low:.4g} to {high:.4g}"
    ) * bool(plain)
