"""Opening and decoding input files, and undoing what a spreadsheet does to their lines."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from ..errors import InputError
from ..progress import activity

Line = tuple[int, str]
"""A line's number, from 1, and its text without the line end."""

LONGEST_LINE = 100_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


class NotUnicodeError(InputError):
    """A file is not valid Unicode, and may be in another encoding."""


def read_lines(
    path: Path, encoding: str = "utf-8", *, strict: bool = True, keep_ends: bool = False
) -> Iterator[Line]:
    """Yield the lines of a file, compressed or not, with any line ends.

    With the default encoding, UTF-16 and UTF-32 are recognised too. Unless ``strict``, a byte that
    cannot be decoded comes as a lone surrogate.
    """
    if path.exists() and not path.is_file():
        raise InputError("this is not a regular file", path, 1)
    number, end = 0, ""
    try:
        with (
            path.open("rb") as file,
            _unpacked(file.fileno()) as raw,
            activity(f"Reading {path.name}", partial(_share_read, file)),
        ):
            text = _decoded(raw, encoding)
            for line in iter(partial(text.readline, LONGEST_LINE + 2), ""):
                # Python's csv module ends rows with CR CR LF on Windows, unless told otherwise.
                # Universal newlines would read a blank line there, which ends a sentence.
                is_rest_of_end, end = (end, line) == ("\r", "\r\n"), line[-1]
                if keep_ends or not is_rest_of_end:
                    number += 1
                    content = line if keep_ends else line.rstrip("\r\n")
                    yield number, _checked(content, encoding, path, number, strict)
    except InputError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        if reason := getattr(error, "strerror", None):
            raise InputError(f"cannot read the file: {reason}", path, number + 1) from None
        raise InputError(f"the file is damaged or cut off ({error})", path, number + 1) from None


def _share_read(file: BinaryIO) -> str:
    """Say how far a file has been read, by its bytes on disk, so that compression is no matter."""
    descriptor = file.fileno()
    return f"{os.lseek(descriptor, 0, os.SEEK_CUR) / max(1, os.fstat(descriptor).st_size):.0%}"


def _decoded(raw: Any, encoding: str) -> io.TextIOWrapper:
    """Return a stream of text that keeps its line ends."""
    stream = io.BufferedReader(raw)
    if encoding == "utf-8":
        # This tells Unicode's encodings apart, by a byte order mark or else by their zero bytes.
        encoding = json.detect_encoding(stream.peek(4)[:4])
    return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")


def _unpacked(descriptor: int) -> Any:
    """Decompress a file by its content, since a browser may have unpacked it without renaming it.

    Given a name, xopen would go by the suffix.
    """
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
    """Say whether a text has bytes that could not be decoded."""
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


def has_quoting(lines: Iterable[Line]) -> bool:
    """Tell a spreadsheet's tab-separated file from one whose quotation marks are its own.

    In the former every cell with a mark is wrapped in them, and for a reason: it holds a mark
    or a comma, or its whole row is wrapped.
    """
    has_reason = False
    for _, line in lines:
        if '"' in line:
            cells = [cell for cell in line.split("\t") if cell]
            quoted = [cell for cell in cells if '"' in cell]
            if not all(map(_QUOTED.fullmatch, quoted)):
                return False
            has_reason |= len(quoted) == len(cells) > 1 or any(
                mark in cell[1:-1] for cell in quoted for mark in '",'
            )
    return has_reason


def unquoted(cell: str) -> str:
    """Return a cell without its quoting. Two bare quotation marks are a word."""
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and _QUOTED.fullmatch(cell) else cell


def as_plain_lines(lines: Iterable[Line], separator: str, path: Path) -> Iterator[Line]:
    """Yield the rows with tabs between their cells, and without quoting or padding."""
    for number, line in lines:
        try:
            (cells,) = csv.reader(
                ["" if line == f"sep={separator}" else line],
                delimiter=separator,
                strict=True,
                skipinitialspace=True,
            )
        except csv.Error as error:
            raise InputError(f"the row's quoting is broken ({error})", path, number) from None
        # A comment is no row, and may have kept the separators of its own text.
        joint = separator if line.startswith("# ") and len(cells[0]) > 1 else "\t"
        while cells and not cells[-1]:
            cells.pop()
        yield number, joint.join(cells)
