"""Exports as scripts and spreadsheets leave them, and plain tables that only resemble one."""

import numpy as np
import pandas as pd
import pytest
from exports import (
    FILES,
    GROUPS,
    IDS,
    NAMES,
    VALUES,
    as_grid,
    by_marker,
    geo,
    olink_long,
    plain,
    write,
)

import bayespanel as bp
from bayespanel.data.reading.provenance import Provenance

GENES = [["Genes", *(f"{id}.d" for id in IDS)], *by_marker(NAMES)]
WELLS = [["Well", "Sample Name", "Target Name", "CT"]] + [
    [3 * i + j, id, name, VALUES[i, j]] for i, id in enumerate(IDS) for j, name in enumerate(NAMES)
]
TABLES = {name: FILES[name] for name in ("olink_long.csv", "proteinGroups.txt", "pg_matrix.tsv")}
TABLES |= {"counts.tsv": FILES["feature_counts.txt"][1:], "genes.tsv": GENES, "wells.csv": WELLS}


@pytest.fixture
def read(tmp_path):
    return lambda rows, name="t.tsv", **options: bp.read_table(
        write(tmp_path / name, rows), **options
    )


def notes(table):
    return " ".join(Provenance.of(table).notes)


def assert_whole(table):
    names = table[Provenance.of(table).id].astype(str).to_numpy()
    np.testing.assert_allclose(table[NAMES].iloc[np.argsort(names)], VALUES)


@pytest.mark.parametrize("name", TABLES)
def test_a_vendors_columns_may_come_in_any_order_and_after_row_numbers(read, name):
    grid = as_grid(TABLES[name])
    for seed in range(3):
        rows = grid.sample(frac=1, axis=1, random_state=seed).to_numpy().tolist()
        assert_whole(read(rows, name))
    assert_whole(read([[number or "", *row] for number, row in enumerate(rows)], name))


def test_a_signature_may_lie_far_to_the_right(read):
    header, *rows = FILES["proteinGroups.txt"]
    before = [f"Peptides {number}" for number in range(90)]
    annotation = ["#!{Type}N", *["N"] * (89 + len(header))]
    assert_whole(read([before + header, annotation, *([1] * 90 + row for row in rows)]))


@pytest.mark.parametrize(
    "names", [("Sample", "gene", "CT"), ("sample_id", "assay", "CP"), ("id", "Genes", "Vitamin.D")]
)
def test_a_table_of_subjects_is_not_taken_for_a_vendors(read, names):
    rows = [[*names, "a", "b", "note"], *plain()[1:]]
    rows[1][0] = "success"
    table = read(rows)
    assert (table.columns.tolist(), len(table), notes(table)) == (rows[0], 8, "")


@pytest.mark.parametrize(
    ("quantity", "sums", "samples"),
    [
        ("LFQ intensity", [], "EFGHIJLM"),
        ("Reporter intensity corrected", "1234", [f"{c} {e}" for c in "1234" for e in "AB"]),
        ("Reporter intensity", ["count 1 A"], [f"{c} A" for c in "12345678"]),
        ("Intensity", "HLabcd", [f"{c} {e}" for c in "HL" for e in "abcd"]),
    ],
)
def test_maxquants_sums_are_no_samples(read, quantity, sums, samples):
    header = ["Protein IDs", *(f"{quantity} {own}" for own in (*sums, *samples))]
    assert_whole(read([header, *by_marker(NAMES, *["999"] * len(sums))]))


def test_a_count_tables_first_row(read):
    rows = [*by_marker(["gene1", "gene2", "gene3"]), ["__no_feature", *range(8)]]
    with pytest.raises(ValueError, match="first row holds counts"):
        read([["gene0", *range(8)], *rows])
    assert read([["symbol", *range(101, 109)], *rows]).shape == (8, 4)
    assert_whole(read([["Geneid", "Length", *IDS], *by_marker(NAMES, "789")]))


def test_totals_among_sorted_genes_are_no_markers():
    table = pd.DataFrame(VALUES, columns=["a", "N_ambiguous", "z"]).assign(dx=GROUPS)
    assert bp.check_study(table, outcome="dx", case="ill").findings.having("marker") == ["a", "z"]


def test_qpcr_results_among_other_sections(read):
    curves = [["[Amplification Data]"], ["Well", "Cycle", "Rn"], *[[1, 1, 0.5]] * 150, []]
    melting = [[], ["[Melt Curve Raw Data]"], ["Well", "Reading", "Temperature", "Fluorescence"]]
    for above in [], curves:
        assert_whole(read([*above, ["[Results]"], *WELLS, *melting, [1, 1, 60, 33]]))
    assert_whole(read([["Sample", "Gene", "Ct Mean"], *(row[1:] for row in WELLS[1:])]))


