import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayespanel.data.splits import hold_out, make_folds


@given(st.integers(0, 10**6), st.integers(2, 6), st.booleans())
def test_folds_are_stratified_and_keep_subjects_whole(seed, n_folds, grouped):
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(60), rng.integers(1, 4, 60)) if grouped else np.arange(60)
    is_case = subject % 4 == 0
    folds = make_folds(is_case, n_folds, subject if grouped else None, seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(subject)))
    assert np.ptp([is_case[test].sum() for _, test in folds]) <= (3 if grouped else 1)
    assert not any(set(subject[train]) & set(subject[test]) for train, test in folds)
    train, held = hold_out(is_case, 9, subject, rng)
    assert len(set(subject[held])) == len(held) == 9
    assert set(subject[train]) == set(subject) - set(subject[held])


def test_impossible_folds_are_refused():
    is_case = np.arange(40) < 4
    with pytest.raises(ValueError, match=r"4 cases.*at most 4 folds"):
        make_folds(is_case, 10)
    with pytest.raises(ValueError, match="same subject"):
        make_folds(is_case, np.arange(40) % 2, groups=np.arange(40) // 2)
    with pytest.raises(ValueError, match="every subject"):
        make_folds(is_case, [(np.arange(1, 30), np.arange(30, 40))])
