import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest
from exports import FILES, GROUPS, IDS, NAMES, VALUES, as_grid, by_marker, olink_long, text, write

import bayespanel as bp
from bayespanel.data.reading.provenance import Provenance

SOMA_NAMES = ["IL6 (1000-1)", "TNF-α (1001-1)", "CRP (1002-1)"]
# What the audit must say, and the columns beside the three markers.
EXPECTED = {
    "olink_long.csv": ("Olink", ["SampleID", "SampleType", "AssayType", "SampleQC", "AssayQC"]),
    "olink_wide.xlsx": (
        "control well, 2 rows",
        ["SampleID", "QC Warning (One)", "QC Warning (Two)"],
    ),
    "soma.adat": ("RowCheck): 1 sample ('S09')", ["PlateId", "SampleId", "SampleType", "RowCheck"]),
    "proteinGroups.txt": ("(decoy): 1 protein group", ["sample", "experiment", "P9"]),
    "pg_matrix.tsv": ("(contaminant): 1 protein group", ["sample", "run", "P9"]),
    "qpcr.csv": ("72 wells gave 24 values", ["Omit", "Sample Name", "Task"]),
    "series_matrix.txt": ("GEO", ["sample", "title", "group", "age"]),
    "mwtab.txt": ("Workbench", ["sample", "group", "diet"]),
    "nightingale.xlsx": ("1 sample ('S02')", ["Sample id"]),
    "metabolon.xlsx": ("Metabolon", ["sample", "RUN DAY", "Group"]),
    "xponent.csv": ("('Background0', 'Standard1')", ["Sample"]),
    "feature_counts.txt": ("read counts", ["sample", "library"]),
    "htseq.tsv": ("2 totals", ["sample"]),
    "label_row.csv": ("row of labels", ["sample", "Label"]),
}


def read(tmp_path, name, rows=None, **options):
    return bp.read_table(write(tmp_path / name, rows or FILES[name]), **options)


def notes(table):
    return " ".join(Provenance.of(table).notes)


def read_olink(tmp_path, frame, **options):
    frame.to_csv(tmp_path / "npx.csv", sep=";", index=False)
    return bp.read_table(tmp_path / "npx.csv", **options)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_vendor_is_recognised_and_joins_a_sample_sheet(tmp_path, name):
    sheet = write(
        tmp_path / "sheet.csv", [["who", "dx"], *zip(IDS[::-1], GROUPS[::-1], strict=True)]
    )
    with warnings.catch_warnings(action="error", category=bp.UnmatchedSamplesWarning):
        table = read(tmp_path, name, samples=sheet)
    (said, others), markers = EXPECTED[name], SOMA_NAMES if name == "soma.adat" else NAMES
    expected = VALUES.copy()
    if name == "olink_wide.xlsx":
        expected[7, 2] = np.nan  # only the panel that failed
    np.testing.assert_allclose(table[markers], expected)
    assert table.columns.drop([*markers, "dx"]).tolist() == others
    assert table["dx"].tolist() == GROUPS
    assert said in notes(table)
    plan = bp.check_study(table, outcome="dx", case="ill")
    assert plan.findings.having("marker") == markers


@pytest.mark.parametrize(
    "name", ["series_matrix.txt", "mwtab.txt", "metabolon.xlsx", "label_row.csv"]
)
def test_classes_come_with_the_file_whatever_layout_is_stated(tmp_path, name):
    table = read(tmp_path, name, layout="markers-in-rows")
    assert table.filter(regex="(?i)^(group|label)$").iloc[:, 0].tolist() == GROUPS


@pytest.mark.parametrize("name", ["proteinGroups.txt", "pg_matrix.tsv"])
def test_an_intensity_of_zero_is_a_gap(tmp_path, name):
    table = read(tmp_path, name)
    np.testing.assert_array_equal(table["P9"], [np.nan, *[5] * 7])
    sheet = write(
        tmp_path / "s.csv", [["sample", "dx"], *zip(table["sample"], GROUPS, strict=True)]
    )
    assert read(tmp_path, name, samples=sheet)["dx"].tolist() == GROUPS


def test_diann_report_and_gene_matrix(tmp_path):
    rows = [["Run", "Protein.Group", "Precursor.Id", "PG.MaxLFQ", "Global.PG.Q.Value"]]
    for i, id in enumerate(IDS):
        rows += [[id, n, p, VALUES[i, j], 0.001] for j, n in enumerate(NAMES) for p in "ab"]
    report = read(tmp_path, "report.tsv", [*rows, ["S01", "P9", "c", 5, 0.2]])
    genes = read(tmp_path, "gg.tsv", [["Genes", *(f"{id}.d" for id in IDS)], *by_marker(NAMES)])
    for table in report.iloc[:, 1:], genes.iloc[:, 2:]:
        np.testing.assert_array_equal(table, VALUES)


