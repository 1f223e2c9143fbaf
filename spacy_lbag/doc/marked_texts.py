"""Turning texts with character spans, as annotation tools export them, into NER sentences."""

import logging
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import spacy

from ..corpus.data_file import DataFile
from ..corpus.entities import Entity, set_entities
from ..corpus.language_codes import code_in_name
from ..corpus.reading import Scan, list_faults
from ..corpus.sentence import Sentence, Word
from ..corpus.spans import MarkedText, scan_spans
from ..errors import InputError
from ..text.hyphenation import unbroken
from .segmenter import Segmenter
from .tokenizer import build_tokenizer, has_rules

logger = logging.getLogger(__name__)


def scan_marked_texts(file: DataFile, segmenter: Segmenter | None = None) -> Scan:
    """Yield the file's sentences, or their faults.

    Without a ``segmenter``, the texts are tokenized by spaCy's rules for the language in the file's
    name.
    """
    segmenter = segmenter or by_rules(code_in_name(file.path))
    splits: list[InputError] = []
    count = 0
    for item in scan_spans(file):
        count += 1
        if isinstance(item, InputError):
            yield item
            continue
        try:
            yield from _sentences(item, segmenter, splits)
        except InputError as error:
            yield InputError(error.cause, file.path, item.line)
    if not count:
        raise InputError("the file holds no annotated texts", file.path, 1)
    if splits:
        listed = list_faults([InputError(split.cause, file.path, split.line) for split in splits])
        logger.warning("%s\n%s: %d tokens were split for a span", listed, file.path, len(splits))


def by_rules(language: str | None) -> Segmenter:
    """Return a segmenter with spaCy's rules for a language, or else its multilingual rules."""
    rules = language if language and has_rules(language) else "xx"
    return Segmenter(build_tokenizer(rules, learn=False)(spacy.blank("xx")))


def _sentences(
    item: MarkedText, segmenter: Segmenter, splits: list[InputError]
) -> Iterator[Sentence]:
    text = item.text
    tokenized = segmenter.tokenizer.analyse(text)
    sizes = [
        len(part) for pair in zip(tokenized.gaps, tokenized.tokens, strict=False) for part in pair
    ]
    tokens = np.cumsum(sizes, dtype=np.int64).reshape(-1, 2).tolist()
    firsts = {tokens[indices.start][0] for indices in segmenter.ranges(tokenized)}
    edges = {edge for span in item.spans for edge in span[:2]}
    pieces = []
    for start, end in tokens:
        inner = sorted(edges.intersection(range(start + 1, end)))
        causes = set()
        for edge in inner:
            marked = next(text[span.start : span.end] for span in item.spans if edge in span[:2])
            cause = f"the span {marked!r} cuts the token {text[start:end]!r}"
            if _is_inside_a_word(text[edge - 1 : edge + 1]):
                raise InputError(cause)
            causes.add(cause)
        splits += (InputError(cause, None, item.line) for cause in sorted(causes))
        for left, right in pairwise([start, *inner, end]):
            if form := text[left:right].strip():
                first = text.index(form, left)
                pieces.append((first, first + len(form)))
    opens = [
        at
        for at, (start, _) in enumerate(pieces)
        if start in firsts and not any(span.start < start < span.end for span in item.spans)
    ]
    for first, stop in pairwise([*opens, len(pieces)]):
        yield _sentence(item, pieces[first:stop])


def _is_inside_a_word(pair: str) -> bool:
    """Say whether a span's edge between these two characters must be a slip of the mouse.

    An edge at a hyphen, before a capital or in a script without case may be meant.
    """
    return pair.isdigit() or (
        all(character.lower() != character.upper() for character in pair)
        and not (pair[0].islower() and pair[1].isupper())
    )


def _sentence(item: MarkedText, pieces: list[tuple[int, int]]) -> Sentence:
    text = item.text
    words = [
        Word(
            " ".join(unbroken(text[start:end]).split()),
            not text[end : end + 1].strip(),
            line=item.line,
        )
        for start, end in pieces
    ]
    starts, ends = (
        {edge: at for at, edge in enumerate(side)} for side in zip(*pieces, strict=True)
    )
    spans = (span for span in item.spans if span.start in starts)
    set_entities(
        words, (Entity(starts[start], ends[end] + 1, label) for start, end, label in spans)
    )
    if item.is_partial:
        for word in words:
            word.entity = None if word.entity == "O" else word.entity
    return Sentence(words, name=f"on line {item.line}", marked_types=item.marked_types)
