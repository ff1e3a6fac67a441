import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import public_table

import bayespanel as bp
from bayespanel.data.splits import hold_out, make_folds


def logged(table):
    terms = bp.Preprocessor().fit(table).terms_
    return terms.index[terms["log_floor"].notna()].tolist()


def test_new_subjects_get_the_training_median_and_scale():
    fitted = bp.Preprocessor().fit(pd.DataFrame({"a": [1.0, 2, np.nan, 4, 3]}))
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


@given(st.integers(0, 10**6), st.integers(2, 6), st.booleans())
def test_folds_are_stratified_and_keep_subjects_whole(seed, n_folds, grouped):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(60), rng.integers(1, 4, 60)) if grouped else np.arange(60)
    is_case = subject % 4 == 0
    folds = make_folds(is_case, n_folds, subject if grouped else None, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(subject)))
    assert np.ptp([is_case[test].sum() for _, test in folds]) <= (3 if grouped else 1)
    assert not any(set(subject[train]) & set(subject[test]) for train, test in folds)
    train, held = hold_out(is_case, 9, subject, rng)
    assert len(set(subject[held])) == len(held) == 9
    assert set(subject[train]) == set(subject) - set(subject[held])


def test_impossible_folds_are_refused():
    is_case = np.arange(40) < 4
    with pytest.raises(ValueError, match=r"4 cases.*at most 4 folds"):
        make_folds(is_case, 10)
    with pytest.raises(ValueError, match="same subject"):
        make_folds(is_case, np.arange(40) % 2, groups=np.arange(40) // 2)
    with pytest.raises(ValueError, match="every subject"):
        make_folds(is_case, [(np.arange(1, 30), np.arange(30, 40))])
