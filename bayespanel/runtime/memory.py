"""Refusing work that the machine has no memory for."""

import psutil


def require_memory(needed: float, advice: str) -> None:
    if needed > (present := psutil.virtual_memory().total):
        raise ValueError(
            f"This needs about {needed / 2**30:.0f} GiB of memory, and the machine has "
            f"{present / 2**30:.0f} GiB. {advice}"
        )
