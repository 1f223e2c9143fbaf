"""The patterns in trees that Zhang et al. (2020) count: frames, back edges and head errors.

Words are indices into a file's words, and a head is such an index, ``ROOT`` or None.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

Heads = Sequence[int | None]

FRAMES = ("pred", "mwe", "conj", "expl", "acl")
_PREDICATES = frozenset(["csubj", "ccomp", "xcomp", "advcl", "acl", "root"])
_CORE = frozenset(["nsubj", "obj", "iobj", "csubj", "ccomp", "xcomp"])
_EXPRESSIONS = frozenset(["fixed", "flat", "compound"])


def frames(heads: Heads, relations: Sequence[str | None]) -> Iterator[tuple[str, list[int]]]:
    """Yield each frame's name and the words whose arcs make it up, by the paper's Table 6.

    A predicate without core arguments has no arcs to get right, and gives no frame.
    """
    children = _children(heads)

    def having(words: Sequence[int], *wanted: str) -> list[int]:
        return [word for word in words if relations[word] in wanted]

    for word, relation in enumerate(relations):
        own = children.get(word, [])
        core = having(own, *_CORE)
        if core and relation in _PREDICATES:
            yield "pred", core
        if parts := having(own, *_EXPRESSIONS):
            yield "mwe", parts
        if conjuncts := having(own, "conj"):
            grandchildren = [each for child in own for each in children.get(child, [])]
            yield "conj", conjuncts + having(grandchildren, "cc")
        if expletives := having(own, "expl"):
            yield "expl", expletives + core
        if relation == "acl":
            yield "acl", [word, *core]


def back_edges(gold: Heads, predicted: Heads) -> Iterator[list[int]]:
    """For each word hung on one of its gold descendants, yield the gold path down to that."""
    for word, head in enumerate(predicted):
        if head in (gold[word], word):
            continue
        path = []
        while head is not None and head >= 0 and head != word:
            path.append(head)
            head = gold[head]
        if head == word:
            yield [word, *reversed(path)]


def head_related_errors(gold: Heads, predicted: Heads) -> set[int]:
    """Return the wrongly attached words that a back edge may explain.

    With the path h0 ... hn, those are h0 ... hn-1, and their children that were hung on hn.
    """
    children, related = _children(predicted), set[int]()
    for *upper, lowest in back_edges(gold, predicted):
        related.update(word for word in upper if predicted[word] != gold[word])
        related.update(word for word in children[lowest] if gold[word] in upper)
    return related


def _children(heads: Heads) -> dict[int | None, list[int]]:
    children = defaultdict(list)
    for word, head in enumerate(heads):
        children[head].append(word)
    return children
