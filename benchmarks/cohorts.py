"""Populations that are studied by each design. In all of them the model is somewhat wrong."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit

HORIZON = 5.0
SITE_LOG_ODDS = np.array([-1.6, -0.8, 0.0, 0.6, 1.2])


@dataclass(frozen=True)
class Cohort:
    """The first two markers matter, every other one is lognormal, and 1% of cells are empty."""

    subjects: int
    strength: float = 1.0
    markers: int = 8

    design: ClassVar[dict] = {}

    @property
    def settings(self) -> dict:
        return {"outcome": "ill", "id": "patient", "markers": ["m*"]} | self.design

    @cached_property
    def everyone(self) -> pd.DataFrame:
        return self._draw(200_000, np.random.default_rng(0))

    def study(self, rng: np.random.Generator) -> pd.DataFrame:
        table = self._observe(rng).reset_index(drop=True)
        return table.assign(patient=[f"P{number}" for number in table.index])

    def _observe(self, rng: np.random.Generator) -> pd.DataFrame:
        return self._draw(self.subjects, rng)

    def _draw(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        values = rng.standard_normal((count, self.markers))
        columns = self._outcome(values, self.strength * (values[:, :2] @ [1.0, -0.7]), rng)
        values[:, ::2] = 20 * np.exp(values[:, ::2])
        values[rng.random(values.shape) < 0.01] = np.nan
        return pd.DataFrame(values).add_prefix("m").assign(**columns)

    def _outcome(self, values: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> dict:
        """It may alter how the `values` are measured."""
        return {"ill": 1 * (rng.random(len(eta)) < expit(eta - 0.5))}


@dataclass(frozen=True)
class Censored(Cohort):
    """Proportional hazards. Early cases are the easy ones, and censoring hides the late ones."""

    competing_rate: float = 0.0

    design = {"outcome": "status", "case": "event", "time": "years", "horizon": HORIZON}

    def _outcome(self, values: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> dict:
        onset = 8 * (rng.exponential(size=len(eta)) * np.exp(-eta)) ** 0.8
        other = rng.exponential(np.exp(-0.5 * values[:, 2])) / (self.competing_rate + 1e-9)
        years, status = np.minimum(onset, other), np.where(onset < other, "event", "other")
        return {"ill": 1 * ((onset < other) & (onset <= HORIZON)), "years": years, "status": status}

    def _observe(self, rng: np.random.Generator) -> pd.DataFrame:
        """Some 40% are censored before the horizon."""
        table, lost = self._draw(self.subjects, rng), rng.uniform(0, 9.3, self.subjects)
        table["status"] = table["status"].mask(lost < table["years"], "censored")
        return table.assign(years=table["years"].clip(upper=lost)).drop(columns="ill")


class Matched(Cohort):
    """Age raises the risk and every marker. Each case has one to three controls of its decile."""

    design = {"matched_sets": "set"}

    def _outcome(self, values: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> dict:
        decile = rng.integers(10, size=len(eta))
        values += (decile[:, None] - 4.5) / 4
        return super()._outcome(values, eta + decile / 3 - 3, rng) | {"decile": decile}

    def _observe(self, rng: np.random.Generator) -> pd.DataFrame:
        pool = self._draw(40 * self.subjects, rng)
        cases = pool.query("ill == 1").head(self.subjects // 3)
        wanted = cases.index.repeat(rng.integers(1, 4, len(cases)))
        waiting = pool.query("ill == 0").groupby("decile").groups
        waiting = {decile: iter(rows) for decile, rows in waiting.items()}
        controls = pool.loc[[next(waiting[decile]) for decile in cases.loc[wanted, "decile"]]]
        sets = cases.assign(set=cases.index), controls.assign(set=wanted)
        return pd.concat(sets).drop(columns="decile")


class TwoPhase(Cohort):
    """Those who are positive on a cheap test, and so are easy cases, are sampled more often."""

    design = {"weights": "weight"}

    def _outcome(self, values: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> dict:
        ill = super()._outcome(values, eta - 1, rng)["ill"]
        is_positive = values[:, 0] + rng.normal(0, 0.5, len(eta)) > 0.7
        return {"ill": ill, "weight": np.where(is_positive, 1.0, 3.0) * np.where(ill, 1, 3)}

    def _observe(self, rng: np.random.Generator) -> pd.DataFrame:
        pool = self._draw(10 * self.subjects, rng)
        return pool[rng.random(len(pool)) * pool["weight"] < 1].head(self.subjects)


class Sites(Cohort):
    """Five sites differ in prevalence and in every assay. The last marker follows prevalence."""

    design = {"site": "centre"}

    def _outcome(self, values: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> dict:
        site = rng.integers(len(SITE_LOG_ODDS), size=len(eta))
        values += np.random.default_rng(1).normal(0, 0.4, (len(SITE_LOG_ODDS), self.markers))[site]
        values[:, -1] = 0.3 * values[:, -1] + SITE_LOG_ODDS[site]
        centre = np.array(list("ABCDE"))[site]
        return super()._outcome(values, eta + SITE_LOG_ODDS[site], rng) | {"centre": centre}


class Measured(Cohort):
    """The errors have heavy tails, and grow with the first marker."""

    design = {"outcome": "level", "continuous": True}

    def _outcome(self, values: np.ndarray, eta: np.ndarray, rng: np.random.Generator) -> dict:
        return {"level": 50 + 10 * (eta + rng.standard_t(4, len(eta)) * np.exp(0.3 * values[:, 0]))}
