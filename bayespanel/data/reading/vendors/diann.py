"""DIA-NN's matrices of protein groups, genes or precursors, and its main report."""

import re

from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import spread, turn
from ..sheet import Sheet
from .intensities import RAW_FILE, add_short_names, blank_zeros, file_stem, sample_columns

_ANNOTATIONS = {
    *("proteingroup", "proteinids", "proteinnames", "genes", "firstproteindescription"),
    *("nsequences", "nproteotypicsequences", "proteotypic", "strippedsequence"),
    *("modifiedsequence", "precursorcharge", "precursorid"),
}
_CONTAMINANT = r"cRAP|Cont(am)?_|CON__"  # DIA-NN's own tag, and those of the usual databases
_RUN = re.compile(rf"{RAW_FILE.pattern}|^(/|[a-z]:\\)")
_Q_VALUE = 0.01  # as for DIA-NN's own matrices


def _header(grid: Grid) -> int | None:
    # A matrix of genes has only its runs' files to be known by.
    if "genes" in grid.corner[0]:
        runs = sum(bool(_RUN.search(name)) for name in grid.head[0])
        if 2 * runs > sum(name not in _ANNOTATIONS for name in grid.corner[0]):
            return 0
    return grid.row_with(["proteingroup"], ["proteinids", "proteinnames", "genes", "pgmaxlfq"])


def _from_report(sheet: Sheet, export: Export, protein: str) -> None:
    """The report has a row for each precursor, and repeats its protein group's quantity."""
    run, value = sheet.column("run", "filename"), sheet.column("pgmaxlfq")
    if run is None or value is None:
        raise ValueError("it has no PG.MaxLFQ for each run. Use the pg_matrix file.")
    if q_value := sheet.column("globalpgqvalue"):
        doubtful = export.notation.parse(sheet.frame[q_value]).values > _Q_VALUE
        sheet.drop(doubtful, protein, "protein group", f"global q-value above {_Q_VALUE}")
    sheet.frame = sheet.frame[[run, protein, value]].dropna(subset=protein).drop_duplicates()
    blank_zeros(sheet, [value], export.notation)
    spread(sheet, export.notation, (run, protein, value))


def _read(export: Export) -> Sheet:
    header = _header(export.grid) or 0
    is_report = bool({"run", "filename"} & set(export.grid.corner[header]))
    sheet = export.table(header, margins=["totals"], long=is_report)
    protein = str(sheet.column("proteingroup", "genes"))
    decoys = sheet.matches(sheet.column("decoy"), "1|true") | sheet.matches(protein, "rev_|decoy_")
    sheet.drop(decoys, protein, "protein group", "decoy")
    sheet.drop(sheet.matches(protein, _CONTAMINANT), protein, "protein group", "contaminant")
    if is_report:
        _from_report(sheet, export, protein)
        return sheet
    samples = sample_columns(sheet, export.notation, _ANNOTATIONS)
    blank_zeros(sheet, samples, export.notation)
    turn(sheet, export.notation, sheet.frame[sheet.column("precursorid") or protein], samples)
    add_short_names(sheet, "run", list(map(file_stem, samples)))
    return sheet


VENDOR = Vendor("DIA-NN's output", lambda grid: _header(grid) is not None, _read)
