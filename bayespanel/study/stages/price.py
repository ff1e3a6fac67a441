"""What each promise would cost these subjects, and what would help a test of little use."""

import numpy as np
import pandas as pd

from ...base.result import Estimate
from ...decision.grey_zone import as_cut
from ...decision.price import LEVELS, Learning, Tradeoff, price_list
from ...decision.targets import Sensitivity, Target
from ...evidence.measures import c_statistic
from ...fitting.design import at_no_site
from ...locked.panel import Panel
from ...outcomes.calls import INDETERMINATE
from ...selection.path import SelectionPath
from ...selection.search import FULL
from ...selection.size import size_by_power
from ..inputs.plan import Plan
from ..inputs.promise import protected_count

LEAST_USEFUL_MARGIN = 0.2  # of Youden's index, which is 0 for a test that calls everyone alike
_NOTICEABLE_GAIN = 0.05


def _size(plan: Plan, path: SelectionPath) -> int | str:
    size = plan.settings.size
    if size == "all":
        return FULL
    return min(size if isinstance(size, int) else size_by_power(path.search), path.sizes[-1])


def price_promises(plan: Plan, path: SelectionPath) -> pd.DataFrame:
    """From the cross-validated scores of a panel as large as the study would choose."""
    size, cohort, lists = _size(plan, path), plan.cohort, []
    unseen, data = path.evaluations[size], path.evaluations[size].data
    seen = path.search.candidate_log_odds(at_no_site(path.search, cohort.X))[size]
    apparent_c = c_statistic(data.sample, seen).value
    # A cut-off is the same for every set, so what counts is the C across them.
    unseen_c = (
        c_statistic(data.sample, data.ranking[0]).value if data.is_matched else unseen.c_statistic
    )
    scores, is_case, _ = data.pooled(data.ranking)
    weight = sum(map(data.sample.as_counts, (data.outcome.is_case, ~data.outcome.is_case)))
    weight = np.tile(weight, data.repeats) / data.repeats
    for target in as_cut(plan.targets) or [Sensitivity(LEVELS[0], plan.settings.confidence)]:
        others = data.sample.subjects(data.outcome.is_case != target.protects_cases)
        counts = max(protected_count(cohort, target), 1), others
        trained = np.multiply(counts, 1 - 1 / plan.n_folds)
        learning = Learning(apparent_c, unseen_c, *trained)
        tradeoff = Tradeoff(scores, is_case, weight, target.protects_cases)
        levels = [target.at(level) for level in sorted({*LEVELS, target.level})]
        lists.append(price_list(tradeoff, learning, levels, *counts))
    return pd.concat(lists)


def _what_would_help(target: Target, rate: float, prices: pd.DataFrame, method: str) -> str:
    own, lowest = prices.loc[target.name], target.at(min(LEVELS[0], target.level))
    options = {
        "with a cross-fitted cut-off": own.loc[(target.level, 1), "cross-fitted"]
        * (method == "held-out"),
        f"by promising {lowest.level:.0%} {target.name}": own.loc[(lowest.level, 1), method]
        * (lowest != target),
        "with four times as many subjects": own.loc[(target.level, 4), method],
    }
    gains = [f"{x:.0%} {how}" for how, x in options.items() if x > rate + _NOTICEABLE_GAIN]
    if not gains:
        return "Neither more subjects nor a lower promise would help much: it needs better markers."
    return f"Expect a {target.other_name} of about {', or '.join(gains)}."


def _youden_index(target: Target, rates: dict[str, Estimate]) -> float:
    """Of one cut-off. Those in a grey zone are on its protected side."""
    names = target.name, target.other_name, f"indeterminate_in_{target.protected_class}"
    return sum(rates[name].value for name in names if name in rates) - 1


def of_little_use(
    plan: Plan, panel: Panel, rates: dict[str, Estimate], prices: pd.DataFrame
) -> list[str]:
    """A problem, if the test does little more than its promise alone would make it do."""
    margins = {target: _youden_index(target, rates) for target in plan.targets}
    target = max(margins, key=margins.__getitem__)
    if margins[target] >= LEAST_USEFUL_MARGIN:
        return []
    rate, everyone = rates[target.other_name], "positive" if target.protects_cases else "negative"
    help_ = _what_would_help(target, rate.value, prices, panel.cutoff_method or "held-out")
    return [
        "The locked test is hardly better than calling everyone "
        f"{INDETERMINATE if len(margins) == 2 else everyone}: its {target.other_name} is "
        f"{rate:.0%}. {help_}"
    ]
