"""Texts with spans of characters, cut into sentences of words with entities."""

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
from .segmenter import Segmenter
from .tokenizer import build_tokenizer, has_rules

logger = logging.getLogger(__name__)


def scan_marked_texts(file: DataFile, segmenter: Segmenter | None = None) -> Scan:
    """Without a ``segmenter``, spaCy's rules for the language of the file's name cut the texts."""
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
        listed = list_faults([InputError(each.cause, file.path, each.line) for each in splits])
        logger.warning("%s\n%s: %d tokens were split for a span", listed, file.path, len(splits))


def by_rules(language: str | None) -> Segmenter:
    rules = language if language and has_rules(language) else "xx"
    return Segmenter(build_tokenizer(rules, learn=False)(spacy.blank("xx")))


def _sentences(
    item: MarkedText, segmenter: Segmenter, splits: list[InputError]
) -> Iterator[Sentence]:
    text = item.text
    cut = segmenter.tokenizer.analyse(text)
    sizes = [len(each) for pair in zip(cut.gaps, cut.tokens, strict=False) for each in pair]
    tokens = np.cumsum(sizes, dtype=np.int64).reshape(-1, 2).tolist()
    firsts = {tokens[own.start][0] for own in segmenter.ranges(cut)}
    edges = {edge for span in item.spans for edge in span[:2]}
    pieces = []
    for start, end in tokens:
        inner = sorted(edges.intersection(range(start + 1, end)))
        for edge in inner:
            span = next(text[each.start : each.end] for each in item.spans if edge in each[:2])
            cause = f"the span {span!r} cuts the token {text[start:end]!r}"
            if _is_inside_a_word(text[edge - 1 : edge + 1]):
                raise InputError(cause)
            splits.append(InputError(cause, None, item.line))
        for left, right in pairwise([start, *inner, end]):
            if own := text[left:right].strip():
                pieces.append((first := text.index(own, left), first + len(own)))
    opens = [
        at
        for at, (start, _) in enumerate(pieces)
        if start in firsts and not any(each.start < start < each.end for each in item.spans)
    ]
    for first, stop in pairwise([*opens, len(pieces)]):
        yield _sentence(item, pieces[first:stop])


def _is_inside_a_word(pair: str) -> bool:
    """That is a slip of the mouse. At a hyphen, or in a script without case, it may be meant."""
    return pair.isdigit() or (
        all(each.lower() != each.upper() for each in pair)
        and not (pair[0].islower() and pair[1].isupper())
    )


def _sentence(item: MarkedText, pieces: list[tuple[int, int]]) -> Sentence:
    text = item.text
    words = [
        Word(" ".join(text[start:end].split()), not text[end : end + 1].strip(), line=item.line)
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
