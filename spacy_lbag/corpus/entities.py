"""Entity spans and their tags: the schemes, nested levels, and the types that a corpus marks.

A word's ``entity`` is its tag in the outermost level. Its MISC attribute ``Inner`` has a BILUO tag
for each further level, as in ``B-ORG+U-LOC``, or ``O``.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .sentence import INNER, Sentence, Word

logger = logging.getLogger(__name__)

TAG = re.compile(r"O|[BIESLU]-\S+")
_OPENS, _CLOSES = "BSU", "ELSU"
_BETWEEN_LEVELS = re.compile(r"\+(?=O\+|[BILU]-)")
_TYPES_COMMENT = re.compile(r"#\s*entity[_ ]types\s*[=:](.*)", re.IGNORECASE)
# A file lacks a type by design, and not by chance, if the others' rate would give it so many.
_EXPECTED_ENTITIES = 20


class Entity(NamedTuple):
    """A span ``start:end`` of words or characters, with its type."""

    start: int
    end: int
    label: str


def entities_of(tags: Sequence[str | None]) -> list[Entity]:
    """Read spans from tags of any scheme. A tag that continues nothing opens a span."""
    entities: list[Entity] = []
    is_open = False
    for index, tag in enumerate(tags):
        if tag is None or tag == "O":
            is_open = False
            continue
        if is_open and tag[0] not in _OPENS and entities[-1].label == tag[2:]:
            entities[-1] = entities[-1]._replace(end=index + 1)
        else:
            entities.append(Entity(index, index + 1, tag[2:]))
        is_open = tag[0] not in _CLOSES
    return entities


def whole_entities(words: Sequence[Word]) -> list[Entity]:
    """Return the entities whose extent no untagged neighbour leaves open."""
    tags = [word.entity for word in words]
    return [
        Entity(start, end, label)
        for start, end, label in entities_of(tags)
        if str(tags[start])[0] in _OPENS
        and str(tags[end - 1])[0] in _CLOSES
        and not words[end - 1].may_continue
    ]


def tags_of(entities: Iterable[Entity], length: int, prefixes: str = "BILU") -> list[str]:
    """Spell spans as tags. ``prefixes`` mark a first, inner, last and only word."""
    first, inner, last, only = (f"{prefix}-" for prefix in prefixes)
    tags = ["O"] * length
    for start, end, label in entities:
        parts = [first, *[inner] * (end - start - 2), last] if end - start > 1 else [only]
        tags[start:end] = [part + label for part in parts]
    return tags


def renamed(entities: Iterable[Entity], labels: Mapping[str, str | None]) -> list[Entity]:
    """Give types their new names, and drop those whose name is None."""
    return [
        entity._replace(label=new)
        for entity in entities
        if (new := labels.get(entity.label, entity.label))
    ]


def fill_outside(sentences: Sequence[Sentence]) -> None:
    """Tag the untagged words ``O``, if the treebank has any entities in MISC."""
    words = [word for sentence in sentences for word in sentence.words]
    if any(word.entity and "NER=" in (word.misc or "") for word in words):
        for word in words:
            word.entity = word.entity or "O"


def levels_of(entities: Iterable[Entity]) -> list[list[Entity]]:
    """Sort entities into levels without overlap: the longest on top, and of equals the first."""
    levels: list[list[Entity]] = [[]]
    for entity in sorted(dict.fromkeys(entities), key=lambda span: span.start - span.end):
        taken = [
            at for at, level in enumerate(levels) if any(overlap(entity, other) for other in level)
        ]
        depth = max(taken, default=-1) + 1
        if depth == len(levels):
            levels.append([])
        levels[depth].append(entity)
    return levels


def overlap(one: Entity, other: Entity) -> bool:
    return one.start < other.end and other.start < one.end


def set_entities(words: Sequence[Word], entities: Iterable[Entity]) -> None:
    """Tag the words with these entities, which may be nested."""
    outer, *inner = (tags_of(level, len(words)) for level in levels_of(entities))
    for word, tag, *others in zip(words, outer, *inner, strict=True):
        word.entity = tag
        while others and others[-1] == "O":
            others.pop()
        word.set(INNER, "+".join(others) or None)


def inner_entities(words: Sequence[Word]) -> list[Entity]:
    return entities_in_notes([word.get(INNER) for word in words])


def entities_in_notes(notes: Sequence[str | None]) -> list[Entity]:
    """Return the entities of all levels, from the top, given the values of ``Inner``.

    Ill-formed tags are read leniently.
    """
    rows = [_BETWEEN_LEVELS.split(note or "O") for note in notes]
    levels = (
        entities_of([row[depth] if depth < len(row) else "O" for row in rows])
        for depth in range(max(map(len, rows), default=0))
    )
    return [entity for level in levels for entity in level]


def stated_types(lines: Iterable[tuple[int, str]]) -> frozenset[str] | None:
    """Return the types in a comment such as ``# entity_types = PER ORG LOC``, if there is one."""
    matches = (_TYPES_COMMENT.match(line) for _, line in lines)
    return next((frozenset(re.findall(r"[^\s,;]+", match[1])) for match in matches if match), None)


