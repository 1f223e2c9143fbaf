"""Base noun phrases from Universal Dependencies relations, in any language.

spaCy's own iterators exist for some languages only, and English's expects other labels.
"""

from collections.abc import Collection, Iterator, Sequence

from spacy.tokens import Doc, Span, Token

from ..corpus.sentence import without_subtype
from ..text.characters import CLOSER, kinds_of
from .multiwords import multiwords_of

_NOMINAL_TAGS = {"NOUN", "PROPN", "PRON"}
# Without tags, these relations show a nominal.
_NOMINAL_RELATIONS = {"nsubj", "obj", "iobj", "obl", "nmod", "appos", "vocative"}
_INNER_RELATIONS = {"det", "amod", "nummod", "compound", "flat", "fixed", "clf", "goeswith"}


def are_universal(labels: Collection[str]) -> bool:
    """Say whether the relations are those of UD 2, judging by two that other schemes lack."""
    return not {"obj", "obl"}.isdisjoint(map(without_subtype, labels))


def noun_chunks(text: Doc | Span) -> Iterator[tuple[int, int, int]]:
    """Yield each nominal with the modifiers that adjoin it, unless another chunk holds it."""
    if not text.doc.has_annotation("DEP"):
        raise ValueError("noun chunks need a parse, and the Doc has none")
    label = text.doc.vocab.strings.add("NP")
    inner = {index for start, end in multiwords_of(text.doc) for index in range(start + 1, end)}
    spans = [_extent(token, inner) for token in text if _is_nominal(token)]
    covered = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= covered:
            covered = end
            yield start, end, label


def _relation(token: Token) -> str:
    return without_subtype(token.dep_)


def _is_nominal(token: Token) -> bool:
    return token.pos_ in _NOMINAL_TAGS if token.pos else _relation(token) in _NOMINAL_RELATIONS


def _extent(noun: Token, inner_slices: Collection[int]) -> tuple[int, int]:
    """Grow outwards from the noun, and stop on each side at the first clause or other phrase."""
    edges = [noun.i, noun.i]
    for side, children in enumerate([reversed(list(noun.lefts)), noun.rights]):
        for child in children:
            if _is_inner(child):
                edges[side] = _outer_edge(child, side)
            elif _relation(child) != "punct" and not child.is_space:
                break
    for side in 0, 1:
        edges[side] = _inside_brackets(noun, edges, side)
    # A chunk does not start inside a written word, as at the article of Hebrew `והבית`.
    while edges[0] < noun.i and edges[0] in inner_slices:
        edges[0] += 1
    return edges[0], edges[1] + 1


def _is_inner(modifier: Token) -> bool:
    """Say whether a dependent belongs to its noun's chunk."""
    noun, relation = modifier.head, _relation(modifier)
    if relation in _INNER_RELATIONS:
        return True
    if relation == "case" and modifier.pos_ == "PART":  # A prefix, as in Chinese `小公司`
        return modifier.i < noun.i and not modifier.whitespace_
    if relation not in ("nmod", "appos"):
        return False
    if modifier.i < noun.i and modifier.dep_ == "nmod:poss":
        return True
    is_bare = all(_relation(child) in _INNER_RELATIONS for child in modifier.children)
    if modifier.i < noun.i:  # In a script without spaces: `我姐姐`
        return is_bare and relation == "nmod" and not modifier.right_edge.whitespace_
    is_name = modifier.pos_ == "PROPN" and noun.is_title and modifier.i == noun.i + 1
    return is_bare and is_name  # `Banco Santander`


def _inside_brackets(noun: Token, edges: Sequence[int], side: int) -> int:
    """Return a chunk's edge, moved towards the noun past any bracket whose partner is outside."""
    opened: list[int] = []
    lone: list[int] = []
    for token in noun.doc[edges[0] : edges[1] + 1]:
        kind = kinds_of(token.text)
        if kind == "(":
            opened.append(token.i)
        elif kind == CLOSER and opened:
            opened.pop()
        elif kind == CLOSER:
            lone.append(token.i)
    if side:
        return min((at - 1 for at in lone + opened if at > noun.i), default=edges[1])
    return max((at + 1 for at in lone + opened if at < noun.i), default=edges[0])


def _outer_edge(modifier: Token, side: int) -> int:
    """Return the far end of a modifier's subtree, as far as that is in one piece."""
    subtree, step = {token.i for token in modifier.subtree}, 1 if side else -1
    edge = modifier.i
    while edge + step in subtree:
        edge += step
    while edge != modifier.i and (modifier.doc[edge].is_space or modifier.doc[edge].is_punct):
        edge -= step
    return edge
