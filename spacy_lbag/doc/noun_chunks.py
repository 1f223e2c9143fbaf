"""Base noun phrases from Universal Dependencies relations, in any language.

spaCy's own iterators exist for some languages only, and English's expects other labels.
"""

from collections.abc import Collection, Iterator

from spacy.tokens import Doc, Span, Token

from .multiwords import multiwords_of

_NOMINAL_TAGS = {"NOUN", "PROPN", "PRON"}
# Without tags, these relations show a nominal.
_NOMINAL_RELATIONS = {"nsubj", "obj", "iobj", "obl", "nmod", "appos", "vocative"}
_INNER_RELATIONS = {"det", "amod", "nummod", "compound", "flat", "fixed", "clf", "goeswith"}


def are_universal(labels: Collection[str]) -> bool:
    """Say whether the relations are those of UD 2, judging by two that other schemes lack."""
    return not {"obj", "obl"}.isdisjoint(label.partition(":")[0] for label in labels)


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
    return token.dep_.partition(":")[0]


def _is_nominal(token: Token) -> bool:
    return token.pos_ in _NOMINAL_TAGS if token.pos else _relation(token) in _NOMINAL_RELATIONS


def _extent(noun: Token, inner_slices: Collection[int]) -> tuple[int, int]:
    """Grow outwards from the noun, and stop on each side at the first clause or other phrase."""
    edges = [noun.i, noun.i]
    for side, children in enumerate([reversed(list(noun.lefts)), noun.rights]):
        for child in children:
            is_possessor = side == 0 and child.dep_ == "nmod:poss"
            if _relation(child) in _INNER_RELATIONS or is_possessor:
                edges[side] = _outer_edge(child, side)
            elif _relation(child) != "punct" and not child.is_space:
                break
    # A chunk does not start inside a written word, as at the article of Hebrew `והבית`.
    while edges[0] < noun.i and edges[0] in inner_slices:
        edges[0] += 1
    return edges[0], edges[1] + 1


def _outer_edge(modifier: Token, side: int) -> int:
    """Return the far end of a modifier's subtree, as far as that is in one piece."""
    subtree, step = {token.i for token in modifier.subtree}, 1 if side else -1
    edge = modifier.i
    while edge + step in subtree:
        edge += step
    while edge != modifier.i and (modifier.doc[edge].is_space or modifier.doc[edge].is_punct):
        edge -= step
    return edge
