"""From a sentence to a Doc, and from a Doc back to sentences or CoNLL-U."""

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np
from spacy.attrs import DEP, IDX, LENGTH, TAG
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..corpus.conllu import escaped, format_sentence
from ..corpus.entities import entities_of
from ..corpus.sentence import Sentence, Token, Word, by_language, ordered_features
from ..corpus.spelling import composed
from ..runtime.structures import UNKNOWN
from ..runtime.trees import ROOT_LABEL
from ..text.hyphenation import has_break, on_one_line
from .annotations import (
    read_cells,
    read_morphology,
    store_column,
    stored_column,
    user_key,
    write_cells,
    write_features,
    write_lemmas,
    write_tags,
    write_trees,
)
from .arcs import NO_RELATION, read_heads
from .boundaries import ONE_SENTENCE, ends_paragraph, write_sentence_starts
from .entities import read_entity_tags, write_entities, write_given_entities
from .languages import token_languages
from .layout import WordLayout
from .multiwords import slice_surface, start_records
from .records import forms_of, string_ids

_STORED_COLUMNS = "misc", "notes", "graph"
"""The attributes of a word that a Doc keeps in its user data."""
_MARKED_TYPES = "marked_types"
"""The name under which a sentence's first token keeps ``Sentence.marked_types``."""


def plain_doc(vocab: Vocab, sentence: Sentence, *, with_tags: bool = False) -> Doc:
    """Return a Doc with the sentence's words, marked as one sentence, and at most their UPOS."""
    texts: list[str] = []
    spaces: list[bool] = []
    multiwords = []
    forms = sentence.forms
    for token in sentence.tokens():
        slices = [token.form]
        if token.end - token.start > 1:
            slices = slice_surface(token.form, forms[token.start : token.end])
            multiwords.append(
                (len(texts), len(texts) + len(slices), forms[token.start : token.end])
            )
        texts += slices
        spaces += [False] * (len(slices) - 1) + [sentence.words[token.end - 1].space_after]
    doc = Doc(vocab, words=texts, spaces=[*spaces[:-1], False])
    write_sentence_starts(doc, np.arange(len(doc)) == 0)
    start_records(doc, [sentence.language] * len(doc), multiwords)
    if with_tags:
        write_tags(WordLayout(doc), string_ids(vocab, (word.upos for word in sentence.words)))
    return doc


def annotated_doc(vocab: Vocab, sentence: Sentence, *, is_binding: bool = False) -> Doc:
    """Return a Doc with all the annotation of the sentence that spaCy can hold.

    The entity recogniser may replace an ``O`` on the Doc, unless ``is_binding`` is set.
    """
    layout = WordLayout(plain_doc(vocab, sentence))
    words = sentence.words

    if any(word.upos and word.xpos for word in words):
        tags = np.zeros(layout.cell_count, np.uint64)
        tags[layout.cells] = string_ids(vocab, (word.upos and word.xpos for word in words))
        write_cells(layout, {TAG: tags})
    if any(word.features is not None for word in words):
        write_features(layout, [ordered_features(word.features) for word in words])
    if any(word.lemma for word in words):
        write_lemmas(layout, [word.lemma for word in words])
    if any(word.upos for word in words):
        write_tags(layout, string_ids(vocab, (word.upos for word in words)))
    if any(word.head is not None or word.relation for word in words):
        heads = np.array([UNKNOWN if word.head is None else word.head for word in words])
        relations = (word.relation or (NO_RELATION if word.head else None) for word in words)
        write_trees(layout, heads, string_ids(vocab, relations))
        layout.doc.user_data[ONE_SENTENCE] = True
    if all(word.entity for word in words) and not is_binding:
        write_entities(layout, entities_of([word.entity for word in words]))
    elif any(word.entity for word in words):
        write_given_entities(layout, words)
    for name in _STORED_COLUMNS:
        if any(column := [getattr(word, name) for word in words]):
            store_column(layout, name, column)
    if sentence.marked_types is not None:
        layout.doc.user_data[user_key(_MARKED_TYPES)] = sorted(sentence.marked_types)
    return layout.doc


def marked_types_at(doc: Doc, offset: int) -> frozenset[str] | None:
    """Return the entity types that the sentence at a character offset marks, if it says so."""
    types = doc.user_data.get(user_key(_MARKED_TYPES, offset))
    return None if types is None else frozenset(types)


