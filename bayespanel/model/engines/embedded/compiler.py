"""How the kernels are compiled, and where the machine code is kept."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import caching
from platformdirs import user_cache_path

from ....outcomes.censored import FIRST_SLOPE_SD, SLOPE_CHANGE_SD
from ....outcomes.continuous import LOG_SIGMA_MEAN
from ..problem import SITE_SCALE

# Sums may be reordered, which lets loops vectorise, but NaN and infinity keep their meaning:
# a trajectory that overflows must be rejected.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    # Kernels allocate nothing, and reference counting would cost more than their short loops.
    "_nrt": False,
}

_config: Any = numba.config
_INTERNAL: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}

kernel: Any = numba.njit(**_INTERNAL)
inlined: Any = numba.njit(forceinline=True, **_INTERNAL)


def cache_folder() -> Path:
    """Keyed on every kernel's file: numba alone would miss an edit to a callee's."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    sources = [(path, path.stat().st_mtime_ns, path.read_bytes()) for path in files]
    priors = SITE_SCALE, FIRST_SLOPE_SD, SLOPE_CHANGE_SD, LOG_SIGMA_MEAN  # which are compiled in
    build = sources, priors, numba.__version__, get_host_cpu_name(), _config.BOUNDSCHECK
    key = hashlib.sha256(repr(build).encode()).hexdigest()[:16]
    return user_cache_path("bayespanel") / f"kernels-{key}"


class _Locator(caching._SourceFileBackedLocatorMixin, caching._CacheLocator):
    """numba's own way to choose a folder is a setting of the whole process."""

    def __init__(self, function: Callable, file: str) -> None:
        self._py_file, self._lineno = file, function.__code__.co_firstlineno
        self._folder = str(cache_folder())

    def get_cache_path(self) -> str:
        return self._folder


class _Store(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]


class _Cache(caching.FunctionCache):
    _impl_class = _Store


def entry_point(function: Callable) -> Any:
    """A kernel that Python calls. It is cached on disk together with all that it calls."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher
