"""How often the shipped test itself makes a call, from the subjects that it was built on.

Most of what parts one test from another is the luck of its cut-off, and the test's own calls show
that exactly. They flatter it, as it was trained on these subjects. Refits that leave some out, and
are cut on the same subjects, measure by how much.
"""

import numpy as np

from ...base.result import Estimate
from ...data.splits import Fold, group_codes
from ...evidence.intervals import Sample, exact_proportion
from ...outcomes.binary import BinaryOutcome


def own_rate(
    outcome: BinaryOutcome,
    member: np.ndarray,
    call: float,
    shipped: np.ndarray,
    refits: list[tuple[Fold, np.ndarray]],
) -> Estimate:
    """Among the `member` rows with a result. Calls are numbers, and NaN for no result."""
    seen, unseen = np.zeros((2, 2, len(member)))
    for fold, calls in refits:
        for tally, rows in (seen, fold.train), (unseen, fold.test):
            tally[:, rows] += calls[rows] == call, ~np.isnan(calls[rows])
    answered = member & ~np.isnan(shipped)
    # Held-out subjects trained no fit, and so flatter none.
    trained = answered & (seen[1] > 0)
    optimism = (seen[0] / seen[1].clip(1) - unseen[0] / unseen[1].clip(1)) * trained
    weight = (sample := Sample.of(outcome.among(answered))).weight
    hits, shares = shipped == call, weight / weight.sum()
    rate = float(np.clip(shares @ (hits - optimism), 0, 1))

    subject = group_codes(outcome.subject, len(member))
    deviations = np.bincount(subject, shares * (optimism - shares @ optimism))
    subjects = sample.trials(hits, answered) if sample.is_weighted else weight.sum()
    binomial = max(rate * (1 - rate), 1 / subjects) / subjects
    trials = float(subjects * binomial / (binomial + deviations @ deviations))
    return exact_proportion(rate * trials, trials, 0.95)
