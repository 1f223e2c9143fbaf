"""Sentences that are grammatical and mean nothing, made from a treebank's."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, cycle, groupby
from operator import eq

from .sentence import Sentence, Word

_CONTENT_WORDS = {"NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM"}
_LENGTHS = range(4, 31)
_LONGEST_UNCHANGED = 4  # words in a row


def made_up_sentences(treebank: Sequence[Sentence]) -> Iterator[list[str]]:
    """Yield the forms of sentences whose content words are swapped for others with the same tags.

    None repeats a sentence of the treebank, or much of the one that it is made from.
    """
    draws, forms = random.Random(0), defaultdict(list)
    for word in (word for each in treebank for word in each.words if word.upos in _CONTENT_WORDS):
        forms[_kind_of(word)].append(word.form)
    real = {tuple(each.forms) for each in treebank}
    frames = [each for each in treebank if len(each) in _LENGTHS]
    for frame in draws.sample(frames, len(frames)):
        own = [draws.choice(forms.get(_kind_of(word)) or [word.form]) for word in frame.words]
        runs = groupby(map(eq, own, frame.forms))
        longest = max((len([*run]) for is_same, run in runs if is_same), default=0)
        if longest <= _LONGEST_UNCHANGED and tuple(own) not in real:
            yield own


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
    frames = ([word.upos for word in each.words if word.upos in forms] for each in treebank)
    for tags in cycle([frame[: _LENGTHS.stop] for frame in frames if frame]):
        yield [draws.choices(forms[str(tag)], cum_weights=totals[str(tag)])[0] for tag in tags]


def _kind_of(word: Word) -> tuple:
    return word.upos, word.features or "", word.form[:1].isupper()
