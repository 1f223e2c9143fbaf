"""Sentences that show where a new entity type is not, so that its context alone cannot decide.

From `She takes ibuprofen daily`, a recogniser may learn that whatever one takes daily is a drug.
`She takes photos daily`, without an entity, makes it look at the word.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from .entity_tags import whole_entities
from .sentence import Sentence, Word

_ENDING = 3
# A rarer ending may be the mark of the type itself, as `-zol` is of drugs.
_LEAST_NOUNS_WITH_AN_ENDING = 20


def counterexamples(
    sentences: Sequence[Sentence], types: Collection[str], nouns: Collection[str], copies: int
) -> Iterator[Sentence]:
    """Yield copies of the sentences in which an ordinary noun stands for an entity of these types.

    Half of the nouns end as the entity does, which in many languages gives them its case.
    """
    draws = random.Random(0)
    marked = {
        word.form.lower()
        for each in sentences
        for word in each.words
        if word.entity not in (None, "O")
    }
    ordinary = sorted({noun for noun in nouns if noun.isalpha() and noun == noun.lower()} - marked)
    by_ending = defaultdict(list)
    for noun in ordinary:
        by_ending[noun[-_ENDING:]].append(noun)
    for sentence in sentences:
        entities = [each for each in whole_entities(sentence.words) if each.label in types]
        for _ in range(copies if entities and ordinary else 0):
            start, end, _ = draws.choice(entities)
            alike = by_ending[sentence.words[end - 1].form.lower()[-_ENDING:]]
            is_alike = len(alike) >= _LEAST_NOUNS_WITH_AN_ENDING and draws.random() < 0.5
            noun = draws.choice(alike if is_alike else ordinary)
            word = Word(noun if start else noun.capitalize(), entity="O")
            words = [*sentence.words[:start], word, *sentence.words[end:]]
            yield replace(sentence, words=words, multiwords=[])
