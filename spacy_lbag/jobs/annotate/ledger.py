"""The record of what an output folder's results were made from, and that they are ours."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...storage.checksums import file_checksum
from ...storage.versions import VERSIONS, check_version

LEDGER_FOLDER = ".spacy-lbag"
_KIND = "ledger of results"


class Entry(NamedTuple):
    """What is known of a result. Paths are relative to their folders."""

    result: Path
    source: Path
    origin: str  # the checksums of the source, the pipeline and the options
    checksum: str
    replaced_checksum: str  # of the result before it, which a killed job may have left in place


class Ledger:
    """An output folder's entries. They stay on disk, so that memory does not grow with them."""

    def __init__(self, folder: Path, inputs: Path, database: sqlite3.Connection) -> None:
        self.inputs = inputs
        self.folder = folder
        self._database = database

    def claim(self, may_take_over: bool) -> None:
        """Note the folder of inputs. Raise if the results are another's, which is still there."""
        inputs = self.inputs.resolve()
        for (stored,) in self._database.execute("SELECT folder FROM inputs").fetchall():
            earlier = Path(os.fsdecode(stored))
            if earlier != inputs and earlier.exists() and not may_take_over:
                cause = (
                    f"this holds the results of {earlier}; choose another output, "
                    "or add --resume to replace those of the same names"
                )
                raise InputError(cause, self.folder)
        self._database.execute("REPLACE INTO inputs (rowid, folder) VALUES (1, ?)", [_key(inputs)])

    def of_result(self, result: Path) -> Entry | None:
        return next(self._entries("WHERE result = ?", _key(result)), None)

    def of_source(self, source: Path) -> list[Entry]:
        return list(self._entries("WHERE source = ?", _key(source)))

    def __iter__(self) -> Iterator[Entry]:
        return self._entries("")

    def _entries(self, condition: str, *keys: bytes) -> Iterator[Entry]:
        rows = self._database.execute(f"SELECT * FROM results {condition}", keys)
        for result, source, *checksums in rows:
            yield Entry(Path(os.fsdecode(result)), Path(os.fsdecode(source)), *checksums)

    def replaceable_checksum(self, result: Path, source: Path) -> str:
        """Return the checksum of any file in a result's place. Raise unless it is as we left it."""
        target = self.folder / result
        if not os.path.lexists(target):
            return ""
        entry = self.of_result(result)
        if entry and entry.source != source and (other := self.inputs / entry.source).exists():
            raise InputError(f"{target} is the result of {other}; rename one of the two inputs")
        checksum = file_checksum(target) if target.is_file() else None
        if entry and checksum in (entry.checksum, entry.replaced_checksum):
            return str(checksum)
        reason = "has been edited" if entry else "is no earlier result"
        raise InputError(f"{target} {reason}, so it is not replaced; move or delete it")

    @contextmanager
    def writing(self, result: Path, source: Path, origin: str) -> Iterator[Path]:
        """Yield a path to write at. On success it is entered, and only then put in its place."""
        target, staged = self.folder / result, self.folder / LEDGER_FOLDER / "unfinished"
        try:
            staged.unlink(missing_ok=True)
            staged.touch(target.stat().st_mode | 0o200 if target.is_file() else 0o666)
            yield staged
            with staged.open("r+b") as file:
                os.fsync(file.fileno())
            checksums = file_checksum(staged), self.replaceable_checksum(result, source)
            target.parent.mkdir(parents=True, exist_ok=True)
            row = _key(result), _key(source), origin, *checksums
            self._database.execute("REPLACE INTO results VALUES (?, ?, ?, ?, ?)", row)
            if target.exists():
                shutil.copymode(target, staged)
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)


@contextmanager
def open_ledger(folder: Path, inputs: Path) -> Iterator[Ledger]:
    """Yield a folder's ledger, and keep other jobs out of the folder meanwhile."""
    path = folder / LEDGER_FOLDER / "results.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            check_version(_KIND, database.execute("PRAGMA user_version").fetchone()[0], path)
            database.executescript(
                f"PRAGMA user_version = {VERSIONS[_KIND]};"
                "CREATE TABLE IF NOT EXISTS results"
                " (result PRIMARY KEY, source, origin, checksum, replaced_checksum);"
                "CREATE TABLE IF NOT EXISTS inputs (folder);"
                "CREATE INDEX IF NOT EXISTS by_source ON results (source);"
            )
            yield Ledger(folder, inputs, database)
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise InputError("another job is writing to this folder", folder) from None
        raise InputError(f"cannot use this record of the results: {error}", path) from None


def _key(path: Path) -> bytes:
    return os.fsencode(path.as_posix())
