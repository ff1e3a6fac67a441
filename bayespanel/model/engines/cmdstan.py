"""Finding and installing CmdStan, and compiling programs into a cache that processes share."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import lru_cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from ...base.files import write_text, written_whole
from ...runtime.caches import writable_cache

OLDEST = 2, 37
_STANC_FLAGS = "STANCFLAGS+=--O1"
_EXECUTABLE_SUFFIX = ".exe" if sys.platform == "win32" else ""


def _remembered() -> Path:
    return user_data_path("bayespanel") / "cmdstan-path.txt"


def _stanc(cmdstan: Path) -> Path:
    return cmdstan / "bin" / f"stanc{_EXECUTABLE_SUFFIX}"


def _has_space(path: Path | str) -> bool:
    """make splits a path there, and has no way to quote it."""
    return " " in str(path)


def _fault(folder: Path) -> str:
    """Why this is no CmdStan that we can use; or nothing."""
    makefile = folder / "makefile"
    if not (_stanc(folder).is_file() and makefile.is_file()):
        return "holds no built CmdStan"
    stated = re.search(rb"CMDSTAN_VERSION :?= *(\d+)\.(\d+)", makefile.read_bytes())
    if not stated or tuple(map(int, stated.groups())) < OLDEST:
        return "holds a CmdStan older than {}.{}".format(*OLDEST)
    return "has a space in it, which Stan's makefiles cannot take" * _has_space(folder)


def _newest_first(home: Path) -> list[Path]:
    """The folders that cmdstanpy's installer makes in `home`."""

    def version(folder: Path) -> tuple[list[int], bool]:
        return list(map(int, re.findall(r"\d+", folder.name)[:3])), "-rc" not in folder.name

    return sorted(home.glob("cmdstan-[0-9]*"), key=version, reverse=True)


def _first_usable(folders: list[Path]) -> Path | None:
    return next((folder for folder in folders if not _fault(folder)), None)


def find_cmdstan() -> Path:
    """$CMDSTAN if it is set; else what `install_cmdstan` installed; else cmdstanpy's own."""
    if stated := os.environ.get("CMDSTAN"):
        if fault := _fault(folder := Path(stated).expanduser().absolute()):
            raise FileNotFoundError(
                f"CMDSTAN is {folder}, which {fault}. Correct it, or unset it and run "
                "`bayespanel install-stan`."
            )
        return folder
    folders = _newest_first(Path.home() / ".cmdstan")
    if _remembered().is_file():
        folders.insert(0, Path(_remembered().read_text(encoding="utf-8")))
    if (usable := _first_usable(folders)) is None:
        passed_over = "".join(f" {each} {_fault(each)}." for each in folders[:1])
        advice = "Run `bayespanel install-stan`, or set CMDSTAN to the folder of one."
        raise FileNotFoundError(f"CmdStan was not found.{passed_over} {advice}")
    return usable


def _place_to_install(stated: Path | None) -> Path:
    """On macOS the user's data folder is under "Application Support"."""
    usual = user_data_path("bayespanel"), Path.home() / ".bayespanel"
    places = [stated.expanduser().absolute()] if stated else usual
    if (place := next((each for each in places if not _has_space(each)), None)) is None:
        raise ValueError(
            f"Stan cannot be built in {places[-1]}, as the path has a space. Name a folder without "
            "one, as in `bayespanel install-stan --dir C:/stan`."
        )
    return place


def _install_in(home: Path) -> list[Path]:
    """Returns the folders in which CmdStan may then be."""
    home.mkdir(parents=True, exist_ok=True)
    if conda := next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None):
        prefix = home / "cmdstan-env"
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
        command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel", "conda-forge"]
        if subprocess.run([*command, "cmdstan>={}.{}".format(*OLDEST)], check=False).returncode:
            return []
        return [prefix / "bin" / "cmdstan", prefix / "Library" / "bin" / "cmdstan"]
    # In another process, as it changes the environment and the working directory.
    command = [sys.executable, "-P", "-m", "cmdstanpy.install_cmdstan", "--dir", str(home)]
    failed = subprocess.run([*command, "--cores", str(os.cpu_count() or 1)], check=False).returncode
    return [] if failed else _newest_first(home)


