"""Tables of read counts from featureCounts, HTSeq and STAR."""

import re

from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import turn
from ..plain import read_plain, read_turned
from ..sheet import Sheet
from .intensities import add_short_names, file_stem, sample_columns

_FEATURE = ["geneid", "chr", "start", "end", "strand", "length"]
_HEADING = re.compile(
    r"(ensembl|entrez|hgnc)?(genes?|features?|transcript|mirna)?(id|name|symbol)?"
)
TOTALS = re.compile(
    r"(?i)(__|X__)(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|no_feature|alignment_not_unique|too_low_aQual|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def _feature_header(grid: Grid) -> int | None:
    """The positions are often cut out, and the length kept for normalising."""
    for number, row in enumerate(grid.corner[:5]):
        if row[:2] == ["geneid", "length"] or all(name in row for name in _FEATURE):
            return number
    return None


def _totals_in_rows(grid: Grid) -> bool:
    ends = {*range(len(grid))[:6], *range(len(grid))[-8:]}
    return any(TOTALS.fullmatch(grid.label(number)) for number in ends)


def _recognises(grid: Grid) -> bool:
    in_columns = any(map(TOTALS.fullmatch, grid.head[0][:8] + grid.head[0][-8:]))
    return in_columns or _feature_header(grid) is not None or _totals_in_rows(grid)


def _read(export: Export) -> Sheet:
    if (header := _feature_header(export.grid)) is not None:
        gene = export.grid.positions(header, ["geneid"])
        sheet = export.table(header, labels=gene, margins=["totals"])
        samples = sample_columns(sheet, export.notation, _FEATURE)
        turn(sheet, export.notation, sheet.frame[sheet.column("geneid")], samples)
        add_short_names(sheet, "library", list(map(file_stem, samples)))
    elif _totals_in_rows(export.grid):
        if export.grid.head[0][-1].isdigit() and not _HEADING.fullmatch(export.grid.corner[0][0]):
            raise ValueError("its first row holds counts. Add a header row that names the samples.")
        sheet = read_turned(export)
    else:
        sheet = read_plain(export)
    totals = list(filter(TOTALS.fullmatch, sheet.frame.columns))
    sheet.note("Set aside (reads that count for no gene)", totals, "total")
    sheet.frame = sheet.frame.drop(columns=totals)
    sheet.notes.append("Counts are used as they stand. Normalise them first if depths differ.")
    return sheet


VENDOR = Vendor("a table of read counts", _recognises, _read)
