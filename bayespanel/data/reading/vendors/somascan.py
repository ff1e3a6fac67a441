"""SomaScan's ADAT, read by the vendor's library and filtered as in its `preProcessAdat`."""

import io

import pandas as pd

from ...frames import as_frame
from ..cleaning import blank_codes, tidied
from ..containers.grid import Grid
from ..export import Export, Vendor
from ..sheet import Sheet

_SET_ASIDE = (
    ("sampletype", "(?!sample$)", "control well"),
    ("rowcheck", "flag", "flagged in RowCheck"),
)


def _recognises(grid: Grid) -> bool:
    return grid.separator == "\t" and "^HEADER" in map(grid.label, range(min(len(grid), 3)))


def _read(export: Export) -> Sheet:
    try:
        import somadata
    except ImportError as error:
        raise ValueError("that needs `pip install somadata`, the `somascan` extra.") from error
    text = "\n".join(line for line in export.grid.rows if line.strip())
    try:
        adat = somadata.read_adat(io.StringIO(text))
        ids = adat.columns.get_level_values("SeqId").to_numpy(dtype=object)
    except Exception as error:  # the library lets a damaged file raise anything
        raise ValueError(f"it is not a whole ADAT ({error}).") from error
    reagents = Sheet(adat.columns.to_frame(index=False))
    samples, values = adat.index.to_frame(index=False).apply(tidied), adat.to_numpy(float)
    if not len(values) or pd.isna(values[-1, -1]):
        raise ValueError("it ends early. Fetch it again.")
    # Targets repeat, so each reagent is named with its SeqId.
    names = reagents.frame.get("Target", "") + " (" + pd.Series(ids) + ")"
    used, filtered = pd.Series(True, names.index), export.source.vendor != "none"
    for column, wanted in ("type", "protein$"), ("organism", "human$"):
        if filtered and (name := reagents.column(column)):
            used &= reagents.matches(name, wanted)
    if not used.any():
        raise ValueError("none of its reagents is for a human protein.")
    measured = pd.DataFrame(values[:, used], columns=names[used])
    sheet = Sheet(as_frame(pd.concat([samples, measured], axis=1)), descriptors=list(samples))
    sheet.note("Set aside (not a human protein)", names[~used], "reagent")
    flagged = used & reagents.matches(reagents.column("colcheck"), "flag")
    sheet.note("Kept despite a flag in ColCheck", names[flagged], "reagent")
    sheet.keys = [sample := sheet.column("sampleid") or samples.columns[0]]
    if codes := export.source.missing_codes:
        blank_codes(sheet, codes, export.notation, {sample})
    export.filters.apply(sheet, last=False)
    for column, pattern, reason in _SET_ASIDE if filtered else ():
        sheet.drop_samples(sheet.matches(sheet.column(column), pattern), sample, reason)
    return sheet


VENDOR = Vendor("a SomaScan ADAT", _recognises, _read, is_table=False)
