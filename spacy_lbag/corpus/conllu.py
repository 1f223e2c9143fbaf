"""Reading and writing CoNLL-U files, also with named columns as in CoNLL-U Plus."""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .entities import TAG, entities_of, stated_types, tags_of
from .language_codes import LANGUAGE_KEY
from .lines import Line, blocks_of
from .reading import Scan, in_sentence
from .sentence import (
    CONLLU_ATTRIBUTES,
    Sentence,
    Token,
    Word,
    arcs_of,
    find_arc_fault,
    sentence_name,
)

logger = logging.getLogger(__name__)

STANDARD = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")
_OLDER_NAMES = {
    "CPOSTAG": "UPOS",
    "POSTAG": "XPOS",
    "UPOSTAG": "UPOS",
    "XPOSTAG": "XPOS",
    "PHEAD": "DEPS",
    "PDEPREL": "MISC",
}
# The ID column has a word's number, a range such as `3-4`, or an empty node such as `3.1`.
_WORD_OR_RANGE = re.compile(r"(0|[1-9][0-9]*)|([1-9][0-9]*)-([1-9][0-9]*)")
_EMPTY_NODE = re.compile(r"[0-9]+\.[1-9][0-9]*")

_PREDICTED = {name: column for column, name in enumerate(CONLLU_ATTRIBUTES, 2)}
_DEPS, _MISC = 8, 9
# The MISC attributes that we write about each column, which are void once it is predicted anew.
_MISC_KEYS_OF = {
    "upos": ("TagProb",),
    "head": ("HeadProb", "DepProb"),
    "relation": ("DepProb",),
    "entity": ("NER", "EntProb"),
}
_COMMENTS_ON_TREES = ("tree_prob", "tree_rank", "expected_errors")
_LANGUAGE = re.compile(rf"#\s*{LANGUAGE_KEY}\s*=\s*([a-z]{{2,3}})(?:[-_]\w+)*\s*")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}


def scan_treebank(
    lines: Iterable[Line], path: Path, *, check_trees: bool, noted_entities: bool
) -> Scan:
    """Yield each sentence, or its faults. Empty nodes are not words, and are passed over."""
    mistyped: list[int] = []
    ordinal, marked_types = 0, None
    for block in blocks_of(lines):
        rows = [(number, line) for number, line in block if line[0] != "#"]
        if (types := stated_types(block[: len(block) - len(rows)])) is not None:
            marked_types = types
        if not rows:
            continue
        name = sentence_name(block, ordinal := ordinal + 1)
        try:
            sentence = _parse_rows(rows, path)
        except InputError as first:
            # After a faulty row the later ones can be judged only by their columns.
            later = (_row_fault(*row, path) for row in rows if row[0] > (first.line or 0))
            yield from (in_sentence(fault, name) for fault in (first, *later) if fault)
            continue
        sentence.lines, sentence.name = range(block[0][0], block[-1][0] + 1), name
        sentence.marked_types = marked_types
        stated = (_LANGUAGE.fullmatch(line) for _, line in block[: len(block) - len(rows)])
        sentence.language = next((match[1] for match in stated if match), "")
        if check_trees and (fault := find_arc_fault(sentence.words)):
            yield in_sentence(InputError(fault[1], path, sentence.words[fault[0]].line), name)
            continue
        if noted_entities and any("NER=" in line for _, line in rows):
            mistyped += _read_misc_entities(sentence, dict(rows))
        yield sentence
    if mistyped:
        message = "%s:%d: passed over %d NER= notes that are no tags such as B-PER"
        logger.warning(message, path, mistyped[0], len(mistyped))


