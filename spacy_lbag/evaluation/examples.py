"""Sentences that show an error, cut down to what a reader can take in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .alignment import ROOT
from .patterns import Heads
from .trees import TreeVerdicts

# Shorter sentences are mostly headings, and longer ones do not fit across a page.
_FEWEST_WORDS, _MOST_WORDS = 5, 12


class Node(NamedTuple):
    """A word in a drawing. Where its arc cannot be drawn, the ``note`` says what it is."""

    form: str
    head: int | None  # among the drawing's words, from 0
    relation: str
    note: str
    is_marked: bool


class Example(NamedTuple):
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
    verdicts: TreeVerdicts,
    failures: Sequence[list[int]],
    shown: set[int],
    values: Callable[[TreeVerdicts, int], tuple[str, str]] | None = None,
) -> Iterator[Example]:
    """Yield the plainest failures, from sentences not yet ``shown`` while there are any."""
    gold = verdicts.gold
    errors = gold.count_by_sentence(verdicts.has_arc & ~verdicts.is_labelled).tolist()
    sentence_of, own = gold.sentence_of.tolist(), set()

    def clutter(words: list[int]) -> tuple[bool, bool, int, int]:
        sentence = sentence_of[words[0]]
        length = len(gold.sentence_words[sentence])
        misfit = max(_FEWEST_WORDS - length, length - _MOST_WORDS, 0)
        is_dull = verdicts.gold_relations[words[0]] == "punct"
        return sentence in shown, is_dull, misfit, errors[sentence]

    for words in sorted(failures, key=clutter):
        if (sentence := sentence_of[words[0]]) not in own:
            own.add(sentence)
            shown.add(sentence)
            example = _example(system, verdicts, words, sentence)
            yield example._replace(values=values(verdicts, words[0])) if values else example


def _example(system: str, verdicts: TreeVerdicts, marked: list[int], number: int) -> Example:
    gold, whole = verdicts.gold, verdicts.gold.sentence_words[number]
    involved = [*marked, *(own[word] for own in (gold.heads, verdicts.heads) for word in marked)]
    drawn = _around([word for word in involved if word is not None and word in whole], whole)

    def nodes(heads: Heads, relations: Sequence[str | None]) -> list[Node]:
        result = []
        for word in drawn:
            head, relation = heads[word], relations[word] or "_"
            place = drawn.index(head) if head != word and head in drawn else None
            note = "" if place is not None else _note(word, head, relation)
            skips = word > whole.start and word - 1 not in drawn
            form = "… " * skips + gold.words[word].form
            result.append(Node(form, place, relation, note, word in marked))
        return result

    line = gold.words[marked[0]].line
    return Example(
        system,
        f"sentence {gold.sentences[number].name}" + (f", line {line}" if line else ""),
        [(gold.words[word].form, word in marked) for word in whole],
        nodes(gold.heads, verdicts.gold_relations),
        nodes(verdicts.heads, verdicts.relations),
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
