"""How much memory this process may use, and refusing work that needs more."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ROOT = Path("/")


def _cgroup_limits() -> Iterator[int]:
    """Of this process's control group and those above it, as set by Docker, Kubernetes or SLURM."""
    with suppress(OSError):
        for line in (_ROOT / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
            own = Path(group.lstrip("/"))
            for folder in own, *own.parents:
                with suppress(OSError, ValueError):  # no limit is written "max"
                    yield int((_ROOT / "sys/fs/cgroup" / mount / folder / name).read_bytes())


def _slurm_limit() -> int:
    """A cluster may enforce it without a control group. 0 means all of the node's."""
    node, each, cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (node or each * cpus) * 2**20


def memory_allowed() -> int:
    limits = [psutil.virtual_memory().total, _slurm_limit(), *_cgroup_limits()]
    if hasattr(psutil, "RLIMIT_AS"):  # as set by ulimit -v
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def require_memory(
    needed: float, advice: str, present: float | None = None, whose: str = "this process"
) -> None:
    present = memory_allowed() if present is None else present
    if needed > present:
        raise ValueError(
            f"This needs about {needed / 2**30:.1f} GiB of memory, and {whose} may use "
            f"{present / 2**30:.1f} GiB. {advice}"
        )
