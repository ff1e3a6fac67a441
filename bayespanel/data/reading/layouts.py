"""Bringing a table to one row a sample, joining a sample sheet, and choosing rows."""

import warnings
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ...base.limits import require_within_limits
from ...base.messages import counted, listed
from ..cells import parse_cells
from ..columns import find_columns
from ..frames import as_frame, category_columns
from ..levels import label_key, label_keys
from .cleaning import Sheet

OLINK_COLUMNS = ("SampleID", "Assay", "NPX")
SAMPLE_COLUMN = "sample"  # what the header's names are called once markers in rows are turned


class UnmatchedSamplesWarning(UserWarning):
    """The table and its sample sheet do not list the same IDs."""


def _require_distinct(ids: pd.Series, where: str) -> None:
    if ids.isna().any():
        raise ValueError(f"{ids.name!r} is empty in {counted(ids.isna().sum(), 'row')} of {where}.")
    if len(repeated := ids[ids.duplicated()].unique()):
        raise ValueError(f"{where} lists {listed(repeated)} more than once. Keep one row for each.")


def from_markers_in_rows(sheet: Sheet) -> Sheet:
    """The first column names the markers; columns with no number annotate them and are dropped."""
    names = sheet.frame.iloc[:, 0].astype("string").astype(object)
    _require_distinct(names, "the first column")
    values = sheet.frame.iloc[:, 1:]
    annotations = [
        name
        for name in category_columns(values)
        if np.isnan(parse_cells(values[name]).values).all()
    ]
    frame = values.drop(columns=annotations).set_axis(names).T.infer_objects()
    beyond = sheet.beyond_limit.set_axis(names).T.reindex(frame.index).eq(True)
    notes = [f"Skipped as notes on the markers: {listed(annotations)}."] if annotations else []
    frame = as_frame(frame.rename_axis(index=SAMPLE_COLUMN, columns=None).copy().reset_index())
    return Sheet(frame, beyond.reset_index(drop=True), sheet.notes + notes)


def _marker_names(frame: pd.DataFrame, marker: str) -> pd.Series:
    """Olink runs some assays on several panels; each is then named with its OlinkID."""
    names = frame[marker].astype("string")
    if "OlinkID" in frame:
        shared = frame.groupby(marker)["OlinkID"].transform("nunique") > 1
        names = names.mask(shared, names + " (" + frame["OlinkID"].astype("string") + ")")
    return names.astype(object)


def from_long(sheet: Sheet, columns: Sequence[str]) -> Sheet:
    """Spread (sample, marker, value) rows, keeping the columns that are constant in each sample."""
    frame, notes = sheet.frame, list(sheet.notes)
    sample, marker, value = find_columns(columns, frame.columns, "needed for the long layout")
    if (
        "AssayType" in frame
        and (control := frame["AssayType"].str.contains("ctrl", na=False)).any()
    ):
        notes.append(
            f"Skipped Olink's internal controls: {listed(frame[marker][control].unique(), 3)}."
        )
        frame = frame[~control]
    (rows, samples), (cells, markers) = (
        pd.factorize(frame[sample]),
        pd.factorize(_marker_names(frame, marker)),
    )
    if (rows < 0).any() or (cells < 0).any():
        raise ValueError(
            f"some rows have no {sample!r} or no {marker!r}. Fill them in, or drop them."
        )
    require_within_limits(len(samples), len(markers))
    if (again := pd.Series(rows * len(markers) + cells).duplicated().to_numpy()).any():
        pair = samples[rows[again][0]], markers[cells[again][0]]
        raise ValueError(
            f"sample {pair[0]!r} has more than one value of {pair[1]!r} ({again.sum()} repeats in "
            "all). Give each sample its own ID, or drop the repeated rows."
        )

    def spread(column: pd.Series, empty: object) -> pd.DataFrame:
        wide = np.full(
            (len(samples), len(markers)), empty, float if column.dtype.kind in "iuf" else object
        )
        wide[rows, cells] = column
        return pd.DataFrame(wide, columns=markers).infer_objects()

    others = frame.drop(columns=[marker, value]).groupby(rows)
    constant = [
        name for name, most in others.nunique().max().items() if most <= 1 and name not in markers
    ]
    wide = pd.concat([others[constant].first(), spread(frame[value], np.nan)], axis=1)
    beyond = pd.DataFrame(index=wide.index)
    if value in sheet.beyond_limit:
        beyond = spread(sheet.beyond_limit[value][frame.index], False)
    elif "LOD" in frame and frame["LOD"].dtype.kind == frame[value].dtype.kind == "f":
        beyond = spread(frame[value] < frame["LOD"], False)  # counted, but kept as reported
    return Sheet(wide, beyond, notes, constant)


