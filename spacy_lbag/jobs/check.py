"""The ``check`` job, which lists every fault of some data files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..corpus.entities import fill_outside, warn_of_unlisted_types
from ..corpus.profile import Profile, profile, text_key
from ..corpus.reading import DEFAULT_READING, Reading
from ..corpus.sentence import Sentence
from ..doc.annotated import scan_annotated
from ..errors import InputError
from ..progress import activity


@dataclass
class FileReport:
    """The faults and the sound sentences of one file."""

    path: Path
    faults: list[InputError] = field(default_factory=list)
    sentences: list[Sentence] = field(default_factory=list)
    is_read_through: bool = True
    """False if the last fault concerns the whole file, and stopped the reading."""
    shared: dict[Path, list[Sentence]] = field(default_factory=dict)
    """For each earlier file, the sentences that this file has in common with it."""

    @property
    def profile(self) -> Profile | None:
        return profile(self.sentences) if self.sentences else None


@activity("Checking the files")
def check(paths: Sequence[Path], reading: Reading = DEFAULT_READING) -> list[FileReport]:
    """Read each file to its end, and report its faults and its overlap with earlier files."""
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
        warn_of_unlisted_types(path, report.sentences)
        keys = [*map(text_key, report.sentences)]
        for key, sentence in zip(keys, report.sentences, strict=True):
            for earlier in files_of.get(key, ()):
                report.shared.setdefault(earlier, []).append(sentence)
        for key in keys:
            files_of.setdefault(key, {})[path] = None
        reports.append(report)
    return reports
