import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import public_file

import bayespanel as bp
from bayespanel.base.files import as_written, csv_text
from bayespanel.data.reading.joining import UnmatchedSamplesWarning
from bayespanel.data.reading.provenance import Provenance

CLEAN = "id,group,TNF-α,NA\n007,case,1.5,1234.25\n010,control,,140\n023,None,-0.25,141.5\n"
EXPECTED = pd.DataFrame(
    {"id": ["007", "010", "023"], "group": ["case", "control", "None"]}
    | {"TNF-α": [1.5, np.nan, -0.25], "NA": [1234.25, 140, 141.5]}
)
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Run 12, plate A\n\nExported by the lab,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n010", "\n\n,,,\n010") + ",,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "missing words": CLEAN.replace(",,", ",n/a,"),
    "dash for missing": CLEAN.replace(",,", ",-,"),
    "thousands and true minus": CLEAN.replace("1234.25", '"1,234.25"').replace("-0.25", "−0.25"),
    "row of units": CLEAN.replace("\n007", "\n,,pg/mL,mmol/L\n007"),
    "dashes for units": CLEAN.replace("\n007", "\n,,-,-\n007"),
    "row of totals": CLEAN + "Total,,1.25,1515.75\n",
    "footnote": CLEAN + "\n* below the detection limit\n",
}


def read(tmp_path, text, **options):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return bp.read_table(tmp_path / "table.csv", **options)


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(tmp_path, text):
    pd.testing.assert_frame_equal(read(tmp_path, text), EXPECTED, check_column_type=False)


def test_other_formats(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    EXPECTED.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    for name in "t.csv.gz", "t.zip", "t.xlsx", "t.parquet":
        pd.testing.assert_frame_equal(
            bp.read_table(tmp_path / name), EXPECTED, check_column_type=False
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1234.25", '"1,234"'), "'1,234' in column 'NA'.*decimal"),
        (CLEAN.replace(",,140", ",140"), "'010,control,140' has 3 cells"),
        (CLEAN.replace("1.5", "1,5,5"), "cells"),
        (CLEAN.replace(",NA", ",group"), "More than one column is called 'group'"),
        (CLEAN + CLEAN, "header appears again"),
        ("a,b\n", "no rows"),
        ("", "empty"),
    ],
)
def test_doubtful_files_are_refused_by_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        read(tmp_path, text)


def test_options_settle_what_is_ambiguous(tmp_path):
    assert read(tmp_path, CLEAN.replace("1234.25", '"1,234"'), decimal=".")["NA"][0] == 1234
    (tmp_path / "wide.csv").write_bytes(CLEAN.encode("utf-16-le"))
    with pytest.raises(ValueError, match="encoding"):
        bp.read_table(tmp_path / "wide.csv")
    assert bp.read_table(tmp_path / "wide.csv", encoding="utf-16-le").shape == (3, 4)


def test_a_first_sample_without_numbers_is_not_taken_for_units(tmp_path):
    assert len(read(tmp_path, "id,group,a\ns1,case,failed\ns2,case,2\ns3,control,3\n")) == 3


def test_detection_limits(tmp_path):
    table = read(tmp_path, "a,b\n<0.5,1\n>5000,<LOD\n12.3*,3\n,4\n0,5\n")
    np.testing.assert_array_equal(table["a"], [0.25, 5000, 12.3, np.nan, 0])
    assert table["b"].tolist() == [1, "<LOD", 3, 4, 5]
    assert Provenance.of(table).beyond_limit == {"a": [0, 1, 2], "b": [1]}
    assert Provenance.of(table.iloc[1:]).beyond_limit == {}


def test_layouts_give_one_table(tmp_path):
    wide = read(tmp_path, "sample,a,b\ns1,1.5,2.5\ns2,3.5,\n")
    turned = read(tmp_path, "marker,gene,s1,s2\na,A,1.5,3.5\nb,B,2.5,\n", layout="markers-in-rows")
    long = "sample,assay,value\ns1,a,1.5\ns2,a,3.5\ns1,b,2.5\n"
    spread = read(tmp_path, long, long_columns=("sample", "assay", "value"))
    for table in turned, spread:
        pd.testing.assert_frame_equal(table, wide, check_column_type=False)
    with pytest.raises(ValueError, match="'s1' has more than one value of 'a'"):
        read(tmp_path, long + "s1,a,9\n", long_columns=("sample", "assay", "value"))


def test_sample_sheet_is_joined_by_id(tmp_path):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("age,ID\n51,023\n62,007\n73,999\n")
    with pytest.warns(UnmatchedSamplesWarning) as caught:
        table = read(tmp_path, CLEAN, samples=sheet)
    np.testing.assert_array_equal(table["age"], [62, np.nan, 51])
    assert ["'010'" in str(caught[0].message), "'999'" in str(caught[1].message)] == [True, True]
    sheet.write_text("id,age\n007,1\n007,2\n")
    with pytest.raises(ValueError, match="'007' more than once"):
        read(tmp_path, CLEAN, samples=sheet)


def test_rows_and_columns_are_chosen(tmp_path):
    table = read(
        tmp_path, CLEAN, keep_rows={"Group": ["C*"]}, drop_rows={"id": "010"}, exclude=["tnf*"]
    )
    assert table.to_dict("list") == {"id": ["007"], "group": ["case"], "NA": [1234.25]}
    with pytest.raises(ValueError, match="no row has 'csae'"):
        read(tmp_path, CLEAN, keep_rows={"group": "csae"})