def sentences_of(layout: WordLayout) -> list[Sentence]:
    """Return a Doc's sentences with all their annotation. XPOS may merely repeat UPOS."""
    words = _words_of(layout)
    first_words = layout.first_words.tolist()
    sentences = {
        start: Sentence(words[start : start + length])
        for start, length in zip(dict.fromkeys(first_words), layout.lengths.tolist(), strict=True)
    }
    languages = token_languages(layout.doc)
    for start, sentence in sentences.items():
        first_token = layout.doc[int(layout.tokens[start])]
        sentence.language = languages[first_token.i]
        sentence.marked_types = marked_types_at(layout.doc, first_token.idx)
    for start, end in layout.multiwords:
        first, stop = np.searchsorted(layout.tokens, [start, end]).tolist()
        if stop - first > 1:
            offset = first_words[first]
            token = Token(on_one_line(layout.doc[start:end].text), first - offset, stop - offset)
            sentences[offset].multiwords.append(token)
    return list(sentences.values())


def _words_of(layout: WordLayout) -> list[Word]:
    doc = layout.doc
    tokens = [doc[index] for index in layout.tokens.tolist()]
    morphology = zip(*read_morphology(layout).values(), strict=True)
    relations = forms_of(doc, read_cells(layout, DEP)[layout.cells])
    heads = read_heads(layout)
    entities = stored_column(layout, "entities") or [
        (tag, False) for tag in read_entity_tags(layout)
    ]
    following = [*layout.tokens[1:].tolist(), len(doc)]
    words = []
    for index, (form, token) in enumerate(zip(layout.forms(), tokens, strict=True)):
        is_apart = following[index] > token.i + (not token.whitespace_)
        word = Word(on_one_line(form), is_apart or following[index] == len(doc), *next(morphology))
        word.lemma = word.lemma and on_one_line(word.lemma)
        word.head = None if heads[index] == UNKNOWN else heads[index]
        if word.head == 0:
            word.relation = ROOT_LABEL
        elif relations[index] not in ("", NO_RELATION):
            word.relation = relations[index]
        word.entity, word.may_continue = entities[index]
        words.append(word)
    for name in _STORED_COLUMNS:
        for word, value in zip(words, stored_column(layout, name) or (), strict=False):
            setattr(word, name, copy(value))
    return words


def without_repeated_tags(sentences: list[Sentence]) -> list[Sentence]:
    """Drop the XPOS of each language in which it only ever repeats the UPOS."""
    for group in by_language(sentences).values():
        words = [word for sentence in group for word in sentence.words]
        if all(word.xpos in (None, word.upos) for word in words):
            for word in words:
                word.xpos = None
    return sentences


def to_conllu(docs: Doc | Iterable[Doc]) -> str:
    """Return one Doc or several as CoNLL-U, in Unicode NFC. Entities go to MISC, as ``NER=``."""
    sentences = []
    for layout in map(WordLayout, [docs] if isinstance(docs, Doc) else docs):
        if doc_sentences := sentences_of(layout):
            note_spacing(layout, doc_sentences)
            doc_sentences[0].opens = "newdoc"
            sentences += doc_sentences
    numbered = enumerate(without_repeated_tags(sentences), 1)
    return composed(
        "".join(format_sentence(sentence, str(number)) for number, sentence in numbered)
    )


def note_spacing(layout: WordLayout, sentences: Sequence[Sentence]) -> None:
    """Copy the Doc's exact whitespace, and its paragraph breaks, to its sentences."""
    if not sentences:
        return
    text = layout.doc.text
    starts, lengths = layout.doc.to_array([IDX, LENGTH]).astype(np.int64)[layout.tokens].T
    if has_break(text):
        _note_broken_words(layout, sentences)
    gaps = iter(zip((starts + lengths).tolist(), [*starts[1:].tolist(), len(text)], strict=True))
    sentences[0].lead, gap = text[: starts[0]], ""
    for sentence in sentences:
        sentence.opens = "newpar" if ends_paragraph(gap) else ""
        for word in sentence.words:
            word.gap = gap = text[slice(*next(gaps))]


def _note_broken_words(layout: WordLayout, sentences: Sequence[Sentence]) -> None:
    """Give the first word of each token that a line's end has broken its typed form, for MISC."""
    first = 0
    for sentence in sentences:
        for token in sentence.tokens():
            start, last = layout.tokens[[first + token.start, first + token.end - 1]].tolist()
            if has_break(typed := layout.doc[start : last + 1].text):
                word = sentence.words[token.start]
                word.notes = {**(word.notes or {}), "Hyphenated": escaped(typed)}
        first += len(sentence)
