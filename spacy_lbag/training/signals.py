"""Turning SIGINT and SIGTERM into a request that the loop answers between two steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yield the list of signals received. A third one acts at once, as it would have."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def restore() -> None:
        for number, handler in originals.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def note(number: int, frame: object) -> None:
        received.append(number)
        # Under a launcher, one Ctrl-C arrives twice: from the terminal, and passed on.
        if len(received) == 2:
            restore()

    originals = {number: signal.signal(number, note) for number in _SIGNALS}
    try:
        yield received
    finally:
        restore()
