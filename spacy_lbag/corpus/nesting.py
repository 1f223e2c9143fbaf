"""Entities that lie inside or across others, as tags.

The outermost are a word's ``entity``. Its note ``Inner`` has a BILUO tag for each further level,
as in ``B-ORG+U-LOC``, or ``O``.
"""

import re
from collections.abc import Iterable, Sequence

from .entity_tags import Entity, entities_of, tags_of
from .sentence import INNER, Word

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