@pytest.mark.parametrize(
    "names",
    [
        {"SampleID": "sample_id", "OlinkID": "OID", "SampleQC": "QC_Warning", "LOD": "Plate LOD"},
        {"NPX": "Quantified_value", "SampleType": "Sample_Type", "LOD": "LODQuant"},
        {"AssayType": "assay.type", "SampleQC": "SAMPLE QC", "LOD": "MaxLOD"},
    ],
)
def test_olinks_rules_hold_under_any_of_its_column_names(tmp_path, names):
    frame = olink_long().assign(LOD=25.0)
    frame.loc[0, "SampleQC"], frame.loc[4, "SampleQC"] = "FAIL", "WARN"
    wells = olink_long(ids=["PC"]).assign(SampleType="PLATE_CONTROL")
    internal = olink_long(assays=["x"], first_assay=9).assign(AssayType="ext_ctrl")
    table = read_olink(tmp_path, pd.concat([frame, wells, wells, internal]).rename(columns=names))
    expected, record = VALUES.copy(), Provenance.of(table)
    expected[0, 0] = np.nan
    np.testing.assert_array_equal(table.iloc[:, -3:], expected)
    assert table[names.get("SampleQC", "SampleQC")][:3].tolist() == ["FAIL", "WARN", "PASS"]
    assert record.beyond_limit["IL6"] == np.flatnonzero(expected[:, 0] < 25).tolist()
    assert (record.set_aside, list(record.failed)) == ({"PC": "control well"}, ["S01"])
    assert record.assay_ids["TNF"] == "OID00002"


def test_olink_deliveries_blank_types_and_filters_that_match_nothing(tmp_path):
    frame = olink_long(assays=["IL6", "IL6", "NA"]).assign(AssayType=None)
    with zipfile.ZipFile(tmp_path / "delivery.zip", "w") as archive:
        archive.writestr("npx.csv", frame.to_csv(index=False))
        archive.writestr("README.txt", "About")
        archive.writestr("checksum_sha256.txt", "0")
    table = bp.read_table(tmp_path / "delivery.zip", drop_rows={"SampleQC": "FAIL"})
    assert table.columns[-3:].tolist() == ["IL6 (OID00001)", "IL6 (OID00002)", "NA"]
    assert len(table) == 8


def test_a_studys_own_controls_are_no_control_wells(tmp_path):
    frame = olink_long(ids=["Control 1", "control_sample_2", "CONTROL_SAMPLE_A1"])
    table = read_olink(tmp_path, frame.drop(columns="SampleType"))
    assert table["SampleID"].tolist() == ["Control 1", "control_sample_2"]


def test_a_vendors_rules_can_be_declined(tmp_path):
    assert read(tmp_path, "soma.adat", vendor="none").shape == (11, 9)
    assert len(read(tmp_path, "olink_long.csv", vendor="none")) == 24
    assert len(read(tmp_path, "soma.adat", keep_rows={"SampleType": "Sample"})) == 8


def test_luminex_block_is_chosen_by_name(tmp_path):
    np.testing.assert_allclose(read(tmp_path, "xponent.csv", sheet="median")[NAMES], VALUES + 5)
    with pytest.raises(ValueError, match="'Median', 'Net MFI'"):
        read(tmp_path, "xponent.csv", sheet="Count")


def test_a_vendors_workbook_needs_no_sheet_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as book:
        for name in "ScaledImp", "OrigScale":
            rows = as_grid(FILES["metabolon.xlsx"]).replace(VALUES[0, 0], "98,551")
            rows.to_excel(book, sheet_name=name, header=False, index=False)
    table = bp.read_table(tmp_path / "all.xlsx")
    assert (table["IL6"][0], "sheet 'OrigScale'" in notes(table)) == (98551, True)


def test_wells_that_did_not_amplify(tmp_path):
    wells = [("a", "NaN"), ("a", ""), ("b", 30), ("b", "NaN"), ("b", 31), ("c", 25)]
    rows = [["Well", "Target", "Content", "Sample", "Cq"]]
    rows += [[f"A{n}", "g", "Unkn-01", id, cq] for n, (id, cq) in enumerate(wells)]
    table = read(tmp_path, "cfx.csv", rows, keep_rows={"Content": "Unkn*"})
    assert table["g"].tolist() == ["Undetermined", 30.5, 25]
    assert "1 well beyond the limit" in notes(table)
    with pytest.raises(ValueError, match="has 6 cells"):
        read(tmp_path, "cfx.csv", [*rows, ["B1", "g", "Unkn", "c", 25, 5]])
    with pytest.raises(ValueError, match=r"999\.0 cannot be a Ct"):
        read(tmp_path, "cfx.csv", [*rows, ["B1", "g", "Unkn", "c", 999]])


@pytest.mark.parametrize("name", ["series_matrix.txt", "mwtab.txt", "soma.adat"])
def test_a_download_that_was_cut_short_is_refused(tmp_path, name):
    (tmp_path / name).write_text(text(FILES[name], "\t")[: -12 if "adat" in name else -45], "utf-8")
    with pytest.raises(ValueError, match=r"cut short|whole|ends early"):
        bp.read_table(tmp_path / name)
