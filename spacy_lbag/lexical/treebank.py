"""What the models learn from: the running text that a treebank was cut from, and its tags."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..corpus.sentence import Sentence

# More than this adds time and memory, and next to nothing to a linear model.
_MOST_TOKENS = 600_000


class RunningText(NamedTuple):
    forms: list[str]
    spaces: list[bool]  # after each token
    sentence_starts: list[int]


def shows_spacing(sentences: Sequence[Sentence]) -> bool:
    """Say whether the file told which tokens have no space between them. Many formats cannot."""
    attached = sum(
        any(not each.words[token.end - 1].space_after for token in each.tokens())
        for each in sentences
    )
    return 20 * attached > len(sentences)


def commonest_tags(sentences: Sequence[Sentence], key: Callable[[str], str]) -> dict[str, str]:
    """Return them from the commonest word on, without those seen once.

    In training, those must look as unknown as new ones will.
    """
    pairs = Counter((word.form, word.upos) for each in sentences for word in each.words)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (form, tag), count in pairs.items():
        if tag:
            counts[key(form)][tag] += count
    ranked = sorted(counts.items(), key=lambda item: -item[1].total())
    return {form: own.most_common(1)[0][0] for form, own in ranked if own.total() > 1}


def running_text(sentences: Sequence[Sentence]) -> RunningText:
    """Return the surface tokens of the sentences in a row, or of an even sample of them."""
    chance = random.Random(0)
    text = RunningText([], [], [])
    for sentence in sentences[:: 1 + sum(map(len, sentences)) // _MOST_TOKENS]:
        tokens = list(sentence.tokens())
        spaces = [sentence.words[token.end - 1].space_after for token in tokens]
        # A script without spaces may have one after a full stop or none, whatever the file says.
        if 2 * sum(spaces[:-1]) < len(spaces) - 2 and not tokens[-1].form.isalpha():
            spaces[-1] = chance.random() < 0.5
        text.sentence_starts.append(len(text.forms))
        text.forms.extend(token.form for token in tokens)
        text.spaces.extend(spaces)
    return text
