"""Keeping numba's machine code in a folder of our choice.

numba's own way to choose one is a setting of the whole process, and it would otherwise write
inside the installation.
"""

import hashlib
import pickletools
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import caching

from .caches import writable_cache

_config: Any = numba.config


def _is_whole(path: Path) -> bool:
    """numba's files are runs of pickles, and it does not recover from one that was cut short."""
    try:
        with path.open("rb") as file:
            while [*pickletools.genops(file)] and file.peek(1):
                pass
    except (ValueError, FileNotFoundError):
        return False
    return True


@cache
def folder_for(sources: tuple[Path, ...], constants: Iterable[float] = ()) -> Path:
    """Keyed on every file and constant that is compiled in: numba would miss a callee's."""
    texts = [(path, path.read_bytes()) for path in sources]
    build = texts, constants, sys.version, numba.__version__, get_host_cpu_name()
    key = hashlib.sha256(repr((build, _config.BOUNDSCHECK, _config.OPT)).encode()).hexdigest()[:16]
    folder = writable_cache(_config.CACHE_DIR) / f"kernels-{key}"
    folder.mkdir(exist_ok=True)
    if not all(map(_is_whole, files := [*folder.glob("*.nb[ci]")])):
        for path in files:
            path.unlink(missing_ok=True)
    return folder


def has_code(folder: Path) -> bool:
    return any(folder.glob("*.nbi")) and any(folder.glob("*.nbc"))


def cached(function: Callable, folder: Path, **options: Any) -> Any:
    """`numba.njit(**options)(function)`, kept in `folder` together with all that it calls."""
    locator: Any = SimpleNamespace(
        get_cache_path=lambda: str(folder),
        ensure_cache_path=lambda: folder.mkdir(parents=True, exist_ok=True),
        get_source_stamp=lambda: folder.name,
        get_disambiguator=lambda: "0",
        from_function=lambda *_: locator,
        _py_file=function.__code__.co_filename,  # for the warning that some code cannot be kept
    )
    store = type("Store", (caching.CompileResultCacheImpl,), {"_locator_classes": [locator]})
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = type("Cache", (caching.FunctionCache,), {"_impl_class": store})(function)
    return dispatcher