def renamed_types(
    types: frozenset[str] | None, labels: Mapping[str, str | None]
) -> frozenset[str] | None:
    """Give marked types their new names. One that is dropped is no longer marked."""
    return types and frozenset(filter(None, (labels.get(name, name) for name in types)))


def types_comment(types: Iterable[str]) -> str:
    return f"# entity_types = {' '.join(sorted(types))}\n"


def stating_types(text: str, types: frozenset[str] | None) -> str:
    """Return a sentence's lines under the comment that holds for them, to be moved elsewhere."""
    if types is None or any(map(_TYPES_COMMENT.match, text.split("\n"))):
        return text
    return types_comment(types) + text


def count_types(sentences: Iterable[Sentence]) -> Counter[str]:
    rows = ([word.entity for word in sentence.words] for sentence in sentences)
    return Counter(entity.label for tags in rows for entity in entities_of(tags))


def warn_of_unlisted_types(path: Path, sentences: Iterable[Sentence]) -> None:
    """Point out a ``# entity_types`` comment that lacks a type in its file, as if misspelt."""
    for sentence in sentences:
        if (listed := sentence.marked_types) is None:
            continue
        for word in sentence.words:
            if word.entity not in (None, "O") and (label := str(word.entity)[2:]) not in listed:
                logger.warning(
                    "%s:%s: the type %s is not in the comment `%s`, so an O does not rule it out; "
                    "add it there if the file marks all of them",
                    path, word.line or 1, label, types_comment(listed).strip(),
                )  # fmt: skip
                return


def infer_marked_types(files: Mapping[Path, Sequence[Sentence]]) -> None:
    """Give ``marked_types`` to the sentences of each file that plainly does not mark some type.

    A file that states its types keeps them. One without any entity is taken to have none.
    """
    counts = {path: count_types(sentences) for path, sentences in files.items()}
    sizes = {path: sum(map(len, sentences)) for path, sentences in files.items()}
    totals = sum(counts.values(), Counter[str]())
    rates = {
        label: total / sum(sizes[path] for path in files if counts[path][label])
        for label, total in totals.items()
    }
    for path, sentences in files.items():
        absent = totals.keys() - counts[path].keys()
        unmarked = {label for label in absent if rates[label] * sizes[path] >= _EXPECTED_ENTITIES}
        if (
            unmarked
            and counts[path]
            and all(sentence.marked_types is None for sentence in sentences)
        ):
            message = "%s is taken not to mark %s; if it does, start it with the line: %s"
            logger.warning(message, path, ", ".join(sorted(unmarked)), types_comment(totals)[:-1])
            marked = frozenset(totals.keys() - unmarked)
            for sentence in sentences:
                sentence.marked_types = marked
