"""CoNLL NER files: one token a line, with its tag in one of the columns."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from .entities import (
    Entity,
    entities_of,
    inner_entities,
    levels_of,
    renamed,
    renamed_types,
    set_entities,
    stated_types,
    tags_of,
)
from .lines import Line, blocks_of
from .ner_columns import UNTAGGED, Columns, as_tag
from .reading import Scan, in_sentence
from .sentence import INNER, Sentence, Word, sentence_name
from .spelling import SENTENCE_ENDS

logger = logging.getLogger(__name__)

_MARKER = re.compile(r"-DOCSTART-(\s.*)?|<[A-Z]+>\s*")
_METADATA = re.compile(r"# [\w ]+ = ")


def scan_entity_file(
    lines: Iterable[Line], path: Path, columns: Columns, labels: Mapping[str, str | None]
) -> Scan:
    """Yield each sentence, or its faults. Comments and document markers are passed over.

    ``labels`` gives entity types new names, or with None drops them.
    """
    counts: Counter[str] = Counter()
    changed: Counter[str] = Counter()
    unmarked = ((number, "" if _MARKER.fullmatch(line) else line) for number, line in lines)
    ordinal, marked_types = 0, None
    words: list[Word] = []
    blocks = blocks_of(unmarked)
    if columns.ids or columns.counter is not None:
        blocks = (part for block in blocks for part in _by_numbering(block, columns))
    for block in blocks:
        if (stated := stated_types(block)) is not None:
            marked_types = renamed_types(stated, labels)
        rows = list(_rows(block, path, columns, counts))
        if not rows:
            continue
        name = sentence_name(block, ordinal := ordinal + 1)
        words = [row for row in rows if isinstance(row, Word)]
        faults = [row for row in rows if isinstance(row, InputError)]
        faults = faults or list(_respell_as_biluo(words, columns, path, counts))
        yield from (in_sentence(fault, name) for fault in faults)
        if not faults:
            changed.update(_relabel(words, labels))
            if columns.inner:
                _read_inner(words, dict(block), columns, labels)
            span = range(block[0][0], block[-1][0] + 1)
            yield Sentence(words, name=name, lines=span, marked_types=marked_types)
    if ordinal == 1 and sum(word.form in SENTENCE_ENDS for word in words[:-1]) > 1:
        message = "%s: all %d words are read as one sentence, since no blank line parts them"
        logger.warning(message, path, len(words))
    if counts["unopened"]:
        logger.warning(
            "%s: %d of %d entities start without B-; each was read as a new entity",
            path, counts["unopened"], counts["entities"],
        )  # fmt: skip
    if counts["lower case"]:
        logger.warning(
            "%s: %d tags were read with an upper-case prefix", path, counts["lower case"]
        )
    _report_changes(path, labels, changed)


def relabelled(scan: Scan, path: Path, labels: Mapping[str, str | None]) -> Scan:
    """Change the types of the entities that a treebank has in MISC."""
    changed: Counter[str] = Counter()
    for item in scan:
        if isinstance(item, Sentence):
            item.marked_types = renamed_types(item.marked_types, labels)
        if labels and isinstance(item, Sentence):
            changed.update(_relabel(item.words, labels))
            if inner := inner_entities(item.words):
                outer = entities_of([word.entity for word in item.words])
                set_entities(item.words, outer + renamed(inner, labels))
        yield item
    if changed:
        _report_changes(path, labels, changed)


def _report_changes(path: Path, labels: Mapping[str, str | None], changed: Counter[str]) -> None:
    for old, new in labels.items():
        change = f"renamed to {new}" if new else "dropped"
        logger.warning("%s: %d entities of type %s were %s", path, changed[old], old, change)


def _by_numbering(block: list[Line], columns: Columns) -> Iterator[list[Line]]:
    """Split a block where a sentence's id changes, or its words are numbered anew.

    A row with a blank id belongs to the sentence above it.
    """
    ids: dict[int, str] = {}
    first, count = 0, -1
    for index, (_, line) in enumerate(block):
        cells = dict(enumerate(columns.split(line)))
        row_ids = {column: cells[column] for column in columns.ids if cells.get(column)}
        number = cells.get(-1 if columns.counter is None else columns.counter, "")
        is_new = any(ids.get(column, value) != value for column, value in row_ids.items())
        if is_new or (number.isdecimal() and int(number) <= count):
            yield block[first:index]
            first = index
        ids, count = ids | row_ids, int(number) if number.isdecimal() else count
    yield block[first:]


def _rows(
    block: list[Line], path: Path, columns: Columns, counts: Counter[str]
) -> Iterator[Word | InputError]:
    for number, line in block:
        cells = dict(enumerate(columns.split(line)))
        cell = cells.get(columns.tag, "")
        tag = as_tag(cell)
        # A line that starts with `#` may also hold a token, such as a hashtag.
        if line[0] == "#" and (not tag or " " in cells[0] or _METADATA.match(line)):
            continue
        if not tag:
            cause = f"expected a tag such as O or B-PER in column {columns.tag + 1}"
            yield InputError(f"{cause}, found {cell!r}" if cell else cause, path, number)
        elif len(cells) > columns.width == columns.tag + 1:
            cause = f"{cells[columns.width]!r} follows the tag; an entity type cannot hold a space"
            yield InputError(cause, path, number)
        elif not cells.get(columns.token):
            yield InputError(f"expected a token in column {columns.token + 1}", path, number)
        else:
            counts["lower case"] += tag != cell
            yield Word(cells[columns.token], entity=None if tag == UNTAGGED else tag, line=number)


def _read_inner(
    words: list[Word], lines: dict[int, str], columns: Columns, labels: Mapping[str, str | None]
) -> None:
    rows, inner = [dict(enumerate(columns.split(lines[word.line or 0]))) for word in words], []
    for column in columns.inner:
        tags = (as_tag(row.get(column, "")) for row in rows)
        inner += renamed(entities_of([None if tag == UNTAGGED else tag for tag in tags]), labels)
    if inner and all(word.entity for word in words):
        set_entities(words, entities_of([word.entity for word in words]) + inner)


def _relabel(words: list[Word], labels: Mapping[str, str | None]) -> list[str]:
    """Change the words' entity types, and return the old type of each entity changed."""
    found = [label for *_, label in entities_of([word.entity for word in words]) if label in labels]
    for word in words:
        if word.entity and word.entity[2:] in found:
            new = labels[word.entity[2:]]
            word.entity = word.entity[:2] + new if new else "O"
            word.may_continue &= bool(new)
    return found


