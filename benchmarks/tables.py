"""The tables that the benchmarks run on, as z-scored arrays with medians for gaps."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import load_breast_cancer

Table = tuple[np.ndarray, np.ndarray]


def _z_scored(markers: pd.DataFrame) -> np.ndarray:
    markers = pd.get_dummies(markers, drop_first=True).astype(float)
    values = markers.fillna(markers.median()).to_numpy()
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def _wisconsin(_: Path) -> Table:
    markers, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    return _z_scored(markers), 1 - benign.to_numpy()


def _public(name: str, control: object, folder: Path, log: bool = False) -> Table:
    table = pd.read_csv(folder / f"{name}.csv.gz")
    is_case = (table.pop("outcome") != control).to_numpy(dtype=int)
    if name == "cancerseek":
        table = table.drop(columns=["Sex", "Race"])
    return _z_scored(np.log(table) if log else table), is_case


def simulated(
    subjects: int, markers: int, effects: list[float], seed: int = 0, correlation: float = 0.3
) -> Table:
    """Markers correlated in blocks of ten; the first few blocks hold one effect each."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((subjects, markers // 10 + 1))[:, np.arange(markers) // 10]
    values *= correlation**0.5
    values += rng.normal(0, (1 - correlation) ** 0.5, values.shape)
    risk = expit(values[:, 10 * np.arange(len(effects))] @ effects)
    values -= values.mean(axis=0)
    values /= values.std(axis=0, ddof=1)
    return values, (rng.random(subjects) < risk).astype(int)


def collinear(subjects: int, markers: int, seed: int = 0) -> Table:
    """Blocks of ten markers are correlated at 0.95, and the first four hold one effect each."""
    return simulated(subjects, markers, [1.2, -1.0, 0.8, -0.5], seed, correlation=0.95)


LOADERS: dict[str, Callable[[Path], Table]] = {
    "wisconsin": _wisconsin,
    "simulated_789x24": lambda _: simulated(789, 24, [0.5, -0.3, 0.2]),
    "collinear_600x60": lambda _: collinear(600, 60),
    "alzheimer_csf": partial(_public, "alzheimer_csf", "Control"),
    "lung_gcms": partial(_public, "lung_gcms", 0),
    "cancerseek_logs": partial(_public, "cancerseek", "Normal", log=True),
    "cancerseek_raw": partial(_public, "cancerseek", "Normal"),
    "flchain_1yr": partial(_public, "flchain_1yr", 0),
    "colon": partial(_public, "colon", 0),
    "leukemia": partial(_public, "leukemia", 0),
    "prostate": partial(_public, "prostate", 0),
    "simulated_285x19363": lambda _: simulated(285, 19363, [1.5, -1.2, 1.0, -0.8, 0.6]),
}


# For each: who is a case, and what is not a marker.
_AS_PUBLISHED = {
    "alzheimer_csf": ("outcome == 'Impaired'", ["age", "male", "Genotype"]),
    "cancerseek": ("outcome != 'Normal'", ["Age", "Sex", "Race"]),
    "pancreatic_urine": ("outcome == 3", ["patient_cohort", "sample_origin", "age", "sex"]),
    "ovarian_blood": ("outcome == 0", ["Age", "Menopause"]),
    "olink_covid_serum": ("outcome == 'POSITIVE'", ["Sex", "Ethnicity", "Age"]),
    "lung_gcms": ("outcome == 1", []),
    "colon": ("outcome == 1", []),
    "prostate": ("outcome == 1", []),
    "leukemia": ("outcome == 1", []),
    "flchain_1yr": ("outcome == 1", ["age", "sex", "sample.yr"]),
}
BIOMARKER_TABLES = ("wisconsin", *_AS_PUBLISHED)


@cache
def as_published(name: str, folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """A table's markers in their own units and with their gaps, and who is a case."""
    if name == "wisconsin":
        markers, benign = load_breast_cancer(return_X_y=True, as_frame=True)
        return markers, 1 - benign.to_numpy()
    table, (case, others) = pd.read_csv(folder / f"{name}.csv.gz"), _AS_PUBLISHED[name]
    return table.drop(columns=["outcome", *others]), table.eval(case).to_numpy(dtype=int)


def global_scale(subjects: int, markers: int) -> float:
    """The scale of tau's prior, shared by every sampler in a comparison."""
    return (0.05 if markers < 300 else 20 / markers) / subjects**0.5
