"""Checksums of the sentences that a pipeline has learned.

A later round of training does not score on these sentences, and ``annotate --least-sure`` does not
offer them for correction.
"""

import base64
import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..corpus.profile import text_key
from ..corpus.sentence import Sentence, by_language
from ..pipeline.layer import Kind
from ..storage.versions import VERSIONS, check_version

_KEY = "trained_on"
# A larger corpus is no round of corrections, and its checksums would be most of meta.json.
_MOST_SENTENCES = 50_000
_SCORED = "scored"
# Shorter parts, such as `He said:`, come in many different sentences.
_LONG_PART = 12
_PART = re.compile(r".[^.!?…:;。！？।؟]*[^\w\s]*")


class Fingerprints:
    """The checksums in a pipeline's ``meta``.

    Each stands for one part of a sentence, without its spaces, and for its kind of annotation.
    A sentence is thus recognised even if it has been joined with another, or split.
    """

    def __init__(self, meta: Mapping[str, Any] | None = None) -> None:
        stored = (meta or {}).get(_KEY) or {"version": 1, "checksums": ""}
        check_version("record of training sentences", stored["version"])
        self.checksums = set(np.frombuffer(base64.b64decode(stored["checksums"]), "<u4").tolist())

    def has(self, sentence: Sentence, kind: Kind) -> bool:
        """Say whether most of the sentence was learned with this kind of annotation."""
        return bool(self.checksums) and _is_mostly(
            sentence, lambda part: _checksum(part, kind) in self.checksums
        )

    def has_corrected(self, key: str, kinds: Iterable[Kind]) -> bool:
        """Say whether a round's files had the sentence with this ``text_key``, or a long part.

        A new version of it would overrule theirs, even if it is segmented otherwise.
        """
        roles = [role for kind in kinds for role in (kind, f"{_SCORED} {kind}")]
        parts = _PART.findall(key)
        known = [
            part for part in parts if any(_checksum(part, role) in self.checksums for role in roles)
        ]
        return 2 * sum(map(len, known)) > len(key) or any(len(part) >= _LONG_PART for part in known)

    def add(self, sentences: Sequence[Sentence], kind: Kind) -> None:
        """Note training sentences."""
        self._add(sentences, kind)

    def add_scored(self, sentences: Sequence[Sentence], kind: Kind) -> None:
        """Note dev sentences. They need no correcting, and later rounds may still score on them."""
        self._add(sentences, f"{_SCORED} {kind}")

    def _add(self, sentences: Sequence[Sentence], role: str) -> None:
        if len(sentences) <= _MOST_SENTENCES:
            self.checksums.update(
                _checksum(part, role) for sentence in sentences for part in _parts(sentence)
            )

    def write(self, meta: dict[str, Any]) -> None:
        if self.checksums:
            text = base64.b64encode(np.array(sorted(self.checksums), "<u4").tobytes()).decode()
            meta[_KEY] = {"version": VERSIONS["record of training sentences"], "checksums": text}


def _checksum(part: str, role: str) -> int:
    return zlib.crc32(f"{role} {part}".encode("utf-8", "surrogatepass"))


def _parts(sentence: Sentence) -> list[str]:
    """Split the sentence's text wherever a correction might put a sentence's end."""
    return _PART.findall(text_key(sentence))


def _is_mostly(sentence: Sentence, is_known: Callable[[str], bool]) -> bool:
    """Say whether the known parts have more characters than the others."""
    return sum(len(part) * (1 if is_known(part) else -1) for part in _parts(sentence)) > 0


def uncorrected(sentences: Iterable[Sentence], later: Sequence[Sentence]) -> list[Sentence]:
    """Return the sentences of which ``later`` has no other version, however it is segmented."""
    versions = {(sentence.language, _annotation(sentence)) for sentence in later}
    parts = {
        language: {part for sentence in corpus for part in _parts(sentence)}
        for language, corpus in by_language(later).items()
    }
    return [
        sentence
        for sentence in sentences
        if (sentence.language, _annotation(sentence)) in versions
        or not _is_mostly(sentence, parts.get(sentence.language, set()).__contains__)
    ]


def _annotation(sentence: Sentence) -> tuple:
    return tuple(
        (word.form, word.lemma, word.upos, word.features, word.head, word.relation, word.entity)
        for word in sentence.words
    )
