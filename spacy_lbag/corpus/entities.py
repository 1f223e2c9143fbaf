"""Entity spans and their tags: the schemes, nested levels, and the types that a corpus marks.

The outermost are a word's ``entity``. Its note ``Inner`` has a BILUO tag for each further level,
as in ``B-ORG+U-LOC``, or ``O``.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .sentence import INNER, Sentence, Word

TAG = re.compile(r"O|[BIESLU]-\S+")
_OPENS, _CLOSES = "BSU", "ELSU"


class Entity(NamedTuple):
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
        each._replace(label=new) for each in entities if (new := labels.get(each.label, each.label))
    ]


def fill_outside(sentences: Sequence[Sentence]) -> None:
    """Where a treebank has entities in MISC, a word without a tag is in none."""
    words = [word for each in sentences for word in each.words]
    if any(word.entity and "NER=" in (word.misc or "") for word in words):
        for word in words:
            word.entity = word.entity or "O"


_BETWEEN_LEVELS = re.compile(r"\+(?=O\+|[BILU]-)")


def levels_of(entities: Iterable[Entity]) -> list[list[Entity]]:
    """Sort entities into levels without overlap, the longest on top. Of equals, the first is."""
    levels: list[list[Entity]] = [[]]
    for entity in sorted(dict.fromkeys(entities), key=lambda each: each.start - each.end):
        taken = [at for at, own in enumerate(levels) if any(overlap(entity, each) for each in own)]
        depth = max(taken, default=-1) + 1
        levels += [[]] * (depth == len(levels))
        levels[depth].append(entity)
    return levels


def overlap(one: Entity, other: Entity) -> bool:
    return one.start < other.end and other.start < one.end


def set_entities(words: Sequence[Word], entities: Iterable[Entity]) -> None:
    outer, *inner = (tags_of(level, len(words)) for level in levels_of(entities))
    for word, tag, *others in zip(words, outer, *inner, strict=True):
        word.entity = tag
        while others and others[-1] == "O":
            others.pop()
        word.set(INNER, "+".join(others) or None)


def inner_entities(words: Sequence[Word]) -> list[Entity]:
    return entities_in_notes([word.get(INNER) for word in words])


def entities_in_notes(notes: Sequence[str | None]) -> list[Entity]:
    """Return those of all levels, from the top. Ill-formed tags are read leniently."""
    rows = [_BETWEEN_LEVELS.split(note or "O") for note in notes]
    levels = (
        entities_of([row[depth] if depth < len(row) else "O" for row in rows])
        for depth in range(max(map(len, rows), default=0))
    )
    return [entity for level in levels for entity in level]


logger = logging.getLogger(__name__)

_COMMENT = re.compile(r"#\s*entity[_ ]types\s*[=:](.*)", re.IGNORECASE)
# A file lacks a type by design, and not by chance, if the others' rate would give it so many.
_EXPECTED_ENTITIES = 20


def stated_types(lines: Iterable[tuple[int, str]]) -> frozenset[str] | None:
    """Return the types in a comment such as ``# entity_types = PER ORG LOC``, if there is one."""
    matches = (_COMMENT.match(line) for _, line in lines)
    return next((frozenset(re.findall(r"[^\s,;]+", each[1])) for each in matches if each), None)


def renamed_types(
    types: frozenset[str] | None, labels: Mapping[str, str | None]
) -> frozenset[str] | None:
    """Give marked types their new names. One that is dropped is no longer marked."""
    return types and frozenset(filter(None, (labels.get(name, name) for name in types)))


def types_comment(types: Iterable[str]) -> str:
    return f"# entity_types = {' '.join(sorted(types))}\n"


def stating_types(text: str, types: frozenset[str] | None) -> str:
    """Return a sentence's lines under the comment that holds for them, to be moved elsewhere."""
    if types is None or any(map(_COMMENT.match, text.split("\n"))):
        return text
    return types_comment(types) + text


def count_types(sentences: Iterable[Sentence]) -> Counter[str]:
    tags = ([word.entity for word in each.words] for each in sentences)
    return Counter(entity.label for each in tags for entity in entities_of(each))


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
        unmarked = {each for each in absent if rates[each] * sizes[path] >= _EXPECTED_ENTITIES}
        if unmarked and counts[path] and all(each.marked_types is None for each in sentences):
            message = "%s is taken not to mark %s; if it does, start it with the line: %s"
            logger.warning(message, path, ", ".join(sorted(unmarked)), types_comment(totals)[:-1])
            marked = frozenset(totals.keys() - unmarked)
            for sentence in sentences:
                sentence.marked_types = marked
