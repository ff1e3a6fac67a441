"""What every locked formula does: it scores a batch, flags it, and seals itself in a file."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from ..base.cautions import caution
from ..base.files import write_text
from ..base.stored import Format, Stored, reading
from ..data.frames import as_frame
from ..data.reading.provenance import Provenance
from ..features.formula import Formula
from ..features.numbers import NumberTerm
from .batch import Batch
from .design import Design
from .fingerprints import Fingerprints
from .lineage import Ancestor, shares_recognised
from .naming import Names, descriptions
from .parts import Lot
from .plausibility import (
    BEYOND_LIMIT,
    ScaleWarning,
    impossible,
    never_negative,
    other_scale,
)
from .spreads import Spread, spreads

FORMAT = Format(2)


class Frozen(Stored):
    """Each kind declares these fields itself, in the order in which its file has them."""

    if TYPE_CHECKING:
        format_version: int = FORMAT.version
        formula: Formula
        cutoff_method: Literal["held-out", "cross-fitted"] | None = None
        design: Design | None = None
        study_values: dict[str, Spread]
        never_negative: list[str] | None = None
        assay_ids: dict[str, str] | None = None
        fingerprints: Fingerprints | None = None
        units: dict[str, str] | None = None
        assay_names: dict[str, str] | None = None
        ancestors: list[Ancestor] | None = None
        lot: Lot | None = None
        examples: list[Any] = []
        sha256: str = ""

    @abstractmethod
    def _results(self, score: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `predict`, but for the flags."""

    @abstractmethod
    def _example(self, **fields: Any) -> Stored: ...

    @classmethod
    @abstractmethod
    def _kind_of(cls, stored: dict[str, Any]) -> Any:
        """The class that reads this file."""

    @staticmethod
    def _from_fit(test: Any, X: Any, halves: np.ndarray) -> dict[str, Any]:
        """The fields that every kind takes from its fitted wrapper."""
        panel: Any = getattr(test, "estimator_", None)
        if not hasattr(panel, "formula_") or getattr(test, "n_splits", 1) != 1:
            raise ValueError("Only one fitted cut-off around a ProjectedClassifier can be locked.")
        frame, formula = as_frame(X), panel.formula_
        if not test.complete_only and not panel.has_result(frame.iloc[test.held_out_rows_]).all():
            raise ValueError(
                "A locked test fills no gaps. Refit with complete_only=True, so that its cut-off "
                "does not."
            )
        known = Provenance.of(frame).assay_ids
        return {
            "written_by": f"bayespanel {version('bayespanel')}",
            "formula": formula,
            "cutoff_method": test.method,
            "design": Design.of(panel.search_.model_),
            "study_values": spreads(formula, frame, halves),
            "never_negative": never_negative(formula, frame, bool(known)),
            "assay_ids": {name: known[name] for name in formula.columns if name in known} or None,
            "fingerprints": Fingerprints.of(formula, frame),
        }

    def sealed(self, **changes: Any) -> Self:
        """With `changes` made, and the examples and checksum brought up to date."""
        panel = self.model_copy(update={"format_version": FORMAT.version} | changes)
        rows = [
            {t.column: t.made_up(position) for t in panel.formula.terms}
            for position in (0.1, 0.5, 0.9)
        ]
        results = (
            panel.predict(pd.DataFrame(rows, index=range(3)))
            .drop(columns="flags")
            .to_dict("records")
        )
        examples = [
            self._example(values=row, **result) for row, result in zip(rows, results, strict=True)
        ]
        panel = panel.model_copy(update={"examples": examples})
        return panel.model_copy(update={"sha256": _checksum(panel.model_dump(mode="json"))})

    def described(
        self, units: Names = None, assay_names: Names = None, table_columns: Collection[str] = ()
    ) -> Self:
        """Seal the test again, with units and assay names.

        Parameters
        ----------
        units : dict, optional
            The unit of each column, as a label. No value is converted.
        assay_names : dict, optional
            The assay behind each column.
        table_columns : collection of str, default=()
            Other columns, whose labels are passed over.

        Returns
        -------
        LockedPanel or LockedFormula
            With a new checksum.
        """
        changes = {}
        for field, new in descriptions(self.columns, units, assay_names, table_columns).items():
            texts = (getattr(self, field) or {}) | new
            changes[field] = {name: texts[name] for name in self.columns if name in texts} or None
        return self.sealed(**changes)

    @property
    def parent_sha256(self) -> str | None:
        """The checksum of the test that this one was recut from, if it was."""
        return self.ancestors[-1].sha256 if self.ancestors else None

    @property
    def columns(self) -> list[str]:
        """Those that a result needs: covariates and markers."""
        return self.formula.columns

    @property
    def markers(self) -> list[str]:
        """The columns that are markers."""
        return [term.column for term in self.formula.terms if term.role == "marker"]

    @property
    def is_proved(self) -> bool:
        """Whether the cut-off was set on held-out subjects."""
        return self.cutoff_method != "cross-fitted"

    @property
    def denies_impossible(self) -> bool:
        """Version 1 lists no `never_negative`, and its calls stand: it only flags such values."""
        return self.never_negative is not None

    @property
    def standing(self) -> str:
        """What a promise rests on, and whom it is for."""
        what = "interval" if "interval" in type(self).model_fields else "cut-off"
        basis = (
            f"The {what} was set on held-out subjects, so this is a guarantee."
            if self.is_proved
            else f"The {what} is cross-fitted, so this is checked by simulation, not proved."
        )
        return " ".join([basis, *(self.design.caveats if self.design else [])])

    def _batch(self, table: Any) -> Batch:
        return Batch.of(table, self.formula, self.assay_ids or {})

    def own_columns(self, table: Any) -> pd.DataFrame:
        return self._batch(table).frame

    def _doubts(self, batch: Batch) -> str:
        found = []
        for term, cells in batch.cells:
            if isinstance(term, NumberTerm) and len(cells) > 1:
                usual, span = self.study_values[term.column], term.training_range
                if measured := self.lot and self.lot.columns.get(term.column):
                    usual, span = measured.spread, measured.range
                *means, sd = dict(usual).values()
                usable = ~batch.beyond_limit(term.column) & ~term.looks_coded(cells)
                if sd and None not in means:
                    found.append(other_scale(term, cells[usable], means, sd, span))
        if not (found := list(filter(None, found))):
            return ""
        return (
            f"This batch seems to be on another scale: {'; '.join(found[:5])}. Check its units, "
            "and whether it is logged."
        )

    def doubts_about_scale(self, table: Any) -> str:
        """Check that these subjects are in the study's units.

        Parameters
        ----------
        table : DataFrame
            One row a subject, with the panel's columns in the study's units.

        Returns
        -------
        str
            Why they seem not to be, or else nothing.
        """
        return self._doubts(self._batch(table))

    def _remarks(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Each row's flags, and whether it has an impossible value."""
        flags, denied = batch.failures(), np.zeros(len(batch.frame), bool)
        for term, cells in batch.cells:
            remarks = term.remarks(cells)
            if isinstance(term, NumberTerm):
                remarks[BEYOND_LIMIT] |= batch.beyond_limit(term.column)
                is_amount = term.column in (self.never_negative or ())
                for remark, rows in impossible(term, cells, is_amount).items():
                    remarks[remark] = rows
                    denied |= rows & self.denies_impossible
            for remark, rows in remarks.items():
                flags[rows] += f"; {term.column} {remark}"
        return flags, denied

    def predict(self, table: Any) -> pd.DataFrame:
        """Score new subjects.

        The call is "no result" if a value is missing or impossible, or a level unknown. A value
        outside the training range or beyond a detection limit is flagged, and still scored. A batch
        that is plainly on another scale raises a `ScaleWarning`.

        Parameters
        ----------
        table : DataFrame
            One row a subject, with the panel's columns in the study's units.

        Returns
        -------
        DataFrame
            Each row's `score`, `risk`, `call` and `flags`. A test from matched sets gives no risk.
            A continuous outcome has a `prediction`, with its `lower` and `upper` limits, and
            `flags`.
        """
        batch = self._batch(table)
        if doubt := self._doubts(batch):
            caution(doubt, ScaleWarning)
        flags, denied = self._remarks(batch)
        score = np.where(denied, np.nan, self.formula.score(batch.frame, impute=False))
        remarks = [flag[2:] for flag in flags]
        return pd.DataFrame(self._results(score) | {"flags": remarks}, batch.frame.index)

    @property
    def lineage(self) -> list[Ancestor]:
        """Its ancestors, and then itself."""
        own = Ancestor(
            sha256=self.sha256, study_values=self.study_values, fingerprints=self.fingerprints
        )
        return [*(self.ancestors or []), own]

    def shares_recognised(self, table: Any, is_case: np.ndarray) -> list[float]:
        """For each of the `lineage`, about what share of these rows were its own subjects."""
        return shares_recognised(self.lineage, self.formula, self._batch(table), is_case)

    def share_of_own_subjects(self, table: Any, is_case: np.ndarray) -> float:
        """About what share of these rows built the test, or set any of its cut-offs."""
        return min(sum(self.shares_recognised(table, is_case)), 1.0)

    def to_json(self) -> str:
        """The text of `panel.json`.

        Returns
        -------
        str
            As `save` writes it.
        """
        return self.model_dump_json(indent=2) + "\n"

    def save(self, path: str | Path) -> None:
        """Write `panel.json`.

        Parameters
        ----------
        path : path
            The file.
        """
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read `panel.json`, refusing one that was edited or that this code scores differently.

        Parameters
        ----------
        path : path
            The file, of this or any earlier version.

        Returns
        -------
        LockedPanel or LockedFormula
            Whichever the file holds.
        """
        with reading(Path(path), "a locked test"):
            stored = FORMAT.read(Path(path))
            panel = cls._kind_of(stored).checked(**stored)
            if _checksum(stored) != panel.sha256:
                raise ValueError("it has been changed since it was locked. Use the original file.")
            for example in panel.examples:
                result = panel.predict(pd.DataFrame([example.values], index=[0])).iloc[0]
                if not example.agrees_with(result):
                    raise ValueError(
                        "its worked examples do not give the results stored with them."
                    )
        return panel


def _checksum(stored: dict[str, Any]) -> str:
    """Of the content, not the layout: numbers count by value, and the keys' order is ignored."""
    content = json.loads(json.dumps(stored | {"sha256": ""}), parse_int=float)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
