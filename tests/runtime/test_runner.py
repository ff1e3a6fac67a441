import sys
import threading
import time

import pytest

from bayespanel.runtime.runner import Batch, ready, run_tasks, run_together

PATIENCE = 60  # seconds; reached only when a test is about to fail


def run(function, count, n_jobs=None):
    return run_tasks(function, [(number,) for number in range(count)], n_jobs=n_jobs, label="")


def test_inner_tasks_use_the_cores_that_outer_ones_leave_idle():
    all_three = threading.Barrier(3, timeout=PATIENCE)

    def inner(number):
        all_three.wait()
        return number

    assert run(lambda _: run(inner, 3), 1, n_jobs=3) == [[0, 1, 2]]


@pytest.mark.parametrize(("n_jobs", "n_outer"), [(1, 2), (2, 1), (2, 3), (4, 3)])
def test_nested_tasks_keep_their_order_and_never_outnumber_the_cores(n_jobs, n_outer):
    running, counts, usual = set(), [], sys.getswitchinterval()

    def leaf(key):
        running.add(key)
        counts.append(len(running))
        time.sleep(0.002)
        running.remove(key)
        return key

    found = run(lambda i: run(lambda j: run(lambda k: leaf((i, j, k)), 4), 5), n_outer, n_jobs)
    assert found == [[[(i, j, k) for k in range(4)] for j in range(5)] for i in range(n_outer)]
    assert max(counts) <= n_jobs
    assert sys.getswitchinterval() == usual


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_on_a_borrowed_core_reaches_the_caller(failing):
    both = threading.Barrier(2, timeout=PATIENCE)

    def inner(number):
        both.wait()
        if number == failing:
            raise ValueError("too few")

    with pytest.raises(ValueError, match="too few"):
        run(lambda _: run(inner, 2), 1, n_jobs=2)


def test_a_batch_does_not_wait_for_the_one_before():
    both = threading.Barrier(2, timeout=PATIENCE)

    def meet(number):
        both.wait()
        return number

    batches = [Batch(meet, [(1,)]), ready("none"), Batch(meet, [(2,)]).then(sum)]
    assert run_together(batches, 2, "") == [[1], "none", 2]
