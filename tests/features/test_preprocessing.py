import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import public_table, simulate

import bayespanel as bp


def logged(table):
    terms = bp.Preprocessor().fit(table).terms_
    return terms.index[terms["log_floor"].notna()].tolist()


def test_new_subjects_get_the_training_median_and_scale():
    fitted = bp.Preprocessor(marker_transform="none").fit(
        pd.DataFrame({"a": [1.0, 2, np.nan, 4, 3]})
    )
    filled = np.array([1, 2, 2.5, 4, 3])
    expected = (np.array([2.5, 100]) - filled.mean()) / filled.std(ddof=1)
    np.testing.assert_allclose(fitted.transform(pd.DataFrame({"a": [np.nan, 100]}))[:, 0], expected)


def test_auto_logs_concentrations_and_leaves_npx():
    z = np.random.default_rng(0).standard_normal((300, 3))
    assert logged(
        pd.DataFrame(
            {"skewed": np.exp(z[:, 0]), "even": 10 + z[:, 1], "flag": 1.0 * (z[:, 2] > 1.5)}
        )
    ) == ["skewed"]


def test_auto_on_real_tables():
    assert logged(public_table("olink_covid_serum")[0].select_dtypes("number")) == []
    assert len(logged(public_table("cancerseek")[0].select_dtypes("number"))) > 35


def test_a_concentration_among_log_scale_markers_is_still_logged():
    z = pd.DataFrame(np.random.default_rng(0).standard_normal((300, 9))).add_prefix("npx")
    assert logged(z.assign(npx0=np.exp(z["npx0"] / 2), crp=100 * np.exp(z["npx1"]))) == ["crp"]


def test_limits_zeros_and_gaps_are_different_things():
    table = pd.DataFrame({"a": ["<LOD", "<3", "4", "12.3*", ">50", None, "2", "8", ">ULOQ"]})
    fitted = bp.Preprocessor(marker_transform="none").fit(table)
    centre, scale = fitted.terms_.loc["a", ["centre", "scale"]]
    np.testing.assert_allclose(
        fitted.transform(table)[:, 0] * scale + centre, [0.75, 1.5, 4, 12.3, 50, 6, 2, 8, 50]
    )
    with pytest.raises(ValueError, match=r"'a'.*'haemolysed'"):
        bp.Preprocessor().fit(table.replace("4", "haemolysed"))


@given(st.integers(0, 10**6))
def test_a_formula_in_table_units_equals_the_design(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(60, 9, 40), "conc": rng.lognormal(3, 2, 40).round()})
    table["site"], table["gene"] = (
        rng.choice(["a", "B", "b ", "c"], 40),
        rng.choice(["AA", "AG", "GG"], 40),
    )
    table = table.mask(rng.random(table.shape) < 0.1)
    fitted = bp.Preprocessor(covariates=["site", "age"]).fit(table)
    coef = rng.standard_normal(len(fitted.terms_))
    formula = fitted.formula(0.3, np.arange(len(coef)), coef)
    np.testing.assert_allclose(
        formula.score(table, impute=True), 0.3 + fitted.transform(table) @ coef, atol=1e-5
    )  # the formula's numbers have seven digits
    np.testing.assert_array_equal(
        np.isnan(formula.score(table, impute=False)), table.isna().any(axis=1)
    )


def concentrations(seed, n=80):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"conc": rng.lognormal(3, 1.5, n), "even": rng.normal(10, 1, n)})


@pytest.mark.parametrize("transform", ["auto", "log", {"conc": "log"}])
def test_a_covariate_is_transformed_as_a_marker_is(transform):
    table = concentrations(0).assign(signed=np.linspace(-1, 1, 80))
    as_marker = bp.Preprocessor(markers=["conc"], marker_transform=transform).fit_transform(table)
    options = {"covariates": ["conc", "signed"], "marker_transform": transform}
    for markers in [], ["even"]:
        fitted = bp.Preprocessor(markers=markers, **options).fit(table)
        assert fitted.terms_["log_floor"].notna().tolist()[:2] == [True, False]
        np.testing.assert_allclose(fitted.transform(table)[:, [0]], as_marker)


def test_a_covariate_is_the_same_beside_markers_on_a_log_scale():
    npx = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 5))).add_prefix("npx")
    table = npx.assign(psa=concentrations(0)["conc"] / 100)
    assert logged(table) == []
    assert bp.Preprocessor(covariates=["psa"]).fit(table).terms_["log_floor"].notna().iloc[0]


@given(st.integers(0, 10**6), st.sampled_from([-1e300, -999, -0.01, 0, 1e-200, 9999, 1e300]))
def test_one_cell_moves_nothing_far(seed, wild):
    table = concentrations(seed)
    table["conc"] = np.random.default_rng(seed).permutation(np.geomspace(1, 1000, 80))
    spoilt = table.copy()
    spoilt.iloc[7] = wild
    clean, fitted = (
        bp.Preprocessor(marker_transform={"even": "auto"}).fit(t) for t in (table, spoilt)
    )
    assert "conc" in logged(spoilt)
    if logged(table) == logged(spoilt):
        assert np.abs(fitted.transform(table) - clean.transform(table)).max() < 1.5
    assert np.abs(fitted.transform(spoilt)).max() < 5
    assert np.abs(clean.transform(spoilt)).max() < 5


def test_several_wild_cells_are_held_at_a_fence():
    table = pd.DataFrame({"a": stats.norm.ppf(np.linspace(0.001, 0.999, 400))})
    table.iloc[:4] = -999
    assert -5.5 < bp.Preprocessor().fit(table).terms_.at["a", "lower_limit"] < -4.5


def test_a_rare_flag_keeps_its_values():
    flag = pd.DataFrame({"a": 1.0 * (np.arange(300) < 4)})
    assert len(np.unique(bp.Preprocessor().fit_transform(flag))) == 2


@pytest.mark.parametrize("transform", ["auto", "none"])
def test_units_of_any_size_give_the_same_design_and_rounding_gives_none(transform):
    table, preprocessor = concentrations(1), bp.Preprocessor(marker_transform=transform)
    expected = preprocessor.fit_transform(table)
    for unit in 1e-200, 1e200:
        np.testing.assert_allclose(preprocessor.fit_transform(table * unit), expected, atol=1e-9)
    flat = table.assign(even=np.resize([0.3, 0.1 + 0.2], 80))
    assert not preprocessor.fit_transform(flat)[:, 1].any()


@given(st.integers(0, 10**6), st.sampled_from(["auto", "none"]))
def test_weights_are_repeated_rows_and_a_group_is_one_row(seed, transform):
    rng = np.random.default_rng(seed)
    table = concentrations(seed, 30).assign(gene=rng.choice(["AA", "AG", "GG"], 30))
    table, times = table.mask(rng.random(table.shape) < 0.1), rng.integers(0, 4, 30)
    rows = np.repeat(np.arange(30), times)

    def learnt(frame, **options):
        return bp.Preprocessor(marker_transform=transform).fit(frame, **options).terms_

    pd.testing.assert_frame_equal(learnt(table, sample_weight=times), learnt(table.iloc[rows]))
    pd.testing.assert_frame_equal(learnt(table[times > 0]), learnt(table.iloc[rows], groups=rows))


def test_a_columns_kind_is_the_same_in_every_fold():
    X, y = simulate(60, 2)
    X["stage"] = ["IV"] * 31 + ["1"] * 29
    assert np.isfinite(bp.cross_evaluate(bp.PenalizedClassifier(cv=2), X, y, cv=5).lambda_bits)
