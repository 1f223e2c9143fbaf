"""SentencePiece's choice of pieces, in far less memory than the `tokenizers` library takes.

That library still normalises the text. Its tree of pieces alone is 90 MB for the ready pipeline.
"""

import json
import math
from array import array
from collections.abc import Iterable
from typing import Any

from tokenizers import Tokenizer

from .pieces import PieceCutter, Symbols

_COST_OF_UNKNOWN = 10.0  # below the rarest piece


def cutter_of(text: str, symbols: Symbols, skipped: Iterable[int]) -> PieceCutter:
    """Return what cuts words as the tokenizer with this JSON does."""
    stored = json.loads(text)
    model = stored["model"]
    if (
        model["type"] == "Unigram"
        and model["unk_id"] is not None
        and not model.get("byte_fallback")
        and all(each["special"] for each in stored["added_tokens"])
    ):
        return _UnigramCutter(stored, symbols, skipped)
    return PieceCutter(Tokenizer.from_str(text), symbols, skipped)


class _UnigramCutter(PieceCutter):
    def __init__(self, stored: dict[str, Any], symbols: Symbols, skipped: Iterable[int]) -> None:
        pieces, self.unknown = stored["model"]["vocab"], stored["model"]["unk_id"]
        self.numbers = {piece: number for number, (piece, _) in enumerate(pieces)}
        self.scores = array("d", (score for _, score in pieces))
        self.longest, self.unknown_score = (
            max(map(len, self.numbers)),
            min(self.scores) - _COST_OF_UNKNOWN,
        )
        empty = {"type": "Unigram", "unk_id": 0, "vocab": [pieces[self.unknown]]}
        bare: dict[str, Any] = {
            **stored,
            "model": empty,
            "added_tokens": [],
            "post_processor": None,
        }
        super().__init__(Tokenizer.from_str(json.dumps(bare)), symbols, skipped)

    def _ids(self, form: str) -> list[int]:
        normalizer, splitter = self.tokenizer.normalizer, self.tokenizer.pre_tokenizer
        text = normalizer.normalize_str(form) if normalizer else form
        parts = [part for part, _ in splitter.pre_tokenize_str(text)] if splitter else [text]
        return [number for part in parts for number in self._likeliest(part)]

    def _likeliest(self, text: str) -> list[int]:
        """By Viterbi's algorithm. A run of unknown characters is one piece."""
        totals, ways = [0.0] + [-math.inf] * len(text), [(0, 0)] * (len(text) + 1)
        for start in range(len(text)):
            total = totals[start]
            if text[start] not in self.numbers and total + self.unknown_score > totals[start + 1]:
                totals[start + 1], ways[start + 1] = (
                    total + self.unknown_score,
                    (start, self.unknown),
                )
            for end in range(start + 1, min(start + self.longest, len(text)) + 1):
                number = self.numbers.get(text[start:end])
                if number is not None and total + self.scores[number] > totals[end]:
                    totals[end], ways[end] = total + self.scores[number], (start, number)
        found: list[int] = []
        end = len(text)
        while end:
            end, number = ways[end]
            if number != self.unknown or found[-1:] != [number]:
                found.append(number)
        return found[::-1]
