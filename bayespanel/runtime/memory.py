"""Refusing work that the machine has no memory for."""

import psutil


def require_memory(needed: float, advice: str) -> None:
    present = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        present = min(present, cap)  # as set by ulimit -v, or by a cluster's scheduler
    if needed > present:
        raise ValueError(
            f"This needs about {needed / 2**30:.0f} GiB of memory, and the machine has "
            f"{present / 2**30:.0f} GiB. {advice}"
        )
