"""What users see when their input, not our code, is at fault, or when they stop a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from os import PathLike

_FOR_TRAINING = {"matplotlib", "scipy", "torch"}
_EXTRAS = {"parquet": ("pyarrow", "pyarrow"), "dask": ("distributed", '"dask[distributed]"')}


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
    """A training run was told to stop, and has saved a checkpoint.

    ``signal`` is 0 if it was another process of the run that received the signal.
    """

    def __init__(self, signal: int, folder: PathLike[str], steps: int) -> None:
        super().__init__(
            f"Stopped after step {steps:,}, and saved in {folder}. To go on, add --resume."
        )
        self.signal = signal


def require_extra(extra: str, purpose: str, path: PathLike[str] | None = None) -> None:
    """Raise, and say what to install, unless this extra is installed."""
    module, requirement = _EXTRAS[extra]
    if find_spec(module) is None:
        raise InputError(f"{purpose} needs the extra {extra}: pip install {requirement}", path)


@contextmanager
def naming_missing_packages() -> Iterator[None]:
    """Explain a missing training dependency to a user who installed for prediction alone."""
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
