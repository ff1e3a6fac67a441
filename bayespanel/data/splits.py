"""Every fold and split: stratified, seeded, and never dividing one of the `groups`."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..base.messages import listed
from ..runtime.seeds import Seed, spawn_seeds
from .frames import require_aligned


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def group_codes(groups: Any, n_rows: int) -> np.ndarray:
    """A whole number for each row's subject. Without `groups`, each row is its own subject."""
    if groups is None:
        return np.arange(n_rows)
    codes = pd.factorize(np.asarray(groups))[0]
    if len(codes) != n_rows:
        raise ValueError(f"groups has {len(codes)} entries for {n_rows} rows. Give one a row.")
    if (codes < 0).any():
        gaps = listed(np.flatnonzero(codes < 0))
        raise ValueError(f"groups is missing at positions {gaps}. Name every row's subject.")
    return codes


def subjects_of(groups: Any, y: Any) -> np.ndarray | None:
    """The codes of a user's `groups`, if there are any, once they are known to pair with `y`."""
    if groups is None:
        return None
    codes = group_codes(groups, len(y))
    require_aligned(y, groups, "groups")
    return codes


def row_shares(strata: np.ndarray, groups: Any) -> np.ndarray:
    """For each row, one over the number of rows that its subject has in its stratum."""
    if groups is None:
        return np.ones(len(strata))
    kinds = pd.factorize(strata)[0]
    cells = group_codes(groups, len(strata)) * (kinds.max(initial=0) + 1) + kinds
    return 1 / np.bincount(cells)[cells]


def count_subjects(member: np.ndarray, groups: Any) -> int:
    """How many distinct subjects have a row in `member`."""
    return len(np.unique(group_codes(groups, len(member))[member]))


def affordable_folds(is_case: np.ndarray, wanted: int, groups: Any) -> int:
    """`wanted`, or as many folds as the smaller class has subjects."""
    return max(min(wanted, count_subjects(is_case, groups), count_subjects(~is_case, groups)), 2)


