import gzip
import io
import re
import sys
import threading

import pytest

from spacy_lbag import progress
from spacy_lbag.corpus.lines import read_lines
from spacy_lbag.progress import activity, breaking_silence


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.is_terminal, self.changed = is_terminal, threading.Condition()

    def isatty(self):
        return self.is_terminal

    def write(self, text):
        with self.changed:
            self.changed.notify_all()
            return super().write(text)

    def wait_for(self, pattern):
        with self.changed:
            assert self.changed.wait_for(lambda: re.search(pattern, self.getvalue()), 60)


@pytest.fixture
def screen(monkeypatch):
    def attach(*, is_terminal=False, silence=0):
        monkeypatch.setattr(progress, "_LONGEST_SILENCE", silence)
        monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOOKS", 0.01)
        monkeypatch.setattr(sys, "stderr", Screen(is_terminal))
        return sys.stderr

    return attach


def test_a_log_gets_the_innermost_activity_on_a_line_of_its_own(screen):
    log = screen()
    with breaking_silence():
        print("a bar", end="", file=sys.stderr)
        log.wait_for(r"a bar\nWorking \.\.\. \d\d:\d\d\n")
        with activity("Outer"):
            with activity("Inner", lambda: "3 MB"):
                log.wait_for(r"\nInner \.\.\. \d\d:\d\d, 3 MB\n")
            log.wait_for(r"Inner.*\nOuter")
    assert sys.stderr is log


def test_a_terminal_is_left_with_the_messages_alone(screen):
    terminal = screen(is_terminal=True)
    with breaking_silence():
        terminal.wait_for("Working")
        sys.stderr.writelines(["A message\n"])
    assert [line.split("\r")[-1] for line in terminal.getvalue().split("\n")] == ["A message", ""]


def test_nothing_is_said_before_the_silence_is_long(screen):
    log = screen(silence=3600)
    with breaking_silence(), activity("Brief"):
        pass
    assert log.getvalue() == ""


def test_reading_says_how_far_it_has_come(screen, write):
    log = screen()
    with breaking_silence():
        for _ in read_lines(write(gzip.compress(b"A line\n"), "raw.txt.gz")):
            log.wait_for(r"Reading raw.txt.gz \.\.\. \d\d:\d\d, 100%")
