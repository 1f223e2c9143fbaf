"""What running text tells of a language's words: which are names, and which abbreviations.

Trained pipelines depend on these lists, so ``abbreviations.json`` must never change.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..corpus.sentence import Sentence, by_language
from ..corpus.spelling import composed
from .characters import folded
from .linear import HashedTable, code
from .training_text import commonest_tags

UNSEEN, COMMON, NAME, ABBREVIATION = range(4)
"""A common word is mostly in lower case inside a sentence, and a name is not."""
NEVER, SOMETIMES, ALWAYS = range(3)
"""Whether a full stop after a word marks an abbreviation."""

_TAG_BITS = 6
_MOST_WORDS, _MOST_WORDS_A_LANGUAGE = 30_000, 3000
_LONGEST_ABBREVIATION = 7
# A word, and then any full stop with the next character other than a space.
_WORD = re.compile(
    r"(?<![\w.'’-])([^\W\d_]+(?:\.[^\W\d_]{1,3}(?=\.))*)(?![\w'’-])(?=( ?\.(?!\.) ?.?)?)"
)
_INSIDE = re.compile(r"(?<=[\w,] )[^\W\d_]+")
_CONSONANTS = re.compile("[b-df-hj-np-tv-xzбвгджзклмнпрстфхцчшщ]{1,5}")


class Entry(NamedTuple):
    """A word's kind, such as ``COMMON`` or ``NAME``, and its commonest UPOS."""

    kind: int
    tag: str


class Vocabulary:
    """The commonest words of each language, and all of its abbreviations."""

    def __init__(self) -> None:
        self.table = HashedTable()
        self.tags = [""]
        self.all_listed: Sequence[str] = ()
        """The languages in which every word counts as a listed abbreviation."""

    def entry(self, word: str, language: str) -> Entry:
        value = int(self.table[np.uint32(_key(folded(word), language))])
        return Entry(value >> _TAG_BITS, self.tags[value % 2**_TAG_BITS])

    def are_ordinary(self, words: Sequence[str], languages: Sequence[str]) -> np.ndarray:
        """Return ``(words, languages)``: whether each is known, and not as a name or a loan."""
        keys = [[_key(word, language) for language in languages] for word in map(folded, words)]
        kinds, tags = np.divmod(self.table[np.array(keys, np.uint32)], 2**_TAG_BITS)
        is_ordinary_tag = np.array([tag not in ("", "PROPN", "X") for tag in self.tags])
        return (kinds == COMMON) | is_ordinary_tag[tags]

    def abbreviates(self, word: str, language: str) -> int:
        """Return ``NEVER``, ``SOMETIMES`` or ``ALWAYS``: is a full stop after this word its own?

        The fixed lists count beside what was learned. A capitalised word is also looked up in the
        English list, since titles cross languages.
        """
        if not word[:1].isalpha() or len(word) > 2 * _LONGEST_ABBREVIATION:
            return NEVER
        kind = self.entry(word, language).kind
        if kind == ABBREVIATION or ("." in word and max(map(len, word.split("."))) < 3):
            return ALWAYS
        if len(word) == 1:
            return SOMETIMES if word.upper() != word.lower() else NEVER
        languages = {language, "en"} if word.istitle() else {language}
        if language in self.all_listed or any(is_listed(word, name) for name in languages):
            return SOMETIMES if kind else ALWAYS
        is_vowelless = not kind and word[1:].islower() and _CONSONANTS.fullmatch(word.lower())
        return ALWAYS if is_vowelless else NEVER

    def learn(
        self,
        treebank: Sequence[Sentence],
        texts: Mapping[str, Sequence[str]],
        listed: Mapping[str, Iterable[str]],
    ) -> None:
        """Add the words of ``texts``, which has each language's lines.

        ``listed`` has any known abbreviations. A word that was learned before stays as it is.
        """
        treebanks, ids = by_language(treebank), {tag: at for at, tag in enumerate(self.tags)}
        values, earlier = {}, dict(self.table.items())
        most = _MOST_WORDS if len(texts) < 2 else _MOST_WORDS_A_LANGUAGE
        for language, lines in texts.items():
            tags = commonest_tags(treebanks.get(language, ()), lambda form: folded(composed(form)))
            kinds = _kinds(
                composed("\n".join(lines).replace("_", " ")),
                language,
                listed.get(language, ()),
                most,
            )
            for word in [*kinds, *[*tags][:most]]:
                tag = ids.setdefault(tags.get(word, ""), len(ids))
                if tag >= 2**_TAG_BITS:
                    tag = 0
                values[_key(word, language)] = kinds.get(word, UNSEEN) << _TAG_BITS | tag
        self.table, self.tags = HashedTable(values | earlier), [*ids][: 2**_TAG_BITS]

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the description and the arrays to save with a splitter."""
        description = {"vocabulary_tags": self.tags, "all_listed": self.all_listed}
        return description, self.table.arrays("vocabulary")

    @staticmethod
    def is_in(stored: Mapping[str, Any]) -> bool:
        """Say whether a stored splitter has a vocabulary."""
        return "vocabulary_tags" in stored

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Vocabulary":
        result = cls()
        result.table = HashedTable.stored(stored, "vocabulary")
        result.tags, result.all_listed = stored["vocabulary_tags"], stored["all_listed"]
        return result


def is_listed(word: str, language: str) -> bool:
    """Say whether a word, or its part after any full stop or slash, is a known abbreviation."""
    listed, word = _list_of(language), word.lower()
    return word in listed or re.split(r"[./\s]", word)[-1] in listed


@cache
def _list_of(language: str) -> frozenset[str]:
    """A language without a list takes a related language's, or else the English one."""
    stored = _stored()
    entry = stored["lists"].get(stored["fallbacks"].get(language, language))
    if entry is None:
        return _list_of("en")
    return frozenset(entry["words"].split()) | (_list_of("en") if entry["english"] else frozenset())


