"""A validation as users hold it: the plain result, which can also be drawn and saved."""

from pathlib import Path
from typing import TYPE_CHECKING

from .results.validation import Validated
from .storage.validation import save_validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Validation(Validated):
    __doc__ = Validated.__doc__

    def plot(self, ax: "Axes | None" = None, kind: str = "calibration") -> "Axes":
        return self.evaluation.plot(ax, kind)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write `report.html`, `validation.json`, the tables and the figures."""
        save_validation(self, Path(folder), overwrite)
