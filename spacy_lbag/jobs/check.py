"""Listing every fault of some data files."""

from collections.abc import Sequence
from pathlib import Path

from ..corpus.reading import DEFAULT_READING, Reading
from ..workflows.file_reports import FileReport, report_on


def check(paths: Sequence[Path], reading: Reading = DEFAULT_READING) -> list[FileReport]:
    return report_on(paths, reading)