def _parse_rows(rows: list[Line], path: Path) -> Sentence:
    sentence = Sentence([])
    spaces_after_multiwords = []
    for number, line in rows:
        if fault := _row_fault(number, line, path):
            raise fault
        cells = [cell.strip() for cell in line.split("\t")]
        if _EMPTY_NODE.fullmatch(cells[0]):
            continue
        first, last = _parse_id(cells[0], path, number)
        if first != len(sentence) + 1:
            hint = "; is a blank line missing above?" if first == 1 else ""
            raise InputError(f"expected word {len(sentence) + 1}, not {first}{hint}", path, number)
        if not cells[1]:
            raise InputError("the FORM column is empty", path, number)
        space_after = "SpaceAfter=No" not in cells[9].split("|")
        if last is not None:
            if last <= first or (sentence.multiwords and sentence.multiwords[-1].end >= first):
                raise InputError(f"the range {cells[0]} is empty or overlaps another", path, number)
            sentence.multiwords.append(Token(cells[1], first - 1, last))
            spaces_after_multiwords.append((space_after, number))
            continue
        lemma, upos, xpos, features, head, relation = (
            None if cell in ("_", "") else cell for cell in cells[2:8]
        )
        if head is not None and not (head.isascii() and head.isdigit()):
            raise InputError(f"HEAD must be a word number or _, not {head!r}", path, number)
        head_number = int(head) if head else None
        if head is None and (relation or "").lower() == "root":
            head_number = 0
        word = Word(cells[1], space_after, lemma, upos, xpos, features, head_number, relation)
        word.graph = cells[_DEPS] if ":" in cells[_DEPS] else None  # CoNLL-X has a bare head here.
        word.line = number
        word.misc = None if cells[_MISC] in ("_", "SpaceAfter=No") else cells[_MISC]
        sentence.words.append(word)
    for token, (space, number) in zip(sentence.multiwords, spaces_after_multiwords, strict=True):
        if token.end > len(sentence):
            raise InputError("the range reaches past the sentence's last word", path, number)
        for index in range(token.start, token.end):
            sentence.words[index].space_after = space and index == token.end - 1
    if not sentence.words:
        raise InputError("the sentence has no words", path, rows[0][0])
    return sentence


def _parse_id(cell: str, path: Path, number: int) -> tuple[int, int | None]:
    """Return a word's number and None, or the first and last numbers of a range."""
    match = _WORD_OR_RANGE.fullmatch(cell)
    if match and match[1]:
        return int(match[1]), None
    if match and int(match[2]) <= int(match[3]):
        return int(match[2]), int(match[3])
    raise InputError(f"{cell!r} is not a word number, range or empty node", path, number)


def _read_misc_entities(sentence: Sentence, lines: dict[int, str]) -> list[int]:
    """Take tags of any scheme from ``NER=`` in MISC, and return the lines of malformed ones.

    A word without the attribute stays unknown.
    """
    tags, mistyped = [], []
    for word in sentence.words:
        attributes = lines[word.line or 0].split("\t")[_MISC].strip().split("|")
        values = [
            attribute.removeprefix("NER=")
            for attribute in attributes
            if attribute.startswith("NER=")
        ]
        tags.append(next(filter(TAG.fullmatch, values), None))
        if values and not tags[-1]:
            mistyped.append(word.line or 0)
    spelt = tags_of(entities_of(tags), len(tags))
    for word, given, tag in zip(sentence.words, tags, spelt, strict=True):
        word.entity = given and tag
    return mistyped


def read_probabilities(
    lines: Iterable[Line], names: Collection[str], path: Path
) -> dict[str, dict[int, float]]:
    """Return the numbers under these names in MISC or in comments, by their word's line.

    A number in a comment goes with the next word.
    """
    result: dict[str, dict[int, float]] = {name: {} for name in names}
    waiting: list[tuple[str, float]] = []
    for number, line in lines:
        cells = line.split("\t")
        attributes = [line[1:]] if line.startswith("#") else "".join(cells[_MISC:]).split("|")
        for name, _, value in (
            map(str.strip, attribute.partition("=")) for attribute in attributes
        ):
            if name in result:
                waiting.append((name, _probability(name, value, path, number)))
        if cells[0].strip().isdigit():
            for name, probability in waiting:
                result[name][number] = probability
            waiting.clear()
    return result


