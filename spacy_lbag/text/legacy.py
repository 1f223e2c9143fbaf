"""How pipelines of the first release tell languages apart: naive Bayes over nearby characters."""

import numpy as np

from ..corpus.spelling import composed
from ..storage.container import pack_compressed, unpack_compressed
from .characters import lowered

_KIND = "language guesser"
_BUCKET_BITS = 16
_GRAM_SIZES = (2, 4)
_MULTIPLIER = np.uint32(0x9E3779B1)  # 2**32 over the golden ratio, which spreads codes well
_REACH = 60  # characters on either side of a place


class LanguageGuesser:
    """It is only ever loaded. Without several languages, all text is in language 0."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.scores = np.zeros((0, 0), np.int8)  # (buckets, languages)

    @property
    def has_learned(self) -> bool:
        return len(self.names) > 1

    def by_character(self, text: str) -> np.ndarray:
        """Return ``(characters,)`` indices into ``names``."""
        if len(text) <= _REACH:
            return np.full(len(text), self._evidence(text).sum(0).argmax())
        totals = np.zeros((len(text) + 1, len(self.names)), np.int32)
        self._evidence(text).cumsum(0, out=totals[1:])
        places = np.arange(len(text))
        around = totals.take(places + _REACH, 0, mode="clip")
        return (around - totals.take(places - _REACH, 0, mode="clip")).argmax(1)

    def of_text(self, text: str) -> int:
        return int(self._evidence(composed(text)).sum(0).argmax()) if self.has_learned else 0

    def _evidence(self, text: str) -> np.ndarray:
        return self.scores.take(_buckets(text), 0).sum(0, np.int32)

    def to_bytes(self) -> bytes:
        return pack_compressed(_KIND, {"names": self.names}, {"scores": self.scores}, version=1)

    def from_bytes(self, content: bytes) -> None:
        description, arrays = unpack_compressed(_KIND, content)
        self.names, self.scores = description["names"], arrays["scores"]


def _buckets(text: str) -> np.ndarray:
    """Return ``(gram sizes, characters)``: the hash of each gram that ends at a character."""
    longest = max(_GRAM_SIZES)
    padded = " " * (longest - 1) + lowered(text)
    points = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32)
    codes, grams = (
        np.zeros(len(text), np.uint32),
        np.empty((len(_GRAM_SIZES), len(text)), np.uint32),
    )
    for size in range(1, longest + 1):
        codes += points[longest - size : longest - size + len(text)]
        codes *= _MULTIPLIER
        if size in _GRAM_SIZES:
            grams[_GRAM_SIZES.index(size)] = codes
    return grams >> (32 - _BUCKET_BITS)
