"""The one place where input files are opened and decoded."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from xopen import xopen

from ..errors import InputError

Line = tuple[int, str]
"""A line's number, from 1, and its text without the line end."""

LONGEST_LINE = 100_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")


class NotUnicodeError(InputError):
    """The file may be in another encoding."""


def read_lines(path: Path, encoding: str = "utf-8", *, strict: bool = True) -> Iterator[Line]:
    """Yield the lines of a file, compressed or not, with any line ends. UTF-16 tells itself.

    Unless ``strict``, a byte that cannot be decoded comes as a lone surrogate.
    """
    if path.exists() and not path.is_file():
        raise InputError("this is not a regular file", path, 1)
    number, end = 0, ""
    try:
        with path.open("rb") as file, _unpacked(file.fileno()) as raw:
            stream = io.BufferedReader(raw)
            codec = json.detect_encoding(stream.peek(4)[:4]) if encoding == "utf-8" else encoding
            text = io.TextIOWrapper(stream, codec, "surrogateescape", newline="")
            for line in iter(partial(text.readline, LONGEST_LINE + 2), ""):
                # Python's csv module ends rows with CR CR LF on Windows, unless told otherwise.
                is_rest_of_end, end = (end, line) == ("\r", "\r\n"), line[-1]
                if not is_rest_of_end:
                    number += 1
                    yield number, _checked(line.rstrip("\r\n"), encoding, path, number, strict)
    except InputError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        if reason := getattr(error, "strerror", None):
            raise InputError(f"cannot read the file: {reason}", path, number + 1) from None
        raise InputError(f"the file is damaged or cut off ({error})", path, number + 1) from None


def _unpacked(descriptor: int) -> Any:
    """Without a name xopen goes by the content, which a browser may have unpacked."""
    return xopen(open(descriptor, "rb", closefd=False), "rb", threads=0)


def _checked(line: str, encoding: str, path: Path, number: int, strict: bool) -> str:
    if "\0" in line:
        cause = "this is a binary file, or else text whose --encoding must be named"
        raise NotUnicodeError(cause, path, number)
    if len(line) > LONGEST_LINE:
        cause = f"a line may have {LONGEST_LINE:,} characters, and this one has more"
        raise InputError(cause, path, number)
    if strict and is_undecoded(line):
        cause = f"not valid {encoding.upper()}; save the file as UTF-8, or name its --encoding"
        raise NotUnicodeError(cause, path, number)
    # Files joined with `cat` have byte order marks in the middle too.
    return line.removeprefix("\ufeff")


def is_undecoded(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None


def blocks_of(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Yield the runs of lines between blank ones. A line of spaces or tabs is blank."""
    block: list[Line] = []
    for number, line in lines:
        if line.strip():
            block.append((number, line))
        elif block:
            yield block
            block = []
    if block:
        yield block