def _deal(classes: np.ndarray, codes: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Give each subject, the largest first, to the fold that has least of its kind."""
    # Classes go in order of first appearance, so that folds do not depend on which is the case.
    counts = np.column_stack([np.bincount(codes, classes == name) for name in pd.unique(classes)])
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    order = shuffled[np.lexsort((counts[shuffled].argmax(axis=1), -counts[shuffled].sum(axis=1)))]
    fold_of = np.empty(len(counts), int)
    if len(counts) == len(codes):
        fold_of[order] = np.arange(len(order)) % n_folds
        return fold_of[codes]
    shares, held = counts / counts.sum(axis=0), np.zeros((n_folds, counts.shape[1]))
    for subject in order:
        fold_of[subject] = np.lexsort((held.sum(axis=1), held @ shares[subject]))[0]
        held[fold_of[subject]] += shares[subject]
    return fold_of[codes]


def _random_folds(is_case: np.ndarray, codes: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    for name, member in ("cases", is_case), ("controls", ~is_case):
        if (count := count_subjects(member, codes)) < n_folds:
            advice = f"Use at most {count} folds." if count > 1 else "At least 2 are needed."
            raise ValueError(f"{n_folds} folds cannot each hold one of {count} {name}. {advice}")
    return _deal(is_case, codes, n_folds, seed)


def _folds_by_label(labels: np.ndarray) -> list[Fold]:
    return [
        Fold(np.flatnonzero(labels != label), np.flatnonzero(labels == label))
        for label in np.unique(labels)
    ]


def class_folds(classes: np.ndarray, wanted: int, groups: Any, random_state: Seed) -> list[Fold]:
    """Inner folds for any number of classes: `wanted`, or as many as the smallest class allows."""
    codes = group_codes(groups, len(classes))
    fewest = min(count_subjects(classes == name, codes) for name in np.unique(classes))
    if min(fewest, wanted) < 2:
        raise ValueError("Inner cross-validation needs 2 folds, and so 2 subjects of each class.")
    return _folds_by_label(
        _deal(classes, codes, min(fewest, wanted), spawn_seeds(random_state, 1)[0])
    )


def _given_folds(cv: Any, is_case: np.ndarray, groups: Any) -> list[Fold]:
    if hasattr(cv, "get_n_splits"):
        cv = cv.split(np.zeros((len(is_case), 1)), is_case, groups)
    if not isinstance(cv, Iterable) or isinstance(cv, str):
        raise ValueError("cv takes a number of folds, a fold label for each row, or a splitter.")
    entries = list(cv)
    if entries and np.isscalar(entries[0]):
        if len(entries) != len(is_case) or pd.isna(entries).any():
            raise ValueError(f"cv must give a fold label for each of the {len(is_case)} rows.")
        return _folds_by_label(np.asarray(entries))
    rows = np.arange(len(is_case))
    return [Fold(rows[train], rows[test]) for train, test in entries]


def make_folds(
    is_case: np.ndarray, cv: Any, groups: Any = None, random_state: Seed = 0, repeats: int = 1
) -> list[Fold]:
    """Folds in which every row is tested equally often.

    `cv` is a number of folds, a fold label for each row (a site, say), a scikit-learn splitter,
    or a list of (train, test) positions.
    """
    codes = group_codes(groups, len(is_case))
    if isinstance(cv, int | np.integer) and repeats >= 1:
        seeds = spawn_seeds(random_state, repeats)
        dealt = (_random_folds(is_case, codes, int(cv), seed) for seed in seeds)
        folds = [fold for labels in dealt for fold in _folds_by_label(labels)]
    elif repeats == 1:
        folds = _given_folds(cv, is_case, groups)
    else:
        raise ValueError("repeats must be at least 1, and above 1 it needs cv to be a number.")
    times_tested = np.zeros(len(is_case), int)
    for number, (train, test) in enumerate(folds, 1):
        times_tested[test] += 1
        if np.isin(codes[test], codes[train]).any():
            raise ValueError(
                f"Fold {number} trains and tests on the same subject. Keep each in one."
            )
        if len(np.unique(is_case[train])) < 2:
            raise ValueError(
                f"Fold {number} leaves one class only to train on. Choose other folds."
            )
    if times_tested.min() < max(times_tested.max(), 1):
        raise ValueError("The folds must test every subject, and each equally often.")
    return folds


def hold_out(member: np.ndarray, count: int, groups: Any, rng: np.random.Generator) -> Fold:
    """Test one random `member` row from each of `count` random subjects; train on other subjects.

    The first `count` subjects of a random order are taken, so that a larger count from the same
    generator state holds out the same subjects and more.
    """
    codes = group_codes(groups, len(member))
    rows = rng.permutation(np.flatnonzero(member))
    one_each = rows[np.unique(codes[rows], return_index=True)[1]]
    test = np.sort(rng.permutation(one_each)[:count])
    return Fold(np.flatnonzero(~np.isin(codes, codes[test])), test)


def subsample(
    rows: np.ndarray, share: float, is_case: np.ndarray, groups: Any, seed: int
) -> np.ndarray:
    """A share of each class's subjects among `rows`, at least two. The shares are nested."""
    codes, rng = group_codes(groups, len(is_case))[rows], np.random.default_rng(seed)
    by_class = [rng.permutation(np.unique(codes[is_case[rows] == side])) for side in (False, True)]
    chosen = [subjects[: max(round(share * len(subjects)), 2)] for subjects in by_class]
    return rows[np.isin(codes, np.concatenate(chosen))]


class ThreeWaySplit(NamedTuple):
    train: np.ndarray
    cutoff: np.ndarray  # protected rows, one a subject
    test: np.ndarray  # rows of the other class, one a subject


def three_way_split(
    protected: np.ndarray, others: np.ndarray, count: int, groups: Any, seed: int
) -> ThreeWaySplit:
    """Hold out `count` protected subjects, and half of the `others`.

    If every group has both, as matched sets do, those that set the cut-off also test it.
    """
    rng, codes = np.random.default_rng(seed), group_codes(groups, len(protected))
    first = hold_out(protected, count, groups, rng)
    left = np.isin(np.arange(len(protected)), first.train)
    if np.isin(codes[others], codes[protected]).all() and (others & ~left).any():
        second = hold_out(others & ~left, count, groups, rng)
    else:
        second = hold_out(others & left, count_subjects(others & left, groups) // 2, groups, rng)
    train = np.intersect1d(first.train, second.train)
    if len(second.test) == 0 or not (protected[train].any() and others[train].any()):
        raise ValueError(
            "There are too few subjects to train on, set a cut-off and test it. Add more."
        )
    return ThreeWaySplit(train, first.test, second.test)


def connected(links: list[np.ndarray]) -> np.ndarray | None:
    """One code for all rows that any of the codings joins; -1 joins nothing."""
    from scipy.sparse import coo_array, csgraph

    if not links:
        return None
    n = len(links[0])
    rows = np.concatenate([np.flatnonzero(codes >= 0) for codes in links])
    hubs = np.concatenate([(k + 1) * n + codes[codes >= 0] for k, codes in enumerate(links)])
    graph = coo_array((np.ones(len(rows)), (rows, hubs)), shape=((len(links) + 1) * n,) * 2)
    return pd.factorize(csgraph.connected_components(graph, directed=False)[1][:n])[0]