@cache
def _stored() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name("abbreviations.json").read_bytes())


def _key(word: str, language: str) -> int:
    return code(f"{language} {word}")


def _kinds(text: str, language: str, listed: Iterable[str], most: int) -> dict[str, int]:
    """Return the kind of each of the ``most`` commonest words, and of each abbreviation.

    An abbreviation nearly always has a full stop, after which its sentence often goes on.
    """
    counts = Counter[str]()
    stopped = Counter[str]()  # before a full stop
    going_on = Counter[str]()  # before a full stop that plainly ends no sentence
    titled = Counter[str]()  # capitalised, before a full stop and a capital, as in `Dr. No`
    for (form, after), count in Counter(_WORD.findall(text)).items():
        counts[word := folded(form)] += count
        stopped[word] += count if after else 0
        following = after[-1:]
        if following.islower() or following.isdigit() or following == ",":
            going_on[word] += count
        if form.istitle() and following.isupper():
            titled[word] += count
    capitals = Counter[str]()
    for form, count in Counter(_INSIDE.findall(text)).items():
        capitals[folded(form)] += count if form[0].isupper() else -count
    kinds = {
        word: COMMON if capitals[word] < 0 or word.upper() == word else NAME
        for word, count in counts.most_common(most)
        if count - stopped[word] > 1
    }
    known = {*map(folded, listed)}
    kinds |= dict.fromkeys(known - kinds.keys(), ABBREVIATION)
    for word, count in stopped.items():
        if count > 1 and len(word) <= _LONGEST_ABBREVIATION and word.upper() != word:
            is_title = len(word) <= 4 and titled[word] >= max(4, 0.6 * count)
            is_shown = count >= 0.75 * counts[word] and (
                going_on[word] >= max(2, count / 3) or is_title
            )
            if is_shown or (
                count >= 0.4 * counts[word] and (word in known or is_listed(word, language))
            ):
                kinds[word] = ABBREVIATION
    return kinds
