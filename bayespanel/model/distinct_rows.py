"""One form for all tables that say the same, so that they give the very same draws."""

from dataclasses import replace

import numpy as np

from .engines.problem import Problem

_COLUMNS = 64  # hashed at a time, to bound memory


def _row_keys(problem: Problem) -> np.ndarray:
    """64 bits that depend on a row's values and not on where it stands."""
    outcome, design, rng = problem.outcome, problem.design, np.random.default_rng(0)
    offset = np.zeros(len(outcome)) if outcome.offset is None else outcome.offset
    own = np.column_stack([outcome.response, offset])
    blocks = (design[:, j : j + _COLUMNS] for j in range(0, design.shape[1], _COLUMNS))
    keys = np.zeros(len(design), np.uint64)
    for block in own, *blocks:
        bits = block.view(f"u{block.itemsize}").astype(np.uint64)
        keys += (bits ^ (bits >> np.uint64(29))) @ rng.integers(
            2**64, size=bits.shape[1], dtype=np.uint64
        )
    return keys


def with_distinct_rows(problem: Problem) -> Problem:
    """The rows that have weight, in an order of their own, with equal ones joined."""
    outcome = problem.outcome
    counted = np.flatnonzero(outcome.weight)
    _, firsts, twins = np.unique(
        _row_keys(problem)[counted], return_index=True, return_inverse=True
    )
    rows, weight = counted[firsts], np.bincount(twins, outcome.weight[counted])
    joined = replace(outcome.take(rows), subject=None, counted=None, sample_weight=weight)
    return problem._replace(design=problem.design[rows], outcome=joined)
