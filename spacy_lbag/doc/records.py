"""Reading and writing whole columns of a Doc, and the records that its tokens carry.

``record_format`` says what a record holds, and how it is spelt in ``token.morph``.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from spacy.attrs import MORPH, ORTH
from spacy.tokens import Doc, Token
from spacy.vocab import Vocab

from .record_format import MorphValue, Record, decode_record, encode_record, join_morph, split_morph

OLD_SPAN_KEYS = "spacy_lbag", "multiword_tokens"
"""The span groups in which release 0.2 kept languages and multiword tokens."""


def forms_of(doc: Doc, ids: np.ndarray) -> list[str]:
    """Return the strings that a ``(tokens,)`` array of ids stands for."""
    strings = doc.vocab.strings
    return [strings[string_id] for string_id in ids.tolist()]


def string_ids(vocab: Vocab, labels: Iterable[str | None]) -> np.ndarray:
    """Return the ids of strings, with 0 for none."""
    return np.array([vocab.strings.add(label) if label else 0 for label in labels], np.uint64)


def write_columns(doc: Doc, columns: Mapping[int, np.ndarray]) -> None:
    """Set each attribute from a ``(tokens,)`` array of string ids or signed numbers."""
    if len(doc):
        array: Any = np.empty((len(doc), len(columns)), np.uint64)
        for index, values in enumerate(columns.values()):
            array[:, index] = values
        doc.from_array(list(columns), array)


class Records(NamedTuple):
    """All that a Doc's tokens carry beside their features."""

    languages: list[str]
    """The language of each token, empty where it has none."""
    by_token: dict[int, Record]
    """The records of the few tokens that need one, by their indices."""


class _Cached(NamedTuple):
    orths: bytes
    morphs: bytes
    records: Records


_EMPTY = Record()
_CACHE: WeakKeyDictionary[Doc, _Cached] = WeakKeyDictionary()


def read_records(doc: Doc) -> Records:
    """Return a Doc's records, which the caller must not change.

    Where ``set_morph`` or another library's component has overwritten them, they are put back.
    """
    if doc.spans and any(key in doc.spans for key in OLD_SPAN_KEYS):
        from .old_docs import upgrade

        upgrade(doc)
    cached = _CACHE.get(doc)
    if cached is not None:
        orths, morphs = doc.to_array([ORTH, MORPH]).T
        if cached.orths == orths.tobytes():
            if cached.morphs == morphs.tobytes():
                return cached.records
            if cached.records.by_token or any(cached.records.languages):
                write_records(doc, cached.records)
                return cached.records
    _remember(doc, records := _parse(doc))
    return records


def write_records(doc: Doc, records: Records, features: Sequence[str | None] | None = None) -> None:
    """Replace all the records, and the tokens' features if any are given."""
    features = read_features(doc) if features is None else features
    morphs = [*map(join_morph, features, records.languages)]
    for index, record in records.by_token.items():
        entries = encode_record(record, doc[index].text)
        morphs[index] = join_morph(features[index], records.languages[index], entries)
    _write_morphs(doc, morphs)
    _remember(doc, records)


def update_records(
    doc: Doc, changes: Mapping[int, Record], features: Mapping[int, str | None] | None = None
) -> None:
    """Replace some tokens' records, and also the features of those that are in ``features``."""
    if not changes:
        return
    languages, by_token = read_records(doc)
    for index, record in changes.items():
        token = doc[index]
        kept = morph_of(token).features
        entries = encode_record(record, token.text)
        morph = join_morph((features or {}).get(index, kept), languages[index], entries)
        token.set_morph(morph or None)  # type: ignore[attr-defined]
    merged = by_token | dict(changes)
    by_token = {index: record for index, record in merged.items() if record != _EMPTY}
    _remember(doc, Records(languages, by_token))


def morph_of(token: Token) -> MorphValue:
    """Take one token's ``morph`` apart, as it stands."""
    return split_morph(token.vocab.strings[token.morph.key])  # type: ignore[attr-defined]


def read_features(doc: Doc) -> list[str | None]:
    """Return each token's own features, or None where they are not set."""
    return [split_morph(morph).features for morph in forms_of(doc, doc.to_array(MORPH))]


def copy_without_records(doc: Doc, features: Sequence[str | None] | None = None) -> Doc:
    """Return a copy whose ``morph`` has features alone, for spaCy's own losses and scorers."""
    features = read_features(doc) if features is None else features
    _write_morphs(copy := doc.copy(), [join_morph(bundle, "") for bundle in features])
    return copy


def _write_morphs(doc: Doc, morphs: Sequence[str]) -> None:
    keys = {morph: doc.vocab.morphology.add(morph) if morph else 0 for morph in set(morphs)}
    write_columns(doc, {MORPH: np.array([keys[morph] for morph in morphs], np.uint64)})


def _remember(doc: Doc, records: Records) -> None:
    orths, morphs = doc.to_array([ORTH, MORPH]).T
    _CACHE[doc] = _Cached(orths.tobytes(), morphs.tobytes(), records)


def _parse(doc: Doc) -> Records:
    values = [*map(split_morph, forms_of(doc, doc.to_array(MORPH)))]
    by_token = {
        index: decode_record(value.entries, doc[index].text)
        for index, value in enumerate(values)
        if value.entries
    }
    # A slice is a plain token once the others of its multiword token are cut off or changed.
    for index, record in by_token.items():
        number, count = record.part
        start = index - number + 1
        if record.words and not (1 <= number <= count and _is_whole(doc, by_token, start, count)):
            by_token[index] = record._replace(words=(), shown=0, part=(1, 1))
    return Records([value.language for value in values], by_token)


def _is_whole(doc: Doc, by_token: Mapping[int, Record], start: int, count: int) -> bool:
    """Say whether ``count`` slices stand in order from ``start``, with no space between them."""
    return all(
        by_token.get(start + offset, _EMPTY).words
        and by_token[start + offset].part == (offset + 1, count)
        and (offset == count - 1 or not doc[start + offset].whitespace_)
        for offset in range(count)
    )
