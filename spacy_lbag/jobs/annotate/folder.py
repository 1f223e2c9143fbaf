"""Annotating every file of a folder, as one stream of batches that the workers share."""

import hashlib
import logging
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from spacy.language import Language
from tqdm import tqdm

from ...corpus.data_file import DataFile, EmptyFileError
from ...corpus.reading import format_by_name
from ...errors import InputError
from ...storage.checksums import file_checksum
from ...storage.files import COMPRESSIONS, open_text, suffix_of
from . import finished_rows, finished_text, prepared
from .batches import Annotator, configured
from .ledger import LEDGER_FOLDER, Ledger, open_ledger
from .options import AnnotationOptions
from .parquet import write_parquet
from .workers import Outcome, Task, Workers, WorkersError, pieces_of

logger = logging.getLogger(__name__)


@dataclass
class Tally:
    """How many files were annotated, were up to date already, and failed."""

    annotated: int = 0
    up_to_date: int = 0
    failed: int = 0


@dataclass(eq=False)
class _File:
    """An input on its way to a result. ``source`` and ``result`` are relative to their folders."""

    source: Path
    result: Path
    origin: str
    annotator: Annotator
    byte_count: int
    fault: Exception | None = None  # from reading it, after it had passed its check


def check_folders(folder: Path, output: Path) -> None:
    """Refuse an output that would mix results with inputs, and a folder without files."""
    if output.exists() and not output.is_dir():
        raise InputError("this is a file, but a folder's results need a folder", output)
    if folder.resolve().is_relative_to(output.resolve()):
        raise InputError(f"this output is or contains the input {folder}; choose another", output)
    is_inside = output.resolve().is_relative_to(folder.resolve())
    if is_inside and not (output / LEDGER_FOLDER).exists() and any(output.glob("[!.]*")):
        raise InputError(f"this output holds some inputs of {folder}; choose another", output)
    if not any(_walk(folder)):
        raise InputError("the folder holds no files", folder)


