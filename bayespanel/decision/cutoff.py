"""The umbrella algorithm's cut-off, on given scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..base.result import Result
from ..data.splits import hold_out
from ..runtime.seeds import Seed, generator
from .targets import Coverage, Target, TooFewSubjects, require_target

# Equal subjects can get scores that differ in the last digits, and must still count as tied.
_TIE_TOLERANCE = 1e-13


@dataclass(frozen=True, repr=False)
class Cutoff(Result):
    """A threshold on scores that rise towards the case. Ties go to the protected class.

    Attributes
    ----------
    misses : int
        How many of the `held_out` protected subjects may lie on the wrong side of it.
    without_result : int
        How many more were held out, but had no score.
    violation_bound : float
        The chance, at most the target's `delta`, that the true rate is below the target.
    threshold : float
        One of the held-out scores.
    target : Sensitivity or Specificity
        The promise.
    held_out : int
        How many protected subjects set it.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.np_cutoff(range(100), bp.Sensitivity(0.95)).is_case([0.5, 1, 2]).tolist()
    [False, True, True]
    """

    threshold: float
    target: Target
    held_out: int
    misses: int
    without_result: int = 0

    @property
    def violation_bound(self) -> float:
        return self.target.violation(self.held_out, self.misses)

    @property
    def inequality(self) -> str:
        """How a score is compared with the threshold, to call a case."""
        return ">=" if self.target.protects_cases else ">"

    def margin(self, scores: ArrayLike) -> np.ndarray:
        """Positive for those called cases, negative for the others, and never 0."""
        slack = max(_TIE_TOLERANCE * abs(self.threshold), np.finfo(float).tiny)
        beyond = np.asarray(scores, dtype=float) - self.threshold
        return np.where(
            np.abs(beyond) <= slack, slack if self.target.protects_cases else -slack, beyond
        )

    def is_case(self, scores: ArrayLike) -> np.ndarray:
        """Call each score.

        Parameters
        ----------
        scores : array of float
            On the scale of those that set the cut-off.

        Returns
        -------
        array of bool
            True for a case.
        """
        return self.margin(scores) > 0

    def to_frame(self) -> pd.DataFrame:
        """The cut-off as a table.

        Returns
        -------
        DataFrame
            One row.
        """
        names = "threshold", "inequality", "held_out", "misses", "violation_bound"
        return pd.DataFrame({name: [getattr(self, name)] for name in names}, [self.target.name])

    def _heading(self) -> str:
        return f"A cut-off for {self.target}."


def np_cutoff(
    scores: ArrayLike, target: Target, groups: Any = None, random_state: Seed = 0
) -> Cutoff:
    """Set a cut-off from the scores of protected subjects whom the score was not trained on.

    Parameters
    ----------
    scores : array of shape (subjects,)
        Of cases for a `Sensitivity`, of controls for a `Specificity`; higher means more case-like.
    target : Sensitivity or Specificity
        The promise to keep.
    groups : array of shape (subjects,), optional
        Who each score came from. One score of each is taken at random.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    Cutoff
        With the bound that it achieves.

    Raises
    ------
    TooFewSubjects
        If no cut-off can keep the promise.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.np_cutoff(range(100), bp.Sensitivity(0.95)).threshold
    1.0
    """
    values = np.asarray(scores, dtype=float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError("A cut-off needs one finite score for each held-out subject.")
    if groups is not None:
        everyone = np.ones(len(values), bool)
        values = values[hold_out(everyone, len(values), groups, generator(random_state)).test]
    target = target if isinstance(target, Coverage) else require_target(target)
    misses = target.allowed_misses(len(values))
    if misses < 0:
        raise TooFewSubjects(
            f"{target} needs {target.min_held_out} held-out {target.protected_class} with a score, "
            f"but there are {len(values)}. Lower the target, or add {target.protected_class}."
        )
    position = misses if target.protects_cases else len(values) - 1 - misses
    return Cutoff(float(np.partition(values, position)[position]), target, len(values), misses)
