"""Tests of fit: exact for a fully specified model, approximate for a fitted family."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ...outcomes.binary import LOGISTIC
from ...outcomes.newton import newton_fit
from ...outcomes.reading import read_outcome
from ...runtime.seeds import Seed, generator
from ..given_risks import given_log_odds
from .families import Family
from .ranking import Resamples

SWEEPS = 12


def best_fits(family: Family, X: np.ndarray, labels: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Maximum likelihood by Fisher scoring, for each row of `labels` from the same start."""

    def loss(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        eta = family.log_odds(theta, X)
        with np.errstate(invalid="ignore"):
            total = (np.logaddexp(0, eta) - labels * eta).sum(axis=1)
        return expit(eta), np.where(np.isnan(total), np.inf, total)

    theta = np.tile(start, (len(labels), 1))
    risk, current = loss(theta)
    if not np.isfinite(current).all():
        raise ValueError(
            "The family gives no valid risks at its starting values. Check its fixed parameters."
        )
    for _ in range(50):
        gradient = family.gradient(theta, X)
        score = ((labels - risk)[:, None] @ gradient)[:, 0]
        step = (inverse_information(gradient, risk) @ score[..., None])[..., 0]
        for _ in range(30):
            if not (worse := loss(theta + step)[1] > current + 1e-9).any():
                break
            step[worse] /= 2
        step[worse] = 0
        theta, before = theta + step, current
        risk, current = loss(theta)
        if (before - current).max() < 1e-6:
            break
    return theta


def inverse_information(gradient: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """With a slight ridge in each parameter's own units, so that separation leaves it finite."""
    information = (gradient.mT * (risk * (1 - risk))[:, None]) @ gradient
    ridge = 1e-10 * np.square(gradient).sum(axis=1) + 1e-30
    return np.linalg.inv(information + ridge[:, None] * np.eye(gradient.shape[2]))


def family_p_value(
    family: Family, X: np.ndarray, theta: np.ndarray, resamples: Resamples, features: np.ndarray
) -> float:
    """Simulate labels at the best fit, refit each sample, and rank the residuals' kernel norm."""
    labels = resamples.labels(expit(family.log_odds(theta[None], X)[0])).T.astype(float)
    sizes = []
    for batch in np.array_split(labels, -(-labels.size * len(theta) // 2**22)):
        if len(batch):
            residuals = batch - expit(family.log_odds(best_fits(family, X, batch, theta), X))
            sizes.append(np.square(residuals @ features).sum(axis=1))
    return float(resamples.p_values(np.concatenate(sizes)[None].round(9))[0])


def exchanged_labels(
    is_case: np.ndarray, eta: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The real labels, then others with as many cases; (subject, sample).

    A Markov chain pairs subjects and redraws which of a pair is the case. It runs backwards from
    the real labels, and then forwards for each sample. If the risks are right the samples are
    exchangeable, however slowly the chain mixes (Besag and Clifford 1989).
    """
    pairings = [
        rng.permutation(len(eta))[: len(eta) // 2 * 2].reshape(2, -1) for _ in range(SWEEPS)
    ]

    def run(labels: np.ndarray, pairs: list[np.ndarray]) -> np.ndarray:
        for first, second in pairs:
            a, b = labels[first], labels[second]
            to_first = rng.random(a.shape, np.float32) < expit(eta[first] - eta[second])[:, None]
            labels[first], labels[second] = (
                (a & b) | ((a | b) & to_first),
                (a & b) | ((a | b) & ~to_first),
            )
        return labels

    start = run(is_case[:, None].copy(), pairings[::-1])
    return np.column_stack([is_case, run(np.repeat(start, count - 1, axis=1), pairings)])


def risk_model_p_value(
    y: ArrayLike,
    risk: ArrayLike | None = None,
    *,
    log_odds: ArrayLike | None = None,
    case: Any = None,
    given_cases: bool = False,
    random_state: Seed = 0,
) -> float:
    """An exact test that each subject's chance of being a case is the stated risk.

    It looks for a wrong level, slope or curvature on the logit scale. It is exact if the risks were
    fixed before these outcomes were seen, and subjects are independent and were recruited
    regardless of outcome.

    Parameters
    ----------
    y : array of shape (subjects,)
        Each row's label.
    risk : array of shape (subjects,), optional
        Each subject's probability of being a case.
    log_odds : array of shape (subjects,), optional
        In the place of `risk`. It keeps the extremes, which risks round to 0 or 1.
    case : label, optional
        The label of a case. 0/1 and booleans need none.
    given_cases : bool, default=False
        Condition on the number of cases. The test is then exact for case-control samples too, and
        is blind to the level: it asks whether the risks are right at some prevalence.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    float
        The p-value. The smallest is 0.001, or 0.005 above 50,000 subjects.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.risk_model_p_value([0, 1] * 50, [0.9, 0.1] * 50)
    0.001
    """
    is_case = read_outcome(y, case).is_case
    eta = given_log_odds(y, risk, log_odds)[0]
    count, rng = 1000 if len(eta) <= 50_000 else 200, generator(random_state)
    if given_cases:
        ones = np.ones((len(eta), 1))
        eta = newton_fit(LOGISTIC, ones, is_case * 1.0, ones[:, 0], 0 * ones[:1], offset=eta).eta[0]
        resamples = Resamples.of_labels(exchanged_labels(is_case, eta, count, rng), rng)
    else:
        resamples = Resamples.draw(is_case, count, rng)
    shape = np.vander(eta.clip(-10, 10), min(3, len(np.unique(eta.clip(-10, 10)))))
    return float(resamples.p_values(resamples.score(expit(eta)[None], shape[None]))[0])
