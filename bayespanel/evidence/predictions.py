"""Predictions for subjects whose outcome is known: what every measure of evidence starts from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ..outcomes.binary import BinaryOutcome
from ..outcomes.calls import NO_RISK
from ..outcomes.matched import MatchedOutcome
from . import measures, within_sets
from .intervals import Linearised
from .judged import Scored, averaged


@dataclass(frozen=True, eq=False)
class Predictions(Scored):
    """Arrays are (repeat, row): repeated cross-validation predicts each row several times."""

    outcome: BinaryOutcome
    log_odds: np.ndarray
    prior_log_odds: np.ndarray  # of the subjects that each prediction's model was trained on
    index: pd.Index
    fold: np.ndarray | None = None
    probes: np.ndarray | None = None  # (fold, row): every fold's log odds for `probe_rows`
    of_site: np.ndarray | None = None  # the part of `log_odds` that is owed to each row's site
    _measured: dict[str, Linearised] = field(default_factory=dict, init=False, repr=False)

    @property
    def repeats(self) -> int:
        return len(self.log_odds)

    @property
    def is_matched(self) -> bool:
        return isinstance(self.outcome, MatchedOutcome)

    def require_risks(self) -> None:
        if self.is_matched:
            raise ValueError(NO_RISK)

    @cached_property
    def evidence_nats(self) -> np.ndarray:
        return self.log_odds - self.prior_log_odds - (0 if self.of_site is None else self.of_site)

    @property
    def probed_evidence(self) -> np.ndarray | None:
        if self.probes is None or self.fold is None:
            return None
        firsts = np.unique(self.fold, return_index=True)[1]
        return self.probes - self.prior_log_odds.ravel()[firsts, None]

    @property
    def ranking(self) -> np.ndarray:
        """What ROC curves order subjects by, and C where it cannot stay within folds.

        Between folds, a higher training prevalence means fewer cases left to test. Ranking by
        risk would push C below 0.5 for a model that knows nothing; ranking by evidence does not.
        """
        return self.log_odds if self.fold is None else self.evidence_nats

    def pooled(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`values`, who is a case and each row's weight, with the repeats laid end to end."""
        is_case, weight = (
            np.tile(a, len(values)) for a in (self.sample.is_case, self.sample.weight)
        )
        return values.ravel(), is_case, weight / len(values)

    def risk(self, prevalence: float | None) -> np.ndarray:
        """The risks as predicted, or as they would be in a population with this prevalence."""
        self.require_risks()
        return expit(
            self.log_odds if prevalence is None else self.evidence_nats + logit(prevalence)
        )

    def measure(self, name: str) -> Linearised:
        """A function of `measures`, averaged over repeats."""
        if name == "log_likelihood_gain_bits":
            prior = self._average("log_likelihood_bits", self.prior_log_odds)
            return self.measure("log_likelihood_bits").minus(prior)
        if name not in self._measured:
            on_evidence = name in ("lambda_bits", "variance_to_mean")
            arrays = [self.evidence_nats if on_evidence else self.log_odds]
            if name == "c_statistic" and not self.is_matched:
                arrays = [self.ranking, *self._folds_for_c()]
            self._measured[name] = self._average(name, *arrays)
        return self._measured[name]

    def _folds_for_c(self) -> list[np.ndarray]:
        """The folds, if their own models were seen and each has both classes.

        Across folds, subjects whom a category ties are parted by the luck of the training sets,
        which runs against those tested: that would lower the baseline's C, and flatter markers.
        """
        if self.fold is None or self.probes is None:
            return []
        fold, is_case, weight = self.pooled(self.fold)
        cases, controls = (np.bincount(fold, weight * side) for side in (is_case, ~is_case))
        return [self.fold] if np.array_equal(cases > 0, controls > 0) else []

    def _average(self, name: str, *arrays: np.ndarray) -> Linearised:
        if self.is_matched:
            return averaged(
                getattr(within_sets, name, within_sets.undefined), self.outcome, *arrays
            )
        return averaged(getattr(measures, name), self.sample, *arrays)

    def to_frame(self, prevalence: float | None) -> pd.DataFrame:
        own = {"outcome": self.outcome.labels, "is_case": self.outcome.is_case}
        columns = {"log_odds": self.log_odds}
        if not self.is_matched:
            columns["risk"] = self.risk(prevalence)
        columns["evidence_bits"] = self.evidence_nats * measures.BITS_PER_NAT
        return self.table(own, columns)
