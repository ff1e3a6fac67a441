"""Olink's long form. Names and rules follow OlinkAnalyze's `column_name_dict` and `clean_npx`."""

import numpy as np

from ...columns import find_columns
from ..cleaning import as_text
from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import spread, told_apart
from ..sheet import Sheet

_NPX = "npx", "pcnormalizednpx", "ipcnormalizednpx"
_VALUES = *_NPX, "quantifiedvalue", "quantified", "ct"  # in Olink's order of preference
_ASSAY_IDS = "olinkid", "oid"
_LIMITS = {
    "npx": ("lod", "platelod", "maxlod", "lodnpx", "nclod", "fixedlod"),
    "pcnormalizednpx": ("pcnormalizedlod", "ncpcnormalizedlod", "fixedpcnormalizedlod"),
    "ipcnormalizednpx": ("lodipcnormalizednpx",),
    "quantifiedvalue": ("lodquant", "platelod", "lod"),
    "quantified": ("lodquant", "platelod", "lod"),
}
# Older exports have no SampleType. A study's own "Control 3" must not match.
_CONTROL_ID = r"(?-i:CONTROL_SAMPLE|SAMPLE_CONTROL|IPC\b)|(plate|neg|negative)[ _]?c(on)?tro?l"
CONTROL_ASSAY = r"(inc|det|ext|amp)\w* c(on)?tro?l"
FAILED = "failed Olink's QC"


def _header(grid: Grid) -> int | None:
    named = grid.row_with(["sampleid"], ["assay"], _NPX)
    return grid.row_with(["sampleid"], _ASSAY_IDS, _VALUES) if named is None else named


def drop_control_wells(sheet: Sheet, sample: str) -> None:
    kind = sheet.column("sampletype")
    typed = sheet.matches(kind, r"(sample|plate|negative)[ _]?control|control$|calibrator")
    by_name = sheet.matches(sample, _CONTROL_ID) & ~sheet.matches(kind, "sample$")
    sheet.drop_samples(typed | by_name, sample, "control well")


def note_quality(sheet: Sheet, ids: np.ndarray, failed: np.ndarray, warned: np.ndarray) -> None:
    """`failed` and `warned` have an entry for each value, and `ids` its sample."""
    sheet.note(f"Read as gaps ({failed.sum():,} values {FAILED})", ids[failed], "sample")
    sheet.note("Kept despite a warning from Olink's QC", ids[warned], "sample")
    sheet.failed = dict.fromkeys(map(str, ids[failed]), FAILED)


def _read(export: Export) -> Sheet:
    header = _header(export.grid) or 0
    labels = export.grid.positions(header, ["sampleid"], ["assay"])
    sheet = export.table(header, labels=labels, margins=["totals"], long=True)
    ids = sheet.column(*_ASSAY_IDS)
    own = sheet.column("sampleid"), sheet.column("assay") or ids, sheet.column(*_VALUES)
    wanted = export.source.long_columns or map(str, own)
    sample, assay, value = find_columns(wanted, sheet.frame.columns, "needed for the long layout")
    drop_control_wells(sheet, sample)
    internal = sheet.matches(sheet.column("assaytype"), ".*ctrl")
    sheet.drop(internal | sheet.matches(assay, CONTROL_ASSAY), assay, "assay", "internal control")

    sample_qc = sheet.column("sampleqc", "qcwarning")
    assay_qc = sheet.column("assayqc", "assaywarning")
    failed = sheet.matches(sample_qc, ".*fail") | sheet.matches(assay_qc, ".*fail")
    frame = sheet.frame.assign(**{value: sheet.frame[value].mask(failed)})
    note_quality(sheet, frame[sample].to_numpy(), failed, sheet.matches(sample_qc, ".*warn"))
    if sample_qc:  # it differs by panel, and only what is constant in a sample would be kept
        for grade in "warn", "fail":
            graded = frame[sheet.matches(sample_qc, f".*{grade}")]
            if len(graded):
                worst = frame[sample].isin(graded[sample].unique())
                frame[sample_qc] = frame[sample_qc].mask(worst, graded[sample_qc].iloc[0])
    if ids:
        # Olink runs some assays on several panels.
        pairs = frame.groupby([assay, ids], sort=False, dropna=False).ngroup().to_numpy()
        first = frame.iloc[np.unique(pairs, return_index=True)[1]]
        names = told_apart(first[assay], first[ids]).to_numpy()
        known = first[ids].notna().to_numpy()
        sheet.assay_ids = dict(zip(names[known], as_text(first[ids])[known], strict=True))
        frame[assay] = names[pairs]
    warned = frame[assay][sheet.matches(assay_qc, ".*warn")]
    sheet.note("Kept despite a warning from Olink's assay QC", warned, "assay")

    below = None
    limits = next((v for name, v in _LIMITS.items() if sheet.column(name) == value), ())
    if limit := sheet.column(*limits):  # counted, but kept as reported, as Olink advises
        values, lowest = (export.notation.parse(frame[name]).values for name in (value, limit))
        below = values < lowest
    sheet.frame = frame
    spread(sheet, export.notation, (sample, assay, value), beyond_limit=below)
    return sheet


VENDOR = Vendor("an Olink export", lambda grid: _header(grid) is not None, _read, long=True)
