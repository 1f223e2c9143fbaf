"""Gold annotation from spaCy's Examples, whose two Docs may be tokenised differently.

``Example.get_aligned_parse`` is of no use here: it makes trees projective, and turns a
missing head into a root.
"""

from collections.abc import Iterable

import numpy as np
from spacy.attrs import ORTH, SENT_START
from spacy.language import Language
from spacy.training import Example

from ..corpus.entity_tags import Entity, tags_of, whole_entities
from ..corpus.sentence import Sentence, Word, find_arc_fault
from ..errors import InputError
from .boundaries import write_sentence_starts
from .conversion import sentences_of
from .layout import WordLayout


def reference_sentences(examples: Iterable[Example], nlp: Language | None = None) -> list[Sentence]:
    """Return the gold sentences, on the gold words, and in any language that ``nlp`` has."""
    layouts = (WordLayout(example.reference) for example in examples)
    sentences = [sentence for layout in layouts for sentence in sentences_of(layout)]
    if nlp is not None and nlp.lang not in (None, "xx"):
        for sentence in sentences:
            sentence.language = str(nlp.lang)
    return sentences


def copy_gold_boundaries(example: Example) -> None:
    """Give the Doc that is trained on the gold sentences, where it has no boundaries."""
    given = example.predicted.to_array(SENT_START).view(np.int64)
    if given[1:].all() or not example.reference.has_annotation("SENT_START"):
        return
    starts = given == 1
    gold_starts = np.flatnonzero(WordLayout(example.reference).starts)
    for index in gold_starts.tolist():
        for token in example.alignment.y2x[index][:1]:
            starts[token] |= given[token] == 0
    write_sentence_starts(example.predicted, starts)


def aligned_sentences(example: Example, layout: WordLayout) -> list[Sentence]:
    """Return the predicted Doc's sentences with the gold annotation that fits its words."""
    gold_layout = WordLayout(example.reference)
    gold_sentences = sentences_of(gold_layout)
    for sentence in gold_sentences:
        if fault := find_arc_fault(sentence.words):
            raise InputError(f"in the gold sentence {sentence.text[:60]!r}: {fault[1]}")
    if layout.sentences() == [sentence.forms for sentence in gold_sentences]:
        return gold_sentences
    words = [Word(form) for form in layout.forms()]
    match = _match_words(example, layout, gold_layout)
    first_words = layout.first_words.tolist()
    rooted: set[int] = set()
    offset = 0
    for sentence in gold_sentences:
        places = [match.get(offset + index) for index in range(len(sentence))]
        offset += len(sentence)
        for gold, place in zip(sentence.words, places, strict=True):
            if place is None:
                continue
            word, first = words[place], first_words[place]
            word.upos, word.misc, word.notes = gold.upos, gold.misc, gold.notes
            word.entity = "O" if gold.entity == "O" else None
            parent = places[gold.head - 1] if gold.head else None
            if gold.head == 0 and first not in rooted:
                rooted.add(first)
                word.head, word.relation = 0, gold.relation
            elif parent is not None and first_words[parent] == first:
                word.head, word.relation = parent - first + 1, gold.relation
        for start, end, label in whole_entities(sentence.words):
            left, right = places[start], places[end - 1]
            if left is not None and right is not None and first_words[left] == first_words[right]:
                inside = words[left : right + 1]
                tags = tags_of([Entity(0, len(inside), label)], len(inside))
                for word, tag in zip(inside, tags, strict=True):
                    word.entity = tag
    ends = layout.lengths.cumsum().tolist()
    return [Sentence(words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


def _match_words(example: Example, layout: WordLayout, gold_layout: WordLayout) -> dict[int, int]:
    """Map gold words to predicted ones, where their tokens cover the same characters."""
    predicted, reference = example.predicted, example.reference
    if np.array_equal(predicted.to_array(ORTH), reference.to_array(ORTH)):
        token_of_gold = {index: index for index in range(len(reference))}
    else:
        to_predicted, to_gold = example.alignment.y2x, example.alignment.x2y
        token_of_gold = {
            index: int(to_predicted[index][0])
            for index in range(len(reference))
            if len(to_predicted[index]) == 1 and len(to_gold[int(to_predicted[index][0])]) == 1
        }
    words = {key: index for index, key in enumerate(_word_keys(layout))}
    return {
        index: words[token_of_gold[token], rank]
        for index, (token, rank) in enumerate(_word_keys(gold_layout))
        if token in token_of_gold and (token_of_gold[token], rank) in words
    }


def _word_keys(layout: WordLayout) -> list[tuple[int, int]]:
    """Name each word by its token, and its rank among that token's words."""
    ranks = np.arange(len(layout)) - np.searchsorted(layout.tokens, layout.tokens)
    return list(zip(layout.tokens.tolist(), ranks.tolist(), strict=True))
