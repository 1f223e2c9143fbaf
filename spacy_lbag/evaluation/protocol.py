"""How a score is counted and written: its rules, and the counts behind it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..corpus.sentence import Word
from ..errors import InputError

DASH = "–"


# For each rule, the gold tags of the words that are left out, and how a table says so.
_PUNCTUATION: dict[str, tuple[frozenset[str], str]] = {
    "all": (frozenset(), "punctuation counted"),
    "ptb": (frozenset(["``", "''", ":", ",", "."]), "words tagged `` '' : , . left out (PTB)"),
    "ctb": (frozenset(["PU"]), "words tagged PU left out (CTB)"),
    "upos": (frozenset(["PUNCT"]), "words tagged PUNCT left out"),
}
ENTITY_PROTOCOL = "An entity counts when its span and its type are both right"

TREE_METRICS = {
    name.lower(): name
    for name in (
        *("Tokens", "Words", "Sentences", "UPOS", "XPOS", "UFeats", "Lemmas"),
        *("UAS", "LAS", "CLAS", "MLAS", "BLEX", "UCM", "LCM"),
    )
}
METRICS = {**TREE_METRICS, "elas": "ELAS", "eulas": "EULAS"}
METRICS |= {"ents_p": "Precision", "ents_r": "Recall", "ents_f": "F1", "spans_f": "Nested F1"}
"""Each score's key, and its name in a table."""


@dataclass(frozen=True)
class Protocol:
    """How arcs are scored. The defaults are those of the CoNLL 2018 shared task."""

    subtypes: bool = False
    punctuation: str = "all"

    def __post_init__(self) -> None:
        if self.punctuation not in _PUNCTUATION:
            names = ", ".join(_PUNCTUATION)
            raise InputError(f"punctuation must be one of {names}, not {self.punctuation!r}")

    def __str__(self) -> str:
        name = "CoNLL 2018" if self == CONLL_2018 else "CoNLL 2018, changed"
        subtypes = "counted" if self.subtypes else "ignored"
        punctuation = _PUNCTUATION[self.punctuation][1]
        return f"{name}: F1 over aligned words, {punctuation}, relation subtypes {subtypes}"

    def relation(self, word: Word) -> str | None:
        return word.relation if self.subtypes else word.relation and word.universal_relation

    def leaves_out(self, word: Word) -> bool:
        """Say whether a word is not scored. A converted treebank has its tags in either column."""
        tags = _PUNCTUATION[self.punctuation][0]
        return word.upos in tags or word.xpos in tags


CONLL_2018 = Protocol()


class Tally(NamedTuple):
    """The counts behind a score, which is ``right / total`` over all sentences.

    For an F1, a match counts twice: once on each side.
    """

    right: np.ndarray  # (sentences,)
    total: np.ndarray  # (sentences,)

    @property
    def score(self) -> float | None:
        return percent(self.right.sum(), self.total.sum())


class LabelScore(NamedTuple):
    """One label's scores in percent, or None where there is nothing to count, and its counts."""

    precision: float | None
    recall: float | None
    f1: float | None
    gold: int
    system: int


def percent(part: float, whole: float) -> float | None:
    return float(100 * part / whole) if whole else None


def label_scores(
    right: Iterable[str | None], gold: Iterable[str | None], system: Iterable[str | None]
) -> dict[str, LabelScore]:
    """Score each label, the commonest gold one first, from the labels of three sets of items."""
    hits, expected, found = Counter(right), Counter(gold), Counter(system)
    labels = sorted(filter(None, expected | found), key=lambda label: (-expected[label], label))
    return {
        label: LabelScore(
            percent(hits[label], found[label]),
            percent(hits[label], expected[label]),
            percent(2 * hits[label], expected[label] + found[label]),
            expected[label],
            found[label],
        )
        for label in labels
    }


def format_score(score: float | None, style: str = ".2f") -> str:
    return DASH if score is None else format(score, style)


def format_count(count: float) -> str:
    """Format a count, with a decimal if it is a mean over seeds that is not whole."""
    return f"{count:,.1f}".removesuffix(".0") if count else DASH
