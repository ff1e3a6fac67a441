import json
import os
import signal
import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray
from arviz_stats import loo
from arviz_stats.base import array_stats
from scipy.special import expit, log_expit
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import assert_share, assert_within_errors, named, simulate

import bayespanel as bp
from bayespanel.model import predictive
from bayespanel.model.convergence import r_hat_and_ess
from bayespanel.outcomes.binary import LOGISTIC

NAMES = ["IL-6", "PC(16:0/18:1)", "1,5-AG", "TNF-α", "y", "Intercept", "tau", "$x$"]


def test_recovers_effects_and_shrinks_the_rest(fitted):
    summary = fitted[0].summary()
    effects = summary.to_frame()
    assert effects.index[:2].tolist() == ["m0", "m1"]
    assert effects.loc["m0", "lower"] < np.exp(1.5) < effects.loc["m0", "upper"]
    assert effects["shrinkage"].iloc[:2].max() < 0.2 < effects["shrinkage"].iloc[2:].min()
    assert summary.effective_markers.value == pytest.approx((1 - effects["shrinkage"]).sum(), 1e-4)
    assert "Converged" in repr(summary)


def test_effects_are_towards_the_case_and_probabilities_follow_classes():
    X, y = simulate()
    model = bp.PanelClassifier(case="case").fit(X, named(y))
    assert model.summary().to_frame().loc["m0", "mean"] > 1
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], model.predict_risk(X))
    np.testing.assert_allclose(model.decision_function(X), -model.log_odds(X))
    assert (model.predict(X) == named(y)).mean() > 0.7
    guessed = bp.PanelClassifier().fit(X, y + 1)
    assert "towards 2" in repr(guessed.summary())


def test_draws_depend_on_neither_column_order_nor_jobs(fitted):
    model, X, y = fitted
    other = bp.PanelClassifier(n_jobs=4).fit(X.iloc[:, ::-1], y)
    for name in "coef", "bend":
        ours, theirs = (fit.posterior_.posterior[name] for fit in (model, other))
        np.testing.assert_array_equal(theirs[..., ::-1], ours)
    np.testing.assert_array_equal(
        model.log_odds(X.iloc[:, ::-1].assign(notes="x")), model.log_odds(X)
    )


def test_risk_is_the_posterior_mean_in_any_chunking(fitted, monkeypatch):
    model, X, _ = fitted
    posterior = model.posterior_.posterior
    coef = np.dstack([posterior["coef"], posterior["bend"]])
    risks = expit(coef @ model.design(X).T + posterior["intercept"].values[..., None])
    monkeypatch.setattr(predictive, "CELLS", 9000)
    np.testing.assert_allclose(model.predict_risk(X), risks.mean(axis=(0, 1)), rtol=1e-9)
    np.testing.assert_allclose(
        model.predict_interval(X, 0.8)["upper"], np.quantile(risks, 0.9, axis=(0, 1))
    )


def test_extreme_log_odds_stay_exact():
    assert LOGISTIC.predictive(np.repeat([[800.0], [-800.0]], 2, axis=1)).tolist() == [800, -800]


