"""A validation as users hold it: the plain result, which can also be drawn and saved."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..base.result import choose_plot
from .results.validation import Validated, ValidatedFormula
from .storage.validation import save_validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Validation(Validated):
    __doc__ = Validated.__doc__

    def plot(self, ax: "Axes | None" = None, kind: str = "calibration") -> "Axes":
        """Draw one of the report's figures.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        kind : str, default="calibration"
            Its name, as in the `figures` folder.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from .report.figures import validation_figures

        return choose_plot(validation_figures(self, ax), kind)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write `report.html`, `validation.json`, the figures, and the tables in each form.

        Parameters
        ----------
        folder : path
            Where to write. It is made if need be.
        overwrite : bool, default=False
            Whether earlier results there may be replaced.
        """
        save_validation(self, Path(folder), overwrite)


class FormulaValidation(ValidatedFormula):
    __doc__ = ValidatedFormula.__doc__

    def plot(self, ax: "Axes | None" = None, kind: str = "test_calibration") -> "Axes":
        """Draw one of the report's figures, named as in the `figures` folder."""
        from .report.figures import formula_validation_figures

        return choose_plot(formula_validation_figures(self, ax), kind)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write `report.html`, `validation.json`, the figures and the tables."""
        save_validation(self, Path(folder), overwrite)