def install_cmdstan(place: Path | None = None) -> Path:
    """Install CmdStan unless it is there already, remember where it is, and return its folder."""
    with FileLock(user_data_path("bayespanel", ensure_exists=True) / "install.lock"):
        try:
            return find_cmdstan()
        except FileNotFoundError:
            if os.environ.get("CMDSTAN"):
                raise
        if (folder := _first_usable(_install_in(_place_to_install(place)))) is None:
            raise OSError("CmdStan could not be installed; the messages above say why.")
        write_text(_remembered(), str(folder))
        return folder


def _conda_tools(cmdstan: Path) -> list[Path]:
    """Where conda keeps make, the compiler and their libraries; Windows has all three folders."""
    if cmdstan.parent.name != "bin":
        return []
    places = (cmdstan.parents[1] / name for name in ("bin", "usr/bin", "mingw-w64/bin"))
    return [place for place in places if place.is_dir()]


def environment_for(cmdstan: Path) -> dict[str, str]:
    """As if conda's environment were active. Windows finds Stan's libraries on the PATH too."""
    tbb = os.environ.get("STAN_TBB") or cmdstan / "stan/lib/stan_math/lib/tbb"
    path = *_conda_tools(cmdstan), tbb, os.environ.get("PATH", os.defpath)
    return os.environ | {"PATH": os.pathsep.join(map(str, path)), "STAN_NUM_THREADS": "1"}


def _toolchain(cmdstan: Path) -> tuple[str, list[str]]:
    """conda's build must be used with the make and the compiler that were installed with it."""
    tools, path = _conda_tools(cmdstan), environment_for(cmdstan)["PATH"]
    names = [*[os.environ.get("MAKE", "make")] * (not tools), "make", "mingw32-make"]
    if (
        make := next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    ) is None:
        raise FileNotFoundError("Stan needs make and a C++ compiler, and make is not on the PATH.")
    patterns = "*-conda-*-c++", "*-apple-*-clang++", "*-w64-mingw32-g++.exe"
    compilers = [found for place in tools for name in patterns for found in place.glob(name)]
    return make, [f"CXX={compiler.as_posix()}" for compiler in compilers[:1]]


def _build_step(command: list[str], folder: Path | str) -> bytes:
    environment = environment_for(find_cmdstan())
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace")
        raise ValueError(f"The Stan program did not compile:\n{said[-3000:]}")
    return done.stdout


@lru_cache(maxsize=16)
def declared_data(source: str) -> frozenset[str]:
    """The names in a program's data block, as Stan's own parser reads them."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.stan").write_text(source, encoding="utf-8")
        command = [str(_stanc(find_cmdstan())), "--info", "model.stan"]
        return frozenset(json.loads(_build_step(command, scratch))["inputs"])


def compiled(source: str, flags: tuple[str, ...] = (_STANC_FLAGS,)) -> Path:
    """The executable for a Stan program, compiled once however many processes ask at a time.

    `source` is the whole program, with what it includes written out, so the key covers that too.
    """
    cmdstan = find_cmdstan()
    stamp = (cmdstan / "makefile").read_text(encoding="utf-8")  # holds the version
    key = hashlib.sha256(repr((source, flags, cmdstan, stamp)).encode()).hexdigest()[:16]
    cache = writable_cache()
    executable = cache / f"stan-{key}{_EXECUTABLE_SUFFIX}"
    if executable.is_file():
        return executable
    place = cmdstan if _has_space(tempfile.gettempdir()) else None
    # One lock for all programs, because a build may also write inside CmdStan's own folder.
    with FileLock(cache / "stan.lock"), tempfile.TemporaryDirectory(dir=place) as scratch:
        if not executable.is_file():
            print("Compiling a Stan program. This takes up to a minute, once.", file=sys.stderr)
            target = Path(scratch) / f"model{_EXECUTABLE_SUFFIX}"
            target.with_suffix(".stan").write_text(source, encoding="utf-8")
            make, compiler = _toolchain(cmdstan)
            command = [make, *compiler, *flags, target.as_posix()]
            _build_step(command, cmdstan)
            with written_whole(executable) as partial:
                shutil.copy(target, partial)
    return executable
