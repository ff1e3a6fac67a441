"""What was observed of each row: one record that is sliced whole, whatever the design."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..base.limits import MAX_SUBJECTS
from ..base.messages import listed
from ..data.frames import require_aligned
from ..data.splits import row_shares
from .likelihood import Likelihood


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome(ABC):
    """Each array has one entry a row."""

    response: np.ndarray
    subject: np.ndarray | None = None  # a code, if rows that belong together were named
    sample_weight: np.ndarray | None = None
    offset: np.ndarray | None = None  # a known part of the linear predictor
    counted: np.ndarray | None = None  # if some rows keep their place but have no weight

    likelihood: ClassVar[Likelihood]
    per_row: ClassVar[tuple[str, ...]] = (
        "response",
        "subject",
        "sample_weight",
        "offset",
        "counted",
    )

    def __len__(self) -> int:
        return len(self.response)

    @property
    @abstractmethod
    def y(self) -> np.ndarray:
        """As an estimator's `fit` takes it."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """The kinds of row that every fold should have its share of."""

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name) for name in self.per_row}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    def among(self, rows: np.ndarray | None) -> Self:
        """With no weight on the other rows."""
        if rows is None or rows.all():
            return self
        return replace(self, counted=rows if self.counted is None else rows & self.counted)

    @cached_property
    def weight(self) -> np.ndarray:
        """How much each row counts. The rows of one subject and stratum share a weight of 1."""
        counted = np.ones(len(self), bool) if self.counted is None else self.counted
        shares, own = np.zeros(len(self)), self.take(counted)
        shares[counted] = row_shares(own.strata, own.subject)
        return shares if self.sample_weight is None else shares * self.sample_weight

    @property
    def mean(self) -> float:
        return float(np.average(self.response, weights=self.weight))

    @property
    def null_fit(self) -> float:
        """The best linear predictor that is the same for everyone, offsets aside."""
        return float(self.likelihood.link(self.mean))

    @property
    def information(self) -> float:
        """The curvature of the log-likelihood there, in a standardised column's coefficient."""
        return float(self.weight.sum() * self.likelihood.variance(self.mean))


def checked_weights(sample_weight: ArrayLike | None, y: Any) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight takes one number a row, not shape {weights.shape}.")
    require_aligned(
        y, sample_weight if hasattr(sample_weight, "iloc") else weights, "sample_weight"
    )
    if (invalid := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"sample_weight is negative or missing at positions {listed(np.flatnonzero(invalid))}."
        )
    if not 0 < weights.sum() <= MAX_SUBJECTS:
        raise ValueError(
            "A weight is the number of subjects that a row counts as, so sample_weight must sum to "
            f"more than zero and at most {MAX_SUBJECTS:,}, not {weights.sum():g}. Rescale it."
        )
    return weights
