"""The size that one fit gives, the test for signal, and the preference for complete markers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import assert_share, reference_for, simulate

import bayespanel as bp
from bayespanel.outcomes.reading import read_outcome
from bayespanel.selection.signal import signal_p_value


def p_value(X, y, groups=None, **options):
    outcome = read_outcome(y, None, groups)
    reference = reference_for(X, marker_shape="auto", **options)
    reference.weight[:] = outcome.weight
    return signal_p_value(reference, outcome, list(reference.columns), 0)


@pytest.mark.parametrize("kind", ["wide", "repeated subjects", "echoes of a covariate"])
def test_noise_shows_signal_no_more_often_than_stated(kind):
    rng, found = np.random.default_rng(0), []
    for _ in range(120):
        y, groups, options = np.arange(60) % 3 == 0, None, {}
        values = rng.standard_normal((60, 200 if kind == "wide" else 6))
        if kind == "repeated subjects":
            groups = np.repeat(np.arange(60), rng.integers(1, 5, 60))
            y, values = y[groups], values[groups] + rng.normal(0, 0.2, (len(groups), 6))
        elif kind != "wide":
            values[:, 0] += 1.5 * y
            values[:, 1:] += values[:, :1]
            options = {"covariates": ["m0"]}
        found.append(p_value(pd.DataFrame(values).add_prefix("m"), y, groups, **options))
    assert_share(np.array(found) <= 0.2, 0.2)


@pytest.mark.parametrize("kind", ["one strong", "many weak", "U-shaped"])
def test_each_kind_of_signal_is_seen(kind):
    X, _ = simulate(300, 40)
    log_odds = {"one strong": X["m0"], "many weak": X.sum(axis=1) / 4}
    log_odds["U-shaped"] = 2.5 * X["m0"].abs() - 2
    assert p_value(X, np.random.default_rng(1).random(300) < expit(log_odds[kind])) < 0.02


def test_the_size_needs_no_inner_folds_and_cv_keeps_them():
    X, y = simulate(600, 8, (1.5, -1.2))
    auto, cv = (bp.ProjectedClassifier(bp.PanelClassifier(), s).fit(X, y) for s in ("auto", "cv"))
    assert auto.markers_ == cv.markers_ == ["m0", "m1"]
    assert auto.path_ is None
    assert cv.path_.chosen_size == 2


def test_without_signal_only_forced_markers_are_kept():
    X, _ = simulate(50, 5)
    X, y = pd.concat([X, X], ignore_index=True), np.arange(100) >= 50  # the classes are alike
    assert bp.ProjectedClassifier(bp.PanelClassifier()).fit(X, y).markers_ == []
    assert bp.ProjectedClassifier(bp.PanelClassifier(), forced="m3").fit(X, y).markers_ == ["m3"]


@pytest.mark.parametrize("method", ["forward", "lasso", "backward"])
def test_a_marker_that_half_lack_gives_way_to_complete_ones(method):
    X, y = simulate(1000, 4, (2.0, 1.2, 1.2))
    whole = bp.ProjectedClassifier(bp.PanelClassifier(), method=method).fit(X, y)
    assert whole.markers_[0] == "m0"
    X.loc[::2, "m0"] = np.nan
    gappy = bp.ProjectedClassifier(bp.PanelClassifier(), method=method).fit(X, y)
    assert sorted(gappy.markers_) == ["m1", "m2"]
    assert gappy.has_result(X).all()
