"""Olink's wide form: assays described above the samples, and limits below them."""

import re

import numpy as np
import pandas as pd

from ...columns import bare_name
from ..cleaning import replaced, tidy_name
from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import told_apart
from ..sheet import Sheet
from .olink import CONTROL_ASSAY, drop_control_wells, note_quality

_SAMPLE = "SampleID"
_FOOTER = re.compile(
    r"(plate|max)?lod|missingdatafreq|normali[sz]ation|[lu]loq|assaywarning|lowestquantifiablelevel"
)


def _top_rows(grid: Grid) -> dict[str, int]:
    known = "panel", "assay", "uniprotid", "olinkid", "unit"
    return {row[0]: number for number, row in enumerate(grid.corner[:20]) if row[0] in known}


def _columns(grid: Grid, top: dict[str, int]) -> pd.DataFrame:
    """For each column: its panel, assay and OlinkID, and a name that no other has."""
    rows = {key: list(map(tidy_name, grid.row(number))) for key, number in top.items()}
    columns = pd.DataFrame(
        {name: pd.Series(row, dtype=object) for name, row in rows.items()}
    ).fillna("")
    columns = columns.reindex(columns=["panel", "assay", "olinkid"], fill_value="")
    columns["is_assay"] = columns["olinkid"].str.match(r"(?i)OID\d")
    unnamed = columns["is_assay"] & (columns["assay"] == "")
    columns["assay"] = columns["assay"].mask(unnamed, columns["olinkid"])
    apart = columns["olinkid"].where(columns["is_assay"], columns["panel"])
    names = told_apart(columns["assay"], apart).where(columns["assay"] != "", "")
    again = names.groupby(names).cumcount()
    columns["name"] = names.mask((again > 0) & (names != ""), names + " " + (again + 1).astype(str))
    columns.loc[0, "name"] = _SAMPLE
    return columns


def _read(export: Export) -> Sheet:
    grid, top = export.grid, _top_rows(export.grid)
    columns, body = _columns(grid, top), range(max(top.values()) + 1, len(grid))
    footer = {
        n: bare_name(grid.label(n)) for n in body if _FOOTER.fullmatch(bare_name(grid.label(n)))
    }
    rows = range(body.start, min(footer, default=len(grid)))
    sheet = export.table(
        top["assay"], rows, names=columns["name"].tolist(), labels=[0], ragged=True
    )
    sheet.notes = [note for note in sheet.notes if "empty row" not in note]  # part of the layout
    sheet.note(
        "Skipped under the samples",
        [grid.label(n) for n in body[len(rows) :] if grid.label(n)],
        "row",
    )
    sheet.frame = sheet.frame[sheet.frame.notna().any(axis=1)]
    drop_control_wells(sheet, _SAMPLE)

    internal = columns["is_assay"] & columns["assay"].str.match(CONTROL_ASSAY, case=False)
    sheet.note("Set aside (internal control)", columns["name"][internal], "assay")
    assays = columns[columns["is_assay"] & ~internal]
    frame = sheet.frame.drop(columns=columns["name"][internal])
    failed, warned = np.zeros((2, len(frame), len(assays)), bool)
    checks = columns[columns["assay"].map(bare_name).isin(["qcwarning", "sampleqc"])]
    for name, panel in zip(checks["name"], checks["panel"], strict=True):
        covered = (assays["panel"] == panel) | (panel not in set(assays["panel"]))
        failed |= np.outer(sheet.matches(name, ".*fail"), covered)
        warned |= np.outer(sheet.matches(name, ".*warn"), covered)
    ids = np.repeat(frame[_SAMPLE].to_numpy(dtype=object)[:, None], len(assays), axis=1)
    note_quality(sheet, ids, failed, warned)

    lod = next((dict(enumerate(grid.row(n))) for n, key in footer.items() if "lod" in key), {})
    limits = export.notation.parse([lod.get(j, "") for j in assays.index]).values
    masked = {}
    for name, limit, gaps in zip(assays["name"], limits, failed.T, strict=True):
        masked[name] = frame[name].mask(gaps)
        if (below := export.notation.parse(masked[name]).values < limit).any():
            sheet.beyond_limit[name] = frame.index[below].to_numpy()
    sheet.frame = replaced(frame, masked)
    sheet.assay_ids = dict(zip(assays["name"], assays["olinkid"], strict=True))
    sheet.keys, sheet.descriptors = [_SAMPLE], frame.columns.drop(assays["name"]).tolist()
    return sheet


def _recognises(grid: Grid) -> bool:
    top = _top_rows(grid)
    return {"assay", "olinkid"} <= top.keys() and "oid" in "".join(grid.corner[top["olinkid"]][1:])


VENDOR = Vendor("Olink's wide form", _recognises, _read)
