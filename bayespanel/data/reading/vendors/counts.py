"""Tables of read counts from featureCounts, HTSeq and STAR."""

import re

from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import turn, without_numbers
from ..plain import read_plain, read_turned
from ..sheet import Sheet
from .intensities import add_short_names, file_stem

_FEATURE = ["geneid", "chr", "start", "end", "strand", "length"]
_TOTALS = re.compile(
    r"(?i)(__|X__)(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|no_feature|alignment_not_unique|too_low_aQual|N_(unmapped|multimapping|noFeature|ambiguous)"
)


def _feature_header(grid: Grid) -> int | None:
    return next((n for n, row in enumerate(grid.corner[:5]) if row[:6] == _FEATURE), None)


def _totals_in_rows(grid: Grid) -> bool:
    ends = {*range(len(grid))[:6], *range(len(grid))[-8:]}
    return any(_TOTALS.fullmatch(grid.label(number)) for number in ends)


def _recognises(grid: Grid) -> bool:
    in_columns = any(map(_TOTALS.fullmatch, grid.head[0][:8] + grid.head[0][-8:]))
    return in_columns or _feature_header(grid) is not None or _totals_in_rows(grid)


def _read(export: Export) -> Sheet:
    if (header := _feature_header(export.grid)) is not None:
        sheet = export.table(header, labels=[0], margins=["totals"])
        words = without_numbers(sheet, export.notation)  # from --extraAttributes
        samples = [name for name in sheet.frame.columns[len(_FEATURE) :] if name not in words]
        turn(sheet, export.notation, sheet.frame.iloc[:, 0], samples)
        add_short_names(sheet, "library", list(map(file_stem, samples)))
    elif _totals_in_rows(export.grid):
        if export.grid.head[0][-1].isdigit() and not re.search(
            "(?i)gene|id|^$", export.grid.label(0)
        ):
            raise ValueError("its first row holds counts. Add a header row that names the samples.")
        sheet = read_turned(export)
    else:
        sheet = read_plain(export)
    totals = list(filter(_TOTALS.fullmatch, sheet.frame.columns))
    sheet.note("Set aside (reads that count for no gene)", totals, "total")
    sheet.frame = sheet.frame.drop(columns=totals)
    sheet.notes.append("Counts are used as they stand. Normalise them first if depths differ.")
    return sheet


VENDOR = Vendor("a table of read counts", _recognises, _read)
