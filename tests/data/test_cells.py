"""Cells, levels and layouts that could be misread."""

import numpy as np
import pandas as pd
import pytest
from damage import TRIALS
from exports import GROUPS, IDS, NAMES, VALUES, by_marker, plain, text, write

import bayespanel as bp
from bayespanel.data.cells import parse_cells
from bayespanel.data.frames import category_columns
from bayespanel.data.levels import NO_LEVEL, UNKNOWN_LEVEL, distinct_keys, level_codes
from bayespanel.data.missing_codes import suspected_codes
from bayespanel.data.reading.provenance import Provenance


def read(tmp_path, content, **options):
    (tmp_path / "t.csv").write_bytes(content.encode())
    return bp.read_table(tmp_path / "t.csv", **options)


@pytest.mark.parametrize("trial", TRIALS, ids=lambda trial: trial.__name__)
def test_random_inputs_are_read_or_refused(trial, tmp_path):
    assert "read" in {trial(np.random.default_rng([0, seed]), tmp_path) for seed in range(100)}


@pytest.mark.parametrize("cells", [{2: '"late'}, {2: '"late', 5: 'cold"'}, {2: '"a', 3: '"b'}])
def test_a_stray_quote_never_swallows_rows(tmp_path, cells):
    rows = [[*row[:-1], cells.get(number, row[-1])] for number, row in enumerate(plain())]
    with pytest.raises(ValueError, match=r"line 3 .* stray quote"):
        read(tmp_path, text(rows))


def test_quotes_that_are_in_order(tmp_path):
    table = read(tmp_path, 'id,"a\n(pg)",note\ns1,1,5" tube\ns2,2,"late,\ncold"\n')
    assert table.to_dict("list")["note"] == ['5" tube', "late,\ncold"]
    assert table.columns[1] == "a (pg)"


@pytest.mark.parametrize("cell", ["12.3²", "12¹", "1①", "10³", "1e999", "2½"])
def test_a_mark_never_becomes_a_digit(cell):
    assert parse_cells([cell]).unread.all()


@pytest.mark.parametrize(
    ("content", "decimal"),
    [
        ("a;b\n985;x\n1.055;y\n", ","),
        ("a\tb\n985\tx\n1.055\ty\n", ","),
        ("a;b\n985;x\n1,055;y\n", "."),
    ],
)
def test_thousands_are_asked_about(tmp_path, content, decimal):
    with pytest.raises(ValueError, match=r"'1.055' may have a thousands.*--decimal"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=decimal)["a"].tolist() == [985, 1055]


def test_the_decimal_mark_may_show_late(tmp_path):
    assert read(tmp_path, "a;b\n" + "7;1\n" * 80 + "1,055;2,5\n")["a"][80] == 1.055
    with pytest.raises(ValueError, match="thousands"):
        read(tmp_path, "a;b\n" + "7;1\n" * 80 + "1.055;2\n")


def test_one_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "a\n1,2\n5,6\n", decimal=",").to_dict("list") == {"a": [1.2, 5.6]}
    with pytest.raises(ValueError, match="--decimal"):
        read(tmp_path, "a\n1,2\n5,6\n")


def test_percentages(tmp_path):
    assert read(tmp_path, "a,b\n63.9%,1\n5 %,2\n")["a"].tolist() == [63.9, 5]
    with pytest.raises(ValueError, match="may be a fraction"):
        read(tmp_path, "a,b\n63.9%,1\n0.05,2\n")


def test_which_columns_are_categories(tmp_path):
    columns = {
        "bands": ["<46", ">74", "<46", "46-74"],
        "halves": ["<46", ">=46", "<46", "<46"],
        "verdict": ["Detected", "Not detected", "Not detected", "Not detected"],
        "sparse": ["ND", "n.d.", "ND", "4.5"],
        "bio_plex": ["OOR <", "***", "*0.42", "OOR >"],
    }
    table = read(tmp_path, pd.DataFrame(columns).to_csv(index=False))
    assert category_columns(table) == ["bands", "halves", "verdict"]
    assert table["halves"].tolist() == columns["halves"]
    np.testing.assert_array_equal(
        parse_cells(table["bio_plex"]).values, [-np.inf, np.nan, 0.42, np.inf]
    )


