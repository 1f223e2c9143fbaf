"""What users see when their input, not our code, is at fault, or when they stop a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """A file or setting that cannot be used. Prints as ``FILE:LINE: cause``."""

    def __init__(
        self,
        cause: str,
        path: str | PathLike[str] | None = None,
        line: int | None = None,
    ) -> None:
        place = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.path = path
        self.line = line


class Interrupted(KeyboardInterrupt):
    """Training was told to stop, and has saved. ``signal`` is 0 if another process was told."""

    def __init__(self, signal: int, folder: PathLike[str], steps: int) -> None:
        super().__init__(
            f"Stopped after step {steps:,}, and saved in {folder}. To go on, add --resume."
        )
        self.signal = signal


_FOR_TRAINING = {"matplotlib", "scipy", "torch"}


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    """Tell whoever installed for prediction alone what else this needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (name := str(error.name).partition(".")[0]) not in _FOR_TRAINING:
            raise
        raise ModuleNotFoundError(
            f"this needs {name}, which an install for prediction alone lacks. "
            f"To train and to draw reports: pip install {' '.join(sorted(_FOR_TRAINING))} "
            "(without a GPU, PyTorch's CPU build saves gigabytes)",
            name=name,
        ) from None
