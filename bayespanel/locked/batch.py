"""A table of new subjects, cut down to a test's own columns."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..data.cells import parse_cells
from ..data.columns import find_columns
from ..data.frames import as_table
from ..data.reading.provenance import Provenance
from ..features.formula import AnyTerm, Formula

_ID_IN_NAME = re.compile(r".* \((OID\d+)\)")


def _by_assay_id(name: str, wanted: str | None, present: Mapping[str, str]) -> str:
    """One protein can be measured by several assays, whose values are not interchangeable."""
    if wanted is None and (match := _ID_IN_NAME.fullmatch(name)):
        wanted = match[1]
    if wanted is None or not present:
        return name
    if wanted not in present:
        others = [id for id, own in present.items() if name.split(" (")[0] == own.split(" (")[0]]
        instead = f" It has that protein as {', '.join(others)}, another assay." * bool(others)
        raise ValueError(
            f"The test needs {name!r} as measured by the assay with OlinkID {wanted}, which the "
            f"table lacks.{instead}"
        )
    return present[wanted]


class Batch(NamedTuple):
    frame: pd.DataFrame  # under the test's names
    cells: list[tuple[AnyTerm, np.ndarray]]
    stated_limits: dict[str, list[int]]  # rows in which reading put a number for one, by column
    failed: list[str]  # for each row: why the vendor rejected its values, if it did

    @classmethod
    def of(cls, table: Any, formula: Formula, assay_ids: Mapping[str, str]) -> Self:
        whole = as_table(table)
        record, names = Provenance.of(whole), formula.columns
        present = {id: name for name, id in record.assay_ids.items() if name in whole.columns}
        wanted = [_by_assay_id(name, assay_ids.get(name), present) for name in names]
        found = find_columns(wanted, whole.columns, "needed by the panel")
        frame = whole[found].set_axis(names, axis=1)
        limits = dict(zip(names, (record.beyond_limit.get(own, []) for own in found), strict=True))
        ids = whole[record.id] if record.failed and record.id in whole.columns else []
        return cls(frame, formula.read(frame), limits, [record.failed.get(id, "") for id in ids])

    def beyond_limit(self, column: str) -> np.ndarray:
        beyond = parse_cells(self.frame[column]).beyond_limit
        beyond[self.stated_limits[column]] = True
        return beyond

    def failures(self) -> np.ndarray:
        """Each row's first flag, if it failed QC on one of these columns."""
        flags = np.full(len(self.frame), "", dtype=object)
        for row in np.flatnonzero(self.frame.isna().any(axis=1)) if self.failed else ():
            flags[row] = self.failed[row] and f"; {self.failed[row]}"
        return flags
