"""A pipeline remembers the sentences that taught it, so that no later round scores on them."""

import base64
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..corpus.profile import text_key
from ..corpus.sentence import Sentence
from ..errors import InputError
from ..pipeline.layer import Kind

_KEY, _FORMAT_VERSION = "trained_on", 1
# A larger corpus is no round of corrections, and its checksums would be most of meta.json.
_MOST_SENTENCES = 50_000


class Seen:
    """Checksums of sentences, each with its kind of annotation. Their words' edges do not count."""

    def __init__(self, meta: Mapping[str, Any] | None = None) -> None:
        stored = (meta or {}).get(_KEY) or {"version": 1, "checksums": ""}
        if stored["version"] > _FORMAT_VERSION:
            raise InputError("the pipeline was trained by a newer spacy-lbag; upgrade it")
        self.checksums = set(np.frombuffer(base64.b64decode(stored["checksums"]), "<u4").tolist())

    def has(self, sentence: Sentence, kind: Kind) -> bool:
        return bool(self.checksums) and _checksum(sentence, kind) in self.checksums

    def add(self, sentences: Sequence[Sentence], kind: Kind) -> None:
        if len(sentences) <= _MOST_SENTENCES:
            self.checksums.update(_checksum(each, kind) for each in sentences)

    def write(self, meta: dict[str, Any]) -> None:
        if self.checksums:
            text = base64.b64encode(np.array(sorted(self.checksums), "<u4").tobytes()).decode()
            meta[_KEY] = {"version": _FORMAT_VERSION, "checksums": text}


def _checksum(sentence: Sentence, kind: Kind) -> int:
    return zlib.crc32(f"{kind} {text_key(sentence)}".encode("utf-8", "surrogatepass"))


def uncorrected(sentences: Iterable[Sentence], later: Iterable[Sentence]) -> list[Sentence]:
    """Return the sentences of which ``later`` has no other version."""
    versions = {(each.language, text_key(each)): _annotation(each) for each in later}
    return [
        each
        for each in sentences
        if versions.get((each.language, text_key(each))) in (None, _annotation(each))
    ]


def _annotation(sentence: Sentence) -> list[tuple]:
    return [
        (each.form, each.lemma, each.upos, each.features, each.head, each.relation, each.entity)
        for each in sentence.words
    ]
