"""Estimates with their intervals."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .style import BLUE, CASES, CONTROLS, GREY, axes, legend, name_rows, plain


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


def by_group(
    series: Mapping[str, pd.DataFrame],
    groups: Sequence[tuple[str, str]],
    ax: Axes | None = None,
    percent: bool = True,
    line_at: float | None = None,
) -> Axes:
    """A forest plot of one or two measures, with a row for each (column, level) of `groups`.

    A line marks `line_at`, or else each measure's first value.
    """
    ax = axes(ax, "; ".join(series), percent="x" * percent)
    gaps = np.cumsum([0, *(a[0] != b[0] for a, b in pairwise(groups))]) * 0.6
    rows, shifts = np.arange(len(groups)) + gaps, [0] if len(series) == 1 else [-0.16, 0.16]
    styles = [(BLUE, "o")] if len(series) == 1 else [(CASES, "o"), (CONTROLS, "s")]
    for (name, table), shift, (colour, mark) in zip(series.items(), shifts, styles, strict=True):
        limits = table[["lower", "upper"]].where(table["value"].notna())
        ax.hlines(rows + shift, limits["lower"], limits["upper"], color=colour)
        ax.plot(table["value"], rows + shift, mark, color=colour, markersize=5, label=name)
        if line_at is None:
            ax.axvline(table["value"].iloc[0], color=colour, linewidth=1, linestyle=":")
    if line_at is not None:
        ax.axvline(line_at, color=GREY, linewidth=1)
    names = [f"{plain(column, 14)}: {plain(level, 20)}".strip(": ") for column, level in groups]
    ax.set_yticks(rows, names, fontsize=9)
    ax.set_ylim(rows[-1] + 0.6, -0.6)
    if len(series) > 1:
        legend(ax)
    return ax


def _as_ratios(ax: Axes) -> None:
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.set_xlim(min(low, 0.45), max(high, 2.2))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,), numticks=9))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def forest(effects: pd.DataFrame, n_terms: int, ax: Axes | None = None) -> Axes:
    """Odds ratios on a log scale, or plain effects, with covariates set apart from markers."""
    part = f" ({len(effects)} of {n_terms:,} terms)" if n_terms > len(effects) else ""
    value = "odds_ratio" if "odds_ratio" in effects else "effect"
    ax = axes(ax, f"{value.replace('_', ' ').capitalize()} per SD, or per level{part}")
    roles = effects.get("role", pd.Series("marker", effects.index)).to_numpy()
    for role, colour, marker in ("covariate", GREY, "s"), ("marker", BLUE, "o"):
        if (rows := np.flatnonzero(roles == role)).size:
            _points(ax, effects, value, rows, color=colour, marker=marker, label=f"{role}s")
    ax.axvline(int(value == "odds_ratio"), color=GREY, linewidth=1)
    if value == "odds_ratio":
        _as_ratios(ax)
    name_rows(ax, effects.index)
    if len(set(roles)) > 1:
        legend(ax)
    return ax


def histogram(values: pd.Series, label: str, ax: Axes | None = None) -> Axes:
    ax = axes(ax, label, "Draws")
    ax.hist(values, bins=30, color=BLUE, edgecolor="white")
    return ax
