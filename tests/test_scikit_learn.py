"""Our estimators among scikit-learn's, under each of its global settings."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import simulate

import bayespanel as bp
from bayespanel.decision import targets
from bayespanel.fitting.estimators import fit_copy

BRIEF = {"converge_on": "predictions", "chains": 2, "draws": 100, "max_draws": 200}
MODEL, REGRESSOR = bp.PanelClassifier(**BRIEF), bp.PanelRegressor(**BRIEF)
LOW = {"level": 0.5, "confidence": 0.5}  # the checks' tables are tiny
CHECKED = [
    bp.PanelClassifier(),
    REGRESSOR,
    bp.ProjectedClassifier(MODEL, size="all"),
    bp.ProjectedRegressor(REGRESSOR, size="all"),
    bp.MarkerSearch(MODEL, max_size=2),
    bp.Preprocessor(),
    bp.PenalizedClassifier(cv=2),
    bp.RejectingClassifier(penalty=0.01),
    bp.ChowClassifier(LogisticRegression()),
    bp.NeymanPearsonClassifier(LogisticRegression(), bp.Sensitivity(**LOW)),
    bp.GreyZoneClassifier(LogisticRegression(), bp.Sensitivity(**LOW), bp.Specificity(**LOW)),
    bp.IntervalRegressor(LinearRegression(), bp.Coverage(**LOW)),
    bp.ConfidenceSet(),
]
# A promise is about one class, so these never guess which of the labels 1 and 2 is the case.
NEED_A_CASE = bp.NeymanPearsonClassifier, bp.GreyZoneClassifier, bp.ConfidenceSet
WITH_ARBITRARY_LABELS = {
    "check_estimators_dtypes",
    "check_classifier_data_not_an_array",
    "check_classifiers_classes",
    "check_fit2d_1feature",
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(CHECKED)
def test_scikit_learn_accepts(estimator, check, monkeypatch):
    monkeypatch.setattr(targets, "FEWEST_TO_LEARN_FROM", 1)
    if isinstance(estimator, NEED_A_CASE) and check.func.__name__ in WITH_ARBITRARY_LABELS:
        with pytest.raises((ValueError, AssertionError), match="Say which label is the case"):
            check(estimator)
    else:
        check(estimator)


def test_every_estimator_is_checked():
    estimators = {name for name in bp.__all__ if hasattr(getattr(bp, name), "fit")}
    assert estimators == {type(estimator).__name__ for estimator in CHECKED}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        bp.ProjectedClassifier(MODEL, size=2),
        bp.PenalizedClassifier(cv=2),
        bp.RejectingClassifier(cv=2),
    ],
)
def test_pandas_output_changes_no_result(estimator):
    X, y = simulate(100, 4)
    usual = estimator.fit(X, y).decision_function(X)
    with config_context(transform_output="pandas"):
        assert (estimator.fit(X, y).decision_function(X) == usual).all()
        assert bp.Preprocessor().fit_transform(X).columns.equals(X.columns)


def test_settings_reach_the_threads_that_fit():
    X, y = simulate(100, 4)
    by_name = ColumnTransformer([("kept", "passthrough", ["m0"])])
    model = make_pipeline(StandardScaler(), by_name, LogisticRegression())
    with config_context(transform_output="pandas"):
        assert bp.cross_evaluate(model, X, y, cv=4, n_jobs=2).c_statistic > 0.6


def repeated(seed=0):
    """Noise, in three copies of each subject. The first column says whose a row is."""
    X, y = simulate(60, 3, (), seed)
    groups = np.random.default_rng(seed).permutation(np.arange(60).repeat(3))
    return np.column_stack([groups, X.to_numpy()[groups]]), y[groups], groups


class Watchful(LogisticRegression):
    """Fails if it is asked about a subject whom it was fitted to."""

    def fit(self, X, y, sample_weight=None):
        self.subjects_ = set(X[:, 0])
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        assert self.subjects_.isdisjoint(X[:, 0])
        return super().decision_function(X)


def search(inner, **options):
    return GridSearchCV(inner, {"C": [0.1, 1]}, error_score="raise", **{"cv": 3} | options)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        search(Watchful()),
        search(Watchful(), cv=StratifiedKFold(3, shuffle=True, random_state=0), scoring="roc_auc"),
        search(Watchful(), cv=GroupKFold(3)),
        make_pipeline("passthrough", CalibratedClassifierCV(Watchful())),
        CalibratedClassifierCV(search(Watchful()), cv=2),
        StackingClassifier([("plain", Watchful())], cv=2),
    ],
)
def test_no_inner_fold_divides_a_subject(estimator, routing):
    X, y, groups = repeated()
    with config_context(enable_metadata_routing=routing):
        fit_copy(estimator, X, y, 0, as_fold=True, groups=groups)
        with pytest.raises((AssertionError, ValueError)):  # GroupKFold refuses by itself
            fit_copy(estimator, X, y, 0, as_fold=True)


def test_a_wrapper_that_cannot_pass_groups_on_is_refused():
    X, y, groups = repeated()
    with pytest.raises(ValueError, match="cannot pass groups"):
        bp.cross_evaluate(StackingClassifier([("tuned", search(Watchful()))]), X, y, groups=groups)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("estimator", [LogisticRegressionCV(Cs=2), RFECV(LogisticRegression())])
def test_estimators_with_folds_of_their_own_get_whole_subjects(estimator):
    X, y, groups = repeated()
    folds = fit_copy(estimator, X, y, 0, as_fold=True, groups=groups).cv
    assert len(folds) == 5
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)


@pytest.mark.parametrize(
    "last",
    [
        LogisticRegression(),
        KNeighborsClassifier(50),
        AdaBoostClassifier(n_estimators=3),
        search(LogisticRegression()),
        CalibratedClassifierCV(search(LogisticRegression()), cv=2),
    ],
)
def test_routing_changes_no_result(last):
    (X, y, groups), model = repeated(), make_pipeline(StandardScaler(), last)
    usual = bp.cross_evaluate(model, X, y, cv=3, groups=groups)
    with config_context(enable_metadata_routing=True):
        assert (
            bp.cross_evaluate(model, X, y, cv=3, groups=groups).to_frame().equals(usual.to_frame())
        )


def test_groups_reach_our_estimator_inside_scikit_learns():
    (X, y, groups), ours = repeated(), bp.PenalizedClassifier(cv=2)
    alone = ours.fit(X, y, groups).coef_
    assert not alone.equals(bp.PenalizedClassifier(cv=2).fit(X, y).coef_)
    tuned = GridSearchCV(ours, {"penalty": ["lasso"]}, cv=2)
    assert fit_copy(tuned, X, y, 0, as_fold=True, groups=groups).best_estimator_.coef_.equals(alone)
    with config_context(enable_metadata_routing=True):
        options = {"params": {"groups": groups}, "return_estimator": True}
        found = cross_validate(ours, X, y, cv=[(np.arange(len(y)),) * 2], **options)
    assert found["estimator"][0].coef_.equals(alone)


def test_a_list_of_rows_does_for_an_array(fitted):
    model, X, _ = fitted
    found = model.predict_interval(X.to_numpy().tolist())
    assert np.array_equal(found, model.predict_interval(X))


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        ("6.2f", "  0.00 ( -1.00 to   2.00)"),
        ("*<+5.1f", "+0.0* (-1.0* to +2.0*)"),
        ("z.0%", "0% (-100% to 200%)"),
        ("", "-0.001 (-1.0 to 2.0)"),
    ],
)
def test_an_estimate_takes_any_format_of_a_number(spec, text):
    assert format(bp.Estimate(-0.001, -1, 2.0), spec) == text
