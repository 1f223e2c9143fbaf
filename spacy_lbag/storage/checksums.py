"""Checksums of a pipeline's stored parts.

A part in a format of ours is *sealed*: it starts with a mark and the SHA-256 of the rest. A file in
one of spaCy's formats has its checksum beside it, in ``NAME.sha256``. Parts that were stored
without a checksum are taken as they are.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ..errors import InputError

_Loaded = TypeVar("_Loaded")
# MessagePack never uses the first byte, so a part with a damaged mark is no valid unsealed one.
_MARK = b"\xc1lbag sha256\n"
_HEADER_SIZE = len(_MARK) + hashlib.sha256().digest_size
_ADVICE = "Restore it, or install the pipeline again"


def seal(content: bytes) -> bytes:
    """Prefix a part's content with the mark and its checksum."""
    return _MARK + hashlib.sha256(content).digest() + content


@contextmanager
def unsealing(stored: bytes, name: str) -> Iterator[bytes]:
    """Yield a part's checked content. An unsealed part is damaged if loading it fails."""
    if stored.startswith(_MARK):
        content = stored[_HEADER_SIZE:]
        if hashlib.sha256(content).digest() != stored[len(_MARK) : _HEADER_SIZE]:
            raise InputError(f"{name} is damaged: it has changed since it was saved. {_ADVICE}")
        yield content
        return
    damaged = InputError(f"{name} is damaged or cut off. {_ADVICE}")
    if not stored or stored[:1] == _MARK[:1] or stored[1 : len(_MARK)] == _MARK[1:]:
        raise damaged
    try:
        yield stored
    except InputError:
        raise
    except Exception as error:  # The libraries' errors on damaged input are of many types.
        raise damaged from error


def read_part(path: Path, load: Callable[[bytes], _Loaded]) -> _Loaded:
    """Load a file's bytes, and name the file if it is missing or damaged."""
    require_part(path)
    try:
        return load(path.read_bytes())
    except InputError as error:
        raise InputError(error.cause, error.path or path, error.line) from error.__cause__


def require_part(path: Path) -> None:
    """Raise if a file of the pipeline is missing."""
    if not path.is_file():
        raise InputError(f"this part of the pipeline is missing. {_ADVICE}", path)


def checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def write_checksum(path: Path) -> None:
    """Write a file's checksum beside it, as ``sha256sum`` would."""
    checksum_path(path).write_bytes(f"{_digest(path)}  {path.name}\n".encode())


def verify_checksum(path: Path) -> None:
    """Raise if a file is missing, or differs from a checksum beside it."""
    require_part(path)
    noted = checksum_path(path)
    if not noted.exists():
        return
    if noted.read_bytes().split() != [_digest(path).encode(), path.name.encode()]:
        subject = "these weights are" if path.name == "model" else "this file is"
        raise InputError(f"{subject} damaged, or else {noted.name} is. {_ADVICE}", path)


def _digest(path: Path) -> str:
    if path.name == "cfg":  # Git may change the line ends of a text file.
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    return file_checksum(path)


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
