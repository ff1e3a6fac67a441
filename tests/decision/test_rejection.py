import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from sklearn.datasets import make_blobs, make_circles
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import named

import bayespanel as bp
from bayespanel.decision.rejection.methods import METHODS
from bayespanel.decision.rejection.training import Supervision

BAYES_RISK = {0.1: 0.0122, 0.25: 0.0192, 0.4: 0.0222}


def twonorm(n, seed, share=0.5):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    return rng.standard_normal((n, 20)) + (2 * y[:, None] - 1) * 2 / 20**0.5, y


@pytest.fixture(scope="module")
def test_set():
    return twonorm(300_000, 1)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(("n_classes", "prior"), [(2, None), (4, None), (2, 0.3)])
def test_gradients(name, n_classes, prior):
    method, rng = METHODS[name](0.2, n_classes), np.random.default_rng(0)
    supervision = Supervision.of(np.arange(12) % n_classes, n_classes, 1, prior)
    scores = rng.normal(0, 1.5, (method.n_outputs, 12))
    numerical = approx_fprime(
        scores.ravel(), lambda s: supervision.loss(method, s.reshape(scores.shape))[0], 1e-7
    )
    assert np.abs(numerical).max() > 1e-3
    np.testing.assert_allclose(supervision.loss(method, scores)[1].ravel(), numerical, atol=1e-5)


@pytest.mark.parametrize("name", ["hinge", "logistic", "defer", "softmax"])
@pytest.mark.parametrize("chance", [0.05, 0.18, 0.22, 0.5, 0.78, 0.82])
def test_each_loss_leads_to_chows_rule(name, chance):
    method, labels = METHODS[name](0.2, 2), np.array([[1 - chance], [chance]])
    best = minimize(
        lambda s: method.loss(s[:, None], labels)[0], np.zeros(method.n_outputs), method="Powell"
    ).x
    assert (method.certainty(best[:, None], 1.0)[0] > 0) == (max(chance, 1 - chance) > 0.8)


@pytest.mark.parametrize("cost", BAYES_RISK)
@pytest.mark.parametrize("method", ["hinge", "sigmoid", "chow"])
def test_near_the_bayes_risk_on_twonorm(method, cost, test_set):
    model = (
        bp.ChowClassifier(LogisticRegression(), cost)
        if method == "chow"
        else bp.RejectingClassifier(cost, method, cv=3)
    )
    assert bp.evaluate_rejection(model.fit(*twonorm(10_000, 0)), *test_set).risk == pytest.approx(
        BAYES_RISK[cost], rel=0.15
    )


def test_a_known_flip_rate_is_corrected(test_set):
    X, y = twonorm(10_000, 0)
    noisy = y ^ (np.random.default_rng(2).random(len(y)) < 0.25)
    naive, told = (
        bp.RejectingClassifier(0.2, flip_rate=rate, cv=3).fit(X, noisy) for rate in (0, 0.25)
    )
    # Untold, the best rule rejects everyone at a risk of 0.2. On clean labels it has 0.0174.
    assert bp.evaluate_rejection(naive, *test_set).risk > 0.08
    assert bp.evaluate_rejection(told, *test_set).risk < 2 * 0.0174


def test_positive_unlabelled_training(test_set):
    X = np.vstack([twonorm(1000, 2, share=1)[0], twonorm(4000, 3)[0]])
    model = bp.RejectingClassifier(0.25, "sigmoid", positive_prior=0.5, case="case", cv=3)
    model.fit(X, named(np.arange(5000) < 1000))
    assert bp.evaluate_rejection(model, test_set[0], named(test_set[1])).risk < 0.035


@pytest.mark.parametrize("method", METHODS)
def test_several_classes(method):
    X, y = make_blobs(1500, centers=[[0, 3], [-3, -2], [3, -2]], cluster_std=1.5, random_state=0)
    model = bp.RejectingClassifier(0.15, method, cv=3).fit(X[:600], y[:600])
    report = bp.evaluate_rejection(model, X[600:], y[600:])
    always_answering = (model.predict(X[600:]) != y[600:]).mean()
    # DEFER's linear output for rejection cannot follow the class borders, so it rejects too many.
    assert report.risk < (model.cost if method == "defer" else always_answering)
    assert report.counts.to_numpy().sum() == 900
    assert report.curve["risk"].min() <= report.risk + 1e-12
    if method == "hinge":
        assert model.rejection_reason([[0, -0.3], [0, 4], [40, 30]]).tolist() == [
            "distance",
            "",
            "ambiguity",
        ]


def test_composes_with_a_feature_map():
    X, y = make_circles(800, noise=0.15, factor=0.4, random_state=0)
    pipeline = make_pipeline(
        Nystroem(gamma=1, n_components=30, random_state=0), bp.RejectingClassifier(0.2)
    )
    assert bp.evaluate_rejection(pipeline.fit(X[:400], y[:400]), X[400:], y[400:]).risk < 0.04


def test_chow_with_unequal_costs_and_a_prevalence():
    X, y = twonorm(2000, 0)
    model = bp.ChowClassifier(
        LogisticRegression(), 0.1, false_negative_cost=5, prevalence=0.02, case="case"
    )
    risk = model.fit(X, named(y)).predict_proba(X)[:, 0]
    trained = model.estimator_.predict_proba(X)[:, 0]
    odds = trained / (1 - trained) * (0.02 / 0.98) / (y.mean() / (1 - y.mean()))
    np.testing.assert_allclose(risk, odds / (1 + odds), atol=1e-9)
    np.testing.assert_array_equal(model.reject(X), (risk >= 0.1 / 5) & (risk <= 0.9))
    np.testing.assert_array_equal(model.predict(X) == "case", risk > 1 / 6)
    report = bp.evaluate_rejection(model, X, named(y))
    assert report.counts.index.tolist() == ["case", "control", "indeterminate"]
    assert report.estimates["indeterminate in case"].value == pytest.approx(
        model.reject(X)[y == 1].mean()
    )
