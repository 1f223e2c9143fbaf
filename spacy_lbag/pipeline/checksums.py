"""Components whose stored parts are checked as they are loaded."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.checksums import (
    checksum_path,
    read_part,
    require_part,
    seal,
    unsealing,
    verify_checksum,
    write_checksum,
)

_PARTS = "cfg", "model"
_CHECKED_PARTS = "checked_parts"
"""The entry of a stored ``cfg`` that lists the parts with checksums, so that a lost one shows."""


class Checksummed:
    """A mixin that comes before one of spaCy's trainable components among a class's bases."""

    name: str
    cfg: dict[str, Any]

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return seal(super().to_bytes(exclude=exclude))  # type: ignore[misc]

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Any:
        with unsealing(bytes_data, f"the component {self.name}") as content:
            return super().from_bytes(content, exclude=exclude)  # type: ignore[misc]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        exclude = tuple(exclude)
        parts = self.cfg[_CHECKED_PARTS] = [part for part in _PARTS if part not in exclude]
        try:
            super().to_disk(path, exclude=exclude)  # type: ignore[misc]
        finally:
            del self.cfg[_CHECKED_PARTS]
        for part in parts:
            write_checksum(Path(path) / part)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Any:
        folder, exclude = Path(path), tuple(exclude)
        parts = [part for part in _PARTS if part not in exclude]
        for part in parts:
            verify_checksum(folder / part)
        for part in read_part(folder / "cfg", _checked_parts) if "cfg" in parts else ():
            if part in parts:
                require_part(checksum_path(folder / part))
        super().from_disk(path, exclude=exclude)  # type: ignore[misc]
        self.cfg.pop(_CHECKED_PARTS, None)
        return self


def _checked_parts(cfg: bytes) -> list[str]:
    try:
        return json.loads(cfg).get(_CHECKED_PARTS, [])
    except (ValueError, AttributeError):
        raise InputError("this file is damaged or cut off") from None
