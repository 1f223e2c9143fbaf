"""The sentence record that every reader makes and every writer takes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

LONGEST_SENTENCE = 2000
"""Memory grows with the square of a sentence's words, so more than this are refused."""

CONLLU_ATTRIBUTES = ("lemma", "upos", "xpos", "features", "head", "relation", "graph")
"""The attributes of a word that have a CoNLL-U column, from the third column on."""

INNER = "Inner"
"""The MISC attribute that has the tags of a word's nested entities."""

_IDENTIFIER = re.compile(r"#\s*sent_id\s*=?\s*(\S+)")


@dataclass(slots=True)
class Word:
    """A syntactic word. ``None`` marks annotation that is not given."""

    form: str
    space_after: bool = True
    lemma: str | None = None
    upos: str | None = None
    xpos: str | None = None
    features: str | None = None  # empty where the word is known to have none
    head: int | None = None  # from 1, with 0 for the root
    relation: str | None = None
    entity: str | None = None  # a BILUO tag
    line: int | None = None
    may_continue: bool = False  # the entity may instead go on into the next, untagged, word
    notes: dict[str, str] | None = None  # further results, for MISC or a column of their own
    gap: str | None = None  # the very whitespace after it, where it comes from running text
    misc: str | None = None  # the MISC cell of its file
    graph: str | None = None  # its enhanced dependencies, as in DEPS

    def get(self, attribute: str) -> Any:
        """Return a field, or else the MISC attribute of that name."""
        if attribute in _FIELDS:
            return getattr(self, attribute)
        if not self.misc:
            return (self.notes or {}).get(attribute) or None
        return (values_by_name(self.misc) | (self.notes or {})).get(attribute) or None

    def set(self, attribute: str, value: Any) -> None:
        """Set a field, or else a MISC attribute, which None removes."""
        if attribute in _FIELDS:
            setattr(self, attribute, value)
            return
        self.notes = {key: kept for key, kept in (self.notes or {}).items() if key != attribute}
        if value is not None:
            self.notes[attribute] = value
        others = (
            entry for entry in (self.misc or "").split("|") if entry.partition("=")[0] != attribute
        )
        self.misc = "|".join(others) or None

    @property
    def universal_relation(self) -> str:
        return without_subtype(self.relation)

    @property
    def feature_values(self) -> dict[str, str]:
        return values_by_name(self.features)

    @property
    def written_notes(self) -> list[str]:
        """The predicted MISC attributes, each as ``Name=Value``."""
        return ["=".join(note) for note in (self.notes or {}).items() if note != (INNER, "O")]

    @property
    def may_be_root(self) -> bool:
        return self.head == 0 or self.relation is None or self.relation.lower() == "root"


_FIELDS = frozenset(Word.__slots__)


class Token(NamedTuple):
    """A stretch of text, and the words ``start:end`` that it stands for."""

    form: str
    start: int
    end: int


@dataclass(slots=True)
class Sentence:
    """A sentence of syntactic words, with its multiword tokens and what its file says of it."""

    words: list[Word]
    multiwords: list[Token] = field(default_factory=list)
    name: str = ""  # its id, or its number in its file
    lines: range = range(0)  # where it is in its file
    comments: dict[str, str] = field(default_factory=dict)  # to be written above it
    language: str = ""  # its code, if that is known
    opens: str = ""  # `newdoc` or `newpar`, if it is the first of a document or a paragraph
    lead: str = ""  # the whitespace before it, if it is the first of a text
    # Its file's name, if a model is to learn from it but not to follow its conventions.
    auxiliary_source: str = ""
    marked_types: frozenset[str] | None = None  # the entity types that its `O` rules out, or all

    def __len__(self) -> int:
        return len(self.words)

    @property
    def forms(self) -> list[str]:
        return [word.form for word in self.words]

    @property
    def text(self) -> str:
        pieces = (
            token.form + " " * self.words[token.end - 1].space_after for token in self.tokens()
        )
        return "".join(pieces).rstrip(" ")

    def tokens(self) -> Iterator[Token]:
        """Yield the surface tokens: the multiword tokens and the words outside them."""
        multiwords = {token.start: token for token in self.multiwords}
        index = 0
        while index < len(self.words):
            token = multiwords.get(index) or Token(self.words[index].form, index, index + 1)
            yield token
            index = token.end


