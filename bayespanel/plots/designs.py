"""Figures of times to an event, and of a continuous outcome."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import BLUE, CASES, CONTROLS, GREEN, GREY, axes, legend, plain

_MOST_POINTS = 2000


def incidence(curves: pd.DataFrame, time: str, horizon: float, ax: Axes | None = None) -> Axes:
    """One curve for each group in the first level of the index, the lowest risk first."""
    ax = axes(ax, plain(time), "Share who have had the event", percent="y")
    groups = curves.groupby(level=0, sort=False)
    colours = [CONTROLS, CASES] if len(groups) == 2 else cycle([CONTROLS, GREEN, CASES])
    for (name, curve), colour in zip(groups, colours, strict=False):
        label = f"{plain(name, 24)} (n = {curve['at_risk'].iloc[0]:,})"
        times = curve.index.get_level_values(1)
        ax.step(times, curve["incidence"], where="post", color=colour, label=label)
    ax.axvline(horizon, color=GREY, linewidth=1, linestyle=":")
    ax.set_xlim(left=0)
    ax.set_ylim(bottom=0)
    legend(ax)
    return ax


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    shown = np.argsort(x, kind="stable")[:: len(x) // _MOST_POINTS + 1]
    ax.plot(x[shown], y[shown], "o", color=BLUE, alpha=0.4, markersize=3.5, markeredgewidth=0)


def observed_against_predicted(
    predicted: np.ndarray, observed: np.ndarray, ax: Axes | None = None, reach: float | None = None
) -> Axes:
    """`reach` is the half-width of a prediction interval."""
    ax, ends = axes(ax, "Predicted", "Observed"), np.array([predicted.min(), predicted.max()])
    _scatter(ax, predicted, observed)
    ax.plot(ends, ends, color="black", linewidth=1, linestyle="--", label="ideal")
    if reach is not None:
        band = ends - reach, ends + reach
        ax.fill_between(ends, *band, color=GREY, alpha=0.15, linewidth=0, label="interval")
    legend(ax)
    return ax


def errors(predicted: np.ndarray, observed: np.ndarray, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Predicted", "Observed less predicted")
    _scatter(ax, predicted, observed - predicted)
    ax.axhline(0, color="black", linewidth=1, linestyle="--")
    return ax
