import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayespanel as bp

MODEL = bp.PanelClassifier(converge_on="predictions", chains=2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        bp.PanelClassifier(),
        bp.ProjectedClassifier(MODEL, size="all"),
        bp.PanelRegressor(converge_on="predictions", chains=2, draws=100, max_draws=200),
        bp.PenalizedClassifier(cv=2),
        bp.RejectingClassifier(penalty=0.01),
        bp.ChowClassifier(LogisticRegression()),
    ]
)
def test_scikit_learn_accepts(estimator, check):
    check(estimator)
