"""Writing files and folders so that an old version stays until the new one is whole."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import psutil
from xopen import xopen

from ..errors import InputError

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def suffix_of(path: Path) -> str:
    """Return the suffix that tells the content, in lower case: ``.txt`` for ``a.TXT.gz``."""
    return Path(path.stem if path.suffix.lower() in COMPRESSIONS else path.name).suffix.lower()


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if replacing these files or folders would destroy an input, under whatever name.

    An input that is a folder stands for all the files in it.
    """
    # Writing to a device or a pipe replaces nothing.
    existing = {_identity(path): path for path in outputs if path.is_file() or path.is_dir()}
    if not existing:
        return
    for given in inputs:
        for path in filter(os.path.exists, _with_members(given)):
            # A link is lost with the folder that it lies in, and its content with its target.
            location = Path(os.path.normpath(path.parent.resolve() / path.name))
            target = path.resolve()
            for place in path, *location.parents, *target.parents:
                if place.exists() and (output := existing.get(_identity(place))):
                    cause = f"this output would replace the input {path}; choose another"
                    raise InputError(cause, output)


def _with_members(path: Path) -> Iterator[Path]:
    """Yield a path and, if it is a folder, all the files and links in it."""
    yield path
    if path.is_dir():
        yield from (
            member for member in path.rglob("*") if member.is_symlink() or not member.is_dir()
        )


def _identity(path: Path) -> tuple[int, int] | Path:
    """Return what all names of a file share. Some network drives do not number their files."""
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def opens_with(path: Path, start: bytes) -> bool:
    """Tell a file that we wrote, and may replace, from a user's own of the same name."""
    with path.open("rb") as file:
        return start.startswith(file.read(len(start)))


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
    clear_leftovers(target)
    staged = target.with_name(f".{target.name}.{os.getpid()}.new")
    try:
        if target.is_file() and not is_folder:
            # What replaces a private file is private from its first byte.
            staged.touch(target.stat().st_mode | 0o200)
        yield staged
        if target.exists():
            shutil.copymode(target, staged)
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
        _remove(staged)


def clear_leftovers(target: Path) -> None:
    """Clean up after any process that was killed while it replaced the target."""
    pattern = re.compile(rf"\.{re.escape(target.name)}\.(\d{{1,9}})\.(new|old)")
    with suppress(OSError):  # Another user's may be out of reach.
        for path in list(target.parent.glob(".*")):
            if (match := pattern.fullmatch(path.name)) and not _is_another(int(match[1])):
                if match[2] == "old" and not target.exists():
                    path.rename(target)
                _remove(path)


def _is_another(process: int) -> bool:
    """Say whether a process id belongs to another running process.

    In a container every run has the same id, so our own marks an earlier run's file.
    """
    return process != os.getpid() and psutil.pid_exists(process)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_bytes(target: Path, content: bytes) -> None:
    """Write a file atomically, and wait until it is on the disk."""
    with replacing(target) as staged, staged.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_text(target: Path, pieces: Iterable[str]) -> None:
    """Write UTF-8 atomically, compressed if the name says so."""
    with replacing(target) as staged, open_text(staged, target) as stream:
        stream.writelines(pieces)


def open_text(staged: Path, target: Path) -> TextIO:
    """Open a file to write UTF-8, compressed if the name that it is to get says so."""
    suffix = target.suffix.lower()
    compression: Any = suffix[1:] if suffix in COMPRESSIONS else None
    return xopen(staged, "wt", threads=0, newline="\n", format=compression)
