"""One look for every figure, set on each axes so that the user's own settings stay as they are."""

import textwrap
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

# Okabe and Ito's palette, which stays distinct under the common colour blindnesses.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
PALETTE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
GREY = "#666666"
CASES, CONTROLS = RED, BLUE
SIZE = (6.0, 4.0)


def plain(text: object, width: int = 32) -> str:
    """A user's text, cut to fit, and safe from being read as a formula."""
    # XML has no way to write a control character.
    text = "".join(filter(str.isprintable, " ".join(str(text).split())))
    text = text if len(text) <= width else f"{text[: width - 9]}…{text[-8:]}"
    # A legend skips labels that start with an underscore.
    return " " * text.startswith("_") + text.replace("$", r"\$")


def axes(ax: Axes | None, x: str, y: str = "", *, percent: str = "", whole_x: bool = False) -> Axes:
    """`ax`, or a new figure's, labelled. `percent` says which of "xy" show shares."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=SIZE, layout="constrained")[1]
    ax.set_xlabel(textwrap.fill(x, 60))
    ax.set_ylabel(textwrap.fill(y, 42))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#E6E6E6", linewidth=0.6)
    ax.set_axisbelow(True)
    for name in percent:
        getattr(ax, f"{name}axis").set_major_formatter(PercentFormatter(1))
    if whole_x:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Label the y axis with one name a row, the first at the top."""
    labels = [plain(name) for name in names]
    ax.set_yticks(range(len(labels)), labels, fontsize=9 if len(labels) <= 15 else 8)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)


def legend(ax: Axes, columns: int = 2) -> None:
    """Above the axes, where it can cover nothing."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize=9,
        borderaxespad=0.2,
    )
