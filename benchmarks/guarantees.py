"""How often a promised error rate is broken, and what keeping it costs in the other class."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from timing import show

import bayespanel as bp

SHIFT = np.array([1.2, -1.0, 0.6, 0, 0, 0, 0, 0])  # of the cases' markers from the controls'
KINDS = "continuous", "tied scores", "repeated subjects"
TARGET = bp.Sensitivity(0.9)


def _markers(y: np.ndarray, kind: str, rng: np.random.Generator, subject=None) -> pd.DataFrame:
    noise = rng.standard_normal((len(y), len(SHIFT)))
    if subject is not None:
        noise = 0.6 * noise + 0.8 * rng.standard_normal(noise.shape)[subject]
    X = pd.DataFrame(noise + np.outer(y, SHIFT)).add_prefix("m")
    return (X > 0.5).astype(float) if kind == "tied scores" else X


def _broken(estimator, kind: str, studies: int) -> dict:
    """The true sensitivity is taken from 100,000 new cases, drawn anew for every 20 studies."""
    rng, broken = np.random.default_rng(KINDS.index(kind)), []
    subject = np.repeat(np.arange(160), 3) if kind == "repeated subjects" else None
    y = (np.arange(160) if subject is None else subject) % 2
    locked = isinstance(estimator, bp.ProjectedClassifier)
    for seed in range(studies):
        if seed % 20 == 0:
            new_cases = _markers(np.ones(100_000), kind, rng)
        X = _markers(y, kind, rng, subject)
        test = bp.NeymanPearsonClassifier(
            estimator, TARGET, complete_only=locked, random_state=seed
        ).fit(X, y, subject)
        scores = test.case_score(new_cases)
        called = test.cutoff_.is_case(scores)
        if locked:
            called = bp.LockedPanel.from_estimator(test, X, y).predict(new_cases)["call"] == "1"
        naive = scores >= np.quantile(test.case_score(X.iloc[test.held_out_rows_]), TARGET.alpha)
        broken.append([called.mean() < TARGET.level, naive.mean() < TARGET.level])
    shares = dict(zip(("umbrella", "empirical_quantile"), np.mean(broken, axis=0), strict=True))
    return {"studies": studies, "bound": test.cutoff_.violation_bound} | shares


def _true_rates(test, threshold: float) -> tuple[float, float]:
    """Sensitivity and specificity of a linear score on Gaussian markers."""
    coef, intercept = test.estimator_.coef_[0], test.estimator_.intercept_[0]
    controls = stats.norm(intercept, np.linalg.norm(coef))
    return controls.sf(threshold - coef @ SHIFT), controls.cdf(threshold)


def _grey_zone(studies: int) -> dict:
    rng, y, broken = np.random.default_rng(0), np.arange(300) % 2, []
    test = bp.GreyZoneClassifier(LinearDiscriminantAnalysis(), TARGET, bp.Specificity(0.9))
    for seed in range(studies):
        test.set_params(random_state=seed).fit(_markers(y, "continuous", rng), y)
        rule_out, rule_in = (_true_rates(test, cutoff.threshold) for cutoff in test.cutoffs_)
        broken.append(min(rule_out[0], rule_in[1]) < 0.9)
    bound = 1 - np.prod([1 - cutoff.violation_bound for cutoff in test.cutoffs_])
    return {"studies": studies, "bound": bound, "either_broken": np.mean(broken)}


def violations(_: Path) -> None:
    scorers = {
        "discriminant": (LinearDiscriminantAnalysis(), 2000),
        "locked panel": (bp.ProjectedClassifier(bp.PanelClassifier(), random_state=None), 200),
    }
    show(
        f"Share of studies that miss {TARGET}",
        [
            {"scorer": name, "data": kind} | _broken(estimator, kind, studies)
            for name, (estimator, studies) in scorers.items()
            for kind in KINDS
        ],
    )
    show("Grey zone: 90% in both classes at 95% confidence", [_grey_zone(4000)])


def held_out_numbers(_: Path) -> None:
    """Our held-out number against nproc's half, at 95% sensitivity, on the same samples."""
    rng, target, rows = np.random.default_rng(0), bp.Sensitivity(0.95), []
    for size in range(120, 401, 20):
        y, errors = np.arange(2 * size) % 2, []
        for seed in range(400):
            X = _markers(y, "continuous", rng).to_numpy()
            tests = [
                bp.NeymanPearsonClassifier(
                    LinearDiscriminantAnalysis(), target, held_out=count, random_state=seed
                ).fit(X, y)
                for count in (None, size // 2)
            ]
            errors.append([1 - _true_rates(test, test.threshold_)[1] for test in tests])
        ours, half = np.transpose(errors)
        rows.append(
            {"class_size": size, "held_out": target.held_out(size), "ours": ours.mean()}
            | {"half": half.mean(), "se_of_difference": stats.sem(ours - half)}
        )
    show("Mean share of controls called cases", rows)
    print(pd.DataFrame(rows)[["ours", "half"]].mean().to_string())
