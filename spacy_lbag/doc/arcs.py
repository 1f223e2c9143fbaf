"""The arcs between syntactic words. A Doc's tokens show only those between their head words.

A record spells the head of a hidden word in one of three ways:

``same``
    The head of the word that the token shows.
``root``
    No head, because the word is the root.
``OFFSET:RANK``
    Word number ``RANK`` of the token that starts ``OFFSET`` characters further on.
"""

from collections import Counter
from itertools import pairwise

import numpy as np
from spacy.attrs import DEP, HEAD, IDX
from spacy.tokens import Token

from ..corpus.sentence import find_tree_fault
from ..runtime.structures import UNKNOWN
from ..runtime.trees import ROOT_LABEL
from .layout import WordLayout
from .record_format import Record, RecordedWord
from .records import morph_of, read_records, update_records

NO_RELATION = "_"
"""On a Doc an arc without a label counts as no arc, so such an arc gets this one."""
_SAME, _ROOT = "same", "root"


def record_arcs(
    layout: WordLayout, heads: np.ndarray, parents: np.ndarray, relations: np.ndarray
) -> np.ndarray:
    """Make each contraction show its head word, and record the arcs that tokens cannot show.

    Return the word that each token shows. All arrays are ``(words,)``. ``heads`` count within the
    sentence, as in CoNLL-U, and ``parents`` are indices among all the Doc's words.
    """
    doc, tokens, ranks = layout.doc, layout.tokens.tolist(), layout.ranks.tolist()
    shown_words = _highest_words(layout, heads, parents)
    shown_ranks = np.zeros(len(doc), np.int64)
    shown_ranks[layout.tokens[shown_words]] = layout.ranks[shown_words]
    by_token, offsets = read_records(doc).by_token, doc.to_array(IDX).tolist()
    changes = {
        index: record._replace(head_rank=None)
        for index, record in by_token.items()
        if record.head_rank is not None or len(record.words) > 1
    }

    def spelt_head(word: int, shown_word: int) -> str:
        parent = int(parents[word])
        if heads[word] <= 0:
            return _ROOT if heads[word] == 0 else ""
        if heads[word] == heads[shown_word]:
            return _SAME
        return f"{offsets[tokens[parent]] - offsets[tokens[word]]}:{ranks[parent]}"

    features = {}
    for index in layout.contractions():
        record, shown = changes[index], int(shown_ranks[index])
        words, first = [*record.words], int(layout.tokens.searchsorted(index))
        if shown != record.shown:
            words[record.shown] = _take_annotation(doc[index], words[record.shown].form)
            _show_annotation(doc[index], words[shown])
            features[index], words[shown] = words[shown].features, RecordedWord(words[shown].form)
        for rank, word in enumerate(words):
            if rank != shown:
                relation = doc.vocab.strings[int(relations[first + rank])]
                head = spelt_head(first + rank, first + shown)
                words[rank] = word._replace(relation=relation, head=head)
        changes[index] = record._replace(words=tuple(words), shown=shown)
    is_hidden = layout.ranks != shown_ranks[layout.tokens]
    for word in shown_words[is_hidden[parents[shown_words]]].tolist():
        record = changes.get(tokens[word]) or by_token.get(tokens[word], Record())
        changes[tokens[word]] = record._replace(head_rank=ranks[parents[word]])
    update_records(doc, changes, features)
    return shown_words


def _highest_words(layout: WordLayout, heads: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Choose for each token its first word nearest the root, so that the tokens form a tree."""
    depths = (parents != np.arange(len(parents))).astype(np.int64)
    for _ in range(len(parents).bit_length()):
        depths, parents = depths + depths[parents], parents[parents]
    order = np.lexsort((heads != 0, depths, layout.tokens))
    return order[np.unique(layout.tokens[order], return_index=True)[1]]


def _take_annotation(token: Token, form: str) -> RecordedWord:
    features = morph_of(token).features
    return RecordedWord(form, token.lemma_, token.pos_, token.tag_, features)


def _show_annotation(token: Token, word: RecordedWord) -> None:
    token.lemma_, token.pos_, token.tag_ = word.lemma, word.upos, word.xpos


def read_heads(layout: WordLayout) -> list[int]:
    """Return the words' CoNLL-U heads, with -1 where one is unknown."""
    heads = _shown_heads(layout)
    if not layout.surplus or not layout.doc.to_array([HEAD, DEP]).any():
        return heads
    # What the records say beyond the tokens' arcs, which a copy or an edit may have outdated.
    refined: dict[int, int | None] = {}
    doc, first_words = layout.doc, layout.first_words.tolist()
    offsets, arcs = doc.to_array(IDX).astype(np.int64), doc.to_array(HEAD).view(np.int64)
    for index, record in read_records(doc).by_token.items():
        if (shown := layout.word_at(index, record.shown)) is None:
            continue
        if record.head_rank is not None and heads[shown] > 0:
            refined[shown] = layout.word_at(index + int(arcs[index]), record.head_rank)
        for word, recorded in enumerate(record.words, shown - record.shown):
            if not recorded.head:
                continue
            if recorded.head == _ROOT:
                heads[word] = 0
            elif recorded.head == _SAME and heads[shown] > 0:
                heads[word], refined[word] = heads[shown], refined.get(shown)
            else:
                heads[word] = shown - first_words[shown] + 1
                refined[word] = _spelt_word(layout, offsets, index, recorded.head)
    exact = [*heads]
    for word, parent in refined.items():
        if parent is not None and first_words[parent] == first_words[word]:
            exact[word] = parent - first_words[word] + 1
    for start, end in pairwise([0, *layout.lengths.cumsum().tolist()]):
        sentence = exact[start:end]
        if sentence != heads[start:end] and not find_tree_fault(
            [None if head <= 0 else head for head in sentence]
        ):
            heads[start:end] = sentence
    return heads


def _spelt_word(layout: WordLayout, offsets: np.ndarray, token: int, head: str) -> int | None:
    """Return the word that ``OFFSET:RANK`` names, if the Doc has it."""
    distance, _, rank = head.partition(":")
    if not (distance.removeprefix("-").isdecimal() and rank.isdecimal()):
        return None
    offset = offsets[token] + int(distance)
    target = int(offsets.searchsorted(offset, side="right")) - 1
    if target < 0 or offset >= offsets[target] + len(layout.doc[target]):
        return None
    return layout.word_at(target, int(rank))


def _shown_heads(layout: WordLayout) -> list[int]:
    """Return the heads that the tokens show. One on whitespace or in another sentence is unknown.

    A word that hangs on itself is the root if its label says so, or if no other word of its
    sentence can be. Otherwise its head is unknown.
    """
    doc, first_words = layout.doc, layout.first_words.tolist()
    shown_words = np.flatnonzero(layout.is_shown).tolist()
    word_of_token = dict(zip(layout.tokens[shown_words].tolist(), shown_words, strict=True))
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
                label not in ("", NO_RELATION) and loops[first] == 1
            ):
                heads[word] = 0
        elif parent is not None and first_words[parent] == first:
            heads[word] = parent - first + 1
    return heads
