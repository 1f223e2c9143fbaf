"""A pipeline remembers the sentences that taught it, so that no later round scores on them."""

import base64
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..corpus.profile import text_key
from ..corpus.sentence import Sentence, by_language
from ..errors import InputError
from ..pipeline.layer import Kind

_KEY, _FORMAT_VERSION = "trained_on", 1
# A larger corpus is no round of corrections, and its checksums would be most of meta.json.
_MOST_SENTENCES = 50_000
_PART = re.compile(r".[^.!?…:;。！？।؟]*[^\w\s]*")


class Seen:
    """Checksums of sentences' parts, with their kind of annotation. Spaces do not count."""

    def __init__(self, meta: Mapping[str, Any] | None = None) -> None:
        stored = (meta or {}).get(_KEY) or {"version": 1, "checksums": ""}
        if stored["version"] > _FORMAT_VERSION:
            raise InputError("the pipeline was trained by a newer spacy-lbag; upgrade it")
        self.checksums = set(np.frombuffer(base64.b64decode(stored["checksums"]), "<u4").tolist())

    def has(self, sentence: Sentence, kind: Kind) -> bool:
        return bool(self.checksums) and _is_mostly(
            sentence, lambda part: _checksum(part, kind) in self.checksums
        )

    def add(self, sentences: Sequence[Sentence], kind: Kind) -> None:
        if len(sentences) <= _MOST_SENTENCES:
            self.checksums.update(
                _checksum(part, kind) for each in sentences for part in _parts(each)
            )

    def write(self, meta: dict[str, Any]) -> None:
        if self.checksums:
            text = base64.b64encode(np.array(sorted(self.checksums), "<u4").tobytes()).decode()
            meta[_KEY] = {"version": _FORMAT_VERSION, "checksums": text}


def _checksum(part: str, kind: Kind) -> int:
    return zlib.crc32(f"{kind} {part}".encode("utf-8", "surrogatepass"))


def _parts(sentence: Sentence) -> list[str]:
    """Cut its text wherever a correction might put a sentence's end."""
    return _PART.findall(text_key(sentence))


def _is_mostly(sentence: Sentence, is_known: Callable[[str], bool]) -> bool:
    return sum(len(part) * (1 if is_known(part) else -1) for part in _parts(sentence)) > 0


def uncorrected(sentences: Iterable[Sentence], later: Sequence[Sentence]) -> list[Sentence]:
    """Return the sentences of which ``later`` has no other version, whole or cut otherwise."""
    versions = {(each.language, _annotation(each)) for each in later}
    parts = {
        name: {part for each in own for part in _parts(each)}
        for name, own in by_language(later).items()
    }
    return [
        each
        for each in sentences
        if (each.language, _annotation(each)) in versions
        or not _is_mostly(each, parts.get(each.language, set()).__contains__)
    ]


def _annotation(sentence: Sentence) -> tuple:
    return tuple(
        (each.form, each.lemma, each.upos, each.features, each.head, each.relation, each.entity)
        for each in sentence.words
    )
