"""Entity spans, and the tag schemes that spell them: IOB1, IOB2, BIOES and BILUO."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .sentence import Sentence, Word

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
