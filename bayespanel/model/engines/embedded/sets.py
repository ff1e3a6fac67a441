"""The conditional likelihood of matched sets, whose rows are laid out by `by_place_in_set`."""

import numpy as np

from ....outcomes.matched import Conditional
from .arithmetic import bounded_exp, sum_log1p
from .compiler import kernel
from .state import Data


@kernel
def _set_odds(data: Data, eta: np.ndarray) -> float:
    """Write each row's odds against its set's highest, and each set's total of them less 1.

    Returns how far, in all, the cases are below the highest.
    """
    by_set, behind = data.by_set[: data.starts[1]], 0.0
    for s in range(by_set.size):
        by_set[s] = eta[s]
    for place in range(1, data.starts.size - 1):
        run = eta[data.starts[place] : data.starts[place + 1]]
        for s in range(run.size):
            by_set[s] = max(by_set[s], run[s])
    for place in range(data.starts.size - 1):
        run = eta[data.starts[place] : data.starts[place + 1]]
        odds = data.odds[data.starts[place] : data.starts[place + 1]]
        for s in range(run.size):
            odds[s] = bounded_exp(run[s] - by_set[s])
    for s in range(by_set.size):
        behind += by_set[s] - eta[s]
        by_set[s] = -1.0
    for place in range(data.starts.size - 1):
        odds = data.odds[data.starts[place] : data.starts[place + 1]]
        for s in range(odds.size):
            by_set[s] += odds[s]
    return behind


@kernel
def log_likelihood(data: Data, eta: np.ndarray) -> float:
    behind = _set_odds(data, eta)
    return -behind - sum_log1p(data.by_set[: data.starts[1]], 1.0)


@kernel
def set_chances(data: Data, eta: np.ndarray) -> None:
    """Write each row's chance of being its set's case into `data.odds`."""
    _set_odds(data, eta)
    for place in range(data.starts.size - 1):
        odds = data.odds[data.starts[place] : data.starts[place + 1]]
        for s in range(odds.size):
            odds[s] /= 1.0 + data.by_set[s]


@kernel
def stand_in(data: Data, eta: np.ndarray, omega: np.ndarray, kappa: np.ndarray) -> None:
    """Near `eta`, the log-likelihood is about kappa eta - omega eta² / 2; see `Conditional`."""
    set_chances(data, eta)
    excess = data.n_subjects / max(data.n_subjects - data.starts[1], 1)
    for i in range(eta.size):
        omega[i] = excess * data.odds[i] * (1.0 - data.odds[i])
        kappa[i] = data.outcome[i] - data.odds[i] + omega[i] * eta[i]


def conditional_of(data: Data) -> Conditional:
    sets = np.concatenate(list(map(np.arange, np.diff(data.starts))))
    return Conditional(np.resize(sets, len(data.weight)), data.weight > 0)
