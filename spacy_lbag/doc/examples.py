"""Gold annotation from spaCy's Examples, whose two Docs may be tokenised differently.

``Example.get_aligned_parse`` is of no use here: it makes trees projective, and turns a
missing head into a root.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from spacy.attrs import ORTH, SENT_START
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.entities import Entity, tags_of, whole_entities
from ..corpus.sentence import Sentence, Word, find_arc_fault
from ..errors import InputError
from ..training.tasks import words_of
from .boundaries import write_sentence_starts
from .conversion import sentences_of
from .layout import WordLayout
from .records import copy_without_records, forms_of, read_records


def reference_sentences(examples: Iterable[Example], nlp: Language | None = None) -> list[Sentence]:
    """Return the gold sentences on the gold words, in the language of ``nlp`` if it has one."""
    layouts = (WordLayout(example.reference) for example in examples)
    sentences = [sentence for layout in layouts for sentence in sentences_of(layout)]
    if nlp is not None and nlp.lang not in (None, "xx"):
        for sentence in sentences:
            sentence.language = str(nlp.lang)
    return sentences


def without_records(examples: Iterable[Example]) -> list[Example]:
    """Return examples whose ``morph`` has only features, since spaCy's scorer compares it all."""

    def plain(doc: Doc) -> Doc:
        languages, by_token = read_records(doc)
        return copy_without_records(doc) if by_token or any(languages) else doc

    return [Example(plain(example.predicted), plain(example.reference)) for example in examples]


def copy_gold_boundaries(example: Example) -> None:
    """Copy the gold sentence boundaries to the predicted Doc, wherever it has none."""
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
    match: dict[int, int] = {}
    first_of, last_of, gold_words = {}, {}, [*words_of(gold_sentences)]
    for block, gold_block in _blocks(example, layout, gold_layout):
        match |= _matches(layout, block, gold_layout, gold_block)
        if _is_one_token(layout, block) and _is_one_token(gold_layout, gold_block):
            # Entities fit even where only one side knows the token as a contraction.
            first_of[gold_block[0]], last_of[gold_block[-1]] = block[0], block[-1]
            if all(gold_words[index].entity == "O" for index in gold_block):
                for index in block:
                    words[index].entity = "O"
    first_of, last_of = first_of | match, last_of | match
    first_words = layout.first_words.tolist()
    rooted: set[int] = set()
    offset = 0
    for sentence in gold_sentences:
        places = [match.get(offset + index) for index in range(len(sentence))]
        for gold, place in zip(sentence.words, places, strict=True):
            if place is None:
                continue
            word, first = words[place], first_words[place]
            word.upos, word.misc, word.notes = gold.upos, gold.misc, gold.notes
            word.xpos, word.features = gold.xpos, gold.features
            word.entity = "O" if gold.entity == "O" else None
            parent = places[gold.head - 1] if gold.head else None
            if gold.head == 0 and first not in rooted:
                rooted.add(first)
                word.head, word.relation = 0, gold.relation
            elif parent is not None and first_words[parent] == first:
                word.head, word.relation = parent - first + 1, gold.relation
        for start, end, label in whole_entities(sentence.words):
            left, right = first_of.get(offset + start), last_of.get(offset + end - 1)
            if left is not None and right is not None and first_words[left] == first_words[right]:
                inside = words[left : right + 1]
                tags = tags_of([Entity(0, len(inside), label)], len(inside))
                for word, tag in zip(inside, tags, strict=True):
                    word.entity = tag
        offset += len(sentence)
    ends = layout.lengths.cumsum().tolist()
    return [Sentence(words[start:end]) for start, end in zip([0, *ends], ends, strict=False)]


def _blocks(
    example: Example, layout: WordLayout, gold_layout: WordLayout
) -> Iterator[tuple[range, range]]:
    """Yield the shortest runs of predicted and of gold words that cover the same characters."""
    stops, gold_stops = _stops(layout), _stops(gold_layout)
    if stops.keys() != gold_stops.keys():
        _ = example.alignment  # This raises if the two texts differ.
    for start, end in pairwise(sorted(stops.keys() & gold_stops.keys())):
        yield range(stops[start], stops[end]), range(gold_stops[start], gold_stops[end])


def _stops(layout: WordLayout) -> dict[int, int]:
    """Map each token's end, counted in characters without whitespace, to the words so far."""
    texts = forms_of(layout.doc, layout.doc.to_array(ORTH))
    ends = np.cumsum([len("".join(text.split())) for text in texts], dtype=np.int64)
    return {0: 0} | {end: stop for stop, end in enumerate(ends[layout.tokens].tolist(), 1) if end}


def _matches(
    layout: WordLayout, block: range, gold_layout: WordLayout, gold_block: range
) -> dict[int, int]:
    """Map the gold words of a block to predicted ones, where they are the same words."""
    is_one, is_gold_one = _is_one_token(layout, block), _is_one_token(gold_layout, gold_block)
    if len(block) == len(gold_block) and (is_one or is_gold_one):
        return dict(zip(gold_block, block, strict=True))
    if len(block) == 1 and is_gold_one:
        # A contraction that the tokenizer does not know stands for its head word.
        record = read_records(gold_layout.doc).by_token[int(gold_layout.tokens[gold_block[0]])]
        return {gold_block[record.shown]: block[0]}
    return {}


def _is_one_token(layout: WordLayout, words: range) -> bool:
    return layout.tokens[words[0]] == layout.tokens[words[-1]]
