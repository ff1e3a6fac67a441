"""Both engines against reference output, quadrature and each other."""

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import log_expit
from support import assert_within_errors, public_file, public_table, simulate

import bayespanel as bp


def mcse(draws, method="mean"):
    return array_stats.mcse(np.asarray(draws, float), chain_axis=0, draw_axis=1, method=method)


@pytest.mark.parametrize("name", ["wdbc", "alzheimer_csf"])
def test_matches_hsstan(engine, name):
    reference = pd.read_csv(public_file(f"reference/posterior_{name}.csv"), index_col="term")
    X, y = bp.datasets.load_breast_cancer() if name == "wdbc" else public_table(name)
    X = pd.get_dummies(X, drop_first=True)
    model = bp.PanelClassifier(
        case="malignant" if name == "wdbc" else "Impaired",
        prior=bp.RegularizedHorseshoe(global_scale=0.05 / len(X) ** 0.5),
        intercept_scale=2,
        marker_transform="none",
        marker_shape="linear",
        engine=engine,
    ).fit(X, y)
    posterior = model.draws_.posterior
    scalars = posterior["intercept"], np.log(posterior["tau"]), np.log(posterior["slab"])
    draws = np.concatenate([posterior["coef"], np.stack(scalars, axis=2)], axis=2)
    reference = reference.loc[[*X.columns, "(intercept)", "(log tau)", "(log slab)"]]

    assert reference["mean"].abs().iloc[:-3].max() > 1
    error = np.hypot(mcse(draws), reference["mcse"])
    assert_within_errors(draws.mean(axis=(0, 1)), reference["mean"], error)
    # Together too. Correlated terms have fewer degrees of freedom (Satterthwaite).
    df = len(error) ** 2 / np.square(np.corrcoef(np.vstack(draws).T)).sum()
    squares = ((draws.mean(axis=(0, 1)) - reference["mean"]) / error) ** 2
    assert squares.mean() < stats.chi2.ppf(0.999, df) / df
    # The reference's error in each SD is not given; it is a run of the same length.
    assert_within_errors(draws.std(axis=(0, 1)), reference["sd"], 2**0.5 * mcse(draws, "sd"), 5)


def marginal_prior(prior, beta, rng):
    """The density of one coefficient, averaging over draws of its scale."""
    size = 200_000
    scale = prior.global_scale * rng.standard_t(prior.global_df, size)
    if isinstance(prior, bp.Horseshoe):
        scale = scale * rng.standard_t(prior.local_df, size)
    if isinstance(prior, bp.RegularizedHorseshoe):
        slab = stats.invgamma.rvs(prior.slab_df / 2, size=size, random_state=rng)
        scale = (scale**-2 + 2 / (prior.slab_df * prior.slab_scale**2 * slab)) ** -0.5
    quantiles = np.quantile(np.abs(scale), (np.arange(4000) + 0.5) / 4000)
    return np.diff(stats.norm.cdf(beta[:, None] / quantiles).mean(axis=1))


@pytest.mark.parametrize(
    "prior",
    [
        bp.RegularizedHorseshoe(global_scale=0.2, slab_scale=0.7),
        bp.RegularizedHorseshoe(global_scale=0.2, local_df=3, global_df=2, slab_df=8),
        bp.Horseshoe(global_scale=0.2),
        bp.HierarchicalNormal(global_scale=0.3),
    ],
    ids=["regularised", "student", "plain", "ridge"],
)
def test_one_marker_matches_quadrature(engine, prior):
    X, y = simulate(50, 1, [0.9], seed=3)
    model = bp.PanelClassifier(prior=prior, marker_shape="linear", engine=engine, draws=3000).fit(
        X, y
    )

    edges, intercepts = np.linspace(-3, 5, 802), np.linspace(-3, 3, 121)
    beta, x = (edges[1:] + edges[:-1]) / 2, model.design(X)[:, 0]
    eta = intercepts[:, None, None] + beta[:, None] * x
    likelihood = np.exp(log_expit(np.where(y == 1, eta, -eta)).sum(axis=2))
    weights = stats.norm.pdf(intercepts, 0, 5) @ likelihood
    weights *= marginal_prior(prior, edges, np.random.default_rng(0))
    coef = model.draws_.posterior["coef"][..., 0]
    for moment in (lambda b: b, np.square, lambda b: 1.0 * (b > edges[330])):
        exact = weights @ moment(beta) / weights.sum()
        assert exact > 0.1
        assert_within_errors(moment(coef).mean(), exact, mcse(moment(coef)))


@pytest.mark.parametrize("markers", [None, []])
def test_engines_agree_with_covariates(stan, markers):
    X, y = simulate(150, 90, (1.0, 1.2, -1.0), seed=1)
    X["site"] = np.resize(["a", "b", "b", "c"], len(X))
    columns = {"covariates": ["m0", "site"], "markers": markers}
    fits = [
        bp.PanelClassifier(**columns, marker_shape="linear", engine=engine).fit(X, y)
        for engine in ("embedded", stan)
    ]
    ours, stans = (fit.draws_.posterior for fit in fits)
    assert ours.keys() == stans.keys()
    assert ours["coef"][..., 0].mean() > 0.3
    for name in ours.keys() - {"slab", "tau"}:
        error = np.hypot(mcse(ours[name]), mcse(stans[name]))
        assert_within_errors(ours[name].mean(axis=(0, 1)), stans[name].mean(axis=(0, 1)), error)


def test_intercept_alone_matches_quadrature(engine):
    y = np.arange(40) < 7
    model = bp.PanelClassifier(markers=[], engine=engine).fit(np.zeros((40, 1)), y)
    grid = np.linspace(-6, 3, 2001)
    weights = np.exp(7 * log_expit(grid) + 33 * log_expit(-grid) - grid**2 / 50)
    draws = model.draws_.posterior["intercept"]
    assert_within_errors(draws.mean(), weights @ grid / weights.sum(), mcse(draws))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_itself_compares_models_through_a_file(fitted, tmp_path):
    import arviz as az

    model, X, y = fitted
    models, opened = {"full": model, "baseline": model.baseline().fit(X, y)}, {}
    for name, each in models.items():
        each.save(tmp_path / f"{name}.nc", log_likelihood=True)
        opened[name] = az.from_netcdf(tmp_path / f"{name}.nc")
    found = az.loo(opened["full"], pointwise=True)
    each = found.elpd_i if hasattr(found, "elpd_i") else found.loo_i
    assert float(each.sum()) == pytest.approx(model.loo().elpd, abs=0.1)
    assert az.compare(opened).index.tolist() == ["full", "baseline"]
    reopened = bp.PanelClassifier.load(tmp_path / "full.nc")
    assert (reopened.predict_risk(X) == model.predict_risk(X)).all()
