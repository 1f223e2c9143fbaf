"""Which entity types a corpus marks. Its ``O`` says nothing about any other type."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .entity_tags import entities_of
from .sentence import Sentence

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
