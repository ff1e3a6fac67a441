"""Estimates with their intervals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .style import BLUE, GREY, axes, legend, name_rows, plain


def _points(ax: Axes, table: pd.DataFrame, value: str, rows: np.ndarray, **style: Any) -> None:
    if "lower" in table:
        ax.hlines(rows, table["lower"].iloc[rows], table["upper"].iloc[rows], color=style["color"])
    ax.plot(table[value].iloc[rows], rows, linestyle="none", markersize=5, **style)


def intervals(
    table: pd.DataFrame, label: str, ax: Axes | None = None, line_at: float | None = None
) -> Axes:
    """One row for each `value`, with its `lower` and `upper` limits."""
    ax = axes(ax, plain(label, 120))
    _points(ax, table, "value", np.arange(len(table)), color=BLUE, marker="o")
    if line_at is not None:
        ax.axvline(line_at, color=GREY, linewidth=1)
    name_rows(ax, table.index)
    return ax


def forest(effects: pd.DataFrame, n_terms: int, ax: Axes | None = None) -> Axes:
    """Odds ratios on a log scale, with covariates set apart from markers."""
    part = f" ({len(effects)} of {n_terms:,} terms)" if n_terms > len(effects) else ""
    ax = axes(ax, f"Odds ratio per SD, or per level{part}")
    roles = effects.get("role", pd.Series("marker", effects.index)).to_numpy()
    for role, colour, marker in ("covariate", GREY, "s"), ("marker", BLUE, "o"):
        if (rows := np.flatnonzero(roles == role)).size:
            _points(ax, effects, "odds_ratio", rows, color=colour, marker=marker, label=f"{role}s")
    ax.axvline(1, color=GREY, linewidth=1)
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, 0.45), max(high, 2.2))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,), numticks=9))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    name_rows(ax, effects.index)
    if len(set(roles)) > 1:
        legend(ax)
    return ax


def histogram(values: pd.Series, label: str, ax: Axes | None = None) -> Axes:
    ax = axes(ax, label, "Draws")
    ax.hist(values, bins=30, color=BLUE, edgecolor="white")
    return ax
