"""How often 95% intervals hold the truth, for scores whose true performance is known."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_expit, ndtr
from sklearn.linear_model import LogisticRegression
from timing import show

import bayespanel as bp
from bayespanel.evidence.each_marker import each_marker
from bayespanel.evidence.head_to_head import head_to_head
from bayespanel.evidence.operating import Focus
from bayespanel.evidence.paired import reading_difference
from bayespanel.evidence.trial import Trial
from bayespanel.study.results.assessment import OVERALL, estimate_in

MEASURES = "c_statistic", "lambda_bits", "log_likelihood_bits"
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(101)


def _subjects(y: np.ndarray, shift: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((len(y), len(shift))) + np.outer(y - 0.5, shift)


def _truth(y: np.ndarray, shift: np.ndarray, intercept: float, coef: np.ndarray) -> np.ndarray:
    """The measures of a linear score, in closed form or by quadrature."""
    gap, spread = coef @ shift, np.linalg.norm(coef)
    nats = sum(
        count * np.average(log_expit(sign * intercept + gap / 2 + spread * NODES), weights=WEIGHTS)
        for sign, count in ((1, y.sum()), (-1, (~y).sum()))
    )
    return np.array([ndtr(gap / spread / 2**0.5), gap / 2 / np.log(2), nats / np.log(2)])


def _covered(estimates: list[bp.Estimate], truth: np.ndarray) -> list[bool]:
    return [e.lower <= true <= e.upper for e, true in zip(estimates, truth, strict=True)]


def _shift(bits: float, markers: int) -> np.ndarray:
    return np.full(markers, (2 * bits * np.log(2) / markers) ** 0.5)


def _fixed(cases: int, controls: int, bits: float) -> dict:
    y, rng, hits = np.arange(cases + controls) < cases, np.random.default_rng(0), []
    shift, prior = _shift(bits, 2), np.log(cases / controls)
    coefs = {"both": shift, "one": shift * [1, 0]}
    truth = {name: _truth(y, shift, prior, coef) for name, coef in coefs.items()}
    for _ in range(2000):
        X = _subjects(y, shift, rng)
        results = {
            name: bp.evaluate(y, log_odds=prior + X @ coef, training_prevalence=y.mean())
            for name, coef in coefs.items()
        }
        pair = bp.compare(results, reference="one")
        hits.append(
            _covered([results["both"].estimate(m) for m in MEASURES], truth["both"])
            + _covered([pair.difference("both", m) for m in MEASURES], truth["both"] - truth["one"])
            + _covered([results["both"].estimate("calibration_slope")], np.ones(1))
        )
    names = *MEASURES, *(f"delta_{name}" for name in MEASURES), "calibration_slope"
    return dict(zip(names, np.mean(hits, axis=0), strict=True))


def _cross_validated(cases: int, markers: int, bits: float) -> dict:
    """The truth is how the model fitted to all subjects does on new ones."""
    y, rng, hits = np.arange(2 * cases) < cases, np.random.default_rng(0), []
    shift, model = _shift(bits, markers), LogisticRegression()
    for _ in range(1000):
        X = _subjects(y, shift, rng)
        result, fitted = bp.cross_evaluate(model, X, y), model.fit(X, y)
        truth = _truth(y, shift, fitted.intercept_[0], fitted.coef_[0])
        hits.append(_covered([result.estimate(m) for m in MEASURES], truth))
    return dict(zip(MEASURES, np.mean(hits, axis=0), strict=True))


def coverage(_: Path) -> None:
    show(
        "A fixed predictor, 2,000 samples a row",
        [
            {"cases": cases, "controls": controls, "bits": bits} | _fixed(cases, controls, bits)
            for cases, controls in ((50, 50), (50, 450), (500, 500))
            for bits in (1, 3)
        ],
    )
    show(
        "Logistic regression in 10 folds, 1,000 samples a row",
        [
            {"cases": cases, "markers": markers, "bits": bits}
            | _cross_validated(cases, markers, bits)
            for cases, markers, bits in ((250, 5, 2), (50, 5, 2), (50, 20, 2), (50, 20, 0))
        ],
    )


class Setting(NamedTuple):
    """A new test and a current one, each a noisy measure of the disease."""

    cases: int
    controls: int
    shape: str = "normal"  # "skewed": a third of cases look like controls; "ties": whole numbers
    specificity: float = 0.9
    correlation: float = 0.5
    visits: int = 1  # at most
    shifts: tuple[float, float] = (1.8, 1.3)

    def draw(self, rng: np.random.Generator) -> tuple[Trial, Trial]:
        count = self.cases + self.controls
        subject = np.repeat(np.arange(count), rng.integers(1, self.visits + 1, count))
        noise = 0.8 * rng.standard_normal((2, count))[:, subject]
        noise += 0.6 * rng.standard_normal(noise.shape)
        noise[1] = self.correlation * noise[0] + (1 - self.correlation**2) ** 0.5 * noise[1]
        burden = np.ones(count)
        if self.shape == "skewed":
            burden = rng.exponential(2, count) * (rng.random(count) < 2 / 3)
        is_case = subject < self.cases
        scores = noise + np.outer(self.shifts, is_case * burden[subject])
        scores = {"normal": scores, "skewed": np.exp(scores), "ties": scores.round()}[self.shape]
        cutoffs = np.exp([0.6, 1.2]) if self.shape == "skewed" else (0.6, 1.2)
        who = subject if self.visits > 1 else None
        first, second = (
            Trial(is_case, who, s, 1.0 * (s > c)) for s, c in zip(scores, cutoffs, strict=True)
        )
        return first, second

    def estimates(self, rng: np.random.Generator) -> dict[str, bp.Estimate]:
        (test, current), focus = self.draw(rng), Focus("specificity", self.specificity)
        paired = head_to_head(test, current, focus, 0.2)
        found = test.curve_measures(focus) | test.curve_measures(Focus("sensitivity", 0.9))
        found["partial_c_by_sensitivity"] = found["partial_c"]
        found["partial_c"] = paired["partial_c"].test
        ours, theirs = (each.reading("sensitivity_at", focus) for each in (test, current))
        found["delta_sensitivity_at"] = reading_difference(test.sample, ours, theirs)
        return found | {f"delta_{name}": each.difference for name, each in paired.items()}


SETTINGS = (
    Setting(8, 120),
    Setting(14, 124, shifts=(3, 2)),
    Setting(15, 15),
    Setting(50, 50),
    Setting(50, 50, correlation=0.95, shifts=(1.5, 1.5)),
    Setting(50, 50, shifts=(0, 0)),
    Setting(40, 100, shifts=(3, 2)),
    Setting(200, 200),
    Setting(60, 120, "skewed"),
    Setting(60, 120, "ties"),
    Setting(60, 120, visits=4),
    Setting(100, 100, specificity=0.99),
    Setting(200, 800, "skewed", specificity=0.99),
)


def _clinical(setting: Setting, samples: int) -> dict:
    """The truth is what the same formulas give on half a million subjects."""
    rng = np.random.default_rng(0)
    truth = setting._replace(cases=250_000, controls=250_000, visits=1).estimates(rng)
    values = np.array([each.value for each in truth.values()])
    hits = [_covered(list(setting.estimates(rng).values()), values) for _ in range(samples)]
    return dict(zip(truth, np.mean(hits, axis=0), strict=True))


def _markers_alone(cases: int, controls: int, shift: float) -> dict:
    """Log-normal markers, for which the odds ratio of a doubling is exp(shift)."""
    y, rng = np.arange(cases + controls) < cases, np.random.default_rng(0)
    values = 2 ** (rng.standard_normal((len(y), 4000)) + shift * y[:, None])
    table = each_marker(pd.DataFrame(values), y, np.zeros(4000, bool))
    truths = {"c_statistic": ndtr(shift / 2**0.5), "odds_ratio": np.exp(shift)}
    missed = {n: (table[f"{n}_lower"] > t) | (table[f"{n}_upper"] < t) for n, t in truths.items()}
    covered = {name: 1 - rows[table[name].notna()].mean() for name, rows in missed.items()}
    return covered | {"p_below_0.05": (table["p_value"] < 0.05).mean()}


def clinical(_: Path, samples: int = 1000) -> None:
    show(
        f"Points of the ROC curve, and a test against the current one, {samples:,} samples a row",
        [setting._asdict() | _clinical(setting, samples) for setting in SETTINGS],
    )
    show(
        "Each marker alone, 4,000 markers a row",
        [
            {"cases": cases, "controls": controls, "shift": shift}
            | _markers_alone(cases, controls, shift)
            for cases, controls in ((15, 15), (15, 150), (100, 100))
            for shift in (0, 1.5)
        ],
    )


def _cohort(cases: int, controls: int, rng: np.random.Generator) -> pd.DataFrame:
    """Three of 20 markers matter, and less in early cases. The current test shares some noise."""
    y = np.arange(cases + controls) < cases
    early = y & (rng.random(len(y)) < 0.5)
    noise = rng.standard_normal((len(y), 20))
    markers = noise + np.outer(y - 0.4 * early, [1.3, 1.0, 0.7] + [0] * 17)
    current = 0.5 * noise[:, 0] + 0.87 * rng.standard_normal(len(y)) + 1.2 * y
    stage = np.where(y, np.where(early, "early", "late"), None)
    return pd.DataFrame(markers).add_prefix("m").assign(y=y * 1, current=current, stage=stage)


def _figures(tables: dict[str, pd.DataFrame]) -> dict[str, bp.Estimate]:
    own = "sensitivity", "specificity", "positive_predictive_value", "negative_predictive_value"
    own += "c_statistic", "sensitivity_at", "calibration_slope", "calibration_intercept"
    found = {name: estimate_in(tables["performance"].loc[name]) for name in own}
    for measure, row in tables["comparator"].xs(OVERALL, level=[0, 1]).iterrows():
        found[f"delta_{measure}"] = estimate_in(row, "difference")
    for name in "sensitivity", "sensitivity_at", "c_statistic":
        found[f"early_{name}"] = estimate_in(tables["subgroups"].loc["stage", "early"], name)
    return found


def locked_tests(_: Path, studies: int = 100) -> None:
    """The truth is each shipped test's own, on 10,000 new subjects."""
    asked = {"comparator": "current>1", "subgroups": "stage", "prevalence": 0.1}
    quick = {"cv": 2, "npc_splits": 2, "max_size": 6, "n_jobs": 1, "progress": False}
    rng, columns = np.random.default_rng(0), {}
    new = _cohort(5000, 5000, rng)
    for method in "held-out", "cross-fitted":
        hits = []
        for _study in range(studies):
            options = asked | quick | {"specificity": 0.9, "cutoff_method": method}
            result = bp.run_study(_cohort(100, 100, rng), outcome="y", **options)
            if result.panel is not None:
                found, true = (
                    _figures(result.tables),
                    _figures(result.panel.validate(new, "y", **asked).tables),
                )
                hits.append(
                    _covered(list(found.values()), np.array([true[n].value for n in found]))
                )
        columns[f"{method}, {len(hits)} tests"] = np.mean(hits, axis=0)
    rows = pd.DataFrame(columns, pd.Index(found, name="figure")).reset_index().to_dict("records")
    show("What a study of 100 cases and 100 controls says of its locked test", rows)
