"""A study as users hold it: the plain result, which can also be drawn, saved and reopened."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..base.result import choose_plot
from .locked_panel import LockedFormula, LockedPanel
from .results.study import Study
from .storage.study import read_study, save_study

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class StudyResult(Study):
    __doc__ = Study.__doc__

    panel: LockedPanel | LockedFormula | None

    @classmethod
    def of(cls, study: Study) -> Self:
        kind: Any = LockedFormula if study.record.settings.continuous else LockedPanel
        panel = study.panel and kind(**dict(study.panel))
        return cls(study.record, study.tables, study.model, panel, study.source)

    def plot(self, ax: "Axes | None" = None, kind: str = "performance") -> "Axes":
        """Draw one of the report's figures.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        kind : str, default="performance"
            Its name, as in the `figures` folder.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from .report.figures import study_figures

        return choose_plot(study_figures(self, ax), kind)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write the report, locked test, lab pack, posterior, tables, figures and settings.

        Parameters
        ----------
        folder : path
            Where to write. It is made if need be.
        overwrite : bool, default=False
            Whether earlier results there may be replaced.
        """
        save_study(self, Path(folder), overwrite)


def load_study(folder: str | Path) -> StudyResult:
    """Reopen a results folder. A file that is damaged, or of a newer format, is refused by name.

    Parameters
    ----------
    folder : path
        One that `run_study` or `StudyResult.save` wrote, in this or any earlier version.

    Returns
    -------
    StudyResult
        As it was saved.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> table = X.assign(diagnosis=y)
    >>> quick = {"size": 2, "cv": 3, "npc_splits": 2, "outer_splits": 2, "progress": False}
    >>> study = bp.run_study(table, outcome="diagnosis", case="malignant", **quick)
    >>> study.save("results")
    >>> bp.load_study("results").summary == study.summary
    True
    """
    return StudyResult.of(read_study(Path(folder)))
