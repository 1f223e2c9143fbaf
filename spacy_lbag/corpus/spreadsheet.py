"""Undoing what a spreadsheet does to a file of columns: its quoting and its separators."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from .lines import Line

_QUOTED = re.compile(r'"(?:[^"]|"")*"')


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
                [line * (line != f"sep={separator}")],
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
