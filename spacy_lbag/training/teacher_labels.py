"""A teacher's annotation of raw text, in a file that grows a batch at a time.

Each line is one batch as JSON: a ``version``, the ``seconds`` that it took, its sentences'
``lengths``, and lists with one item for each word. There is a list for each attribute, one under
``notes`` for any MISC attributes, and one under ``rivals`` for the next likeliest heads.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..corpus.indexed import IndexedText
from ..corpus.sentence import Sentence, Word
from ..errors import InputError
from ..nn.heads import Head, ParserHead
from ..storage.versions import VERSIONS, check_version
from .checkpoints import keeping_state
from .tasks import Task, targets_of, words_of

_ATTRIBUTES = ("upos", "xpos", "features", "head", "relation", "entity")

Batch = dict[str, Any]


def drop_unfinished_batch(path: Path) -> None:
    """Remove a last line that a stop has cut off."""
    if path.exists():
        with path.open("rb") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
        os.truncate(path, whole)


def stored_batches(path: Path) -> Iterator[Batch]:
    """Yield a file's whole batches."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                return
            try:
                batch = json.loads(line)
                version = int(batch["version"])
            except (ValueError, KeyError, TypeError):
                raise InputError("these labels are damaged; remove them", path, number) from None
            check_version("batch of a teacher's labels", version, path, number)
            yield batch


def batch_of(sentences: Sequence[Sentence], runners_up: np.ndarray, seconds: float) -> Batch:
    """Return a batch as it is stored.

    ``runners_up`` is ``(words, columns)``: each word's next likeliest heads, and their shares.
    """
    words = list(words_of(sentences))
    batch = {
        "version": VERSIONS["batch of a teacher's labels"],
        "seconds": seconds,
        "lengths": [*map(len, sentences)],
    }
    batch |= {name: [getattr(word, name) for word in words] for name in ("form", *_ATTRIBUTES)}
    if any(word.notes for word in words):
        batch["notes"] = [word.notes or {} for word in words]
    batch["rivals"] = runners_up.tolist()
    return batch


def append_batch(path: Path, batch: Batch) -> None:
    with keeping_state(path), path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(batch, separators=(",", ":")) + "\n")


class TeacherLabels:
    """A teacher's batches in memory. Words that are annotated alike share one record."""

    def __init__(self) -> None:
        self.batches = self.words = 0
        self.seconds = 0.0
        self._forms: dict[str, int] = defaultdict(count().__next__)
        self._records: dict[tuple, int] = defaultdict(count().__next__)
        self._arrays: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, batch: Batch) -> None:
        misc = batch.get("notes") or [{}] * len(batch["form"])
        misc_items = (tuple(attributes.items()) for attributes in misc)
        records = zip(*(batch[name] for name in _ATTRIBUTES), misc_items, strict=True)
        for name, values, dtype in (
            ("tokens", [self._forms[form] for form in batch["form"]], np.int32),
            ("records", [self._records[record] for record in records], np.int32),
            ("lengths", batch["lengths"], np.int64),
            ("rivals", batch["rivals"], np.int16),
        ):
            self._arrays[name].append(np.array(values, dtype))
        self.batches += 1
        self.words += len(batch["form"])
        self.seconds += batch["seconds"]

    @property
    def text(self) -> IndexedText:
        return IndexedText(list(self._forms), self._joined("tokens"), self._joined("lengths"))

    def targets(self, task: Task, head: Head) -> np.ndarray:
        """Return ``(words, columns)`` targets. A parser's end with the next likeliest heads."""
        words = [
            Word("", notes=dict(misc), **dict(zip(_ATTRIBUTES, values, strict=True)))
            for *values, misc in self._records
        ]
        by_record = targets_of(task, head.labels, [Sentence(words)]).astype(np.int32)
        targets = by_record[self._joined("records")]
        if isinstance(head, ParserHead):
            return np.concatenate([targets, self._joined("rivals")], axis=1)
        return targets

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate(self._arrays[name])
