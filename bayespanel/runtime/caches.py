"""Where compiled code is kept."""

import atexit
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


@cache
def writable_cache(stated: str = "") -> Path:
    """The `stated` folder or the user's own; or, if that is read-only, one for this process."""
    folder = Path(stated) if stated else user_cache_path("bayespanel")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        print(f"{folder} cannot be written, so each run compiles anew.", file=sys.stderr)
        # Not a fixed name, under which another user could leave code for us to run.
        folder = Path(tempfile.mkdtemp(prefix="bayespanel-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
