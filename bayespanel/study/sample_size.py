"""The answer of `bayespanel plan`: subjects to learn from, and subjects to set a cut-off."""

import math
from itertools import islice

import numpy as np

from ..decision.grey_zone import as_cut
from ..decision.targets import stated_targets
from ..evidence.measures import c_to_lambda_bits
from ..evidence.planning import cases_needed, theoretical_learning_curve


def describe_needs(
    markers: int | None,
    c_statistic: float | None,
    information: float,
    sensitivity: float | None,
    specificity: float | None,
    confidence: float,
    **panel: float,
) -> str:
    targets = stated_targets(sensitivity, specificity, confidence)
    if (markers is None) != (c_statistic is None) or (markers is None and not targets):
        raise ValueError(
            "Give --markers with --c-statistic, or a --sensitivity or --specificity, or all of "
            "them."
        )
    paragraphs = []
    if markers is not None and c_statistic is not None:
        cases = cases_needed(markers, c_statistic, information=information, **panel)
        sizes = np.unique(np.ceil(cases * np.array([0.25, 0.5, 1, 2, 4])).astype(int))
        paragraphs += [
            f"At C = {c_statistic:g} the markers hold Λ = {c_to_lambda_bits(c_statistic):.2f} "
            f"bits. Learning {information:.0%} of it takes {cases:,} cases ({cases / markers:.3g} "
            f"a marker) and {math.ceil(cases * panel['controls_per_case']):,} controls. That is a "
            "best case: the markers are taken to be independent and the spread of effects known.",
            theoretical_learning_curve(sizes, markers, c_statistic, **panel)
            .round(3)
            .reset_index()
            .to_string(index=False),
        ]
    for target in as_cut(targets):
        first, *later = islice(target.steps(), 5)
        paragraphs.append(
            f"Guaranteeing {target} takes {first} {target.protected_class} beyond those learnt "
            f"from. The cut-off is less cautious with {', '.join(map(str, later))}; numbers in "
            "between gain nothing."
        )
    if len(targets) == 2:
        paragraphs.append(f"Together the two guarantees then hold at {confidence:.0%} confidence.")
    return "\n\n".join(paragraphs)
