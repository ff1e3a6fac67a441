"""What a design adds to a study's or a validation's sentences."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...base.messages import listed
from ...base.result import Estimate
from ..inputs.settings import Settings
from .clinical_wording import in_words

_IGNORED = {
    "site": "the sites",
    "matched_set": "the matching",
    "sampling_weight": "the sampling weights",
}
_RANGES = {
    "c_statistic": ("C", ".2f"),
    "r_squared": ("R²", ".2f"),
    "sensitivity": ("sensitivity", ".0%"),
    "specificity": ("specificity", ".0%"),
    "coverage": ("coverage", ".0%"),
}
_SHORTFALLS = {"sensitivity": "cases_missed", "specificity": "controls_called_cases"}


def sample_note(design: Collection[str]) -> str:
    """For the tables that describe the sample. `design` has names of `Outcome.columns`."""
    ignored = [words for name, words in _IGNORED.items() if name in design]
    note = " Those censored before the horizon are left out." * ("time" in design)
    return note + (f" These figures ignore {in_words(ignored)}." if ignored else "")


def _true_spread(table: pd.DataFrame, name: str) -> float:
    """The SD between sites once chance is allowed for (DerSimonian and Laird 1986)."""
    weight = (3.92 / (table[f"{name}_upper"] - table[f"{name}_lower"])) ** 2
    excess = weight @ (table[name] - np.average(table[name], weights=weight)) ** 2 - len(table) + 1
    return float(np.sqrt(max(excess, 0) / (weight.sum() - weight @ weight / weight.sum())))


def _short_of_promise(table: pd.DataFrame, panel: Any) -> list[str]:
    if "coverage" in table:
        short = table["coverage_upper"] < panel.interval.coverage
    else:
        wrong = [
            table[f"{_SHORTFALLS[g.measure]}_lower"] > 1 - g.at_least for g in panel.guarantees
        ]
        short = np.any(wrong, axis=0)
    return table.index[short].tolist()


def across_sites(table: pd.DataFrame, panel: Any, is_left_out: bool) -> list[str]:
    parts: list[str] = []
    for name, (title, spec) in _RANGES.items():
        if name in table and len(known := table.dropna(subset=[name, f"{name}_lower"])) > 1:
            low, high = known[name].min(), known[name].max()
            if high == low:
                parts.append(f"{title} is {low:{spec}} at each")
                continue
            beyond = "" if parts else f" (SD {_true_spread(known, name):{spec}} beyond chance)"
            parts.append(f"{title} runs from {low:{spec}} to {high:{spec}}{beyond}")
    lead = "With each site left out in turn" if is_left_out else "From site to site"
    sentences = [
        f"{lead}, {in_words(parts)}." if parts else "The sites are too small to judge apart."
    ]
    if panel is not None and (short := _short_of_promise(table, panel)):
        sentences.append(
            f"At site {listed(short)} the promised rate is clearly not reached. Such a site needs "
            "its own calibration."
        )
    return sentences


def accuracy(own: Mapping[str, Estimate | Any]) -> str:
    """Of a formula for a continuous outcome."""
    return (
        f"R² is {own['r_squared']:.2f}, the root mean squared error {own['rmse']:.3g} and the "
        f"calibration slope {own['calibration_slope']:.2f}; the interval holds "
        f"{own['coverage']:.1%} of the values."
    )


def model_name(settings: Settings) -> str:
    if settings.time:
        return "a proportional-odds model, with a monotone spline in log time,"
    if settings.matched_sets:
        return "conditional logistic regression"
    return "linear regression" if settings.continuous else "logistic regression"


def design_methods(settings: Settings, has_competing: bool) -> str:
    parts = []
    if settings.time:
        parts.append(
            f"A case had the event by {settings.time} = {settings.horizon:g}. Measures were "
            "weighted by the inverse of the Kaplan-Meier chance of remaining uncensored."
            + " After a competing event a subject stayed at risk until a censoring time drawn "
            "from that estimate." * has_competing
        )
    if settings.matched_sets:
        parts.append(
            "Matched sets stayed whole in every split, and log-likelihood, C and the calibration "
            "slope were computed within them."
        )
    if settings.site:
        parts.append(
            "Sites had normally distributed intercepts, and markers were centred within them. The "
            "final formula has no site term, and was validated by leaving out each site in turn."
        )
    if settings.weights:
        parts.append(
            "Sampling weights entered the fit and every measure, scaled to the precision that "
            "they allow."
        )
    if settings.time or settings.weights:
        parts.append("Those who set a cut-off were first thinned at random to equal weights.")
    return "".join(f" {part}" for part in parts)