def test_awkward_tables_fit():
    X, y = simulate(60, 3)
    X = X.assign(
        constant=7.0, empty=np.nan, separates=y + np.linspace(0, 0.5, 60), rare=["a"] + ["b"] * 59
    )
    X.iloc[3, 0] = np.nan
    model = bp.PanelClassifier(covariates=["rare"]).fit(X, y)
    assert model.summary().to_frame().index[1] == "separates"
    np.testing.assert_array_equal(model.log_odds(X.assign(constant=1e6)), model.log_odds(X))
    with pytest.warns(bp.UnseenLevelWarning, match="'z'"):
        assert np.isfinite(model.log_odds(X.head(1).assign(rare="z"))).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["M0"]}, "Did you mean 'm0'"),
        ({"case": "ill"}, "no label 'ill'"),
        ({"prior": bp.RegularizedHorseshoe(8)}, "below the number of markers"),
        ({"prior": bp.Horseshoe(2, global_scale=1)}, "not both"),
        ({"prior": bp.Horseshoe(local_df=0)}, "positive"),
        ({"engine": "jags"}, "engine takes"),
        ({"draws": 2.5}, "whole number"),
        ({"marker_transform": "log"}, "negative"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bp.PanelClassifier(**options).fit(*simulate())


def test_bad_tables_are_refused():
    X, y = simulate()
    for table, labels, message in [
        (X, np.ones(200), "one class"),
        (X, np.where(np.arange(200) == 5, np.nan, y), "positions 5"),
        (X.rename(columns={"m1": "m0"}), y, "More than one column"),
        (X.assign(m1=np.inf), y, "infinity"),
        (X, pd.Series(y)[::-1], "different orders"),
    ]:
        with pytest.raises(ValueError, match=message):
            bp.PanelClassifier().fit(table, labels)


def test_sampling_continues_until_converged_or_warns():
    X, y = simulate()
    model = bp.PanelClassifier(draws=20).fit(X, y)
    assert model.diagnostics_.converged
    assert model.diagnostics_.iterations > 20
    assert array_stats.ess(model.draws_.posterior["coef"], chain_axis=0, draw_axis=1).min() > 390
    with pytest.warns(bp.ConvergenceWarning, match=r"(R-hat|ESS) of .*max_draws"):
        assert not bp.PanelClassifier(draws=20, max_draws=40).fit(X, y).diagnostics_.converged


def test_diagnostics_agree_with_arviz():
    rng = np.random.default_rng(0)
    draws = rng.standard_t(3, (4, 4, 1001))
    for step in range(1, 1001):
        draws[1:, :, step] += np.array([[0.5], [0.9], [0.5]]) * draws[1:, :, step - 1]
    draws[3, 0] += 2
    r_hat, ess = r_hat_and_ess(draws)
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws), atol=2e-4)
    np.testing.assert_allclose(ess, array_stats.ess(draws), rtol=0.03)
    assert r_hat[3] > 1.05
    assert r_hat_and_ess(np.ones((1, 4, 100)))[0] == np.inf


def test_loo_is_close_to_leaving_each_subject_out():
    X, y = simulate(30, 2, (0.8, -0.5), seed=2)
    # A fold would choose its own limits and tau's scale, which importance sampling cannot follow.
    fixed = {"prior": bp.RegularizedHorseshoe(global_scale=0.4), "marker_transform": "none"}
    model = bp.PanelClassifier(marker_shape="linear", **fixed).fit(X, y)
    exact = bp.cross_evaluate(model, X, y, cv=np.arange(30)).log_likelihood_bits * np.log(2)
    loo = model.loo()
    assert loo.pareto_k.max() < 0.7
    assert loo.elpd == pytest.approx(exact, abs=0.5)
    assert loo.elpd < log_expit(np.where(y, 1, -1) * model.log_odds(X)).sum() - 1


def test_posterior_predictive_draws(fitted):
    model, X, _ = fitted
    replicates = model.to_arviz(posterior_predictive=True).posterior_predictive["is_case"]
    assert replicates.dims == ("chain", "draw", "subject")
    assert_share(replicates.isel(subject=3).values, model.predict_risk(X)[3])


def test_prior_predictive_follows_expected_nonzero():
    X, y = simulate(100, 200)
    medians = [
        bp.PanelClassifier(prior=bp.RegularizedHorseshoe(count), marker_shape="linear")
        .prior_predictive(X, y)
        .draws.median()
        for count in (2, 20)
    ]
    for median, count in zip(medians, (2, 20), strict=True):
        assert median["effective_markers"] == pytest.approx(count, rel=0.3)
    assert medians[0]["c_statistic"] < medians[1]["c_statistic"]


