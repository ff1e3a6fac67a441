"""Nested confidence sets, in the space of parameters and of risk functions."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from .style import BLUE, PALETTE, RED, axes, legend, plain

_OPACITY = 0.25


def _key(ax: Axes, colour: str, depth: int, label: str) -> None:
    """A legend entry as dark as `depth` overlaid layers."""
    ax.fill([], [], color=to_rgba(colour, 1 - (1 - _OPACITY) ** depth), linewidth=0, label=label)


def nested_sets(
    p_values: pd.DataFrame, levels: list[float], estimate: pd.Series, ax: Axes | None = None
) -> Axes:
    """`levels` run from the widest set to the narrowest."""
    ax = axes(ax, plain(p_values.columns.name), plain(p_values.index.name))
    for depth, level in enumerate(levels, 1):
        ax.contourf(
            p_values.columns,
            p_values.index,
            p_values,
            [1 - level + 1e-6, 2],
            colors=BLUE,
            alpha=_OPACITY,
        )
        _key(ax, BLUE, depth, f"{100 * level:g}%")
    ax.plot(*estimate, "+", color=RED, markersize=10, markeredgewidth=2, label="best fit")
    legend(ax, 5)
    return ax


def nested_bands(bands: Mapping[float, pd.DataFrame], label: str, ax: Axes | None = None) -> Axes:
    widest = next(iter(bands.values()))
    ax = axes(ax, plain(widest.index.name), "Risk", percent="y")
    colour = PALETTE[len(ax.lines) % len(PALETTE)]
    for depth, (level, band) in enumerate(bands.items(), 1):
        ax.fill_between(
            band.index, band["lower"], band["upper"], color=colour, alpha=_OPACITY, linewidth=0
        )
        _key(ax, colour, depth, f"{plain(label, 16)} {100 * level:g}%".strip())
    ax.plot(widest["risk"], color=colour, linewidth=1.2)
    legend(ax, 3)
    return ax
