"""Holding BLAS to one thread, so that it neither competes with our workers nor reorders sums."""

import threading
from functools import cached_property

from threadpoolctl import ThreadpoolController


class _Limit:
    """BLAS has one setting for the process, so the last of overlapping users restores it."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @cached_property
    def pools(self) -> ThreadpoolController:
        import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

        return ThreadpoolController()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.held = self.pools.limit(limits=1, user_api="blas")
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.held.restore_original_limits()


single_threaded_blas = _Limit()