def arcs_of(word: Word) -> list[tuple[int, str]]:
    """Return the heads and labels of its enhanced dependencies, but for those on empty nodes."""
    pairs = (arc.partition(":")[::2] for arc in (word.graph or "").split("|"))
    return [(int(head), label) for head, label in pairs if head.isdecimal()]


def by_language(sentences: Iterable[Sentence]) -> dict[str, list[Sentence]]:
    groups: dict[str, list[Sentence]] = {}
    for sentence in sentences:
        groups.setdefault(sentence.language, []).append(sentence)
    return groups


def without_subtype(relation: str | None) -> str:
    """Return ``obl`` for ``obl:tmod``, and an empty string for no relation."""
    return (relation or "").partition(":")[0]


def values_by_name(cell: str | None) -> dict[str, str]:
    """Return the entries of a FEATS or MISC cell, such as ``Case=Nom|Number=Sing``."""
    return dict(entry.partition("=")[::2] for entry in (cell or "").split("|") if entry)


@lru_cache(10_000)
def ordered_features(features: str | None) -> str | None:
    """Put features in CoNLL-U's order, or return None unless each is ``Name=Value``."""
    if features in (None, "", "_"):
        return features and ""
    pairs = [feature.split("=") for feature in str(features).split("|")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        return None
    values = {name: ",".join(sorted(value.split(","), key=str.lower)) for name, value in pairs}
    return "|".join(sorted(map("=".join, values.items()), key=str.lower))


def sentence_name(lines: Iterable[tuple[int, str]], ordinal: int) -> str:
    """Return the id among a sentence's comments, or else its number."""
    matches = (_IDENTIFIER.match(line) for _, line in lines)
    return next((match[1] for match in matches if match), str(ordinal))


def find_arc_fault(words: Sequence[Word]) -> tuple[int, str] | None:
    """Return a word's index and the cause, if no tree has these heads and relations."""
    if fault := find_tree_fault([word.head for word in words], [word.form for word in words]):
        return fault
    for index, word in enumerate(words):
        if word.head and word.relation and word.may_be_root:
            return index, f"the relation of {word.form!r} is root, but its head is {word.head}"
    if not any(word.may_be_root for word in words if not word.head):
        free = [index for index, word in enumerate(words) if word.head is None]
        forms = ", ".join(repr(words[index].form) for index in free)
        return free[0], f"no word can be the root: those without a head ({forms}) have relations"
    return None


def find_tree_fault(
    heads: Sequence[int | None], forms: Sequence[str] = ()
) -> tuple[int, str] | None:
    """Return a word's index and the cause, if no single-root tree has these heads."""

    def named(number: int) -> str:
        return f"{number} {forms[number - 1]!r}" if forms else str(number)

    for index, head in enumerate(heads):
        if head is not None and not 0 <= head <= len(heads):
            return index, f"head {head} is outside the sentence, which has {len(heads)} words"
    roots = [index for index, head in enumerate(heads) if head == 0]
    if len(roots) > 1:
        both = " and ".join(named(index + 1) for index in roots[:2])
        return roots[1], f"two roots: words {both} both have head 0"
    visited_from = [0] * (len(heads) + 1)
    for first in range(1, len(heads) + 1):
        path = []
        word: int | None = first
        while word and not visited_from[word]:
            visited_from[word] = first
            path.append(word)
            word = heads[word - 1]
        if word and visited_from[word] == first:
            cycle = " -> ".join(map(named, [*path[path.index(word) :], word]))
            return word - 1, f"the heads form a cycle: {cycle}"
    return None