def test_only_replicates_are_averaged(read):
    rows = [["Sample", "Gene", "Ct", "Visit"], ["a", "g", 20, 1], ["a", "g", 30, 2]]
    with pytest.raises(ValueError, match="'a' differ in 'Visit'"):
        read(rows)
    assert read(rows, keep_rows={"Visit": "2"}, long_columns=rows[0][:3])["g"].tolist() == [30]
    assert "cycles apart: 1 sample ('a')" in notes(read([row[:3] for row in rows]))
    assert read([rows[0][:3], ["a", "g", 30], ["a", "g", ">40"]])["g"].tolist() == [30]


def test_a_missing_code_leaves_bio_rads_non_detects_alone(read):
    rows = [["Content", "Sample", "Target", "Cq"], ["Unkn", "a", "g", ""], ["Unkn", "b", "g", -9]]
    table = read([*rows, ["Unkn", "c", "g", 25]], missing_codes=[-9])
    assert table["g"].fillna("gap").tolist() == ["Undetermined", "gap", 25]


def xponent(names, value=5):
    wells = ([number, name, value] for number, name in enumerate(names))
    return [["Program", "xPONENT"], ["DataType:", "Result"], ["Location", "Sample", "IL6"], *wells]


@pytest.mark.parametrize(
    ("names", "n_samples"),
    [("Control7 Control8", 2), ("Control1 Control10", 2), ("A B S", 3), ("Control1 B S p1", 1)],
)
def test_a_studys_series_of_names_are_no_luminex_controls(read, names, n_samples):
    assert len(read(xponent(names.split()))) == n_samples


def test_an_empty_luminex_block_is_refused(read):
    with pytest.raises(ValueError, match="'Result' is empty"):
        read(xponent(IDS, "NaN"))


def test_every_geo_characteristic_is_kept(read):
    traits = [("ch1", "sample: serum"), ("ch1", "group: x"), ("ch1", "old"), ("ch2", "dye: Cy5")]
    added = [[f"!Sample_characteristics_{channel}", *[cell] * 8] for channel, cell in traits]
    table = read(geo()[:5] + added + geo()[5:])
    assert (table["sample"].tolist(), table["group"].tolist()) == (IDS, GROUPS)
    kept = table.loc[0, ["sample label", "group 2", "characteristic", "dye"]]
    assert kept.tolist() == ["serum", "x", "old", "Cy5"]


def test_long_tables_with_no_data_or_mixed_units(read):
    frame = olink_long().astype(object).assign(Unit="pg/mL")
    frame.loc[0, "NPX"], frame.loc[1, "Unit"] = "No Data", "ng/mL"
    with pytest.warns(UserWarning, match=r"'Unit' differs by row: 1 marker \('TNF'\)"):
        assert np.isnan(read([list(frame), *frame.to_numpy()])["IL6"][0])


@pytest.mark.parametrize("cell", ["12.3a", "5 H", "haemolysed", "Inf"])
def test_a_first_sample_with_a_faulty_cell_is_no_row_of_units(read, cell):
    assert len(read([["id", "a"], ["Ann", cell], ["Bo", 1], ["Cy", 2]])) == 3


@pytest.mark.parametrize("units", [("text", "years"), ("", "0-10"), ("Unit", "10^9/L")])
def test_rows_of_units(read, units):
    assert len(read([["id", "a"], units, ["Bo", 1], ["Cy", 2]])) == 2


def test_closing_rows(read):
    rows = [[row[0], *row[2:5]] for row in plain()]
    figures = [["Mean", *VALUES.mean(0)], ["SD", *VALUES.std(0, ddof=1)], ["Max", *VALUES.max(0)]]
    assert len(read(rows + figures)) == 8
    assert len(read(rows + figures[2:])) == 9
    assert len(read([*plain(), ["Sum", "ill", "", "", "", ""]])) == 9
    named = [[f"Pt {row[0]}", *row[1:]] for row in plain()]
    with pytest.raises(ValueError, match="has 3 cells"):
        read([*named[:-1], named[-1][:3]])


def test_thousands_in_a_workbooks_text_are_asked_about(read):
    rows = [["id", "a", "b"], ["x", "985", "1,5"], ["y", "1.055", "2,5"]]
    with pytest.raises(ValueError, match="--decimal"):
        read(rows, "t.xlsx")
    assert read(rows, "t.xlsx", decimal=",")["a"].tolist() == [985, 1055]


def test_padded_ids_beside_names_still_join(read, tmp_path):
    ids = [f"{number:03}" for number in range(1, 8)] + ["pool"]
    sheet = write(tmp_path / "sheet.csv", [["id", "dx"], *zip(ids, GROUPS, strict=True)])
    table = read([["m", *ids], *by_marker(NAMES)], layout="markers-in-rows", samples=sheet)
    assert table["dx"].tolist() == GROUPS


def test_an_olink_assay_without_a_name_goes_by_its_id(read):
    rows = [["" if cell == "IL6" else cell for cell in row] for row in FILES["olink_wide.xlsx"]]
    np.testing.assert_array_equal(read(rows)["OID00001"], VALUES[:, 0])
