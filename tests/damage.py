"""Random trials of the readers, for the tests and for benchmarks/fuzzing.py.

Each takes a generator and a folder, asserts what must hold, and says "read" or "refused".
"""

import csv
import gzip
import io
import warnings
from functools import cache

import numpy as np
import pandas as pd
from exports import FILES, IDS, plain, text, write

import bayespanel as bp
from bayespanel.data.cells import parse_cells
from bayespanel.data.reading.provenance import Provenance

PIECES = [*'"",,;\t\n\n\r.-+<>=*%e 019|²−é', "NA", "LOD", "ND", "1e999", "1,234", '""', "\u00a0"]
CELLS = ["", "NA", "<5", "5", "0", "-999", "x", "S01", "sample", "Total", "1,5", "FAIL", "TRUE"]


def _pick(rng, items):
    return items[rng.integers(len(items))]


def _read(path, **options):
    """The table, or None for a refusal. That may not rest on a slip of the code's own."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            return bp.read_table(path, **options)
    except ValueError as error:
        if isinstance(error.__cause__, LookupError | TypeError) and not options.get("encoding"):
            raise
        return None


def random_cells(rng, folder):
    cells = ["".join(rng.choice(PIECES, rng.integers(6))) for _ in range(50)]
    notation = _pick(rng, ".,"), bool(rng.integers(2))
    together = parse_cells(cells, *notation)
    alone = [parse_cells([cell], *notation).values[0] for cell in cells]
    np.testing.assert_array_equal(together.values, alone)
    assert np.isfinite(together.values[together.measured]).all()
    assert together.unread[["²" in cell for cell in cells]].all()
    return "read"


def saved_tables(rng, folder):
    """However a table is saved, it is read to the same values or refused."""
    n, separator = rng.integers(1, 70), _pick(rng, ",;\t|")
    values = np.round(rng.lognormal(rng.uniform(0, 8), 1, (n, 3)), rng.integers(5))
    marks = str.maketrans(".,", _pick(rng, [".,", ",."]))
    style = _pick(rng, ["{:.15g}", "{:,.15g}", "{:.2f}"])
    notes = rng.choice(["ok", 'a 5" tube', "late, cold", "two\nlines", "é;ü"], n)
    rows = [["id", "a", "b", "c", "note"]] + [
        [f"S{i}", *(style.format(x).translate(marks) for x in values[i]), notes[i]]
        for i in range(n)
    ]
    file, quoting = io.StringIO(), _pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(file, delimiter=separator, quoting=quoting).writerows(rows)
    content = file.getvalue().encode(_pick(rng, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    (path := folder / "saved.csv").write_bytes(content)
    decimal = ".".translate(marks)
    stated = _read(path, decimal=decimal)
    assert stated["note"].tolist() == notes.tolist()
    np.testing.assert_allclose(stated[["a", "b", "c"]], values, atol=0.0051)
    if (guessed := _read(path)) is None:
        return "refused"
    # Only a file in which no number tells the marks apart is read by its separator's custom.
    if n > 5 and (separator, decimal) != (",", ","):
        pd.testing.assert_frame_equal(guessed, stated, check_dtype=False)
    return "read"


def stray_characters(rng, folder):
    """Whatever is typed into the cells of a table, each sample is read or named."""
    rows = [list(map(str, row)) for row in plain()]
    for _ in range(rng.integers(1, 4)):
        row, j = rows[rng.integers(1, len(rows))], rng.integers(1, 6)
        at = _pick(rng, [0, len(row[j])])
        row[j] = row[j][:at] + _pick(rng, PIECES) + row[j][at:]
    (path := folder / "stray.csv").write_bytes(text(rows).encode())
    if (table := _read(path)) is None:
        return "refused"
    seen = [*table.iloc[:, 0], *" ".join(Provenance.of(table).notes).replace("'", ",").split(",")]
    assert set(IDS) <= set(seen), text(rows)
    return "read"


def edited_exports(rng, folder):
    """Vendors' files with rows and cells lost, repeated or overwritten."""
    name = _pick(rng, list(FILES))
    rows = [list(row) for row in FILES[name]]
    for _ in range(rng.integers(1, 4)):
        i, kind = rng.integers(len(rows)), rng.integers(7)
        j = rng.integers(len(rows[i]) + 1)
        if kind == 0:
            rows = rows[: i + 1]
        elif kind == 1:
            rows[i : i + 1] = [list(rows[i]) for _ in range(_pick(rng, [0, 2]))] or [[]]
        elif kind == 2:
            rows = [row[:j] + row[j + 1 :] for row in rows]
        else:
            rows[i][j : j + 1] = [_pick(rng, CELLS)]
    choices = [{}, {}, {}, {"missing_codes": -999}, {"layout": "markers-in-rows"}]
    choices += [{"header_row": rng.integers(1, 9)}, {"values": f"B{rng.integers(1, 9)}"}]
    choices += [choices[4] | choices[6], {"vendor": "none"}]
    table = _read(write(folder / name, rows), **_pick(rng, choices))
    return "refused" if table is None else "read"


@cache
def _containers():
    table, contents = pd.DataFrame(plain()[1:], columns=plain()[0]), {}
    for suffix, method in (".xlsx", "to_excel"), (".parquet", "to_parquet"), (".dta", "to_stata"):
        getattr(table, method)(content := io.BytesIO())
        contents[suffix] = content.getvalue()
    return contents | {".csv.gz": gzip.compress(text(plain()).encode())}


def damaged_bytes(rng, folder):
    suffix = _pick(rng, list(_containers()))
    content = np.frombuffer(_containers()[suffix], np.uint8).copy()
    content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
    (path := folder / f"damaged{suffix}").write_bytes(content[: _pick(rng, [None, None, -40])])
    try:
        bp.read_table(path)
    except ValueError:
        return "refused"
    return "read"


TRIALS = random_cells, saved_tables, stray_characters, edited_exports, damaged_bytes
