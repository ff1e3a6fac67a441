"""What `predict` makes of batches as labs send them."""

import io
import sys
import warnings
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from exports import olink_long
from matplotlib import rc_context
from matplotlib.figure import Figure
from support import ROOT, command, simulate

import bayespanel as bp
from bayespanel.data.reading.source import TableSource
from bayespanel.locked.scoring import score_file
from bayespanel.plots.style import plain


def locked(X, y, **options):
    model = bp.PanelClassifier(case=1, chains=2, draws=300, **options)
    test = bp.NeymanPearsonClassifier(
        bp.ProjectedClassifier(model, size="all"), bp.Sensitivity(0.8)
    )
    return bp.LockedPanel.from_estimator(test.fit(X, y), X, y)


def subjects(n, seed):
    X, y = simulate(n, 2, (1.5, -1.0), seed)
    columns = {"IL6": 30 * np.exp(0.8 * X["m0"]), "CRP": 50 + 7 * X["m1"]}
    columns |= {"band": np.resize(["<46", "46-74", ">74", "NA"], n)}
    return pd.DataFrame(columns).round(2), y


@pytest.fixture(scope="module")
def panel():
    return locked(*subjects(200, 0), covariates=["band"])


@pytest.fixture
def score(panel, tmp_path):
    def score(table, out=None, test=panel, accept_scale=False):
        test.save(tmp_path / "panel.json")
        if "SampleID" not in table:
            table = table.assign(id=[f"S{row:03}" for row in table.index])
        table.to_csv(tmp_path / "new.csv", index=False)
        source = TableSource(path=tmp_path / "new.csv", id="id" if "id" in table else None)
        text, _ = score_file(tmp_path / "panel.json", source, out, False, accept_scale)
        return pd.read_csv(io.StringIO(text), index_col=0, keep_default_na=False)

    return score


@pytest.mark.parametrize("column", ["IL6", "CRP"])
@pytest.mark.parametrize("change", [np.log, lambda x: 10 * x, lambda x: x / 10, lambda x: x / 1000])
def test_a_batch_on_another_scale_is_stopped(panel, score, column, change):
    table = subjects(60, 1)[0]
    table[column] = change(table[column])
    with pytest.raises(ValueError, match=f"another scale: '{column}'.*--accept-scale"):
        score(table)
    assert len(score(table, accept_scale=True)) == 60
    with pytest.warns(bp.ScaleWarning):
        panel.predict(table)


def test_batches_of_any_size_and_mix_are_not_stopped(panel):
    table, y = subjects(2000, 2)
    for rows in table, table[y == 1], table[y == 0]:
        batches = [rows, *(rows.iloc[start : start + 5] for start in range(0, 200, 5))]
        assert not any(map(panel.doubts_about_scale, batches))


def test_a_call_does_not_depend_on_the_other_rows(score):
    table = subjects(12, 1)[0].astype({"IL6": object})
    table.loc[0, "IL6"], table.loc[1, "IL6"] = "<20", ">50"
    whole = score(table)
    assert "no result" not in whole["call"].tolist()
    for rows in [0], [1], [3], [0, 1, 2]:
        pd.testing.assert_frame_equal(score(table.iloc[rows]), whole.iloc[rows], check_dtype=False)


def test_limits_are_flagged_and_impossible_values_get_no_result(panel, score):
    table = subjects(6, 1)[0].assign(IL6=["<20", ">50", -0.5, -999, 99999, 30], CRP=50)
    for calls in score(table), panel.predict(table):
        assert (calls["call"] == "no result").tolist() == [False, False, True, True, True, False]
        words = ["detection limit"] * 2 + ["impossible", "code for missing", "code for missing"]
        assert all(word in flags for word, flags in zip(words, calls["flags"], strict=False))


def test_a_version_1_panel_keeps_its_calls_and_only_flags():
    folder = ROOT / "tests/stored/version_1"
    test = bp.LockedPanel.load(folder / "results/panel.json")
    row = pd.read_csv(folder / "new.csv").dropna().head(1).assign(conc=-999.0)
    result = test.predict(row).iloc[0]
    assert result["score"] == test.formula.score(row, impute=False)[0]
    assert "looks like a code" in result["flags"]


