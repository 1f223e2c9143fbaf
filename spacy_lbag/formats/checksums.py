"""A checksum beside a component's weights, in whatever format spaCy or Thinc writes them."""

import hashlib
from pathlib import Path

from ..errors import InputError

_WEIGHTS, _CHECKSUM = "model", "model.sha256"


def write_checksum(folder: Path) -> None:
    if (folder / _WEIGHTS).exists():
        (folder / _CHECKSUM).write_text(f"{_digest(folder)}  {_WEIGHTS}\n", "ascii")


def verify_checksum(folder: Path) -> None:
    """A component that was saved without one is taken as it is."""
    noted = folder / _CHECKSUM
    if noted.exists() and not noted.read_bytes().startswith(_digest(folder).encode()):
        cause = (
            "these weights are damaged: they have changed since they were saved. "
            f"Restore them, or remove {_CHECKSUM} if you changed them yourself"
        )
        raise InputError(cause, folder / _WEIGHTS)


def _digest(folder: Path) -> str:
    with (folder / _WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
