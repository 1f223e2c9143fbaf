"""A job's caches: of its raw text, and of a teacher's labels for that."""

import hashlib
import logging
import time
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from spacy.language import Language

from ..corpus.data_file import DataFile
from ..corpus.indexed import IndexedText
from ..corpus.raw_text import read_raw
from ..doc.segmenter import Segmenter
from ..doc.tokenizer import Tokenizer
from ..errors import InputError
from ..pipeline import Senter
from ..progress import activity
from ..training.checkpoints import keeping_state
from ..training.text_cache import TextCache
from .config import Defaults
from .options import JobOptions

logger = logging.getLogger(__name__)

_SUFFIX, _LABELS_SUFFIX = ".text-cache", ".labels"
# The share of --minutes that indexing may take. A GPU reads far more text in the rest of them.
_SHARE_WITH_A_CPU, _SHARE_WITH_A_GPU = 0.08, 0.3
_WORDS_TO_TIME, _LEAST_WORDS_PER_MINUTE = 30_000, 400_000
_NOMINAL_WORDS_PER_MINUTE = 2_000_000  # This only goes into the cache's name.
_WORDS_FOR_ANY_STEPS = 50_000_000


def segmenter_of(nlp: Language) -> Segmenter:
    """Return a segmenter that splits raw text into words and sentences as the pipeline does."""
    assert isinstance(nlp.tokenizer, Tokenizer)
    splitters = (pipe.classifier for _, pipe in nlp.pipeline if isinstance(pipe, Senter))
    return Segmenter(nlp.tokenizer, next(splitters, None))


@activity("Indexing the raw text")
def index_raw(
    segmenter: Segmenter,
    files: Sequence[DataFile],
    options: JobOptions,
    defaults: Defaults,
    folder: Path,
    words_needed: float,
    more: Sequence[list[str]] = (),
) -> Path:
    """Index the raw text and ``more`` sentences, unless that is done, and return the cache's path.

    A cache in the user's cache folder has all the text. One in the job's ``folder`` has as much as
    the minutes warrant, or as the steps need.
    """
    limit = None
    if options.cache is None:
        by_steps = max(_WORDS_FOR_ANY_STEPS, words_needed)
        limit = int(options.minutes * _NOMINAL_WORDS_PER_MINUTE if options.minutes else by_steps)
    states = [
        (file.encoding, *_state(file.path), *filter(None, [file.reading.format])) for file in files
    ]
    key = hashlib.sha256(repr((states, limit, more)).encode() + segmenter.fingerprint())
    path = (options.cache or folder) / f"{key.hexdigest()[:16]}{_SUFFIX}"
    if path.exists():
        logger.info("The raw text is indexed already, in %s", path)
        return path
    earlier = [*path.parent.glob(f"*{_SUFFIX}")]
    if options.resume and len(earlier) == 1 and not defaults.can_rebuild_text_cache:
        return earlier[0]
    remove_caches(folder, options)
    logger.info("Indexing the raw text")
    if limit is not None and options.minutes:
        share = _SHARE_WITH_A_GPU if options.gpu_id >= 0 else _SHARE_WITH_A_CPU
        by_speed = 60 * share * _words_per_second(segmenter, files)
        limit = int(options.minutes * max(_LEAST_WORDS_PER_MINUTE, by_speed))
    with keeping_state(path):
        cache = TextCache.write(path, chain(read_raw(files, segmenter, limit), more))
    cache.close()
    if not cache.words:
        path.unlink()
        raise InputError("the file holds no words", files[0].path, 1)
    return path


def _words_per_second(segmenter: Segmenter, files: Sequence[DataFile]) -> float:
    """Time the indexing of the largest file's start."""
    sentences = read_raw([max(files, key=lambda file: file.path.stat().st_size)], segmenter)
    next(sentences, None)  # The first sentence loads the models.
    words, started = 0, time.monotonic()
    while words < _WORDS_TO_TIME:
        block = IndexedText.from_sentences(islice(sentences, 256))
        if not len(block):
            break
        words += block.counts().total()
    return words / (time.monotonic() - started + 1e-9)


def labels_file(
    teacher_files: Sequence[Path],
    raw: TextCache,
    likeness: float,
    options: JobOptions,
    folder: Path,
) -> Path:
    """Return where this teacher's labels for this text are kept."""
    key = hashlib.sha256(repr(([*map(_state, teacher_files)], raw.digest, likeness)).encode())
    return (options.cache or folder) / f"{key.hexdigest()[:16]}{_LABELS_SUFFIX}"


def remove_caches(folder: Path, options: JobOptions) -> None:
    """Remove a job's own caches, whole or not, but none that the user asked to keep."""
    if options.cache is None or options.cache.resolve() != folder.resolve():
        key = "[0-9a-f]" * 16  # A user's own `train.labels` may lie in the folder too.
        for pattern in f"{key}{_SUFFIX}", f".*{_SUFFIX}.*.new", f"{key}{_LABELS_SUFFIX}":
            for path in list(folder.glob(pattern)):
                path.unlink()


def _state(path: Path) -> tuple[Path, int, int]:
    """Return what changes when a file does, without reading it."""
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns
