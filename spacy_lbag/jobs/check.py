"""Listing every fault of some data files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..corpus.entities import fill_outside
from ..corpus.profile import Profile, profile, text_key
from ..corpus.reading import DEFAULT_READING, Reading
from ..corpus.sentence import Sentence
from ..doc.annotated import scan_annotated
from ..errors import InputError


@dataclass
class FileReport:
    path: Path
    faults: list[InputError] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    is_read_through: bool = True
    """False where the last fault is not one sentence's, and stopped the reading."""
    shared: dict[Path, list[Sentence]] = field(default_factory=dict)
    """Its sentences that each of the files before it has too."""

    @property
    def profile(self) -> Profile | None:
        return profile(self.sentences) if self.sentences else None


def report_on(paths: Sequence[Path], reading: Reading = DEFAULT_READING) -> list[FileReport]:
    reports: list[FileReport] = []
    files_of: dict[str, dict[Path, None]] = {}
    for path in paths:
        report = FileReport(path)
        try:
            for item in scan_annotated(path, reading, noted_entities=True):
                if isinstance(item, InputError):
                    report.faults.append(item)
                else:
                    report.sentences.append(item)
        except InputError as error:
            report.faults.append(error)
            report.is_read_through = False
        fill_outside(report.sentences)
        keys = [*map(text_key, report.sentences)]
        for key, sentence in zip(keys, report.sentences, strict=True):
            for earlier in files_of.get(key, ()):
                report.shared.setdefault(earlier, []).append(sentence)
        for key in keys:
            files_of.setdefault(key, {})[path] = None
        reports.append(report)
    return reports


def check(paths: Sequence[Path], reading: Reading = DEFAULT_READING) -> list[FileReport]:
    return report_on(paths, reading)
