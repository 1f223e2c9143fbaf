"""The saved state of a job's stages, from which an interrupted job goes on."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

from torch import Tensor

from ..errors import InputError
from ..files import write_bytes
from ..nn.storage import pack, unpack

logger = logging.getLogger(__name__)

SUFFIX = ".checkpoint"


class Stateful(Protocol):
    def state_dict(self) -> Mapping[str, Tensor]: ...

    def load_state_dict(self, tensors: Mapping[str, Tensor], /) -> Any: ...


@dataclass
class Position:
    """How far a stage has come. ``start``, ``end`` and ``spent`` are in the budget's unit."""

    start: float
    end: float
    spent: float
    steps: int = 0
    words: int = 0
    seconds: float = 0.0
    loss: float = 0.0
    is_finished: bool = False


@dataclass(frozen=True)
class Checkpoints:
    """A folder with one file per stage. ``fingerprint`` stands for the job's inputs."""

    folder: Path
    fingerprint: str

    def save(self, stage: str, position: Position, parts: Mapping[str, Stateful]) -> None:
        tensors = {
            f"{part}/{name}": tensor
            for part, stateful in parts.items()
            for name, tensor in stateful.state_dict().items()
        }
        description = {"fingerprint": self.fingerprint, "position": asdict(position)}
        write_bytes(self.folder / f"{stage}{SUFFIX}", pack("checkpoint", description, tensors))

    def start(self, *, resume: bool) -> None:
        """Check that what is saved belongs to this job, or else remove it."""
        saved = list(self.folder.glob(f"*{SUFFIX}"))
        if resume:
            if not saved:
                logger.warning("%s: no checkpoint to resume from; starting afresh", self.folder)
            for path in saved:
                self._read(path)
        elif saved:
            logger.warning("%s: dropping an unfinished run, as --resume is not given", self.folder)
            self.clear()

    def restore(self, stage: str, parts: Mapping[str, Stateful]) -> Position | None:
        """Load a stage's state into its parts, if one was saved."""
        path = self.folder / f"{stage}{SUFFIX}"
        if not path.exists():
            return None
        position, tensors = self._read(path)
        for part, stateful in parts.items():
            prefix = f"{part}/"
            own = {
                key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)
            }
            stateful.load_state_dict(own)
        return position

    def _read(self, path: Path) -> tuple[Position, dict[str, Tensor]]:
        try:
            description, tensors = unpack("checkpoint", path.read_bytes())
        except InputError as error:
            raise InputError(error.cause, path) from None
        if description["fingerprint"] != self.fingerprint:
            raise InputError(
                "this checkpoint is from a run with other data, settings or budget; "
                "repeat that run's arguments, or leave out --resume to start afresh",
                path,
            )
        return Position(**description["position"]), tensors

    def clear(self) -> None:
        """Remove our files, and the folder if that leaves it empty."""
        if self.folder.is_dir():
            for pattern in (f"*{SUFFIX}", f".*{SUFFIX}.*.new"):
                for path in self.folder.glob(pattern):
                    path.unlink()
            if not any(self.folder.iterdir()):
                self.folder.rmdir()
