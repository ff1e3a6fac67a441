"""A series matrix from the Gene Expression Omnibus."""

from collections import Counter
from collections.abc import Iterable

from ..cleaning import tidy_name
from ..containers.grid import Grid
from ..export import Export, Vendor
from ..layouts import turn
from ..sheet import Sheet

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"


def _by_name(entries: Iterable[str]) -> dict[str, str]:
    """A name that comes again is numbered."""
    values, seen = {}, Counter[str]()
    for name, _, value in (entry.partition(":") for entry in entries if ":" in entry):
        seen[name := tidy_name(name)] += 1
        values[f"{name} {seen[name]}" if seen[name] > 1 else name] = value
    return values


def named_values(entries: Iterable[Iterable[str]]) -> dict[str, list[object]]:
    """Columns from each sample's `name: value` entries, which may come in any order."""
    samples = list(map(_by_name, entries))
    names = dict.fromkeys(name for sample in samples for name in sample)
    return {name: [sample.get(name) for sample in samples] for name in names}


def _recognises(grid: Grid) -> bool:
    return any(
        grid.label(n).startswith(("!Series_", "!Sample_")) for n in range(min(len(grid), 10))
    )


def _read(export: Export) -> Sheet:
    grid = export.grid
    begin = next((n for n in range(len(grid)) if grid.label(n) == _BEGIN), None)
    end = next((n for n in reversed(range(len(grid))) if grid.label(n) == _END), None)
    if begin is None or end is None:
        raise ValueError(f"it lacks the line {_END}, so it was cut short. Fetch it again.")
    if end <= begin + 2:
        raise ValueError("it describes samples but holds no values. Use the series' own files.")
    sheet = export.table(begin + 1, range(begin + 2, end), labels=[0])
    samples = sheet.frame.columns[1:].tolist()
    rows = [
        (grid.label(n), (grid.row(n)[1:] + [""] * len(samples))[: len(samples)])
        for n in range(begin)
    ]
    kept = {"!Sample_title": "title", "!Sample_source_name_ch1": "source"}
    labels = {kept[label]: list[object](cells) for label, cells in rows if label in kept}
    # Older series have bare words here, and two-colour arrays a second channel.
    traits = [
        [cell if ":" in cell or not cell else f"characteristic: {cell}" for cell in cells]
        for label, cells in rows
        if label.startswith("!Sample_characteristics_ch")
    ]
    labels |= named_values(zip(*traits, strict=True))
    turn(sheet, export.notation, sheet.frame.iloc[:, 0], samples, labels)
    return sheet


VENDOR = Vendor("a GEO series matrix", _recognises, _read)
