"""Showing that work goes on: bars for training, and a status line for all other long work.

A job names what it is doing with :func:`activity`, which prints nothing itself. A command runs
inside :func:`breaking_silence`, which reports the current activity whenever nothing else is said.
"""

import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any, TextIO

from tqdm import tqdm

logger = logging.getLogger(__name__)

_LONGEST_SILENCE = 7.0
_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BETWEEN_LOGGED_BARS = 5.0


def progress_bar(name: str, done: float, *, is_shown: bool) -> tqdm:
    """Return a bar that runs from the share ``done`` to 1."""
    return tqdm(
        total=1.0,
        initial=done,
        desc=name.capitalize(),
        bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}{postfix}",
        disable=not (is_shown and logger.isEnabledFor(logging.INFO)),
        mininterval=0.5 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOGGED_BARS,
        maxinterval=60.0,
        miniters=0,
        smoothing=0,
    )


@dataclass(eq=False)
class _Activity:
    name: str
    extent: Callable[[], str] | None
    started: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        figures = [tqdm.format_interval(time.monotonic() - self.started)]
        if self.extent:
            with suppress(OSError, ValueError):  # The activity may just have closed its file.
                figures.append(self.extent())
        return f"{self.name} ... {', '.join(filter(None, figures))}"


_ACTIVITIES: list[_Activity] = []
_WRITING = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child that is forked in the middle of a report would find the stream locked for ever.
    os.register_at_fork(
        before=_WRITING.acquire,
        after_in_parent=_WRITING.release,
        after_in_child=_WRITING.release,
    )


@contextmanager
def activity(name: str, extent: Callable[[], str] | None = None) -> Iterator[None]:
    """Name the work inside a block or a function. The latest open activity is the current one.

    ``extent`` says how far the work has come, and is called from another thread.
    """
    _ACTIVITIES.append(current := _Activity(name, extent))
    try:
        yield
    finally:
        _ACTIVITIES.remove(current)


@contextmanager
def awaiting_the_user() -> Iterator[None]:
    """Report nothing inside the block, so as not to overwrite what the user is typing."""
    with _WRITING:
        yield


@contextmanager
def breaking_silence() -> Iterator[None]:
    """Report the current activity on standard error whenever all has been quiet for a while."""
    status, is_over = _StatusLine(sys.stderr), threading.Event()

    def watch() -> None:
        with suppress(OSError, ValueError):  # Nobody reads standard error any more.
            while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
                status.show_if_due()

    errors: Any = _WatchedStream(sys.stderr, status)
    results: Any = _WatchedStream(sys.stdout, status if sys.stdout.isatty() else None)
    with activity("Working"), redirect_stderr(errors), redirect_stdout(results):
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()
            status.erase()


class _StatusLine:
    """The current activity. A terminal shows it in place, and a log gets a line each time."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()
        self._written_at = time.monotonic()
        self._is_mid_line = False
        self._shown_width = 0

    def show_if_due(self) -> None:
        with _WRITING:
            if time.monotonic() - self._written_at < _LONGEST_SILENCE:
                return
            line = str(_ACTIVITIES[-1])
            if self._is_mid_line:
                self._stream.write("\n")
                self._is_mid_line = False
            if self._is_terminal:
                self.erase()
                # A line that wraps could not be erased.
                line = line[: shutil.get_terminal_size().columns - 1]
                self._shown_width = self._stream.write(line)
            else:
                self._stream.write(line + "\n")
                self._written_at = time.monotonic()
            self._stream.flush()

    def erase(self) -> None:
        if self._shown_width:
            self._stream.write(f"\r{' ' * self._shown_width}\r")
            self._stream.flush()
            self._shown_width = 0

    def give_way_to(self, text: str) -> None:
        """Make room for other output, which also ends the silence."""
        self.erase()
        self._written_at, self._is_mid_line = time.monotonic(), not text.endswith("\n")


class _WatchedStream:
    """A stream that tells the status line, if it is given one, of all that is written to it.

    Nothing is reported while a write waits for its reader, which may be a pager on the terminal.
    """

    def __init__(self, stream: TextIO, status: _StatusLine | None) -> None:
        self._stream, self._status = stream, status

    def write(self, text: str) -> int:
        with _WRITING:
            # Click writes bytes to see what a stream takes.
            if self._status and text and isinstance(text, str):
                self._status.give_way_to(text)
            return self._stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