def _key_columns(
    table: pd.DataFrame, samples: pd.DataFrame, id: str | None, samples_id: str | None
) -> list[str]:
    """By default: the table's first column, and in the sheet its namesake or first column."""
    own = find_columns([id or table.columns[0]], table.columns, "named as the ID")
    namesakes = [name for name in samples.columns if name.casefold() == own[0].casefold()]
    theirs = samples_id or (namesakes or samples.columns)[0]
    return own + find_columns([theirs], samples.columns, "named as the sample sheet's ID")


def joined(sheet: Sheet, samples: Sheet, id: str | None, samples_id: str | None) -> Sheet:
    """Add the sample sheet's columns. A sample that it lacks keeps its row, with gaps."""
    own, theirs = _key_columns(sheet.frame, samples.frame, id, samples_id)
    ids, listed_ids = (
        f[c].convert_dtypes().astype("string")
        for f, c in ((sheet.frame, own), (samples.frame, theirs))
    )
    _require_distinct(ids, "the table")
    _require_distinct(listed_ids, "the sample sheet")
    known, measured = ids.isin(listed_ids).to_numpy(), listed_ids.isin(ids).to_numpy()
    if not known.any():
        raise ValueError(
            f"no ID in {own!r} ({listed(ids, 2)}) is in the sample sheet's {theirs!r} "
            f"({listed(listed_ids, 2)}). Name the two ID columns."
        )
    notes = sheet.notes + samples.notes
    for unmatched, lack in (
        (ids[~known], "not in the sample sheet"),
        (listed_ids[~measured], "not measured"),
    ):
        if len(unmatched):
            notes.append(f"{counted(len(unmatched), 'sample')} {lack}: {listed(unmatched, 20)}.")
            warnings.warn(notes[-1], UnmatchedSamplesWarning, stacklevel=4)
    added = (
        samples.frame.drop(columns=theirs)
        .set_axis(listed_ids)
        .reindex(ids)
        .set_axis(sheet.frame.index)
    )
    shared = added.columns.intersection(sheet.frame.columns)
    for name in shared:
        ours, others = label_keys(sheet.frame[name]), label_keys(added[name])
        if (clash := (ours != others) & ours.notna() & others.notna()).any():
            raise ValueError(
                f"the table and the sample sheet disagree on {name!r} for {listed(ids[clash], 3)}."
            )
    frame = pd.concat([sheet.frame.fillna(added[shared]), added.drop(columns=shared)], axis=1)
    return Sheet(
        frame, sheet.beyond_limit, notes, [*sheet.descriptors, own, *added.columns.drop(shared)]
    )


def filtered(sheet: Sheet, rules: Mapping[str, Sequence[str]], keep: bool) -> Sheet:
    """Keep, or drop, the rows whose value in each column is among those listed. * is a wildcard."""
    for column, patterns in rules.items():
        cells = sheet.frame[find_columns([column], sheet.frame.columns, "named in a row filter")[0]]
        keys, hit = label_keys(cells).fillna(""), np.zeros(len(cells), bool)
        for pattern in patterns:
            glob = label_key(pattern).replace("[", "[[]")
            matches = [key for key in keys.unique() if fnmatchcase(key, glob)]
            if not matches:
                raise ValueError(
                    f"no row has {pattern!r} in {column!r}, which holds {listed(cells.unique())}."
                )
            hit |= keys.isin(matches).to_numpy()
        stays = hit == keep
        rule = f"{column} is {'not ' * keep}{' or '.join(patterns)}"
        note = f"Left out {counted((~stays).sum(), 'row')} where {rule}."
        sheet = Sheet(
            sheet.frame[stays], sheet.beyond_limit[stays], [*sheet.notes, note], sheet.descriptors
        )
    return sheet
