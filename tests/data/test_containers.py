import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from exports import NAMES, VALUES, plain, text

import bayespanel as bp
from bayespanel.data.reading.containers import unpacking
from bayespanel.data.reading.provenance import Provenance

TABLE = pd.DataFrame(plain()[1:], columns=plain()[0])


def assert_plain(table):
    pd.testing.assert_frame_equal(table, TABLE, check_dtype=False, check_column_type=False)


def workbook(rows=None):
    book = openpyxl.Workbook()
    for row in rows or plain():
        book.active.append(row)
    return book, book.active


def read_book(tmp_path, book):
    book.save(tmp_path / "t.xlsx")
    table = bp.read_table(tmp_path / "t.xlsx")
    return table, " ".join(Provenance.of(table).notes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["µg/L", "°C ±", "Protéine “C”", "€"])
def test_text_as_excel_saves_it(tmp_path, encoding, name):
    (tmp_path / "t.txt").write_bytes(f"{name}\tb\r\n1\t2\r\n".encode(encoding))
    assert bp.read_table(tmp_path / "t.txt").to_dict("list") == {name: [1], "b": [2]}


def test_a_byte_order_mark_under_a_stated_encoding(tmp_path):
    (tmp_path / "t.csv").write_text(text(plain()), "utf-8-sig")
    assert_plain(bp.read_table(tmp_path / "t.csv", encoding="utf-8"))


def test_old_excel(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for i, row in enumerate(plain()):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(tmp_path / "t.xls")
    assert_plain(bp.read_table(tmp_path / "t.xls"))


def test_spss_stata_and_sas_with_their_labels_and_missing_codes(tmp_path):
    coded = TABLE.assign(group=[1, 2] * 4)
    labels = {"variable_value_labels": {"group": {1: "ill", 2: "well"}}}
    pyreadstat.write_dta(coded, tmp_path / "t.dta", **labels)
    pyreadstat.write_xport(TABLE, tmp_path / "t.xpt")
    for name in "t.dta", "t.xpt":
        assert_plain(bp.read_table(tmp_path / name))
    coded.loc[0, "IL6"] = -99
    pyreadstat.write_sav(coded, tmp_path / "t.sav", missing_ranges={"IL6": [-99]}, **labels)
    table = bp.read_table(tmp_path / "t.sav")
    assert (table["IL6"].isna().sum(), table["group"][0]) == (1, "ill")


def test_what_a_workbook_hides_is_said(tmp_path):
    book, sheet = workbook()
    sheet.row_dimensions[3].hidden = True
    book.create_sheet("lists").sheet_state = "veryHidden"
    for row in plain():
        book["lists"].append(row)
    book.create_sheet("Read me").append(["Exported by the lab"])
    table, notes = read_book(tmp_path, book)
    assert_plain(table)
    assert "hidden rows" in notes


def test_formulas_that_were_never_computed_are_named(tmp_path):
    book, sheet = workbook()
    sheet["C2"] = "=D2/E2"
    with pytest.warns(UserWarning, match="1 formula with no stored result .'C2'"):
        assert np.isnan(read_book(tmp_path, book)[0]["IL6"][0])


def test_merged_labels_and_headers(tmp_path):
    book, sheet = workbook(
        [["id", "group", "Cytokines"], [None, None, *plain()[0][2:]], *plain()[1:]]
    )
    for cells in "A1:A2", "B1:B2", "C1:E1", "F3:F10":
        sheet.merge_cells(cells)
    assert_plain(read_book(tmp_path, book)[0])


def test_a_far_cell_is_refused_but_a_far_format_is_not(tmp_path):
    book, sheet = workbook()
    sheet["XFD1048576"].number_format = "0.0"
    np.testing.assert_array_equal(read_book(tmp_path, book)[0][NAMES], VALUES)
    sheet["XFD1048576"] = 1
    with pytest.raises(ValueError, match="reaches to cell XFD1048576"):
        read_book(tmp_path, book)


def test_too_many_rows_are_refused_while_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_FILE_ROWS", 1000)
    monkeypatch.setattr(unpacking, "_PIECE", 10_000)
    # Reading on to the end would find it damaged.
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10**6)[:-9])
    with pytest.raises(ValueError, match="over 1,000 rows"):
        bp.read_table(tmp_path / "t.csv.gz")


def test_damaged_files_cannot_be_read(tmp_path):
    packed = bytearray(gzip.compress(text(plain()).encode()))
    packed[12:20] = bytes(8)
    (tmp_path / "a.csv.gz").write_bytes(packed)
    workbook()[0].save(tmp_path / "whole.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "whole.xlsx") as whole,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as cut,
    ):
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: 700 if "sheet1" in name else None])
    others = ["c.xlsx", "d.xls", "e.parquet", "f.sav", "g.sas7bdat", "h.zip", "i.csv"]
    for name in others:
        (tmp_path / name).write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))
    for name in "a.csv.gz", "b.xlsx", *others:
        with pytest.raises(ValueError, match=f"{name} cannot be read"):
            bp.read_table(tmp_path / name)
