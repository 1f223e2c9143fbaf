"""CoNLL-U whose first line names its columns: CoNLL-U Plus, or a spreadsheet with a header row."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .lines import Line

STANDARD = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_OLDER_NAMES = {"CPOSTAG": "UPOS", "POSTAG": "XPOS", "UPOSTAG": "UPOS", "XPOSTAG": "XPOS"}
_OLDER_NAMES |= {"PHEAD": "DEPS", "PDEPREL": "MISC"}


class Fields(NamedTuple):
    """The names of a file's columns, and the line that gives them."""

    names: tuple[str, ...]
    line: int

    @classmethod
    def named_in(cls, number: int, line: str) -> "Fields | None":
        declared = _DECLARATION.match(line)
        given = declared[1].split() if declared else line.strip().split("\t")
        names = tuple(_OLDER_NAMES.get(name.upper(), name.upper()) for name in given)
        is_header = {"ID", "FORM"} <= set(names) and len(set(names) & set(STANDARD)) > 2
        return cls(names, number) if (names != STANDARD if declared else is_header) else None

    @property
    def declaration(self) -> str:
        return "" if self.names == STANDARD else f"# global.columns = {' '.join(self.names)}\n"

    def is_whole(self, line: str) -> bool:
        return line.rstrip().count("\t") + 1 == len(self.names) and line[0] != "#"

    def check(self, lines: Iterable[Line], path: Path) -> None:
        if not {"ID", "FORM"} <= set(self.names):
            raise InputError("the columns must include ID and FORM", path, self.line)
        for number, line in lines:
            if line.strip() and line[0] != "#" and not self.is_whole(line):
                cause = f"expected the {len(self.names)} columns that line {self.line} names"
                raise InputError(cause, path, number)

    def standard(self, line: str) -> str:
        """Return a row in the ten standard columns. Any other line stays as it is."""
        if not line or not self.is_whole(line):
            return line
        cells = dict(zip(self.names, line.split("\t"), strict=False))
        return "\t".join(cells.get(name, "_") for name in STANDARD)

    def restored(self, text: str, originals: Iterable[Line]) -> str:
        """Put the rows of standard CoNLL-U back among the other cells of those they came from."""
        rows: Iterator[str] = (line for _, line in originals if line[0] != "#")
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if line and line[0] != "#":
                new = dict(zip(STANDARD, line.split("\t"), strict=False))
                old = zip(self.names, next(rows).split("\t"), strict=False)
                lines[index] = "\t".join(new.get(name, cell) for name, cell in old)
        return "\n".join(lines)
