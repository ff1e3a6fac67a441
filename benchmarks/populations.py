"""Populations, from which studies and as many new subjects as needed can be drawn."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from tables import as_published


@dataclass(frozen=True)
class Population:
    """Normal markers, the first few shifted in cases. Every other one is a lognormal concentration.

    A covariate raises the risk and is correlated at 0.6 with each marker, which so looks useful
    without being so.
    """

    cases: int
    controls: int
    markers: int
    shifts: tuple[float, ...] = ()
    gaps: float = 0.0
    rows: tuple[int, ...] = (1,)  # a subject has one of these numbers, correlated at 0.8
    covariate: str | None = None  # "skewed", "gappy" or "categorical"
    graded: bool = False  # markers are read as 0, 1 or 2, so that scores tie
    skewed: bool = True

    @property
    def settings(self) -> dict:
        covariates = ["covariate"] if self.covariate else []
        return {"outcome": "ill", "covariates": covariates, "id": "patient"}

    def study(self, rng: np.random.Generator) -> pd.DataFrame:
        return self._draw(self.cases, self.controls, self.rows, rng)

    @cached_property
    def everyone(self) -> pd.DataFrame:
        """Enough subjects to give a test's true rates."""
        return self._draw(20_000, 20_000, (1,), np.random.default_rng(0))

    def new_subjects(self, times: int, rng: np.random.Generator) -> pd.DataFrame:
        return self._draw(times * self.cases, times * self.controls, (1,), rng)

    def _draw(
        self, cases: int, controls: int, rows: tuple, rng: np.random.Generator
    ) -> pd.DataFrame:
        patient = np.repeat(np.arange(cases + controls), rng.choice(rows, cases + controls))
        ill, shape = (patient < cases).astype(int), (cases + controls, self.markers)
        values = 0.8**0.5 * rng.standard_normal(shape)[patient]
        values += 0.2**0.5 * rng.standard_normal(values.shape)
        values[:, : len(self.shifts)] += np.outer(ill, self.shifts)
        clinical = {}
        if self.covariate:
            level = rng.standard_normal(shape[0])[patient] + 1.5 * ill
            if self.covariate == "categorical":
                level = np.digitize(level, [0.25, 1.25])
                clinical["covariate"] = np.array(["low", "middle", "high"])[level]
            else:
                lacking = rng.random(len(ill)) < (self.covariate == "gappy") * (0.45 - 0.2 * ill)
                clinical["covariate"] = np.where(lacking, np.nan, 10 * np.exp(1.5 * level))
            values = 0.8 * values + 0.6 * level[:, None]
        if self.graded:
            values = np.digitize(values, [0, 1]).astype(float)
        elif self.skewed:
            values[:, ::2] = 20 * np.exp(values[:, ::2])
        values[rng.random(values.shape) < self.gaps] = np.nan
        table = pd.DataFrame(values).add_prefix("m")
        return table.assign(**clinical, ill=ill, patient=[f"P{number}" for number in patient])


@dataclass(frozen=True)
class TableAsPopulation:
    """Subjects are drawn with replacement, so the table itself gives a test's true rates."""

    name: str
    folder: Path
    cases: int
    controls: int

    @property
    def settings(self) -> dict:
        return {"outcome": "ill", "id": "patient"}

    @cached_property
    def everyone(self) -> pd.DataFrame:
        markers, is_case = as_published(self.name, self.folder)
        return markers.assign(ill=is_case)

    def study(self, rng: np.random.Generator) -> pd.DataFrame:
        counts = {1: self.cases, 0: self.controls}
        by_class = self.everyone.groupby("ill").indices
        rows = np.concatenate([rng.choice(by_class[side], n) for side, n in counts.items()])
        table = self.everyone.iloc[rows].reset_index(drop=True)
        # The audit would take a row that was drawn twice for one subject.
        table[table.nunique().idxmax()] *= 1 + 1e-5 * rng.random(len(table))
        return table.assign(patient=[f"P{number}" for number in table.index])


def true_rates(panel, population) -> dict[str, float]:
    """Among those with a result: the cases not ruled out, and the controls not ruled in."""
    everyone = population.everyone
    scores = panel.formula.score(everyone, impute=False)
    known = ~np.isnan(scores)
    if hasattr(panel, "interval"):
        errors = np.abs(everyone[panel.outcome] - scores)[known]
        return {"coverage": (errors <= panel.interval.half_width).mean()}
    ill = everyone["ill"].to_numpy() == 1
    return {
        "sensitivity": panel.guarantees[0].on_case_side(scores[known & ill]).mean(),
        "specificity": 1 - panel.guarantees[-1].on_case_side(scores[known & ~ill]).mean(),
    }
