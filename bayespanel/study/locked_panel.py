"""The locked test as users hold it: the panel, which can also be validated, recut and packed."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from ..locked.interval import Formulated
from ..locked.panel import Panel
from .inputs.recut_settings import RecutSettings
from .inputs.settings import ValidationSettings

if TYPE_CHECKING:
    from .validation import FormulaValidation, Validation


class LockedPanel(Panel):
    __doc__ = Panel.__doc__

    @classmethod
    def _kind_of(cls, stored: dict[str, Any]) -> Any:
        return LockedFormula if "interval" in stored else LockedPanel

    def validate(self, table: Any, outcome: str, **options: Any) -> "Validation":  # type: ignore[override]
        """Apply a locked test to subjects of known outcome. Nothing is refitted or recalibrated.

        Parameters
        ----------
        table : DataFrame
            One row a subject, with the panel's columns in the study's units.
        outcome : str
            The column of labels.
        **options : dict
            See below.

        Returns
        -------
        Validation
            It prints its summary, and `save` writes its report.

        Other Parameters
        ----------------
        case, control : label or list of labels, optional
            As in a study. By default the labels that the test was built on.
        id, groups : str, optional
            Columns that name each row, and each row's subject. Repeated IDs count as one subject.
        time, competing, matched_sets, site, weights : str, optional
            This cohort's design, as in a study. By default the study's own columns serve, if the
            table has them. The horizon is always the test's.
        comparator : str, optional
            The current test: a column, or a rule such as "CA19_9>37" or "scan=positive".
        subgroups : list of str, optional
            Columns within whose levels (or thirds) the test is judged too. Levels are pooled as in
            "stage: early=I,II; late=III,IV", and numbers cut as in "age: 50,65".
        label_names : dict, optional
            What each label means, for the tables.
        prevalence : float, optional
            For predictive values and net benefit; by default this cohort's.
        real_values : list of float, optional
            Measurements, such as 999, that only look like codes for missing.
        random_state : int, default=0
            The seed of the exact test of fit.
        """
        from .stages.validation import validate_panel  # loads scikit-learn, which scoring does not
        from .validation import Validation

        settings = ValidationSettings.checked(outcome=outcome, **options)
        return Validation(**vars(validate_panel(self, table, settings)))

    def recut(self, table: Any, outcome: str, target: Any = None, **options: Any) -> Self:
        """A new test with the same formula, and a proved cut-off set on these subjects.

        They must be new: any who built this test or an ancestor are refused. Print the new test to
        see who counted, how they were called, and how many values the formula's limits clip.

        Parameters
        ----------
        table : DataFrame
            One row a sample of the new lot or lab.
        outcome : str
            The column of labels.
        target : Sensitivity, Specificity or a pair of them, optional
            By default this test's own.
        **options : dict
            See below.

        Returns
        -------
        LockedPanel
            With this one as its parent.

        Other Parameters
        ----------------
        sensitivity, specificity, confidence : float, optional
            In the place of `target`.
        recalibrate : bool
            Also fit the risk to these subjects. No score or call depends on it.
        prevalence : float, optional
            That to which risks refer; by default this test's.
        case, control, id, groups, time, competing, matched_sets, weights : optional
            As for `validate`.
        random_state : int, default=0
            The seed by which one row of each subject is taken.
        units, assay_names : dict, optional
            By column, where they differ from this test's.
        """
        from .stages.recut import recut_panel  # loads scikit-learn, which scoring does not

        if target is not None:
            from .inputs.objects import settings_from

            if twice := sorted(options.keys() & {"sensitivity", "specificity", "confidence"}):
                raise ValueError(f"Give target or {twice[0]}, not both.")
            stated = settings_from({"outcome": outcome, "target": target})
            options |= stated.model_dump(include={"sensitivity", "specificity", "confidence"})
        return recut_panel(self, table, RecutSettings.checked(outcome=outcome, **options))

    def lab_pack(
        self,
        folder: str | Path,
        *,
        units: Mapping[str, str] | None = None,
        assay_names: Mapping[str, str] | None = None,
        rows: int | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Write `workbook.xlsx` and `procedure.html`.

        Units and assay names are for those that the test does not state. Its checksum stays as it
        is.

        Parameters
        ----------
        folder : path
            Where to write. It is made if need be.
        units : dict, optional
            The unit of each column, as a label. No value is converted.
        assay_names : dict, optional
            The assay behind each column.
        rows : int, optional
            How many samples the workbook takes; by default 200, or fewer for a large panel.
        overwrite : bool, default=False
            Whether an earlier pack may give way. It is kept as `NAME.original.EXT`.

        Returns
        -------
        list of Path
            The files.
        """
        from .storage.lab_pack import save_lab_pack

        return save_lab_pack(self, Path(folder), units, assay_names, rows, overwrite)


class LockedFormula(Formulated):
    __doc__ = Formulated.__doc__

    @classmethod
    def _kind_of(cls, stored: dict[str, Any]) -> Any:
        return LockedPanel._kind_of(stored)

    def validate(self, table: Any, outcome: str, **options: Any) -> "FormulaValidation":  # type: ignore[override]
        """Apply the formula to subjects whose outcome is known. Nothing is refitted.

        Parameters
        ----------
        table : DataFrame
            One row a subject, with the panel's columns in the study's units.
        outcome : str
            The column of outcomes.
        **options : dict
            `id`, `groups`, `site` and `weights`, as for `LockedPanel.validate`.

        Returns
        -------
        FormulaValidation
            With `evaluation`, `tables`, `problems`, `plot` and `save`, as a `Validation` has.
        """
        from .stages.validation import validate_formula
        from .validation import FormulaValidation

        settings = ValidationSettings.checked(outcome=outcome, **options)
        return FormulaValidation(**vars(validate_formula(self, table, settings)))

    def recut(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, as is `lab_pack`."""
        raise ValueError(
            "A formula for a continuous outcome has no cut-off to set again, and no lab pack. Use "
            "predict and validate."
        )

    lab_pack = recut
