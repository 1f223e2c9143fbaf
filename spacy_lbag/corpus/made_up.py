"""Sentences that are grammatical and mean nothing, made from a treebank's."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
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


def _kind_of(word: Word) -> tuple:
    return word.upos, word.features or "", word.form[:1].isupper()
