"""How the kernels are compiled, and where the machine code is kept."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.cpu import CPUTargetOptions

from ....outcomes.censored import FIRST_SLOPE_SD, SLOPE_CHANGE_SD
from ....outcomes.continuous import LOG_SIGMA_MEAN
from ....runtime.machine_code import cached, folder_for
from ..problem import SITE_SCALE

# Sums may be reordered, which lets loops vectorise, but NaN and infinity keep their meaning:
# a trajectory that overflows must be rejected.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}
# Kernels allocate nothing, and reference counting would cost more than their short loops. The
# option is private, so a numba without it only makes them slower.
if hasattr(CPUTargetOptions, "_nrt"):
    _OPTIONS["_nrt"] = False

_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}

kernel: Any = numba.njit(**_INTERNAL)
inlined: Any = numba.njit(forceinline=True, **_INTERNAL)


def cache_folder() -> Path:
    priors = SITE_SCALE, FIRST_SLOPE_SD, SLOPE_CHANGE_SD, LOG_SIGMA_MEAN
    return folder_for(tuple(sorted(Path(__file__).parent.glob("*.py"))), priors)


def entry_point(function: Callable) -> Any:
    """A kernel that Python calls."""
    return cached(function, cache_folder(), **_OPTIONS)