def test_a_faulty_row_is_named_by_its_id(score):
    with pytest.raises(ValueError, match="rows 'S004'"):
        score(subjects(6, 1)[0].assign(CRP=[50, 50, 50, 50, "haemolysed", 50]))


def test_calls_as_a_workbook(score, tmp_path):
    table = subjects(6, 1)[0].assign(SampleID=0, id=["=1+1", *"bcdef"])
    calls = score(table, tmp_path / "calls.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "calls.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type) == ("=1+1", "s")
    assert [cell.value for cell in sheet["B"][1:]] == pytest.approx(calls["score"].tolist())


def test_an_olink_test_keeps_to_its_assays_and_the_vendors_rules(score, tmp_path):
    X, y = simulate(120, 2, (2.0, -1.0))
    ids = [f"S{row:03}" for row in range(120)]
    first = olink_long(X.to_numpy(), ids, ["IL6", "TNF"])
    second = olink_long(-X.to_numpy(), ids, ["IL6", "TNF"], first_assay=5)
    first.to_csv(tmp_path / "study.csv", index=False)
    table = bp.read_table(tmp_path / "study.csv").assign(dx=y)
    cohort = bp.check_study(table, outcome="dx").cohort
    test = locked(cohort.X, y)
    assert test.assay_ids == {"IL6": "OID00001", "TNF": "OID00002"}
    calls = score(first, test=test)
    pd.testing.assert_frame_equal(score(pd.concat([second, first]), test=test), calls)
    with pytest.raises(ValueError, match=r"OID00001.*as OID00005, another assay"):
        score(second, test=test)
    first.loc[:1, "SampleQC"], first.loc[2:3, "SampleType"] = "FAIL", "NEGATIVE_CONTROL"
    denied = score(first, test=test).query("call == 'no result'")["flags"].str.split(";").str[0]
    assert denied.to_dict() == {"S000": "failed Olink's QC", "S001": "control well"}


def test_control_characters_leave_a_figure_valid():
    figure, svg = Figure(), io.StringIO()
    figure.suptitle(plain("IL\x016\x1b\ufffe"))
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(action="ignore"):
        figure.savefig(svg, format="svg")
    assert "IL6" in "".join(ElementTree.fromstring(svg.getvalue()).itertext())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_gives_a_message(tmp_path):
    import resource

    X, y = subjects(80, 0)
    locked(X, y)  # so that the sampler is compiled and cached
    X.assign(dx=y).to_csv(tmp_path / "t.csv", index=False)
    said = command(
        *("run", "t.csv", "--outcome", "dx", "--jobs", "1"),
        status=1,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert "cannot be written" in said
    assert not list(tmp_path.rglob("*.partial.*"))


def test_indicators_logarithms_and_cycles():
    X, y = simulate(200, 2, (1.5, -1.0))
    table = pd.DataFrame({"lfq": 25 + X["m0"], "g_Ct": 28 + X["m1"]})
    table["smokes"] = np.resize([1, 0, 0, 0, 0], 200)
    test = locked(table, y, covariates=["smokes"])
    assert not test.doubts_about_scale(table[table["smokes"] == 1])
    assert "'lfq'" in test.doubts_about_scale(table.assign(lfq=table["lfq"] * np.log(2)))
    assert test.predict(table.head(1).assign(g_Ct=0))["call"].tolist() == ["no result"]


def test_logs_that_lie_within_the_training_range_are_stopped():
    X, y = simulate(200, 2, (1.0, 0.0))
    table = pd.DataFrame({"CRP": np.exp(2.6 + 0.8 * X["m0"])})
    test = locked(table, y)
    assert "'CRP'" in test.doubts_about_scale(np.log2(table))
    assert not any(test.doubts_about_scale(table[y == side]) for side in (0, 1))
