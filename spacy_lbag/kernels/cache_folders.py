"""The folders that keep compiled kernels and unpacked dictionaries from one process to the next.

A cached file is read from the first folder that has it, even if that folder is read-only, and is
written to the first that allows it. So an image can be built with a full cache and run without
write access, and a process without a home still has the temporary folder.
"""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from numba.core import config
from numba.misc.appdirs import user_cache_dir

_NAME = "spacy-lbag"


def cache_folders(*preferred: Path) -> Iterator[Path]:
    """Yield the folders to try, in order. ``preferred`` ones come before the user's own cache."""
    if chosen := config.CACHE_DIR:  # type: ignore[attr-defined]
        yield Path(chosen) / _NAME
    yield from preferred
    if (personal := Path(user_cache_dir(_NAME, False))).is_absolute():  # There may be no home.
        yield personal
    if private := _private_temporary_folder():
        yield private


def _private_temporary_folder() -> Path | None:
    """Return a folder that no other user can write to, because a cached kernel is run as code."""
    user = os.getuid() if hasattr(os, "getuid") else None  # On Windows, each has their own.
    with suppress(OSError):
        folder = Path(tempfile.gettempdir()) / f"{_NAME}-{user}"
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if user is None or (status.st_uid, status.st_mode) == (user, stat.S_IFDIR | 0o700):
            return folder
    return None
