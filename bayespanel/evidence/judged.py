"""What evaluations of every kind of outcome share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ..base.messages import counted, listed
from ..base.result import Estimate, Result
from .intervals import Linearised, Sample
from .training_noise import IMPROVING, stretched, training_noise

Kind = Literal["apparent", "cross-validated", "external"]


class Scored(ABC):
    """Some predictor's output for subjects of known outcome, perhaps from repeated folds."""

    outcome: Any
    index: pd.Index
    fold: np.ndarray | None
    probes: np.ndarray | None

    @property
    @abstractmethod
    def repeats(self) -> int: ...

    @abstractmethod
    def measure(self, name: str) -> Linearised: ...

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(self.outcome, training_noise(self.probes, self.outcome, self.repeats))

    def paired_sample(self, other: "Scored") -> Sample:
        """For the difference between two predictors, whose noise may be all that parts them."""
        if self.probes is None or other.probes is None or self.probes.shape != other.probes.shape:
            noise = max(self.sample.training_noise, other.sample.training_noise)
        else:
            with np.errstate(invalid="ignore"):
                difference = self.probes - other.probes
            noise = training_noise(difference, self.outcome, self.repeats)
        return Sample.of(self.outcome, noise)

    def table(self, own: dict[str, np.ndarray], by_repeat: dict[str, np.ndarray]) -> pd.DataFrame:
        """A row for each subject and repeat."""
        repeats, own = self.repeats, own | self.outcome.columns
        columns = {name: np.tile(values, repeats) for name, values in own.items()}
        columns |= {name: values.ravel() for name, values in by_repeat.items()}
        if self.fold is not None:
            columns["fold"] = self.fold.ravel()
        if repeats > 1:
            columns["repeat"] = np.repeat(np.arange(1, repeats + 1), len(self.index))
        return pd.DataFrame(columns, self.index.append([self.index] * (repeats - 1)))


def averaged(measure: Callable[..., Linearised], of: Any, *arrays: Iterable[Any]) -> Linearised:
    """Over the repeats, which are the first axis of each array."""
    each = [measure(of, *repeat) for repeat in zip(*arrays, strict=True)]
    return Linearised(*(sum(parts) / len(each) for parts in zip(*each, strict=True)))  # type: ignore[arg-type]


def measure_property(name: str, meaning: str) -> Any:
    return property(lambda self: self.data.measure(name).value, doc=meaning)


class Judged(Result):
    data: Any
    kind: Kind
    confidence: float
    diagnostics: tuple[Any, ...]

    measures: ClassVar[tuple[str, ...]]
    headline: ClassVar[tuple[str, str]]  # one that outliers cannot move much comes first
    checks: ClassVar[tuple[str, ...]]
    titles: ClassVar[dict[str, tuple[str, str]]]  # in a comparison, with each one's format

    @abstractmethod
    def _who(self) -> str: ...

    @property
    def uncounted_note(self) -> str:
        lacking = int((~self.data.outcome.is_counted).sum())
        return f" Left out for lack of a covariate: {counted(lacking, 'row')}." * bool(lacking)

    def among(self, rows: np.ndarray) -> Self:
        """The same evaluation, of some of the subjects.

        Parameters
        ----------
        rows : array of bool
            Who is kept.

        Returns
        -------
        Evaluation or RegressionEvaluation
            A new one.
        """
        data = replace(self.data, outcome=self.data.outcome.among(rows))
        return replace(self, data=data)  # type: ignore[type-var]

    @property
    def converged(self) -> bool:
        """Whether every fold's sampler converged."""
        return all(fold.converged for fold in self.diagnostics)

    def estimate(self, measure: str) -> Estimate:
        """One measure with its interval.

        Parameters
        ----------
        measure : str
            The name of one of the properties, such as "calibration_slope".

        Returns
        -------
        Estimate
            At the level `confidence`.
        """
        if measure not in self.measures:
            choices = listed(self.measures)
            raise ValueError(f"There is no measure {measure!r}. Choose from {choices}.")
        sample = self.data.sample
        special = {"c_statistic": sample.proportion, "calibration_slope": sample.symmetric}
        found = special.get(measure, sample.estimate)(self.data.measure(measure), self.confidence)
        return found if self.data.probes is None else stretched(found, IMPROVING.get(measure, 0))

    def to_frame(self) -> pd.DataFrame:
        """Every measure.

        Returns
        -------
        DataFrame
            With the columns `value`, `lower` and `upper`.
        """
        index = pd.Index(self.measures, name="measure")
        return pd.DataFrame(map(self.estimate, self.measures), index)

    def _heading(self) -> str:
        failed = sum(not fold.converged for fold in self.diagnostics)
        return (
            f"{self.kind.capitalize()} evaluation on {self._who()}, with {self.confidence:.0%} "
            f"intervals.{self.uncounted_note}"
            + (f" {failed} of {len(self.diagnostics)} fits did not converge." if failed else "")
        )
