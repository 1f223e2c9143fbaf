"""Judging a system's entities against the gold ones, by exact span and type."""

from collections.abc import Callable, Sequence
from functools import cached_property

from ..corpus.entity_tags import Entity, entities_of, whole_entities
from ..corpus.nesting import inner_entities
from ..corpus.sentence import Word
from .alignment import Annotation, require_same_text
from .protocol import ENTITY_PROTOCOL
from .tally import LabelScore, Tally, label_scores


class EntityVerdicts:
    """What a system got right, apart from the words whose gold tags leave room."""

    protocol_name = ENTITY_PROTOCOL

    def __init__(self, gold: Annotation, system: Annotation) -> None:
        require_same_text(gold, system)
        self.gold, unsettled = gold, _unsettled_characters(gold)
        expected, found = (
            {span for span in _entity_spans(side) if unsettled.isdisjoint(range(*span[:2]))}
            for side in (gold, system)
        )
        self._spans = expected & found, expected, found
        inner = _entity_spans(gold, inner_entities)
        # With them, the spans of all levels.
        self._all = inner and (expected | inner, found | _entity_spans(system, inner_entities))

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        right, expected, found = map(self.gold.count_spans, self._spans)
        tallies = {
            "ents_p": Tally(right, found),
            "ents_r": Tally(right, expected),
            "ents_f": Tally(2 * right, expected + found),
        }
        if self._all:
            right, expected, found = map(
                self.gold.count_spans, (set.intersection(*self._all), *self._all)
            )
            tallies["spans_f"] = Tally(2 * right, expected + found)
        return tallies

    def labels(self) -> dict[str, dict[str, LabelScore]]:
        right, expected, found = ([label for *_, label in spans] for spans in self._spans)
        return {"entities": label_scores(right, expected, found)}


def _outermost(words: Sequence[Word]) -> list[Entity]:
    return entities_of([word.entity for word in words])


def _entity_spans(
    annotation: Annotation, find: Callable[[Sequence[Word]], list[Entity]] = _outermost
) -> set[tuple[int, int, str]]:
    spans = annotation.word_spans
    return {
        (spans[words[start]][0], spans[words[end - 1]][1], label)
        for words in annotation.sentence_words
        for start, end, label in find(annotation.words[words.start : words.stop])
    }


def _unsettled_characters(gold: Annotation) -> set[int]:
    """Return the offsets in untagged words, and in entities of unknown extent."""
    unsettled = {index for index, word in enumerate(gold.words) if word.entity != "O"}
    for words in gold.sentence_words:
        for start, end, _ in whole_entities(gold.words[words.start : words.stop]):
            unsettled.difference_update(words[start:end])
    return {offset for index in unsettled for offset in range(*gold.word_spans[index])}
