"""Figures of what a guarantee costs."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import BLUE, GREY, PALETTE, RED, axes, legend, name_rows, plain


def npc(tables: Mapping[str, pd.DataFrame], other_name: str, ax: Axes | None = None) -> Axes:
    """NPC for each target: against panel size if the candidates are a path, else one row each."""
    names, label = next(iter(tables.values())).index, f"NPC: 1 − {other_name}"
    sizes = [name for name in names if isinstance(name, int | np.integer)]
    by_size = len(sizes) > 1
    ax = (
        axes(ax, "Markers in the panel", label, percent="y", whole_x=True)
        if by_size
        else axes(ax, label, percent="x")
    )
    for number, ((target, table), colour) in enumerate(zip(tables.items(), cycle(PALETTE))):
        shift = 0.15 * (number - (len(tables) - 1) / 2)
        if by_size:
            at, path = np.array(sizes) + shift, table.loc[sizes]
            ax.vlines(at, path["lower"], path["upper"], color=colour, alpha=0.35)
            ax.plot(at, path["npc"], "o-", color=colour, markersize=4, linewidth=1, label=target)
            for (name, value), style in zip(
                table["npc"].drop(sizes).items(), cycle(["--", ":", "-."])
            ):
                shade, shown = (
                    colour if len(tables) > 1 else GREY,
                    plain(name) if number == 0 else None,
                )
                ax.axhline(value, color=shade, linestyle=style, linewidth=1.2, label=shown)
        else:
            at = np.arange(len(table)) + shift
            ax.hlines(at, table["lower"], table["upper"], color=colour)
            ax.plot(table["npc"], at, "o", color=colour, label=target)
            name_rows(ax, names)
    (ax.set_ylim if by_size else ax.set_xlim)(0)
    legend(ax, 3 if len(tables) == 1 else 1)
    return ax


def np_roc_band(
    band: pd.DataFrame,
    protect: str,
    other_name: str,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Call it again with the same `ax` to add another model's band in the next colour."""
    x = f"Promised upper limit on the share of {protect} called wrongly"
    ax = axes(ax, x, other_name.capitalize(), percent="xy")
    colour = PALETTE[len(ax.collections) % len(PALETTE)]
    shown = None if label is None else plain(label)
    ax.fill_between(
        band.index, band["lower"], band["upper"], color=colour, alpha=0.3, linewidth=0, label=shown
    )
    ax.plot(band["lower"], color=colour, linewidth=1.2)
    ax.set(xlim=(0, 0.5), ylim=(0, 1.02))
    if label is not None:
        legend(ax, 3)
    return ax


def risk_coverage(curve: pd.DataFrame, chosen: tuple[float, float], ax: Axes | None = None) -> Axes:
    """The error among those answered against the share answered, marking the rule in use."""
    ax = axes(ax, "Coverage: share given an answer", "Error among those answered", percent="xy")
    ax.plot(curve["coverage"], curve["error"], color=BLUE, label="most confident first")
    ax.plot(*chosen, "o", color=RED, label="this rule")
    ax.set_ylim(bottom=0)
    legend(ax)
    return ax