def _respell_as_biluo(
    words: list[Word], columns: Columns, path: Path, counts: Counter[str]
) -> Iterator[InputError]:
    """Change the tags in place, and yield any faults.

    An entity beside an untagged word may reach into it, as far as its own tags allow.
    """
    given = [word.entity for word in words]
    for start, end, label in entities_of(given):
        first, last = str(given[start])[0], str(given[end - 1])[0]
        is_unopened = first in "IEL"
        is_continued = is_unopened and start > 0 and given[start - 1] is None
        may_go_on = last in "BI" and end < len(words) and given[end] is None
        goes_on = may_go_on and columns.prefixes != "BIIB"
        counts["entities"] += 1
        counts["unopened"] += is_unopened and not is_continued
        before = (words[start - 2].entity or "O") if is_continued and start > 1 else "O"
        if before[0] in "BI" and before[2:] != label:
            cause = f"no tag can both end the {before[2:]} above and begin the {label} below"
            yield InputError(cause, path, words[start - 1].line)
        length = is_continued + end - start + goes_on
        tags = tags_of([Entity(0, length, label)], length)[is_continued:]
        for word, tag in zip(words[start:end], tags, strict=False):
            word.entity = tag
        words[end - 1].may_continue = may_go_on and not goes_on


def rewrite_tags(lines: Sequence[Line], sentence: Sentence, columns: Columns) -> str:
    """Return a sentence's own lines with its entities in their tag column, and its attributes last.

    Words are matched to lines by their ``line``. The file's scheme is kept, except that
    IOB1 becomes IOB2.
    """
    entities = entities_of([word.entity for word in sentence.words])
    tags = tags_of(entities, len(sentence), columns.prefixes)
    result = dict(lines)
    levels = levels_of(inner_entities(sentence.words)) + [[] for _ in columns.inner]
    inner = {
        column: tags_of(level, len(sentence), columns.prefixes)
        for column, level in zip(columns.inner, levels, strict=False)
    }
    for index, (word, tag) in enumerate(zip(sentence.words, tags, strict=True)):
        assert word.line is not None
        cells = result[word.line].split(columns.separator)
        cells[columns.tag] = tag
        for column, inner_tags in inner.items():
            if column < len(cells):
                cells[column] = inner_tags[index]
        attributes = [item for item in word.written_notes if not item.startswith(INNER)]
        if cells[-1].startswith("EntProb="):
            del cells[-1]
        result[word.line] = (columns.separator or " ").join([*cells, *attributes])
    return "".join(f"{line}\n" for line in result.values())
