"""Finding and installing CmdStan, and compiling programs into a cache that processes share."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path, user_data_path

from ...base.files import write_text, written_whole

_STANC_FLAGS = "STANCFLAGS+=--O1"
_EXECUTABLE_SUFFIX = ".exe" if sys.platform == "win32" else ""


def _remembered() -> Path:
    return user_data_path("bayespanel") / "cmdstan-path.txt"


def _is_built(folder: Path) -> bool:
    return (folder / "bin" / f"stanc{_EXECUTABLE_SUFFIX}").is_file()


def find_cmdstan() -> Path:
    """$CMDSTAN if it is set; else what `install_cmdstan` installed; else cmdstanpy's own."""
    if "CMDSTAN" not in os.environ and _remembered().is_file():
        folder = Path(_remembered().read_text(encoding="utf-8"))
        if _is_built(folder):
            return folder
    import cmdstanpy

    try:
        return Path(cmdstanpy.cmdstan_path())
    except ValueError as error:
        advice = "Run `bayespanel install-stan`, or set CMDSTAN to the folder of one."
        raise FileNotFoundError(f"CmdStan was not found. {advice}") from error


def install_cmdstan() -> Path:
    """Install CmdStan unless it is there already, remember where it is, and return its folder."""
    home = user_data_path("bayespanel", ensure_exists=True)
    with FileLock(home / "install.lock"):
        try:
            return find_cmdstan()
        except FileNotFoundError:
            if "CMDSTAN" in os.environ:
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
            import cmdstanpy

            succeeded = cmdstanpy.install_cmdstan(dir=str(home), cores=os.cpu_count() or 1)
            folders = sorted(home.glob("cmdstan-2*"), reverse=True)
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


def compiled(source: str, flags: tuple[str, ...] = (_STANC_FLAGS,)) -> Path:
    """The executable for a Stan program, compiled once however many processes ask at a time.

    We run make ourselves: cmdstanpy would change the working directory of every thread.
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
                raise ValueError(f"The Stan program did not compile:\n{build.stderr[-3000:]}")
            with written_whole(executable) as partial:
                shutil.copy(target, partial)
    return executable
