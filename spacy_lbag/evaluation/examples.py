"""Patterns in trees, and sentences that show an error in them.

Words are indices into a file's words, and a head is such an index, ``ROOT`` or None.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .alignment import ROOT
from .trees import TreeMatches

Heads = Sequence[int | None]

FRAMES = ("pred", "mwe", "conj", "expl", "acl")
_PREDICATES = frozenset(["csubj", "ccomp", "xcomp", "advcl", "acl", "root"])
_CORE = frozenset(["nsubj", "obj", "iobj", "csubj", "ccomp", "xcomp"])
_EXPRESSIONS = frozenset(["fixed", "flat", "compound"])


# Shorter sentences are mostly headings, and longer ones do not fit across a page.
_FEWEST_WORDS, _MOST_WORDS = 5, 12


def frames(heads: Heads, relations: Sequence[str | None]) -> Iterator[tuple[str, list[int]]]:
    """Yield each frame's name and the words whose arcs make it up, by the paper's Table 6.

    A predicate without core arguments has no arcs to get right, and gives no frame.
    """
    children = _children(heads)

    def having(words: Sequence[int], *wanted: str) -> list[int]:
        return [word for word in words if relations[word] in wanted]

    for word, relation in enumerate(relations):
        dependents = children.get(word, [])
        core = having(dependents, *_CORE)
        if core and relation in _PREDICATES:
            yield "pred", core
        if parts := having(dependents, *_EXPRESSIONS):
            yield "mwe", parts
        if conjuncts := having(dependents, "conj"):
            grandchildren = [
                grandchild for child in dependents for grandchild in children.get(child, [])
            ]
            yield "conj", conjuncts + having(grandchildren, "cc")
        if expletives := having(dependents, "expl"):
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


class Node(NamedTuple):
    """A word in a drawing. Where its arc cannot be drawn, the ``note`` says what it is."""

    form: str
    head: int | None  # among the drawing's words, from 0
    relation: str
    note: str
    is_marked: bool


class Example(NamedTuple):
    """A sentence that shows one of a system's errors."""

    system: str
    place: str
    words: list[tuple[str, bool]]
    """The whole sentence, with the words at fault marked."""
    gold: list[Node]
    predicted: list[Node]
    values: tuple[str, str] | None = None
    """The gold and the predicted annotation, if that is shown in place of the trees."""


def examples_of(
    system: str,
    matches: TreeMatches,
    failures: Sequence[list[int]],
    shown: set[int],
    values: Callable[[TreeMatches, int], tuple[str, str]] | None = None,
) -> Iterator[Example]:
    """Yield the plainest failures, from sentences not yet ``shown`` while there are any."""
    gold = matches.gold
    errors = gold.count_by_sentence(matches.has_arc & ~matches.is_labelled).tolist()
    sentence_of, used = gold.sentence_of.tolist(), set()

    def clutter(words: list[int]) -> tuple[bool, bool, int, int]:
        sentence = sentence_of[words[0]]
        length = len(gold.sentence_words[sentence])
        misfit = max(_FEWEST_WORDS - length, length - _MOST_WORDS, 0)
        is_dull = matches.gold_relations[words[0]] == "punct"
        return sentence in shown, is_dull, misfit, errors[sentence]

    for words in sorted(failures, key=clutter):
        if (sentence := sentence_of[words[0]]) not in used:
            used.add(sentence)
            shown.add(sentence)
            example = _example(system, matches, words, sentence)
            yield example._replace(values=values(matches, words[0])) if values else example


def _example(system: str, matches: TreeMatches, marked: list[int], number: int) -> Example:
    gold, whole = matches.gold, matches.gold.sentence_words[number]
    involved = [*marked, *(side[word] for side in (gold.heads, matches.heads) for word in marked)]
    drawn = _around([word for word in involved if word is not None and word in whole], whole)

    def nodes(heads: Heads, relations: Sequence[str | None]) -> list[Node]:
        result = []
        for word in drawn:
            head, relation = heads[word], relations[word] or "_"
            place = drawn.index(head) if head != word and head in drawn else None
            note = "" if place is not None else _note(word, head, relation)
            form = gold.words[word].form
            if word > whole.start and word - 1 not in drawn:
                form = f"… {form}"
            result.append(Node(form, place, relation, note, word in marked))
        return result

    line = gold.words[marked[0]].line
    return Example(
        system,
        f"sentence {gold.sentences[number].name}" + (f", line {line}" if line else ""),
        [(gold.words[word].form, word in marked) for word in whole],
        nodes(gold.heads, matches.gold_relations),
        nodes(matches.heads, matches.relations),
    )


def _around(centres: list[int], words: Iterable[int]) -> list[int]:
    nearest = sorted(words, key=lambda word: min(abs(word - centre) for centre in centres))
    return sorted(nearest[:_MOST_WORDS])


def _note(word: int, head: int | None, relation: str) -> str:
    if head is None:
        return "no match"
    if head in (ROOT, word):
        return relation if head == ROOT else "own head"
    return f"← {relation}" if head < word else f"{relation} →"
