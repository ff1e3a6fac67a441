"""Promised error rates, and the order statistics that keep them (Tong, Feng and Li 2018)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import ClassVar, Self

import numpy as np
from scipy import special

from ..base.checks import require_positive, require_share

FEWEST_TO_LEARN_FROM = 10
GROUPS_COUNT_ONCE = " The rows of one group count as one."
_CONVENTIONAL_LEVELS = (0.99, 0.95, 0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5)


class TooFewSubjects(ValueError):
    """No cut-off on so few subjects can keep the promise.

    It is a `ValueError`, whose message says how many are needed.

    Examples
    --------
    >>> import bayespanel as bp
    >>> try:
    ...     bp.np_cutoff(range(20), bp.Sensitivity(0.95))
    ... except bp.TooFewSubjects:
    ...     print("Ask for less.")
    Ask for less.
    """


@dataclass(frozen=True)
class Target:
    """With probability `confidence`, at least a share `level` of one class is called rightly."""

    level: float
    confidence: float = 0.95
    protects_cases: ClassVar[bool]

    def __post_init__(self) -> None:
        require_share(self.level, self.name, "0.95")
        require_share(self.confidence, "confidence", "0.95")
        require_positive(self, "level", "confidence")  # a share may be None; these may not

    def __str__(self) -> str:
        return f"{100 * self.level:g}% {self.name} at {100 * self.confidence:.4g}% confidence"

    @property
    def name(self) -> str:
        return "sensitivity" if self.protects_cases else "specificity"

    @property
    def other_name(self) -> str:
        return "specificity" if self.protects_cases else "sensitivity"

    @property
    def protected_class(self) -> str:
        return "cases" if self.protects_cases else "controls"

    @property
    def alpha(self) -> float:
        """The highest error rate allowed in the protected class."""
        return round(1 - self.level, 12)

    @property
    def delta(self) -> float:
        """The highest chance allowed that the error rate exceeds `alpha`."""
        return round(1 - self.confidence, 12)

    @property
    def min_held_out(self) -> int:
        """The fewest protected subjects on whom a cut-off can keep the promise."""
        return next(self.steps())

    def violation(self, held_out: int, misses: int) -> float:
        """The chance of breaking the promise if the cut-off misses so many held-out subjects.

        Parameters
        ----------
        held_out : int
            How many protected subjects set the cut-off.
        misses : int
            How many of them lie on its wrong side.

        Returns
        -------
        float
            Exact if scores never tie, and otherwise a bound.
        """
        return float(special.bdtr(misses, held_out, self.alpha)) if misses < held_out else 1.0

    def allowed_misses(self, held_out: int) -> int:
        """The most held-out subjects that the cut-off may miss.

        Parameters
        ----------
        held_out : int
            How many protected subjects set the cut-off.

        Returns
        -------
        int
            -1 if there are too few.
        """
        return (
            int((special.bdtr(np.arange(held_out), held_out, self.alpha) <= self.delta).sum()) - 1
        )

    def steps(self) -> Iterator[int]:
        """The held-out numbers at which one more miss is allowed; others waste subjects.

        Yields
        ------
        int
            Without end, from `min_held_out`.
        """
        held_out = max(math.floor(math.log(self.delta) / math.log(self.level)), 1)
        for misses in count():
            while self.violation(held_out, misses) > self.delta:
                held_out += 1
            yield held_out

    def can_hold_out(self, class_size: int) -> bool:
        return class_size >= self.min_held_out + FEWEST_TO_LEARN_FROM

    def held_out(self, class_size: int, *, grouped: bool = False) -> int:
        """The step nearest to half of the class. It depends on nothing but the class's size."""
        most, best = class_size - FEWEST_TO_LEARN_FROM, None
        for step in self.steps():
            if step > most or (best and abs(step - class_size / 2) > abs(best - class_size / 2)):
                break
            best = step
        if best is None:
            raise TooFewSubjects(self._refusal(class_size) + GROUPS_COUNT_ONCE * grouped)
        return best

    def at(self, level: float) -> Self:
        return replace(self, level=level)

    def advice(self, room: int) -> str:
        """For when at most `room` subjects can set the cut-off."""
        within_reach = [self.at(x) for x in _CONVENTIONAL_LEVELS if self.at(x).min_held_out <= room]
        options = " or ".join(f"{100 * target.level:g}%" for target in within_reach[:2])
        advice = f"Ask for {options} {self.name}, or add" if options else "Add"
        return f"{advice} {self.protected_class}."

    def _refusal(self, class_size: int) -> str:
        return (
            f"{self} needs {self.min_held_out} {self.protected_class} to set the cut-off and "
            f"{FEWEST_TO_LEARN_FROM} more to learn from, but there are {class_size}. "
            + self.advice(class_size - FEWEST_TO_LEARN_FROM)
        )


class Sensitivity(Target):
    """At least a share `level` of cases is called positive, with probability `confidence`.

    Parameters
    ----------
    level : float
        The share that is promised, such as 0.9.
    confidence : float, default=0.95
        The chance that the promise holds.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.Sensitivity(0.95, confidence=0.95).min_held_out
    59
    """

    protects_cases = True


class Specificity(Target):
    """At least a share `level` of controls is called negative, with probability `confidence`.

    Parameters
    ----------
    level : float
        The share that is promised, such as 0.9.
    confidence : float, default=0.95
        The chance that the promise holds.

    Examples
    --------
    >>> import bayespanel as bp
    >>> print(bp.Specificity(0.99))
    99% specificity at 95% confidence
    """

    protects_cases = False


class Coverage(Target):
    """An interval holds at least a share `level` of new subjects' values, with `confidence`.

    Parameters
    ----------
    level : float
        The share that is promised, such as 0.9.
    confidence : float, default=0.95
        The chance that the promise holds.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.Coverage(0.9).min_held_out
    29
    """

    protects_cases = False  # the errors are like controls' scores: few may exceed the cut-off

    @property
    def name(self) -> str:
        return "coverage"

    @property
    def protected_class(self) -> str:
        return "subjects"

    def can_hold_out(self, class_size: int) -> bool:
        return class_size >= 3 * max(self.min_held_out, FEWEST_TO_LEARN_FROM)

    def held_out(self, class_size: int, *, grouped: bool = False) -> int:
        """About a quarter and at most a third, as each one is lost to the formula."""
        if not self.can_hold_out(class_size):
            raise TooFewSubjects(
                f"A held-out interval for {self} needs "
                f"{3 * max(self.min_held_out, FEWEST_TO_LEARN_FROM)} subjects, but there are "
                f"{class_size}. Cross-fit it, or add subjects.{GROUPS_COUNT_ONCE * grouped}"
            )
        steps = takewhile(lambda step: step <= class_size / 3, self.steps())
        return min(steps, key=lambda step: abs(step - class_size / 4))


def require_target(target: object) -> Target:
    if not isinstance(target, Sensitivity | Specificity):
        raise ValueError(f"target takes Sensitivity(0.9) or Specificity(0.9), not {target!r}.")
    return target


def stated_targets(
    sensitivity: float | None, specificity: float | None, confidence: float
) -> list[Target]:
    stated = (Sensitivity, sensitivity), (Specificity, specificity)
    return [kind(level, confidence) for kind, level in stated if level is not None]
