"""From a sentence to a Doc, and from a Doc back to sentences."""

from collections import Counter
from collections.abc import Iterable
from copy import copy

import numpy as np
from spacy.attrs import HEAD
from spacy.tokens import Doc, MorphAnalysis
from spacy.vocab import Vocab

from ..corpus.entity_tags import Entity, entities_of, tags_of
from ..corpus.sentence import Sentence, Token, Word, by_language, ordered_features
from ..lexical.identifier import Run
from ..runtime.structures import UNKNOWN
from ..runtime.trees import ROOT_LABEL
from .annotations import (
    store_column,
    stored_column,
    write_entities,
    write_given_entities,
    write_tags,
    write_trees,
)
from .boundaries import ONE_SENTENCE, write_sentence_starts
from .languages import set_languages, token_languages
from .layout import WordLayout
from .morphology import read_morphology, write_lemmas
from .multiwords import mark_multiwords, slice_surface
from .records import DocWithSpans

# On a Doc an arc without a label counts as no arc, so such an arc gets this one.
_NO_RELATION = "_"
_BESIDE_THE_TOKENS = "misc", "notes", "graph"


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
    doc = (DocWithSpans if multiwords else Doc)(vocab, words=texts, spaces=[*spaces[:-1], False])
    write_sentence_starts(doc, np.arange(len(doc)) == 0)
    set_languages(doc, [Run(0, sentence.language)])
    mark_multiwords(doc, multiwords)
    if with_tags:
        write_tags(WordLayout(doc), _ids(vocab, (word.upos for word in sentence.words)))
    return doc


def _ids(vocab: Vocab, labels: Iterable[str | None]) -> np.ndarray:
    return np.array([vocab.strings.add(label) if label else 0 for label in labels], np.uint64)


def annotated_doc(vocab: Vocab, sentence: Sentence, *, is_binding: bool = False) -> Doc:
    """Return a Doc with all the annotation of the sentence that spaCy can hold.

    On a Doc an ``O`` does not bind the entity recogniser, unless ``is_binding``.
    """
    layout = WordLayout(plain_doc(vocab, sentence))
    words = sentence.words

    for word, index, is_surplus in zip(words, layout.tokens, layout.is_surplus, strict=True):
        if not is_surplus:
            token = layout.doc[int(index)]
            token.tag_ = (word.upos and word.xpos) or ""
            if (features := ordered_features(word.features)) is not None:
                token.morph = MorphAnalysis(vocab, features)
    if any(word.lemma for word in words):
        write_lemmas(layout, [word.lemma for word in words])
    if any(word.upos for word in words):
        write_tags(layout, _ids(vocab, (word.upos for word in words)))
    if any(word.head is not None or word.relation for word in words):
        heads = np.array([UNKNOWN if word.head is None else word.head for word in words])
        relations = (word.relation or (_NO_RELATION if word.head else None) for word in words)
        write_trees(layout, heads, _ids(vocab, relations))
        layout.doc.user_data[ONE_SENTENCE] = True
    if all(word.entity for word in words) and not is_binding:
        write_entities(layout, entities_of([word.entity for word in words]))
    elif any(word.entity for word in words):
        write_given_entities(layout, words)
    for name in _BESIDE_THE_TOKENS:
        if any(column := [getattr(word, name) for word in words]):
            store_column(layout, name, column)
    return layout.doc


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
        sentence.language = languages[layout.tokens[start]]
    for start, end in layout.multiwords:
        first, stop = np.searchsorted(layout.tokens, [start, end]).tolist()
        if stop - first > 1:
            offset = first_words[first]
            token = Token(layout.doc[start:end].text, first - offset, stop - offset)
            sentences[offset].multiwords.append(token)
    return list(sentences.values())


def _words_of(layout: WordLayout) -> list[Word]:
    doc = layout.doc
    tokens = [doc[index] for index in layout.tokens.tolist()]
    morphology = zip(*read_morphology(layout).values(), strict=True)
    relations = stored_column(layout, "relations") or [token.dep_ for token in tokens]
    heads = stored_column(layout, "heads") or _heads_of(layout)
    entities = stored_column(layout, "entities") or [
        (tag, False) for tag in _entity_tags_of(layout)
    ]
    following = [*layout.tokens[1:].tolist(), len(doc)]
    words = []
    for index, (form, token) in enumerate(zip(layout.forms(), tokens, strict=True)):
        is_apart = following[index] > token.i + (not token.whitespace_)
        word = Word(form, is_apart or following[index] == len(doc), *next(morphology))
        word.head = None if heads[index] == UNKNOWN else heads[index]
        if word.head == 0:
            word.relation = ROOT_LABEL
        elif relations[index] not in ("", _NO_RELATION):
            word.relation = relations[index]
        word.entity, word.may_continue = entities[index]
        words.append(word)
    for name in _BESIDE_THE_TOKENS:
        for word, value in zip(words, stored_column(layout, name) or (), strict=False):
            setattr(word, name, copy(value))
    return words


def _heads_of(layout: WordLayout) -> list[int]:
    """Return CoNLL-U heads. An arc from whitespace or from another sentence is unknown.

    A word that hangs on itself is the root if its label says so, or if no other word of its
    sentence can be. Otherwise its head is unknown.
    """
    doc, first_words = layout.doc, layout.first_words.tolist()
    own_words = np.flatnonzero(~layout.is_surplus).tolist()
    word_of_token = dict(zip(layout.tokens[own_words].tolist(), own_words, strict=True))
    # `token.head` hides a head that has no label yet.
    offsets = doc.to_array(HEAD).view(np.int64).tolist()
    loops = Counter(
        first_words[word] for index, word in word_of_token.items() if not offsets[index]
    )
    heads = [UNKNOWN] * len(layout)
    for index, word in word_of_token.items():
        first, parent = first_words[word], word_of_token.get(index + offsets[index])
        if parent == word:
            label = doc[index].dep_
            if label.lower() == ROOT_LABEL or (
                label not in ("", _NO_RELATION) and loops[first] == 1
            ):
                heads[word] = 0
        elif parent is not None and first_words[parent] == first:
            heads[word] = parent - first + 1
    return heads


def _entity_tags_of(layout: WordLayout) -> list[str | None]:
    """Return BILUO tags. An entity that crosses a sentence boundary is left unknown."""
    doc = layout.doc
    first_words = layout.first_words
    entities = []
    is_known = [doc[index].ent_iob == 2 for index in layout.tokens.tolist()]
    for span in doc.ents:
        start, end = np.searchsorted(layout.tokens, [span.start, span.end]).tolist()
        if start < end and first_words[start] == first_words[end - 1]:
            entities.append(Entity(start, end, span.label_))
            is_known[start:end] = [True] * (end - start)
    tags = tags_of(entities, len(layout))
    return [tag if known else None for tag, known in zip(tags, is_known, strict=True)]


def without_repeated_tags(sentences: list[Sentence]) -> list[Sentence]:
    """Drop the XPOS of each language for which ``tag`` only ever stood in for ``pos``."""
    for own in by_language(sentences).values():
        words = [word for sentence in own for word in sentence.words]
        if all(word.xpos in (None, word.upos) for word in words):
            for word in words:
                word.xpos = None
    return sentences
