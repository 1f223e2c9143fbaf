"""The saved state of a job's stages, and its log, from which an interrupted job goes on."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from ..errors import InputError
from ..nn.storage import pack, unpack
from ..storage.container import read_description
from ..storage.files import opens_with, write_bytes
from .stage import Stateful

logger = logging.getLogger(__name__)

SUFFIX = ".checkpoint"
LOG_FILE = "log.jsonl"
_EARLIER = ".earlier"
_SET_ASIDE = "unfinished"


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
    figures: dict[str, float] = field(default_factory=dict)
    """What the stage last measured, such as a held-out loss."""


@dataclass(frozen=True)
class Checkpoints:
    """A folder with each stage's last two states. ``fingerprint`` stands for the job's inputs."""

    folder: Path
    fingerprint: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The default settings that the job started with, as plain data."""

    def save(self, stage: str, position: Position, parts: Mapping[str, Stateful]) -> None:
        """Write a stage's state, and keep the previous one in case this gets damaged."""
        tensors = {
            f"{part}/{name}": tensor
            for part, stateful in parts.items()
            for name, tensor in stateful.state_dict().items()
        }
        description: dict[str, Any] = {
            "fingerprint": self.fingerprint,
            "position": asdict(position),
            "defaults": self.defaults,
        }
        path = self.folder / f"{stage}{SUFFIX}"
        earlier = path.with_name(path.name + _EARLIER)
        whole = path.with_name(f".{path.name}.whole.new")
        with keeping_state(path):
            write_bytes(whole, pack("checkpoint", description, tensors))
            if path.exists():
                path.replace(earlier)
            whole.replace(path)

    def log(self, entry: Mapping[str, Any]) -> None:
        path = self.folder / LOG_FILE
        with keeping_state(path), path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    def start(self, *, resume: bool) -> None:
        """Check that what is saved belongs to this job, or else move it out of the way."""
        if (log := self.folder / LOG_FILE).exists() and not opens_with(log, b'{"stage": '):
            raise InputError("the job's log would replace this file; choose another --output", log)
        stages = {path.name.partition(SUFFIX)[0] for path in self._saved()}
        if resume and not stages:
            logger.warning("%s: no checkpoint to resume from; starting afresh", self.folder)
        if stages and not resume:
            aside = self.folder / _SET_ASIDE
            logger.warning(
                "Without --resume, an unfinished run waits in %s until this one ends", aside
            )
            self._remove_set_aside()
            aside.mkdir(exist_ok=True)
            for path in *self._saved(), *self.folder.glob(LOG_FILE):
                path.replace(aside / path.name)
        steps = {stage: saved[0].steps for stage in stages if (saved := self._read(stage))}
        self._remove_leftovers()
        self._rewind_log(steps)

    def restore(self, stage: str, parts: Mapping[str, Stateful]) -> Position | None:
        """Load a stage's state into its parts, if one was saved."""
        if (saved := self._read(stage)) is None:
            return None
        position, tensors = saved
        for part, stateful in parts.items():
            prefix = f"{part}/"
            state = {
                key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)
            }
            stateful.load_state_dict(state)
        return position

    def clear(self) -> None:
        """Remove the checkpoints of a job that has finished."""
        self._remove_set_aside()
        self._remove_leftovers()
        for path in self._saved():
            path.unlink()

    def _saved(self) -> list[Path]:
        return _checkpoints_in(self.folder)

    def _remove_set_aside(self) -> None:
        """Remove an unfinished run, but nothing else that lies in a folder of that name."""
        aside = self.folder / _SET_ASIDE
        for path in _set_aside_in(self.folder):
            path.unlink()
        with suppress(OSError):
            aside.rmdir()

    def _remove_leftovers(self) -> None:
        for path in self.folder.glob(f".*{SUFFIX}.*.new"):
            path.unlink()

    def _read(self, stage: str) -> tuple[Position, dict[str, Tensor]] | None:
        names = f"{stage}{SUFFIX}", f"{stage}{SUFFIX}{_EARLIER}"
        paths = [path for name in names if (path := self.folder / name).exists()]
        if not paths:
            return None
        try:
            description, tensors = unpack("checkpoint", paths[0].read_bytes())
        except InputError as error:
            remedy = f"resume from {names[1]}" if len(paths) > 1 else "start this stage afresh"
            raise InputError(f"{error.cause}; remove it to {remedy}", paths[0]) from None
        if description["fingerprint"] != self.fingerprint:
            raise InputError(
                "this checkpoint is from a run with other data, settings or budget; "
                "repeat that run's arguments, or leave out --resume to start afresh",
                paths[0],
            )
        return Position(**description["position"]), tensors

    def _rewind_log(self, steps: Mapping[str, int]) -> None:
        """Drop the entries, whole or not, of steps that will be taken again."""
        path, size = self.folder / LOG_FILE, 0
        if path.exists():
            for line in path.read_bytes().splitlines(keepends=True):
                try:
                    entry = json.loads(line)
                    if not line.endswith(b"\n") or entry["step"] > steps[entry["stage"]]:
                        break
                except (ValueError, KeyError, TypeError):
                    break
                size += len(line)
            os.truncate(path, size)


def _checkpoints_in(folder: Path) -> list[Path]:
    return [*folder.glob(f"*{SUFFIX}"), *folder.glob(f"*{SUFFIX}{_EARLIER}")]


def _set_aside_in(folder: Path) -> list[Path]:
    checkpoints = _checkpoints_in(folder / _SET_ASIDE)
    return [*checkpoints, *(folder / _SET_ASIDE).glob(LOG_FILE)] if checkpoints else []


def state_files(folder: Path) -> list[Path]:
    """Return the files that a job in this folder takes for saved state, and removes in the end."""
    return [*_checkpoints_in(folder), *_set_aside_in(folder)]


def saved_defaults(folder: Path) -> dict[str, Any] | None:
    """Return the default settings that a stopped job in this folder started with, if there is one.

    A damaged checkpoint is skipped here, and reported when its stage is resumed.
    """
    for path in sorted(folder.glob(f"*{SUFFIX}*")):
        with suppress(OSError, InputError):
            return read_description("checkpoint", path)["defaults"]
    return None


@contextmanager
def keeping_state(path: Path, folder: Path | None = None) -> Iterator[None]:
    """Tell a user whose disk is full whether the job can be resumed.

    ``folder`` has the job's checkpoints, if these do not lie beside ``path``.
    """
    try:
        yield
    except OSError as error:
        if _checkpoints_in(folder or path.parent):
            remedy = "The last checkpoint is whole; make room, and repeat the command with --resume"
        else:
            remedy = "Make room, and repeat the command"
        raise InputError(f"cannot write this: {error.strerror}. {remedy}", path) from None