def _probability(name: str, text: str, path: Path, number: int) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise InputError(f"{name} must be a number from 0 to 1, not {text!r}", path, number)


def _row_fault(number: int, line: str, path: Path) -> InputError | None:
    cells = line.split("\t")
    if len(cells) >= 10 and not "".join(cells[10:]).strip():
        return None
    has_spaces = len(line.split()) >= 10 > len(cells)
    hint = "; they must be separated by tabs, not spaces" if has_spaces else ""
    return InputError(f"expected 10 columns, found {len(cells)}{hint}", path, number)


def rewrite_sentence(
    lines: Sequence[Line], sentence: Sentence, suffix: str = "", *, keeps_graph: bool = True
) -> str:
    """Return a sentence's own lines with its annotation in place of theirs.

    Words are matched to lines by their ``line``. All else stays as it is, unless a ``suffix``
    marks this as a repeat, which gets an id of its own and opens no document or paragraph.
    Without ``keeps_graph`` the words' old DEPS are blanked, since they repeat the old arcs.
    """
    words = {word.line: word for word in sentence.words}
    void = {*sentence.comments, *(_COMMENTS_ON_TREES if sentence.words[0].head is not None else ())}
    added = [f"# {key} = {value}" for key, value in sentence.comments.items()]
    result = []
    for number, line in lines:
        if line.startswith("#"):
            key = line[1:].partition("=")[0].strip()
            if key not in void and not (suffix and key.startswith(("newdoc", "newpar"))):
                result.append(line.rstrip() + suffix if suffix and key == "sent_id" else line)
        else:
            cells = line.split("\t")[:10]
            if not (keeps_graph or ("." in cells[0] and sentence.words[0].graph)):
                cells[_DEPS] = "_"
            result += [*added, _rewrite_row(cells, words.get(number))]
            added = []
    return "".join(f"{line}\n" for line in result)


def keeping_only(attributes: Collection[str], text: str) -> str:
    """Blank the cells of CoNLL-U text that hold any other attribute of a word."""
    rows = [line.split("\t") for line in text.split("\n")]
    for cells in rows:
        if cells[0].isdigit():
            for name, column in _PREDICTED.items():
                if name not in attributes:
                    cells[column] = "_"
    return "\n".join(map("\t".join, rows))


def _rewrite_row(cells: list[str], word: Word | None) -> str:
    if word is None:
        return "\t".join(cells)
    for name, column in _PREDICTED.items():
        if (value := getattr(word, name)) is not None:
            cells[column] = str(value) or "_"
    void = [
        key
        for name, keys in _MISC_KEYS_OF.items()
        if getattr(word, name) is not None
        for key in keys
    ]
    void += (key + suffix for key in word.notes or () for suffix in ("", "Prob"))
    kept = [item for item in cells[_MISC].split("|") if item.partition("=")[0] not in ["_", *void]]
    cells[_MISC] = "|".join(_misc_attributes(word) + kept) or "_"
    return "\t".join(cells)


def _misc_attributes(word: Word) -> list[str]:
    entity = [] if word.entity in (None, "O") else [f"NER={word.entity}"]
    return entity + word.written_notes