def test_text_cannot_run_in_a_spreadsheet():
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "\t=1", "'=kept", "-1.5", "IL-6"]
    header, *written = csv_text(pd.DataFrame({"=name": cells})).splitlines()
    assert header == "'=name"
    assert [cell[0] == "'" for cell in written] == [True] * 6 + [False] * 2
    assert list(map(as_written, written)) == cells


def export(name, **options):
    return bp.read_table(public_file(f"data/exports/{name}"), **options)


@pytest.mark.parametrize(
    ("name", "options", "shape", "cell"),
    [
        ("debernardi_2020_data.csv", {}, (590, 14), (0, "LYVE1", 0.8932192)),
        ("ovarian_lu2020_censored_strings.csv", {}, (349, 50), (1, "CA125", 2444)),
        ("olink_Example_NPX_Data_3K_long.csv", {}, (2, 2948), (0, "RBP7", -1.7542)),
        ("olink_npx_data_ext.parquet", {}, (1, 18), (0, "MAPT", 0)),
        ("cimcb_GastricCancer_NMR.xlsx", {"sheet": "Data"}, (140, 153), (2, "M2", 10703.2)),
        (
            "cancerseek_NIHMS982921_Tables_S1_to_S11.xlsx",
            {"sheet": "Table S6"},
            (1817, 45),
            (1, "AFP (pg/ml)", 715.308),
        ),
        ("somascan_example_data10.adat", {}, (9, 5013), (0, "CRBB2 (10000-28)", 476.5)),
        ("olink_npx_data1_wide.xlsx", {}, (156, 189), (0, "CHL1", 12.9561425886431)),
        ("nightingale_v1_example.xlsx", {}, (50, 13), (0, "Total-C", 3.8456652896725454)),
        ("metabolon_v1.1_example.xlsx", {}, (100, 107), (1, "met1", 12.49543615)),
        ("metabolon_v1.2_example.xlsx", {}, (100, 110), (0, "1,3-dimethylurate", 26669)),
        ("diann_report.pg_matrix.tsv.gz", {}, (40, 3504), (0, "A0A075B6I0", 19159.2)),
        ("workbench_ST000017_AN000035.txt", {}, (42, 322), (0, "2-OXOADIPATE", 27494)),
        ("qpcr_RELATIVE_example.csv", {}, (4, 22), (0, "CAMK2A", pytest.approx(26.859))),
        ("luminex_CovidOISExPONTENT.csv", {}, (84, 31), (0, "Spike_6P", 20816.5)),
        (
            "sacurine_dataMatrix.tsv",
            {"layout": "markers-in-rows"},
            (183, 110),
            (1, "X.gamma.Glu.Leu.Ile", 4.277148905),
        ),
    ],
)
def test_real_exports(name, options, shape, cell):
    table = export(name, **options)
    assert table.shape == shape
    assert table.at[cell[:2]] == cell[2]
    assert table[cell[1]].dtype == float


def test_real_olink_export_matches_its_wide_form():
    samples = public_file("data/exports/gisby_serum_sample_level.csv")
    table = export("gisby_serum_npx_level.csv", samples=samples)
    wide = pd.read_csv(public_file("data/olink_covid_serum.csv.gz"))
    assert len(table) == 63
    np.testing.assert_array_equal(
        table[wide.columns[4:]].iloc[0].astype(float), wide.iloc[0, 4:].astype(float)
    )
    assert table["Case_Control"][0] == wide["outcome"][0]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\nNA,NA\n3,4\n",
        "a\n1\n2\nNA\n",
        "id,a,b\nS1,-,-\nS2,1,2\nS3,3,4\n",
        "id,a,b\nann,missing,missing\nbob,1,2\ncy,3,4\n",
        "id,a,b\nS1,QNS,QNS\nS2,1,2\nS3,3,4\n",
        "id,a,b\nSite A 001,1,2\nSite A 002,3,4\nSite B 003,,\n",
        "id,a,b\nAlbumin,40,42\nGlobulin,3,4\nTotal,70,75\n",
    ],
)
def test_a_sample_is_never_taken_for_a_blank_units_a_remark_or_a_total(tmp_path, text):
    table = read(tmp_path, text)
    assert (len(table), Provenance.of(table).notes) == (3, [])


def test_empty_rows_are_counted(tmp_path):
    table = read(tmp_path, "a,b\n1,2\n,\n3,4\n")
    assert (len(table), Provenance.of(table).notes) == (2, ["Skipped 1 empty row."])


def test_markers_in_rows_keep_sodium_and_a_sample_that_mostly_failed(tmp_path):
    text = "name,unit,s1,s2\nNa,mM,140,QNS\nK,mM,4,QNS\nCl,mM,100,99\n"
    table = read(tmp_path, text, layout="markers-in-rows")
    assert table.columns.tolist() == ["sample", "Na", "K", "Cl"]
    assert table["sample"].tolist() == ["s1", "s2"]


def test_a_workbooks_numbers_do_not_depend_on_the_decimal_mark(tmp_path):
    cells = pd.DataFrame({"a": [1.234, "<0,5", None, "NA"], "b": [1, 2, None, "NA"]})
    cells.to_excel(tmp_path / "t.xlsx", index=False)
    table = bp.read_table(tmp_path / "t.xlsx", decimal=",")
    np.testing.assert_array_equal(table["a"], [1.234, 0.25, np.nan])
