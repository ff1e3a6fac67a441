"""Figures of how a panel grows."""

import pandas as pd
from matplotlib.axes import Axes

from .style import BLUE, GREY, RED, SKY, axes, legend, name_rows

_MOST_ROWS = 20


def explanatory_power(path: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Explanatory power, with the markers above", percent="x")
    steps = path[path.index > 0].head(_MOST_ROWS)
    ax.plot(
        steps["explanatory_power"].to_numpy(), range(len(steps)), "o-", color=BLUE, markersize=5
    )
    ax.set_xlim(0, 1.03)
    name_rows(ax, (f"{size}. {name}" for size, name in steps["marker"].items()))
    return ax


def performance(path: pd.DataFrame, suggested: int | None, ax: Axes | None = None) -> Axes:
    y = "Cross-validated log-likelihood minus the full model's (bits)"
    ax = axes(ax, "Markers in the panel", y, whole_x=True)
    ax.axhline(0, color=GREY, linewidth=1, linestyle="--", label="full model")
    ax.vlines(path.index, path["delta_full_bits_lower"], path["delta_full_bits_upper"], color=BLUE)
    ax.plot(path["delta_full_bits"], "o-", color=BLUE, markersize=4, linewidth=1, label="panel")
    if suggested is not None:
        point = [suggested], [path["delta_full_bits"][suggested]]
        ax.plot(
            *point,
            "o",
            color=RED,
            markersize=11,
            fillstyle="none",
            markeredgewidth=2,
            label="suggested",
        )
    legend(ax, 3)
    return ax


def stability(frequencies: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = axes(ax, "Share of folds whose panel has it", percent="x")
    shown = frequencies.head(_MOST_ROWS)
    rows = range(len(shown))
    ax.barh(rows, shown["frequency_with_correlates"], 0.7, color=SKY, label="or a close correlate")
    ax.barh(rows, shown["frequency"], 0.7, color=BLUE, label="the marker")
    ax.set_xlim(0, 1.03)
    name_rows(ax, shown.index)
    for label, chosen in zip(ax.get_yticklabels(), shown["in_panel"], strict=True):
        label.set_fontweight("bold" if chosen else "normal")
    legend(ax)
    return ax
