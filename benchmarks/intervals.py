"""How often 95% intervals hold the truth, for Gaussian markers whose information is known."""

from pathlib import Path

import numpy as np
from scipy.special import log_expit, ndtr
from sklearn.linear_model import LogisticRegression
from timing import show

import bayespanel as bp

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
