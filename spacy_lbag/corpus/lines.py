"""The one place where input files are opened and decoded."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ..errors import InputError

Line = tuple[int, str]
"""A line's number, from 1, and its text without the line end."""

LONGEST_LINE = 100_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")


class NotUnicodeError(InputError):
    """The file may be in a legacy encoding."""


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[Line]:
    """Yield the lines of a file, gzipped or not, with any line ends. UTF-16 tells itself."""
    number = 0
    try:
        if path.exists() and not path.is_file():
            raise InputError("this is not a regular file", path, 1)
        with ExitStack() as stack:
            stream: io.BufferedReader | gzip.GzipFile = stack.enter_context(path.open("rb"))
            if stream.peek(2)[:2] == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            is_wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            text = io.TextIOWrapper(stream, "utf-16" if is_wide else encoding, "surrogateescape")
            next_line = partial(stack.enter_context(text).readline, LONGEST_LINE + 2)
            for number, line in enumerate(iter(next_line, ""), 1):
                if "\0" in line:
                    raise InputError("this is a binary file, not UTF-8 text", path, number)
                if len(line) > LONGEST_LINE + 1:
                    cause = f"a line may have {LONGEST_LINE:,} characters, and this one has more"
                    raise InputError(cause, path, number)
                if not line.isascii():
                    if _UNDECODED.search(line):
                        cause = f"not valid {encoding.upper()}; save the file as UTF-8, or name"
                        raise NotUnicodeError(f"{cause} its --encoding", path, number)
                    # Files joined with `cat` have byte order marks in the middle too.
                    line = line.removeprefix("\ufeff")
                yield number, line.removesuffix("\n")
    except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        raise InputError(f"the file is damaged or cut off ({error})", path, number + 1) from None
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path, number + 1) from None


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


def is_named(path: Path, *suffixes: str) -> bool:
    """Say whether the name ends in one of the suffixes, perhaps followed by ``.gz``."""
    return path.name.lower().removesuffix(".gz").endswith(suffixes)
