"""Made-up sentences, which keep a pipeline from forgetting or overgeneralising as it is extended.

:func:`counterexamples` puts ordinary nouns in place of entities. :func:`synthetic_sentences` and
:func:`refilled` make up text that repeats no sentence of a treebank.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, cycle, groupby
from operator import eq

from .entities import whole_entities
from .sentence import Sentence, Word

_ENDING = 3
# A rarer ending may be the mark of the type itself, as `-zol` is of drugs.
_LEAST_NOUNS_WITH_AN_ENDING = 20

_CONTENT_WORDS = {"NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM"}
_LENGTHS = range(4, 31)
_LONGEST_UNCHANGED = 4  # words in a row


def counterexamples(
    sentences: Sequence[Sentence], types: Collection[str], nouns: Collection[str], copies: int
) -> Iterator[Sentence]:
    """Yield copies of the sentences in which an ordinary noun stands for an entity of these types.

    From `She takes ibuprofen daily`, a recogniser may learn that whatever one takes daily is a
    drug. `She takes photos daily`, without an entity, makes it look at the word.

    Half of the nouns end as the entity does, which in many languages gives them its case.
    """
    draws = random.Random(0)
    marked = {
        word.form.lower()
        for sentence in sentences
        for word in sentence.words
        if word.entity not in (None, "O")
    }
    ordinary = sorted({noun for noun in nouns if noun.isalpha() and noun == noun.lower()} - marked)
    by_ending = defaultdict(list)
    for noun in ordinary:
        by_ending[noun[-_ENDING:]].append(noun)
    for sentence in sentences:
        entities = [entity for entity in whole_entities(sentence.words) if entity.label in types]
        if not (entities and ordinary):
            continue
        for _ in range(copies):
            start, end, _ = draws.choice(entities)
            alike = by_ending[sentence.words[end - 1].form.lower()[-_ENDING:]]
            is_alike = len(alike) >= _LEAST_NOUNS_WITH_AN_ENDING and draws.random() < 0.5
            noun = draws.choice(alike if is_alike else ordinary)
            word = Word(noun if start else noun.capitalize(), entity="O")
            words = [*sentence.words[:start], word, *sentence.words[end:]]
            yield replace(sentence, words=words, multiwords=[])


def synthetic_sentences(treebank: Sequence[Sentence]) -> Iterator[list[str]]:
    """Yield the forms of sentences whose content words are swapped for others with the same tags.

    None repeats a sentence of the treebank, or much of the one that it is made from.
    """
    draws, forms = random.Random(0), defaultdict(list)
    for word in (
        word for sentence in treebank for word in sentence.words if word.upos in _CONTENT_WORDS
    ):
        forms[_kind_of(word)].append(word.form)
    real = {tuple(sentence.forms) for sentence in treebank}
    frames = [sentence for sentence in treebank if len(sentence) in _LENGTHS]
    for frame in draws.sample(frames, len(frames)):
        filled = [draws.choice(forms.get(_kind_of(word)) or [word.form]) for word in frame.words]
        runs = groupby(map(eq, filled, frame.forms))
        longest = max((len([*run]) for is_same, run in runs if is_same), default=0)
        if longest <= _LONGEST_UNCHANGED and tuple(filled) not in real:
            yield filled


def refilled(
    treebank: Sequence[Sentence], forms: Mapping[str, Sequence[str]]
) -> Iterator[list[str]]:
    """Yield, without end, a treebank's sequences of UPOS, filled from another language's forms.

    ``forms`` lists them by UPOS. Short ones are drawn most often, since they are the common ones.
    """
    draws = random.Random(0)
    totals = {
        tag: [*accumulate(max(2, len(form)) ** -3 for form in listed)]
        for tag, listed in forms.items()
    }
    frames = ([word.upos for word in sentence.words if word.upos in forms] for sentence in treebank)
    for tags in cycle([frame[: _LENGTHS.stop] for frame in frames if frame]):
        yield [draws.choices(forms[str(tag)], cum_weights=totals[str(tag)])[0] for tag in tags]


def _kind_of(word: Word) -> tuple:
    return word.upos, word.features or "", word.form[:1].isupper()
