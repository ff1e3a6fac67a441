"""Simulated populations, from which studies and as many new subjects as needed can be drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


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

    @property
    def settings(self) -> dict:
        covariates = ["covariate"] if self.covariate else []
        return {"outcome": "ill", "covariates": covariates, "id": "patient"}

    def study(self, rng: np.random.Generator) -> pd.DataFrame:
        return self._draw(self.cases, self.controls, self.rows, rng)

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
        values[:, ::2] = 20 * np.exp(values[:, ::2])
        values[rng.random(values.shape) < self.gaps] = np.nan
        table = pd.DataFrame(values).add_prefix("m")
        return table.assign(**clinical, ill=ill, patient=[f"P{number}" for number in patient])
