"""Entities as spans of syntactic words, and as a Doc's spans of tokens.

A contraction belongs to the entity of its head word. Sometimes the words' tags then do not follow
from the tokens', as in ``della Repubblica`` with the entity ``la Repubblica``. The tokens' records
keep such tags.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE

from ..corpus.entities import Entity, entities_of, tags_of
from ..corpus.sentence import Word
from .annotations import drop_column, store_column
from .layout import WordLayout
from .record_format import Record
from .records import forms_of, read_records, update_records, write_columns

_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3
_UNKNOWN, _BLOCKED = "?", "B-"


def read_entities(layout: WordLayout) -> list[Entity]:
    """Return the Doc's entities as spans of words."""
    return _spans(_iob_tags(layout))


def read_entity_tags(layout: WordLayout) -> list[str | None]:
    """Return BILUO tags. An entity that crosses a sentence boundary is left unknown."""
    iob_tags, first_words = _iob_tags(layout), layout.first_words
    entities = [e for e in _spans(iob_tags) if first_words[e.start] == first_words[e.end - 1]]
    pairs = zip(tags_of(entities, len(layout)), iob_tags, strict=True)
    return [None if tag == "O" and iob_tag != "O" else tag for tag, iob_tag in pairs]


def preset_entity_words(layout: WordLayout) -> np.ndarray:
    """Return ``(words,)``, true inside the entities that the Doc already has."""
    return np.array([tag not in ("O", _UNKNOWN) for tag in _iob_tags(layout)], bool)


def write_entities(layout: WordLayout, entities: Iterable[Entity]) -> None:
    """Add entities, given as spans of words, where the Doc does not have them already."""
    doc = layout.doc
    drop_column(doc, "entities")
    word_tags = ["O" if tag == _UNKNOWN else tag for tag in _iob_tags(layout)]
    marks, types = doc.to_array([ENT_IOB, ENT_TYPE]).T
    marks[marks == 0] = _OUTSIDE
    is_shown = layout.is_shown if layout.surplus and doc.has_annotation("DEP") else None
    for start, end, label in entities:
        if "O" not in word_tags[start:end]:
            continue
        word_tags[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
        tokens = layout.tokens[start:end]
        if is_shown is not None and is_shown[start:end].any():
            tokens = tokens[is_shown[start:end]]
        elif layout.is_surplus[start] and marks[tokens[0]] != _OUTSIDE:
            tokens = tokens[tokens != tokens[0]]  # The entity before has that token.
        if len(tokens):
            first, last = tokens[0], tokens[-1]
            types[first : last + 1] = doc.vocab.strings.add(label)
            marks[first : last + 1] = _INSIDE
            marks[first] = _BEGIN
    write_columns(doc, {ENT_IOB: marks, ENT_TYPE: types})
    if layout.surplus:
        _record_word_tags(layout, word_tags)


def write_given_entities(layout: WordLayout, words: Sequence[Word]) -> None:
    """Set exactly the words' tags, so that the recogniser fills in only the unknown ones."""
    write_entities(layout, entities_of([word.entity for word in words]))
    marks = layout.doc.to_array(ENT_IOB)
    untagged = layout.tokens[[word.entity is None for word in words]]
    marks[untagged[marks[untagged] == _OUTSIDE]] = 0
    write_columns(layout.doc, {ENT_IOB: marks})
    store_column(layout, "entities", [(word.entity, word.may_continue) for word in words])


def _spans(iob_tags: Sequence[str]) -> list[Entity]:
    return entities_of([None if tag in (_UNKNOWN, _BLOCKED) else tag for tag in iob_tags])


def _iob_tags(layout: WordLayout) -> list[str]:
    """Return each word's IOB tag.

    A run of recorded tags counts only while none of its tokens has been retagged.
    """
    tags = _tags_from_tokens(layout)
    by_token = read_records(layout.doc).by_token if layout.surplus else {}
    runs: list[tuple[int, list[str]]] = []  # each with its first word, and the recorded tags
    outdated = set()
    for index in sorted(index for index, record in by_token.items() if record.entity_tags):
        token_tag, *word_tags = by_token[index].entity_tags
        first, stop = layout.tokens.searchsorted([index, index + 1]).tolist()
        if word_tags and len(word_tags) == stop - first:
            if not runs or runs[-1][0] + len(runs[-1][1]) != first:
                runs.append((first, []))
            runs[-1][1].extend(word_tags)
            if token_tag != tags[first]:
                outdated.add(runs[-1][0])
    for first, word_tags in runs:
        if first not in outdated:
            tags[first : first + len(word_tags)] = word_tags
    return tags


def _tags_from_tokens(layout: WordLayout) -> list[str]:
    """Return each word's tag if every entity covers its tokens whole."""
    marks, types = layout.doc.to_array([ENT_IOB, ENT_TYPE]).T
    if not marks.any():
        return [_UNKNOWN] * len(layout)
    # An entity may begin on whitespace, or before the second word of a token.
    numbers = (marks == _BEGIN).cumsum()[layout.tokens]
    begins = np.diff(numbers, prepend=0) > 0
    labels = forms_of(layout.doc, types[layout.tokens])
    tags = []
    for mark, label, is_first in zip(
        marks[layout.tokens].tolist(), labels, begins.tolist(), strict=True
    ):
        if mark in (_BEGIN, _INSIDE):
            tags.append(f"B-{label}" if is_first or not label else f"I-{label}")
        else:
            tags.append("O" if mark == _OUTSIDE else _UNKNOWN)
    return tags


def _record_word_tags(layout: WordLayout, word_tags: list[str]) -> None:
    by_token, token_tags = read_records(layout.doc).by_token, _tags_from_tokens(layout)
    changes = {
        index: record._replace(entity_tags=())
        for index, record in by_token.items()
        if record.entity_tags
    }
    for word, (tag, token_tag) in enumerate(zip(word_tags, token_tags, strict=True)):
        if tag == token_tag:
            continue
        # The word before is recorded too if the entity goes on from it, so that an edit shows.
        for index in layout.tokens[word - tag.startswith("I-") : word + 1].tolist():
            first, stop = layout.tokens.searchsorted([index, index + 1]).tolist()
            tags = token_tags[first], *word_tags[first:stop]
            changes[index] = by_token.get(index, Record())._replace(entity_tags=tags)
    update_records(layout.doc, changes)
