"""Components whose weights are checked as they are loaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..formats.checksums import verify_checksum, write_checksum


class Checksummed:
    """To come before one of spaCy's trainable components among a class's bases."""

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=exclude)  # type: ignore[misc]
        write_checksum(Path(path))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Any:
        if "model" not in exclude:
            verify_checksum(Path(path))
        return super().from_disk(path, exclude=exclude)  # type: ignore[misc]
