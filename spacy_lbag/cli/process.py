"""What a command may do because it owns its process, and a library may not."""

import ctypes
import io
import logging
import os
import platform
import re
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from ..errors import InputError, Interrupted, naming_missing_packages
from ..progress import breaking_silence

STARTED = time.monotonic()
"""``--minutes`` counts from here, so that it covers the slow imports too."""

# Option numbers of glibc's mallopt.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_REMEMBERED_WARNINGS = 1000


def run(command: Callable[[], object]) -> None:
    """Run a command with messages on standard error, and no traceback for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    if sys.platform == "win32":
        sys.argv[1:] = map(unquoted, sys.argv[1:])
    try:
        with naming_missing_packages(), breaking_silence() if is_rank_zero() else nullcontext():
            _log_to_standard_error()
            command()
    except (InputError, ModuleNotFoundError) as error:
        sys.exit(str(error))
    except BrokenPipeError:
        # The reader, `head` for one, has had enough. Keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except MemoryError:
        sys.exit("The machine's memory is not enough for this input and these settings")
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _log_to_standard_error() -> None:
    logger = logging.getLogger("spacy_lbag")
    handler = logging.StreamHandler()
    handler.addFilter(_Once())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO if is_rank_zero() else logging.ERROR)
    logger.propagate = False


@contextmanager
def reporting_stops() -> Iterator[None]:
    """Say where a stopped job was saved, and exit as the shell expects after that signal."""
    try:
        yield
    except Interrupted as stop:
        if is_rank_zero():
            print(stop, file=sys.stderr)
        sys.exit(128 + (stop.signal or signal.SIGTERM))


def keep_freed_memory() -> None:
    """Stop glibc from returning each step's tensors to the system, only to ask again.

    It returns the largest in any case, so PyTorch is told to ask for those in huge pages, which
    works only before its first tensor.
    """
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 512 << 20)
        mallopt(_ARENA_MAX, 1)


class _Once(logging.Filter):
    """Drops repeated warnings, which arise where a file is read twice."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: deque[str] = deque(maxlen=_REMEMBERED_WARNINGS)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING:
            return True
        is_new = record.getMessage() not in self._seen
        if is_new:
            self._seen.append(record.getMessage())
        return is_new


def is_rank_zero() -> bool:
    """Say whether this process reports. Of those that ``torchrun`` starts, only the first does."""
    return os.environ.get("RANK", "0") == "0"


def unquoted(argument: str) -> str:
    """Remove the quotes that `spacy project run` leaves on Windows, where no path has any."""
    return argument[1:-1] if re.fullmatch('"[^"]*"', argument) else argument
