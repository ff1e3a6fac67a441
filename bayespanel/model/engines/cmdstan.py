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
from platformdirs import user_cache_path, user_data_path

from ...base.files import write_text, written_whole

_STANC_FLAGS = "STANCFLAGS+=--O1"
_EXECUTABLE_SUFFIX = ".exe" if sys.platform == "win32" else ""


def _remembered() -> Path:
    return user_data_path("bayespanel") / "cmdstan-path.txt"


def _stanc(cmdstan: Path) -> Path:
    return cmdstan / "bin" / f"stanc{_EXECUTABLE_SUFFIX}"


def _is_built(folder: Path) -> bool:
    return _stanc(folder).is_file()


def _newest_first(home: Path) -> list[Path]:
    """The folders that cmdstanpy's installer makes in `home`."""

    def version(folder: Path) -> tuple[list[int], bool]:
        return list(map(int, re.findall(r"\d+", folder.name)[:3])), "-rc" not in folder.name

    return sorted(home.glob("cmdstan-[0-9]*"), key=version, reverse=True)


def find_cmdstan() -> Path:
    """$CMDSTAN if it is set; else what `install_cmdstan` installed; else cmdstanpy's own."""
    if stated := os.environ.get("CMDSTAN"):
        folders = [Path(stated).expanduser().absolute()]
    else:
        folders = _newest_first(Path.home() / ".cmdstan")
        if _remembered().is_file():
            folders.insert(0, Path(_remembered().read_text(encoding="utf-8")))
    if (folder := next(filter(_is_built, folders), None)) is None:
        advice = "Run `bayespanel install-stan`, or set CMDSTAN to the folder of one."
        raise FileNotFoundError(f"CmdStan was not found. {advice}")
    return folder


def install_cmdstan() -> Path:
    """Install CmdStan unless it is there already, remember where it is, and return its folder."""
    home = user_data_path("bayespanel", ensure_exists=True)
    with FileLock(home / "install.lock"):
        try:
            return find_cmdstan()
        except FileNotFoundError:
            if os.environ.get("CMDSTAN"):
                raise ValueError(
                    "CMDSTAN is set but names no CmdStan. Correct or unset it."
                ) from None
        if conda := next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None):
            prefix = home / "cmdstan-env"
            shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
            channel = ["--override-channels", "--channel", "conda-forge"]
            command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel]
            succeeded = subprocess.run([*command, "cmdstan>=2.37"], check=False).returncode == 0
            folders = [prefix / "bin" / "cmdstan", prefix / "Library" / "bin" / "cmdstan"]
        else:
            # In another process, as it changes the environment and the working directory.
            installer = [sys.executable, "-P", "-m", "cmdstanpy.install_cmdstan"]
            options = ["--dir", str(home), "--cores", str(os.cpu_count() or 1)]
            succeeded = subprocess.run([*installer, *options], check=False).returncode == 0
            folders = _newest_first(home)
        folder = next(filter(_is_built, folders), None)
        if not succeeded or folder is None:
            raise OSError("CmdStan could not be installed; the messages above say why.")
        write_text(_remembered(), str(folder))
        return folder


def _toolchain(cmdstan: Path) -> tuple[str, list[str]]:
    """conda's build must be used with the make and the compiler that were installed beside it."""
    make = shutil.which("make", path=cmdstan.parent) or os.environ.get("MAKE", "make")
    compilers = [*cmdstan.parent.glob("*-conda-*-c++"), *cmdstan.parent.glob("*-apple-*-clang++")]
    return make, [f"CXX={compiler}" for compiler in compilers[:1]]


def _compile_error(said: str) -> ValueError:
    return ValueError(f"The Stan program did not compile:\n{said[-3000:]}")


@lru_cache(maxsize=16)
def declared_data(source: str) -> frozenset[str]:
    """The names in a program's data block, as Stan's own parser reads them."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.stan").write_text(source, encoding="utf-8")
        command = [str(_stanc(find_cmdstan())), "--info", "model.stan"]
        parsed = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    if parsed.returncode:
        raise _compile_error(parsed.stderr)
    return frozenset(json.loads(parsed.stdout)["inputs"])


def compiled(source: str, flags: tuple[str, ...] = (_STANC_FLAGS,)) -> Path:
    """The executable for a Stan program, compiled once however many processes ask at a time.

    `source` is the whole program, with what it includes written out, so the key covers that too.
    """
    cmdstan = find_cmdstan()
    stamp = (cmdstan / "makefile").read_text(encoding="utf-8")  # holds the version
    key = hashlib.sha256(repr((source, flags, cmdstan, stamp)).encode()).hexdigest()[:16]
    cache = user_cache_path("bayespanel", ensure_exists=True)
    executable = cache / f"stan-{key}{_EXECUTABLE_SUFFIX}"
    if executable.is_file():
        return executable
    # One lock for all programs, because a build may also write inside CmdStan's own folder.
    with FileLock(cache / "stan.lock"), tempfile.TemporaryDirectory() as scratch:
        if not executable.is_file():
            print("Compiling a Stan program. This takes up to a minute, once.", file=sys.stderr)
            target = Path(scratch) / f"model{_EXECUTABLE_SUFFIX}"
            target.with_suffix(".stan").write_text(source, encoding="utf-8")
            make, compiler = _toolchain(cmdstan)
            command = [make, *compiler, *flags, target.as_posix()]
            build = subprocess.run(
                command, cwd=cmdstan, capture_output=True, text=True, check=False
            )
            if build.returncode:
                raise _compile_error(build.stderr)
            with written_whole(executable) as partial:
                shutil.copy(target, partial)
    return executable