@dataclass
class FolderJob:
    """The annotation of a folder. ``progress`` is told the inputs' bytes as they are done."""

    nlp: Language
    pipeline_checksum: str
    folder: Path
    output: Path
    options: AnnotationOptions
    progress: tqdm
    as_parquet: bool = False
    resume: bool = False
    tally: Tally = field(default_factory=Tally)

    def run(self, workers: Workers) -> Tally:
        """Write each file's result. A bad file is logged as an error, and the others go on."""
        with configured(self.nlp, self.options):
            pass  # Options that do not fit the pipeline are no fault of any file.
        with open_ledger(self.output, self.folder) as ledger:
            ledger.claim(may_take_over=self.resume)
            self.progress.reset(sum(_size(path) for path, _ in _walk(self.folder)))
            submitted: deque[tuple[_File, int]] = deque()

            def tasks() -> Iterator[Task]:
                for file, batch in self._batches(ledger):
                    submitted.append((file, len(batch)))
                    yield file.annotator, batch

            outcomes = ((*submitted.popleft(), outcome) for outcome in workers(tasks()))
            for file, of_file in groupby(outcomes, lambda item: item[0]):
                self._write(file, self._with_progress(file, of_file), ledger)
            self._report_orphans(ledger)
        return self.tally

    def _batches(self, ledger: Ledger) -> Iterator[tuple[_File, list]]:
        """Yield the batches of each file that is to be done. One without any has an empty one."""
        for path, stem in _walk(self.folder, is_reported=True):
            file, batch = None, None
            try:
                if isinstance(stem, Exception):
                    raise stem
                source = path.relative_to(self.folder)
                origin = self._origin(path)
                if self.resume and self._is_up_to_date(source, origin, ledger):
                    self.tally.up_to_date += 1
                    self.progress.update(_size(path))
                    continue
                try:
                    with prepared(self.nlp, path, self.options, self.as_parquet) as annotator:
                        file = self._planned(source, stem, origin, annotator, ledger)
                        for batch in annotator.batches():
                            yield file, batch
                except EmptyFileError:
                    logger.warning("%s: the file is empty, and so is its result", path)
                    annotator = Annotator(DataFile(path), self.options)
                    file = self._planned(source, stem, origin, annotator, ledger)
            except (InputError, OSError) as error:
                if file is None:
                    self._fail(path, error)
                    self.progress.update(_size(path))
                    continue
                file.fault = error
            if batch is None:
                yield file, []

    def _origin(self, path: Path) -> str:
        if not path.is_file():
            raise InputError("this is no regular file, or a link that leads nowhere", path)
        options = replace(self.options, processes=1, columns=sorted(self.options.columns))
        settings = repr((self.pipeline_checksum, options, self.as_parquet))
        return f"{file_checksum(path)} {hashlib.sha256(settings.encode()).hexdigest()}"

    def _is_up_to_date(self, source: Path, origin: str, ledger: Ledger) -> bool:
        for entry in ledger.of_source(source):
            target = self.output / entry.result
            if entry.origin == origin and target.is_file():
                checksum = file_checksum(target)
                if checksum == entry.checksum:
                    return True
                if checksum != entry.replaced_checksum:
                    logger.warning("%s: edited since, and kept; delete it to have it anew", target)
                    return True
        return False

    def _planned(
        self, source: Path, stem: str, origin: str, annotator: Annotator, ledger: Ledger
    ) -> _File:
        suffix = ".parquet" if self.as_parquet else _text_suffix(source, annotator.file)
        # A result keeps its name when a namesake of its input comes or goes.
        earlier = (entry.result for entry in ledger.of_source(source))
        result = next(
            (path for path in earlier if path.name.endswith(suffix)),
            source.with_name(stem + suffix),
        )
        ledger.replaceable_checksum(result, source)
        return _File(source, result, origin, annotator, _size(self.folder / source))

    def _with_progress(
        self, file: _File, outcomes: Iterable[tuple[_File, int, Outcome]]
    ) -> Iterator[Outcome]:
        remaining_bytes, remaining_items = file.byte_count, file.annotator.item_count
        for _, item_count, outcome in outcomes:
            share = item_count / remaining_items if item_count < remaining_items else 1
            done_bytes = round(share * remaining_bytes)
            self.progress.update(done_bytes)
            remaining_bytes -= done_bytes
            remaining_items -= item_count
            yield outcome

    def _write(self, file: _File, outcomes: Iterator[Outcome], ledger: Ledger) -> None:
        pieces = pieces_of(outcomes)
        try:
            with ledger.writing(file.result, file.source, file.origin) as staged:
                if self.as_parquet:
                    rows = finished_rows(self.nlp, file.annotator, pieces, file.source)
                    write_parquet(staged, rows, self.options)
                else:
                    with open_text(staged, file.result) as stream:
                        stream.writelines(finished_text(self.nlp, file.annotator, pieces))
                if file.fault:
                    raise file.fault
        except WorkersError:
            raise
        except (InputError, OSError) as error:
            self._fail(self.folder / file.source, error)
            deque(outcomes, maxlen=0)
        else:
            self.tally.annotated += 1

    def _fail(self, path: Path, error: Exception) -> None:
        self.tally.failed += 1
        is_named = isinstance(error, InputError) and error.path == path
        logger.error("%s", error if is_named else f"{path}: {error}")

    def _report_orphans(self, ledger: Ledger) -> None:
        orphans = (
            self.output / entry.result
            for entry in ledger
            if not (self.folder / entry.source).exists() and (self.output / entry.result).exists()
        )
        if first := next(orphans, None):
            message = "%s: kept %d results whose inputs are gone, such as %s"
            logger.warning(message, self.output, 1 + sum(1 for _ in orphans), first)


def _walk(
    folder: Path, above: frozenset[Path] = frozenset(), *, is_reported: bool = False
) -> Iterator[tuple[Path, str | Exception]]:
    """Yield each visible file with the stem of its result, or a folder that cannot be read.

    Folders of results are passed over, and so are links back to a folder above.
    """
    try:
        with os.scandir(folder) as entries:
            is_folder = {entry.name: entry.is_dir() for entry in entries if entry.name[0] != "."}
        holds_results = bool(above) and (folder / LEDGER_FOLDER).exists()
    except OSError as error:
        yield folder, InputError(f"cannot read the folder: {error.strerror}", folder)
        return
    if holds_results:
        if is_reported:
            logger.info("%s: passed over, since it is a folder of results", folder)
        return
    above |= {folder.resolve()}
    # Case is ignored, as it is on many disks.
    stem_counts = Counter(_stem(name).casefold() for name in is_folder if not is_folder[name])
    for name in sorted(is_folder):
        path, stem = folder / name, _stem(name)
        if not is_folder[name]:
            yield path, stem if stem_counts[stem.casefold()] == 1 else name
        elif path.resolve() not in above:
            yield from _walk(path, above, is_reported=is_reported)


def _stem(name: str) -> str:
    """Return a name without the suffixes of its format and compression. ``a.2024`` has none."""
    path = Path(name)
    unpacked = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    return unpacked.stem if format_by_name(path) else unpacked.name


def _text_suffix(source: Path, file: DataFile) -> str:
    suffix = ".conllu"
    if file.kind != "text" and format_by_name(source) and not file.spreadsheet_separator:
        suffix = suffix_of(source).replace(".spacy", suffix)
    elif file.kind == "entities":
        suffix = ".tsv"
    return suffix + (source.suffix.lower() if source.suffix.lower() in COMPRESSIONS else "")


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