def format_sentence(sentence: Sentence, identifier: str, doc_id: str = "") -> str:
    """Return a sentence as CoNLL-U, with its closing blank line."""
    language = {LANGUAGE_KEY: sentence.language} if sentence.language else {}
    comments = {"sent_id": identifier, "text": sentence.text, **language, **sentence.comments}
    newdoc = f"# newdoc id = {doc_id}" if doc_id else "# newdoc"
    lines = [newdoc] if sentence.opens == "newdoc" else []
    if sentence.opens:
        lines.append("# newpar")
    lines += (f"# {key} = {value}" for key, value in comments.items())
    # Empty nodes are not written, so a graph that has any would dangle.
    is_whole = all(len(arcs_of(w)) > w.graph.count("|") for w in sentence.words if w.graph)
    for token in sentence.tokens():
        spacing = _spacing(sentence.words[token.end - 1], "" if token.start else sentence.lead)
        if token.end - token.start > 1:
            lines.append(_row([f"{token.start + 1}-{token.end}", token.form, *[None] * 7], spacing))
            spacing = []
        for number, word in enumerate(sentence.words[token.start : token.end], token.start + 1):
            cells = [number, word.form, *(getattr(word, name) for name in _PREDICTED)]
            cells[_DEPS] = cells[_DEPS] if is_whole else None
            lines.append(_row(cells, _misc_attributes(word) + spacing))
    return "\n".join(lines) + "\n\n"


def _row(cells: list[object], misc: list[str]) -> str:
    return "\t".join("_" if cell in (None, "") else str(cell) for cell in [*cells, "|".join(misc)])


def _spacing(word: Word, lead: str) -> list[str]:
    """Return the MISC attributes for the whitespace around the token that this word ends."""
    attributes = [] if word.space_after else ["SpaceAfter=No"]
    for name, gap in ("SpacesAfter", "" if word.gap == " " else word.gap), ("SpacesBefore", lead):
        if gap:
            attributes.append(f"{name}={escaped(gap)}")
    return attributes


def escaped(text: str) -> str:
    """Write a text's whitespace as UD does in ``SpacesAfter``."""
    return "".join(_ESCAPES.get(c, rf"\u{ord(c):04X}") if c.isspace() else c for c in text)


class Fields(NamedTuple):
    """The names of a file's columns, and the line that gives them."""

    names: tuple[str, ...]
    line: int

    @classmethod
    def named_in(cls, number: int, line: str) -> "Fields | None":
        """Return the columns that a ``global.columns`` comment or a header row names.

        A comment that names the standard columns changes nothing, and gives None.
        """
        declared = _DECLARATION.match(line)
        given = declared[1].split() if declared else line.strip().split("\t")
        names = tuple(_OLDER_NAMES.get(name.upper(), name.upper()) for name in given)
        is_header = {"ID", "FORM"} <= set(names) and len(set(names) & set(STANDARD)) > 2
        return cls(names, number) if (names != STANDARD if declared else is_header) else None

    @property
    def declaration(self) -> str:
        return "" if self.names == STANDARD else f"# global.columns = {' '.join(self.names)}\n"

    def is_whole(self, line: str) -> bool:
        """Say whether a line is a row with all the columns."""
        return line.rstrip().count("\t") + 1 == len(self.names) and line[0] != "#"

    def check(self, lines: Iterable[Line], path: Path) -> None:
        if not {"ID", "FORM"} <= set(self.names):
            raise InputError("the columns must include ID and FORM", path, self.line)
        for number, line in lines:
            if line.strip() and line[0] != "#" and not self.is_whole(line):
                cause = f"expected the {len(self.names)} columns that line {self.line} names"
                raise InputError(cause, path, number)

    def standard(self, line: str) -> str:
        """Return a row in the ten standard columns. Any other line stays as it is."""
        if not line or not self.is_whole(line):
            return line
        cells = dict(zip(self.names, line.split("\t"), strict=False))
        return "\t".join(cells.get(name, "_") for name in STANDARD)

    def restored(self, text: str, originals: Iterable[Line]) -> str:
        """Put the rows of standard CoNLL-U back among the other cells of those they came from."""
        rows: Iterator[str] = (line for _, line in originals if line[0] != "#")
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if line and line[0] != "#":
                new = dict(zip(STANDARD, line.split("\t"), strict=False))
                old = zip(self.names, next(rows).split("\t"), strict=False)
                lines[index] = "\t".join(new.get(name, cell) for name, cell in old)
        return "\n".join(lines)
