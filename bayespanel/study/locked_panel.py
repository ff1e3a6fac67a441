"""The locked test as users hold it: the panel, which can also be validated."""

from typing import TYPE_CHECKING, Any

from ..locked.panel import Panel
from .inputs.settings import ValidationSettings

if TYPE_CHECKING:
    from .validation import Validation


class LockedPanel(Panel):
    __doc__ = Panel.__doc__

    def validate(self, table: Any, outcome: str, **options: Any) -> "Validation":  # type: ignore[override]
        """Apply a locked test to subjects of known outcome. Nothing is refitted or recalibrated.

        Parameters
        ----------
        outcome : str
        case, control : label or list of labels, optional
            As in a study. By default the labels that the test was built on.
        id, groups : str, optional
            Columns that name each row, and each row's subject. Repeated IDs count as one subject.
        subgroups : list of str, optional
            Columns within whose levels (or thirds) the error rates are given too.
        prevalence : float, optional
            For predictive values and net benefit; by default this cohort's.
        """
        from .stages.validation import validate_panel  # loads scikit-learn, which scoring does not
        from .validation import Validation

        settings = ValidationSettings.checked(outcome=outcome, **options)
        return Validation(**vars(validate_panel(self, table, settings)))
