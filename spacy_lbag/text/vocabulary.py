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
    kind: int
    tag: str


class Vocabulary:
    """The commonest words of each language, and all of its abbreviations."""

    def __init__(self) -> None:
        self.table = HashedTable()
        self.tags = [""]
        self.all_listed: Sequence[str] = ()
        """The languages in which any word counts as a listed abbreviation."""

    def entry(self, word: str, language: str) -> Entry:
        value = int(self.table[np.uint32(_key(folded(word), language))])
        return Entry(value >> _TAG_BITS, self.tags[value % 2**_TAG_BITS])

    def abbreviates(self, word: str, language: str) -> int:
        """Beside what was learned, ask the fixed lists. Titles cross languages."""
        if not word[:1].isalpha() or len(word) > 2 * _LONGEST_ABBREVIATION:
            return NEVER
        kind = self.entry(word, language).kind
        if kind == ABBREVIATION or ("." in word and max(map(len, word.split("."))) < 3):
            return ALWAYS
        if len(word) == 1:
            return SOMETIMES if word.upper() != word.lower() else NEVER
        languages = {language, "en"} if word.istitle() else {language}
        if language in self.all_listed or any(is_listed(word, each) for each in languages):
            return SOMETIMES if kind else ALWAYS
        return (
            ALWAYS
            if not kind and word[1:].islower() and _CONSONANTS.fullmatch(word.lower())
            else NEVER
        )

    def learn(
        self,
        treebank: Sequence[Sentence],
        texts: Mapping[str, Sequence[str]],
        listed: Mapping[str, Iterable[str]],
    ) -> None:
        """``texts`` are each language's lines, and ``listed`` any known abbreviations.

        A word that it has learned before stays as it is.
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
                value = kinds.get(word, UNSEEN) << _TAG_BITS | tag * (tag < 2**_TAG_BITS)
                values[_key(word, language)] = value
        self.table, self.tags = HashedTable(values | earlier), [*ids][: 2**_TAG_BITS]

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        description = {"vocabulary_tags": self.tags, "all_listed": self.all_listed}
        return description, self.table.arrays("vocabulary")

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Vocabulary | None":
        """Return None for a model from before there was one."""
        if "vocabulary_tags" not in stored:
            return None
        result = cls()
        # Up to format version 3, the Armenian models were trained as if every word were listed.
        result.all_listed = stored.get("all_listed", ("hy", "hyw"))
        result.table, result.tags = (
            HashedTable.stored(stored, "vocabulary"),
            stored["vocabulary_tags"],
        )
        return result


def _key(word: str, language: str) -> int:
    return code(f"{language} {word}")


def _kinds(text: str, language: str, listed: Iterable[str], most: int) -> dict[str, int]:
    """An abbreviation nearly always has a full stop, after which its sentence often goes on."""
    counts, stopped, going_on, titled = (
        Counter[str](),
        Counter[str](),
        Counter[str](),
        Counter[str](),
    )
    for (form, after), count in Counter(_WORD.findall(text)).items():
        counts[word := folded(form)] += count
        stopped[word] += count * bool(after)
        going_on[word] += count * (
            after[-1:].islower() or after[-1:].isdigit() or after[-1:] == ","
        )
        titled[word] += count * (form.istitle() and after[-1:].isupper())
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
