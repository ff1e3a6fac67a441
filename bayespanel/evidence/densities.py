"""The distribution of the weight of evidence in cases and controls (McKeigue 2019).

If W is what it claims to be, its density in cases is exp(W) times its density in controls. The
model-based densities are the kernel estimates adjusted to obey that.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from ..base.result import Result
from .measures import BITS_PER_NAT
from .smoothing import binned, sheather_jones, smoothed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = 4096
WIDEST_NATS = 25.0  # stronger evidence is counted as this
SPIKE_NARROWNESS = 4  # a spike is at least this many times narrower than the slab


@dataclass(frozen=True, repr=False, eq=False)
class EvidenceDensities(Result):
    """Smoothed densities of the evidence, and the C and Λ that the model-based ones imply.

    These assume that the evidence is calibrated, and depend a little on the smoother.

    Attributes
    ----------
    curves : DataFrame
        Densities per bit, indexed by evidence in bits: `cases` and `controls` are model-based,
        `crude_cases` and `crude_controls` are not.
    has_spike : bool
        Whether a tight cluster of values was smoothed apart from the rest.
    """

    curves: pd.DataFrame
    c_statistic: float
    lambda_bits: float
    has_spike: bool
    kind: str

    def cumulative(self) -> pd.DataFrame:
        return (self.curves.cumsum() - self.curves / 2) / self.curves.sum()

    def share_below(self, bayes_factor: float) -> pd.Series:
        """The shares of cases and controls whose evidence for the case is below this factor."""
        if not bayes_factor > 0:
            raise ValueError(f"A Bayes factor is positive, unlike {bayes_factor!r}.")
        at = np.log2(bayes_factor)
        return self.cumulative().apply(lambda share: np.interp(at, share.index, share))

    def to_frame(self) -> pd.DataFrame:
        below = self.share_below(1)
        measures = {
            "c_statistic": self.c_statistic,
            "lambda_bits": self.lambda_bits,
            "misleading_in_cases": below["cases"],
            "misleading_in_controls": 1 - below["controls"],
        }
        return pd.Series(measures, name="value").rename_axis("measure").to_frame()

    def _heading(self) -> str:
        return f"Model-based measures, from {self.kind} weights of evidence."

    def plot(self, ax: "Axes | None" = None, cumulative: bool = False) -> "Axes":
        from ..plots.evidence import densities

        return densities(self.curves, self.cumulative(), cumulative, ax)


def _spike_members(evidence: np.ndarray, required: bool) -> np.ndarray | None:
    """Who belongs to the narrow part of a two-part normal mixture, if BIC prefers one."""
    from sklearn.mixture import GaussianMixture

    if np.ptp(evidence) < 1e-6 or len(evidence) < 10:
        return None
    few = np.sort(evidence)[:: len(evidence) // 2000 + 1, None]
    one, two = (GaussianMixture(parts, random_state=0).fit(few) for parts in (1, 2))
    spread = np.sqrt(two.covariances_.ravel())
    found = two.bic(few) < one.bic(few) and spread.max() > SPIKE_NARROWNESS * spread.min()
    return two.predict(evidence[:, None]) == spread.argmin() if found or required else None


def _consistent(grid: np.ndarray, crude: np.ndarray, share: float) -> np.ndarray:
    """The pair of densities in the ratio exp(W) that is nearest to the crude pair.

    Each crude density estimates the other through that ratio. The two estimates are averaged by
    class size, with a tilt that makes both densities sum to 1.
    """
    pooled = share * crude[0] + (1 - share) * crude[1]

    def pair(tilt: float) -> np.ndarray:
        risk = expit(grid + np.log(share / (1 - share)))
        both = pooled * np.array([risk / share, (1 - risk) / (1 - share)])
        return both / (1 + tilt * (risk - share))

    # Empirical likelihood: the least change to the pooled density that makes its mean risk right.
    low, high = -1 / (1 - share) * (1 - 1e-9), 1 / share * (1 - 1e-9)

    def imbalance(tilt: float) -> float:
        return float(np.subtract(*pair(tilt).sum(axis=1)))

    tilt = brentq(imbalance, low, high) if imbalance(low) > 0 > imbalance(high) else 0.0
    return pair(tilt) / pair(tilt).sum(axis=1, keepdims=True)


def evidence_densities(
    evidence: np.ndarray, is_case: np.ndarray, weight: np.ndarray, kind: str, spike: bool | None
) -> EvidenceDensities:
    evidence = evidence.clip(-WIDEST_NATS, WIDEST_NATS)
    in_spike = None if spike is False else _spike_members(evidence, required=bool(spike))
    parts = [np.ones(len(evidence), bool)] if in_spike is None else [in_spike, ~in_spike]
    pieces = [[member & part for part in parts] for member in (is_case, ~is_case)]
    widths = [[sheather_jones(evidence[piece]) for piece in by_part] for by_part in pieces]
    reach = np.abs(evidence).max() + 6 * np.max(widths) + 0.01
    grid, step = np.linspace(-reach, reach, GRID, retstep=True)
    position = (evidence + reach) / step
    crude = np.array(
        [
            sum(
                smoothed(binned(position[None, piece], GRID, weight[piece]), width / step)[0]
                for piece, width in zip(*of_class, strict=True)
            )
            for of_class in zip(pieces, widths, strict=True)
        ]
    )
    crude /= crude.sum(axis=1, keepdims=True)
    cases, controls = _consistent(grid, crude, float(np.average(is_case, weights=weight)))
    curves = pd.DataFrame(
        np.column_stack([cases, controls, *crude]) / (step * BITS_PER_NAT),
        pd.Index(grid * BITS_PER_NAT, name="evidence_bits"),
        ["cases", "controls", "crude_cases", "crude_controls"],
    )
    c_statistic = float(cases @ (np.cumsum(controls) - controls / 2))
    lambda_bits = float(grid @ (cases - controls) / 2 * BITS_PER_NAT)
    return EvidenceDensities(curves, c_statistic, lambda_bits, in_spike is not None, kind)