def test_saved_model_loads_without_pickle_or_samplers(tmp_path, engine):
    X, y = simulate()
    X = X.set_axis(NAMES, axis=1).assign(sex=np.resize(["F", "M"], 200), skewed=np.exp(2 * X["m0"]))
    model = bp.PanelClassifier(
        case="case", covariates=["sex"], prior=bp.RegularizedHorseshoe(2), engine=engine
    )
    model.fit(X, named(y)).save(tmp_path / "model.nc")
    loaded = bp.PanelClassifier.load(tmp_path / "model.nc")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    pd.testing.assert_frame_equal(
        loaded.summary().to_frame(), model.summary().to_frame(), check_index_type=False
    )
    assert loaded.diagnostics_ == model.diagnostics_
    assert loaded.loo(X, named(y)).elpd == pytest.approx(model.loo().elpd, abs=1e-3)
    assert set(NAMES) < set(xarray.open_datatree(tmp_path / "model.nc").posterior["term"].values)
    X.to_parquet(tmp_path / "subjects.parquet")
    script = """if True:
        import sys, pandas, bayespanel as bp
        sys.modules.update(numba=None, cmdstanpy=None)  # as if they were not installed
        model = bp.PanelClassifier.load("model.nc")
        print(model.predict_risk(pandas.read_parquet("subjects.parquet")).sum())
    """
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(model.predict_risk(X).sum(), abs=1e-9)


def test_draws_do_not_depend_on_where_arrays_are_allocated():
    (X, y), rng, clutter, totals = simulate(240, 8), np.random.default_rng(0), [], set()
    for _ in range(30):
        clutter = clutter[::2] + [np.zeros(size) for size in rng.integers(1, 40, 50)]
        model = bp.PanelClassifier(converge_on="predictions").fit(X, y)
        totals.add(model.draws_.posterior["tau"].sum())
    assert len(totals) == 1