def test_na_can_be_a_level_or_a_marker(tmp_path):
    content = "region,dx,grade\nEU,AD,a\nNA,NA,NA\nAS,HC,b\n"
    assert read(tmp_path, content).iloc[1].isna().tolist() == [False, True, True]
    assert read(tmp_path, content, text_columns="grade")["grade"][1] == "NA"
    turned = read(tmp_path, "marker,s1,s2\nK,1,2\nNA,3,4\n", layout="markers-in-rows")
    assert turned["NA"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("labels", "n_levels"),
    [
        ("AA Aa aa", 3),
        ("A a", 2),
        ("CcDee ccDee", 2),
        ("A/A a/a", 2),
        ("M m F", 2),
        ("no NO No", 1),
    ],
)
def test_case_is_ignored_only_where_it_means_nothing(labels, n_levels):
    assert len(set(distinct_keys(labels.split()))) == n_levels


def test_levels_are_matched_by_case_only_if_they_differ_by_it():
    new = pd.Series(["aa", "Aa", "NA"])
    assert level_codes(new, ["AA", "AG"]).tolist() == [0, 0, NO_LEVEL]
    assert level_codes(new, ["AA", "Aa", "NA"]).tolist() == [UNKNOWN_LEVEL, 1, 2]


def test_declared_codes_are_gaps_but_never_in_ids(tmp_path):
    content = "id,a,b,c\n999,-999.0,<5,x\n2,1.5,-999,refused\n3,999,7,y\n"
    table = read(tmp_path, content, id="id", missing_codes=[-999, 999, "Refused"])
    assert table.isna().sum().tolist() == [0, 2, 1, 1]
    assert "gaps of 4 cells" in Provenance.of(table).notes[0]


def test_ordinary_values_are_not_taken_for_codes():
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(0.3, 0.3 / (0.3 + rng.lognormal(2, 2, 5000)), (60, 5000))
    rounded = [rng.normal(0, 3, (60, 500)).round(), rng.lognormal(4, 1.5, (60, 500)).round()]
    for values in counts, *rounded, rng.choice([-1, 1, 2], (60, 5)):
        assert not suspected_codes(values.astype(float)).any()


def test_options_point_at_any_block(tmp_path):
    rows = [
        ["Report", *"abcdefg"],
        ["", *plain()[0][:5], "", ""],
        ["", "", "", *["pg"] * 3, "", ""],
    ]
    rows += [[1, *row[:5], "", "x"] for row in plain()[1:]] + [["", "SD", "", 1, 2, 3, "", ""]]
    for name in "t.csv", "t.xlsx":
        table = bp.read_table(write(tmp_path / name, rows), header_row=2, values="d4:f11")
        np.testing.assert_array_equal(table.iloc[:, 3:], VALUES)
        assert Provenance.of(table).descriptors == ["column 1", "id", "group"]
        assert "SD 1 2 3" in Provenance.of(table).notes[-1]


def test_options_point_at_markers_in_rows(tmp_path):
    rows = [
        ["no", "name", "mass", *IDS],
        ["", "", "Class", *GROUPS],
        *by_marker("123", NAMES, "789"),
    ]
    options = {"layout": "markers-in-rows", "header_row": 1, "values": "D3", "marker_names": "name"}
    table = bp.read_table(write(tmp_path / "t.xlsx", rows), **options)
    assert (table["sample"].tolist(), table["Class"].tolist()) == (IDS, GROUPS)
    np.testing.assert_array_equal(table[NAMES], VALUES)


def test_a_refusal_shows_the_first_rows_and_the_option(tmp_path):
    with pytest.raises(ValueError, match=r"(?s)header +1: a \| a \| b.*2: x \| y.*--header-row"):
        read(tmp_path, content := "a,a,b\nx,y,z\n1,2,3\n")
    assert read(tmp_path, content, header_row=2).to_dict("list") == {"x": [1], "y": [2], "z": [3]}
    for options in {"header_row": 9}, {"values": "Z2"}, {"values": "A1"}, {"values": "2B"}:
        with pytest.raises(ValueError, match=r"no header|no values at|as in a spreadsheet"):
            read(tmp_path, content, **options)


def test_minus_one_among_logarithms_is_no_code():
    rng = np.random.default_rng(0)
    npx = rng.normal(2, 0.6, (40, 9)).round(1)
    npx[0, :3] = -1, -1, -0.4
    for values in npx, np.log2(rng.poisson(3, (40, 5)) + 0.5).round(2):
        assert not suspected_codes(values).any()


@pytest.mark.parametrize("code", [-1, -9, -99.9, 99998])
def test_codes_are_found_beside_zeros(code):
    values = np.r_[code, code, 0, np.random.default_rng(0).lognormal(2, 0.5, 40)]
    assert np.flatnonzero(suspected_codes(values[:, None])).tolist() == [0, 1]
