"""What Universal Dependencies' guidelines ask of a basic tree, in any language.

Relations count without their subtypes, and a word's ``ExtPos`` stands in for its tag.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

_TAGS = [
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
]
_NO_TAG = len(_TAGS)
_POSSESSIVE, _NEGATION, _NOMINAL = 32, 64, 128
_CONTENT = {"PROPN", "ADJ", "PRON", "DET", "NUM", "AUX"}
_TAGS_OF = {
    "advmod": {"ADV", "ADJ", "CCONJ", "DET", "PART", "SYM"},
    "aux": {"AUX"},
    "case": {*_TAGS} - _CONTENT,
    "cc": {*_TAGS} - _CONTENT - {"NOUN", "INTJ", "VERB"},
    "cop": {"AUX", "PRON", "DET", "SYM"},
    "det": {"DET", "PRON"},
    "expl": {"PRON", "DET", "PART"},
    "fixed": {*_TAGS} - {"PROPN"},
    # A part of a broken word has no tag or lemma of its own, which no tagger knows beforehand.
    "goeswith": set(),
    "mark": {*_TAGS} - _CONTENT - {"NOUN", "INTJ"},
    "nummod": {"NUM", "NOUN", "SYM"},
    "punct": {"PUNCT"},
}
_HEAD_FIRST = "appos", "conj", "fixed", "flat", "goeswith"
# A function word heads nothing but these.
_OF_ANY = "conj goeswith punct reparandum"
_OF_A_MARKER = f"{_OF_ANY} advmod cc fixed obl"
_DEPENDENTS = {
    **dict.fromkeys(["case", "clf", "mark"], _OF_A_MARKER),
    **dict.fromkeys(["aux", "cop"], f"{_OF_ANY} cc fixed"),
    "cc": f"{_OF_ANY} fixed",
    "det": f"{_OF_A_MARKER} case clf compound det discourse flat parataxis",
    "fixed": _OF_ANY,
    "goeswith": "",
    "punct": "punct",
}
# A nominal with one of the first has no oblique, unless one of the second makes it a predicate.
_OF_A_NOMINAL = "dislocated", "expl", "iobj", "nmod", "nsubj", "obj", "obl", "vocative"
_OF_A_PREDICATE = "cop", "csubj", "nsubj"
_OF_A_POSSESSIVE = "acl", "appos", "nmod"


class Ban(NamedTuple):
    """A word may not have these ``(labels,)``, under one head or with None under any."""

    word: int
    head: int | None
    labels: np.ndarray


@cache
def kind_of(upos: str | None, features: str | None) -> int:
    """Return all that the rules need to know of a word, as a number."""
    values = dict(each.partition("=")[::2] for each in (features or "").split("|"))
    tag = upos if upos == "PUNCT" else values.get("ExtPos", upos)
    is_negation = upos in ("PART", "ADV") and values.get("Polarity") == "Neg"
    flags = _POSSESSIVE * (values.get("Poss") == "Yes") + _NEGATION * is_negation
    flags += _NOMINAL * (upos in ("NOUN", "PROPN", "PRON"))
    return flags + (_TAGS.index(tag) if tag in _TAGS else _NO_TAG)


class Rules:
    """For a parser with these labels, and one more that stands for any that it lacks."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.relations = [*(label.partition(":")[0] for label in labels), ""]
        self._is = {name: self._among([name]) for name in [*self.relations, "punct", "obj"]}
        self._any = np.ones(len(self.relations), bool)
        is_outer = np.array([*(label.endswith(":outer") for label in labels), False])
        # A head has one of each of these at most.
        self._single = self._among(["nsubj", "csubj"]) & ~is_outer, self._is["obj"]
        self._roles = (self._single[0] + 2 * self._single[1]).tolist()
        self._leaves = {name: own.split() for name, own in _DEPENDENTS.items()}
        self.is_head_first = self._among(_HEAD_FIRST)
        self.fits = np.array([*map(self._fitting, _TAGS), self._any])
        self._fits = self.fits.tolist()

    def _among(self, names: Sequence[str]) -> np.ndarray:
        return np.isin(self.relations, names)

    def _fitting(self, tag: str) -> list[bool]:
        if tag == "PUNCT":
            return [*self._among(["punct", "root"])]
        return [tag in _TAGS_OF.get(name, [tag]) for name in self.relations]

    def conflicts(
        self, heads: list[int], labels: list[int], kinds: list[int]
    ) -> Iterator[list[Ban]]:
        """Yield, for each breach, the bans that would each mend it. Item 0 is the root's."""
        relations, taken = self.relations, dict[tuple[int, int], int]()
        for word in range(1, len(heads)):
            head, label = heads[word], labels[word]
            relation, tag = relations[label], kinds[word] % _POSSESSIVE
            if not self._fits[tag][label]:
                yield [Ban(word, None, ~self.fits[tag])]
            if head > word and relation in _HEAD_FIRST:
                yield [Ban(word, head, self.is_head_first)]
            if relation == "fixed" and kinds[head] % _POSSESSIVE == _TAGS.index("PROPN"):
                yield [Ban(word, head, self._is["fixed"])]
            if (role := self._roles[label]) and taken.setdefault((head, role), word) != word:
                yield [
                    Ban(each, head, self._single[role - 1]) for each in (taken[head, role], word)
                ]
            if head and relation not in self._leaves.get(
                above := relations[labels[head]], [relation]
            ):
                allowed = self._under(above, kinds[head], kinds[word])
                if relation not in allowed:
                    yield [Ban(head, None, self._is[above]), Ban(word, head, ~self._among(allowed))]
            if (
                relation == "obl"
                and kinds[head] & _NOMINAL
                and relations[labels[head]] in _OF_A_NOMINAL
            ):
                siblings = (
                    relations[own] for at, own in zip(heads, labels, strict=True) if at == head
                )
                if {*siblings}.isdisjoint(_OF_A_PREDICATE):
                    yield [
                        Ban(word, head, self._is["obl"]),
                        Ban(head, None, self._among(_OF_A_NOMINAL)),
                    ]
            if relation == "punct" and abs(head - word) > 1:
                for other in _crossing(heads, word):
                    yield [Ban(word, head, self._is["punct"]), Ban(other, heads[other], self._any)]

    def _under(self, relation: str, kind: int, dependent: int) -> list[str]:
        allowed = [*self._leaves[relation]]
        allowed += _OF_A_POSSESSIVE if relation == "det" and kind & _POSSESSIVE else ()
        return allowed + ["advmod"] * bool(dependent & _NEGATION and relation != "punct")


def tags_in(kinds: np.ndarray) -> np.ndarray:
    """Return the rows of :attr:`Rules.fits`."""
    return kinds % _POSSESSIVE


def _crossing(heads: list[int], word: int) -> Iterator[int]:
    """Yield the words whose arcs cross this one's. The root's arc comes from before the first."""
    left, right = sorted((word, heads[word]))
    for other, head in enumerate(heads):
        shares_an_end = other in (0, left, right) or head in (left, right)
        if not shares_an_end and (left < other < right) != (left < head < right):
            yield other