def test_damaged_and_newer_models_are_refused(tmp_path, fitted):
    fitted[0].save(tmp_path / "model.nc")
    tree = xarray.load_datatree(tmp_path / "model.nc")
    tree.attrs["bayespanel"] = json.dumps({"format_version": 99})
    tree.to_netcdf(tmp_path / "newer.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "model.nc").read_bytes()[:5000])
    for name, message in ("newer.nc", "newer.nc.*Upgrade"), ("cut.nc", "cut.nc"):
        with pytest.raises(ValueError, match=message):
            bp.PanelClassifier.load(tmp_path / name)


def test_works_inside_scikit_learn():
    X, y = simulate()
    pipeline = make_pipeline(StandardScaler(), bp.PanelClassifier())
    assert cross_val_score(pipeline, X, y, cv=3, scoring="roc_auc").min() > 0.7
    search = GridSearchCV(bp.PanelClassifier(), {"prior__expected_nonzero": [1, 4]}, cv=2).fit(X, y)
    assert search.best_estimator_.prior.expected_nonzero in (1, 4)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_and_its_threads(n_jobs, fitted):
    script = f"""if True:
        import signal, time, numpy as np, bayespanel as bp
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = np.random.default_rng(0).normal(size=(100, 500)), np.arange(100) % 2
        bp.PanelClassifier().fit(X[:, :2], y)
        try:
            print(flush=True)
            bp.PanelClassifier(draws=100_000, max_draws=100_000, n_jobs={n_jobs}).fit(X, y)
        except KeyboardInterrupt:
            start = time.process_time()
            time.sleep(2)
            print(time.process_time() - start)
    """
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        time.sleep(1)
        os.kill(child.pid, signal.SIGINT)
        assert float(child.communicate(timeout=30)[0]) < 1  # CPU used once the call had returned


def test_ctrl_c_while_numba_unpacks_the_generator_is_no_crash(fitted):
    script = """if True:
        import ctypes, signal, sys, numpy as np, bayespanel as bp
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cast = ctypes.cast
        def interrupted(value, kind):
            if kind is ctypes.c_void_p and sys._getframe(1).f_code.co_name == "run":
                signal.raise_signal(signal.SIGINT)
            return cast(value, kind)
        ctypes.cast = interrupted
        try:
            bp.PanelClassifier().fit(np.eye(4), [0, 1, 0, 1])
        except KeyboardInterrupt:
            print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"


def test_clean_data_gives_no_warning():
    with warnings.catch_warnings(action="error"):
        assert bp.PanelClassifier().fit(*simulate(60, 300)).diagnostics_.converged


def test_whatever_speaks_of_risk_asks_which_label_is_the_case(tmp_path):
    X, y = simulate(80)
    y = np.where(y, "cancer", "healthy")
    model, lasso = bp.PanelClassifier().fit(X, y), bp.PenalizedClassifier().fit(X, y)
    panel = bp.ProjectedClassifier(bp.PanelClassifier(), 1).fit(X, y)
    model.save(tmp_path / "model.nc")
    evaluations = bp.cross_evaluate(model, X, y, cv=2), bp.evaluate_model(model, X, y)
    path = bp.select_markers(model, X, y, max_size=1, cv=2)
    for fitted in model, lasso, panel, bp.PanelClassifier.load(tmp_path / "model.nc"):
        assert fitted.score(X, y) > 0.6
        assert fitted.predict_proba(X)[y == "cancer", 0].mean() > 0.5
        for method in fitted.predict_risk, fitted.log_odds:
            with pytest.raises(ValueError, match="which label is the case"):
                method(X)
    asking = [
        partial(model.predict_interval, X),
        partial(bp.project(model, X, "m0").predict_risk, X),
    ]
    for evaluation in *evaluations, path.full:
        assert evaluation.c_statistic > 0.6
        asking += [
            evaluation.error_rates,
            evaluation.risk_strata,
            partial(getattr, evaluation, "predictions"),
        ]
    for call in asking:
        with pytest.raises(ValueError, match="which label is the case"):
            call()


def test_a_weight_of_two_is_a_repeated_row_all_the_way_to_a_panel(engine):
    X, y = simulate(100, 4)
    times = np.where(y, 2, 1) * (np.arange(100) >= 10)
    rows = np.repeat(np.arange(100), times)
    panel = bp.ProjectedClassifier(bp.PanelClassifier(engine=engine), 2)
    weighted, repeated = (
        clone(panel).fit(X, y, sample_weight=times),
        panel.fit(X.iloc[rows], y[rows]),
    )
    draws = [
        each.search_.model_.draws_.posterior["coef"].astype(float) for each in (weighted, repeated)
    ]
    error = np.hypot(*(array_stats.mcse(each, chain_axis=0, draw_axis=1) for each in draws))
    assert_within_errors(*(each.mean(axis=(0, 1)) for each in draws), error)
    assert weighted.prevalence_ == pytest.approx(y[rows].mean())
    assert weighted.markers_ == repeated.markers_ == ["m0", "m1"]
    assert np.abs(weighted.log_odds(X) - repeated.log_odds(X)).mean() < 10 * error.max()


def test_loo_leaves_out_a_subjects_rows_together():
    X, y = simulate(60, 2)
    rows = np.repeat(np.arange(60), 3)
    once, thrice = (
        bp.PanelClassifier().fit(X, y),
        bp.PanelClassifier().fit(X.iloc[rows], y[rows], rows),
    )
    assert thrice.loo().elpd == pytest.approx(once.loo().elpd, abs=0.5)
    assert len(thrice.loo().pareto_k) == 60


@pytest.mark.parametrize("weights", [[-1] * 200, [np.nan] * 200, [0] * 200, [1] * 199, [1e9] * 200])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        bp.PanelClassifier().fit(*simulate(), sample_weight=weights)


def test_draws_do_not_depend_on_how_rows_are_ordered_or_repeated(fitted):
    model, X, y = fitted
    rows = np.random.default_rng(0).permutation(400) // 2
    other = bp.PanelClassifier().fit(X.iloc[rows], y[rows], groups=rows)
    np.testing.assert_array_equal(other.draws_.posterior["coef"], model.draws_.posterior["coef"])


def test_loo_in_pieces_is_arvizs_on_the_whole():
    X, y = simulate(700, 2)
    model = bp.PanelClassifier(marker_shape="linear").fit(X, y)
    ours, whole = model.loo(), loo(model.to_arviz(log_likelihood=True), pointwise=True)
    assert (ours.elpd, ours.se, ours.p) == pytest.approx((whole.elpd, whole.se, whole.p), abs=0.02)
    np.testing.assert_allclose(ours.elpd_i, whole.elpd_i, atol=1e-3)
    assert ours.log_weights.sizes == whole.log_weights.sizes
