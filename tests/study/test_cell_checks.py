"""What the audit finds in cells and rows, and what it must leave alone."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import quick_study, study_table

import bayespanel as bp
from bayespanel.data.frames import with_settled_kinds
from bayespanel.features.preprocessor import Preprocessor


def check(table, **options):
    return bp.check_study(table, **{"outcome": "group", "case": "case"} | options)


@pytest.mark.parametrize(("column", "code"), [("m0", -999), ("m0", -1), ("m2", 9999), ("m2", -99)])
def test_a_repeated_code_stops_the_study_and_a_single_cell_does_not(column, code):
    table = study_table()
    table.loc[3, column] = code
    assert column in check(table).cohort.X
    table.loc[8, column] = code
    with pytest.raises(ValueError, match=f"'{column}' in 'S003', 'S008'.*--missing-code {code}"):
        check(table)
    assert check(table, real_values=[code]).cohort.X[column].iloc[8] == code


def test_a_stated_limit_is_no_code(tmp_path):
    table = study_table().astype({"m2": object})
    table.loc[[3, 8], "m2"] = ">999"
    table.to_csv(tmp_path / "t.csv", index=False)
    assert check(tmp_path / "t.csv").cohort.X["m2"].iloc[3] == 999


def test_a_code_among_the_outcomes_is_no_control():
    table = study_table().assign(group=np.resize([0, 1, 1, 0, -99], 240))
    with pytest.raises(ValueError, match="--missing-code -99"):
        check(table, case="1")
    assert len(check(table, case="1", control="0").cohort.X) == 192


def test_real_markers_are_not_taken_for_copies_or_ids():
    table = study_table().sort_values("m2", ignore_index=True)
    is_case = table["group"] == "case"
    few = table.groupby("group").cumcount() < 2
    table = table.assign(
        sparse=(table["m3"] + 50 * is_case).where(few),
        in_cases=table["m4"].where(is_case),
        counts=np.cumsum(np.random.default_rng(0).integers(1, 90, 240)),
        rounded=np.resize([0.1, 0.1 + 2e-17], 240),
    )
    plan = check(table)
    assert plan.findings.having("marker")[6:] == ["sparse", "in_cases", "counts"]
    assert "separated perfectly by 'in_cases'." in plan.problems[0]
    assert plan.to_frame().at["rounded", "reason"] == "constant"


def test_empty_samples_visits_and_spellings_are_named():
    table = study_table().assign(id=[f"PT_{row // 2:03}_V{row % 2 + 1}" for row in range(240)])
    table.loc[2, "m0":"m5"], table.loc[5, "m0":"m5"], table.loc[0, "sex"] = 0, np.nan, "f"
    notes = " ".join(check(table, covariates=["sex"]).notes)
    assert "empty or 0 in 2 samples ('PT_001_V1', 'PT_002_V2')" in notes
    assert "'PT_000_V1', 'PT_000_V2' may be visits" in notes
    assert "one level: 'f = F'" in notes
    assert "Every marker" not in str(check(study_table()))


def test_genotypes_that_differ_by_case_are_levels():
    X = pd.DataFrame({"gene": np.resize(["AA", "Aa", "aa", "AA"], 40)})
    recoded = X.replace({"Aa": "AG", "aa": "GG"})
    designs = [Preprocessor().fit_transform(each) for each in (X, recoded)]
    assert designs[0].shape == (40, 2)
    np.testing.assert_array_equal(*designs)


@pytest.mark.parametrize(
    ("name", "word"), [("miR_Ct", "<LOD"), ("Cq 2", "not detected"), ("gene", "Undetermined")]
)
@pytest.mark.parametrize("n_absent", [6, 30])
def test_a_non_detect_lies_above_the_highest_ct(name, word, n_absent):
    X = pd.DataFrame({name: [word] * n_absent + list(np.linspace(25, 35, 20))})
    design = Preprocessor().fit_transform(X)[:, 0]
    assert design[0] > design[n_absent:].max()


def test_a_concentration_below_its_limit_stays_low():
    X = pd.DataFrame({"CT": ["<LOD"] * 6 + list(np.linspace(1, 35, 20))})
    design = Preprocessor().fit_transform(X)[:, 0]
    assert design[0] == design.min()
    with pytest.raises(ValueError, match="has 'Undetermined'"):
        Preprocessor().fit(pd.DataFrame({"IL6": ["Undetermined", 80.0, 300.0]}))


def test_a_category_that_the_check_accepts_fits_in_every_fold():
    X = pd.DataFrame({"clinic": [f"c{row % 40}" for row in range(100)]})
    assert Preprocessor().fit_transform(with_settled_kinds(X).iloc[:50]).shape == (50, 39)
    with pytest.raises(ValueError, match="like an ID"):
        check(study_table().assign(clinic=lambda t: "c" + t["id"]), covariates=["clinic"])


def test_a_huge_value_is_held_or_refused_by_the_check():
    table = study_table()
    table.loc[7, "m2"] = 1e300
    assert "'m2' in row 'S007' is 1e+300" in str(check(table))
    with pytest.raises(ValueError, match="'m2' has values beyond"):
        check(table, marker_transform="none")


@pytest.mark.parametrize(
    "name", ["max_size", "npc_splits", "outer_splits", "chains", "cv", "draws"]
)
def test_absurd_settings_are_refused_at_once(name):
    with pytest.raises(ValueError, match=f"{name}: .*less than|GiB of memory"):
        check(study_table(), **{name: 10**12})


def test_a_study_takes_an_anndata():
    table = study_table().set_index("id").rename_axis(None)
    matrix, obs = table.filter(regex=r"m\d"), table[["group"]].assign(depth=np.arange(240) % 50.5)
    data = SimpleNamespace(obs=obs, shape=matrix.shape, to_df=lambda: matrix)
    result = quick_study(data, draws=200, chains=2)
    assert result.tables["columns"].at["depth", "reason"] == "describes the sample"
    assert result.panel.predict(data).index.tolist() == table.index.tolist()


def test_a_ct_of_zero_stops_the_study():
    table = study_table().assign(miR21Ct=np.random.default_rng(0).uniform(22, 36, 240))
    table.loc[3, "miR21Ct"] = 0
    with pytest.raises(ValueError, match=r"'miR21Ct' in 'S003'.*write Undetermined"):
        check(table)
    assert "miR21Ct" in check(table, real_values=[0]).cohort.X
    for name in "CtBP1", "dCt":
        assert name in check(table.rename(columns={"miR21Ct": name})).cohort.X
