"""Writing files and folders so that an old version stays until the new one is whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def replacing(target: Path, *, is_folder: bool = False) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It becomes ``target`` on success."""
    if target.is_dir() and not is_folder:
        raise InputError("this is a folder, where a file was to be written", target)
    if target.exists() and not (target.is_file() or target.is_dir()):
        # A device or a pipe has no old version, and must stay what it is.
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    staged = target.with_name(f".{target.name}.{os.getpid()}.new")
    try:
        yield staged
        if staged.is_dir() and target.is_dir():
            # No system call swaps two folders everywhere, so the old one steps aside.
            old = target.rename(staged.with_suffix(".old"))
            try:
                staged.rename(target)
            except BaseException:
                old.rename(target)
                raise
            shutil.rmtree(old)
        else:
            staged.replace(target)
    finally:
        if staged.is_dir():
            shutil.rmtree(staged)
        else:
            staged.unlink(missing_ok=True)


def write_bytes(target: Path, content: bytes) -> None:
    """Write a file atomically, and wait until it is on the disk."""
    with replacing(target) as staged, staged.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
