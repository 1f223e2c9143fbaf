"""How each language's treebank cuts its tokens, and the text that the splitter learns from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import Sentence
from .characters import LETTERS, SPACE, kinds_of
from .token_rules import inner_hyphens
from .treebank import running_text, shows_spacing

# Of all tokens: rarer ones are slips, and those that are commoner need more than their letters.
_RARE, _COMMON = 0.001, 0.05
_LEAST_GLUED_HYPHENS = 8
_MOST_SENTENCES_OF_SEVERAL = 4000
_SPARE_SENTENCES = 60
_LIKE_LENGTHS = 0.06


class Habits(NamedTuple):
    cuts_letters: bool = False
    """Whether a token may start between two letters of a script that has spaces."""
    joins_digits: bool = False
    joins_words: bool = False
    """Whether a token may have a space in it, between digits and elsewhere."""
    glues_hyphens: bool = False
    """Whether a hyphen may go with one neighbour, as in `-il`."""
    lists_words: bool = False
    attaches_stops: bool = False
    """Whether an abbreviation's full stop is part of it."""


class Sample(NamedTuple):
    language: str
    habits: Habits
    text: str
    spans: np.ndarray  # (tokens, 2)
    is_spare: bool = False
    """A little of every language, for those that have no treebank."""


def samples_of(
    treebanks: Mapping[str, list[Sentence]], tokenised: Mapping[str, list[Sentence]]
) -> Iterator[Sample]:
    """Where tokens follow each other without spaces, ``tokenised`` text cut alike helps."""
    spare: list[Sentence] = []
    for language, sentences in treebanks.items():
        forms, spaces, _ = running_text(sentences)
        habits = _habits(forms, spaces)
        if not habits.lists_words and len(treebanks) > 1:
            forms, spaces, _ = running_text(
                sentences[:: 1 + len(sentences) // _MOST_SENTENCES_OF_SEVERAL]
            )
            spare += [] if habits.cuts_letters else sentences[:_SPARE_SENTENCES]
        elif habits.lists_words and habits.cuts_letters:
            known = {"".join(each.forms) for each in sentences}
            more = [
                form
                for each in tokenised.get(language, ())
                if "".join(each.forms) not in known
                for form in each.forms
            ]
            if more and abs(np.log(_mean_length(more) / _mean_length(forms))) < _LIKE_LENGTHS:
                pairs = zip(more, [*more[1:], ""], strict=True)
                forms, spaces = (
                    forms + more,
                    spaces
                    + [
                        a[-1].isascii() and b[:1].isascii() and (a[-1] + b[:1]).isalpha()
                        for a, b in pairs
                    ],
                )
        yield Sample(language, habits, *joined(forms, spaces))
    if spare and len(treebanks) > 1:
        yield Sample("xx", Habits(), *joined(*running_text(spare)[:2]), is_spare=True)


def teaches_cuts(sentences: Sequence[Sentence]) -> bool:
    """Say whether a treebank shows more than that tokens stand between spaces."""
    if shows_spacing(sentences):
        return True
    forms = [form for each in sentences for form in each.forms]
    return sum(" " in form for form in forms) > _COMMON * len(forms)


def joined(forms: Sequence[str], spaces: Sequence[bool]) -> tuple[str, np.ndarray]:
    """Return a text and its ``(tokens, 2)`` spans. A line break ends it, to stop any look ahead."""
    sizes = np.array([*map(len, forms)], np.int64)
    starts = (sizes + spaces).cumsum() - sizes - spaces
    text = "".join(form + " " * space for form, space in zip(forms, spaces, strict=True))
    return text.rstrip(" ") + "\n", np.column_stack([starts, starts + sizes])


def _mean_length(forms: Sequence[str]) -> float:
    return sum(map(len, forms)) / len(forms)


def _habits(forms: Sequence[str], spaces: Sequence[bool]) -> Habits:
    text, spans = joined(forms, spaces)
    kinds, starts = kinds_of(text), set(spans[:, 0].tolist())
    cuts = sum(kinds[at - 1] in LETTERS and kinds[at] in LETTERS for at in starts if at)
    spaced = [own for form in forms if " " in form or "\xa0" in form for own in [kinds_of(form)]]
    words = sum(f"0{SPACE}0" not in own for own in spaced)
    glued = sum((at in starts) != (at + 1 in starts) for at in inner_hyphens(kinds))
    return Habits(
        cuts_letters=cuts > _RARE * len(forms),
        joins_digits=len(spaced) > words,
        joins_words=words > _RARE * len(forms),
        glues_hyphens=glued >= max(_LEAST_GLUED_HYPHENS, len(inner_hyphens(kinds)) / 20),
        attaches_stops=sum(form[-1] == "." and form[:-1].isalpha() for form in forms)
        > _RARE / 3 * len(forms),
        lists_words=max(cuts, words) > _COMMON * len(forms),
    )
