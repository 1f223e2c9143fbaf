"""How a token's language and syntactic words are spelt in its ``morph``.

Of all that a Doc holds, only its tokens' tags, lemmas, arcs and features pass through every one of
DocBin, ``to_json``, ``from_docs``, ``as_doc`` and pickling, and only the features take further
entries. Ours start with an underscore, which no feature of Universal Dependencies does:

``_lang``
    The language.
``_feats=unset``
    The token's features are not known, as opposed to known to be none.
``_words``
    The words of a contraction. A star marks the one whose annotation the token shows.
``_part``
    ``2/3`` on the second of the three slices of a multiword token.
``_size``
    The token's length. Merging or splitting changes it, and so voids the two entries above.
``_head``
    The rank of the token's head among a contraction's words, unless that token shows it.
``_ents``
    The token's entity tag and then its words', where those do not follow from it.

spaCy never frees a value of ``morph``. So forms and lemmas are spelt as edits of the token's text,
and the number of values does not grow with the vocabulary.
"""

from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

_LANGUAGE, _UNSET = "_lang", "_feats"
_KEYS = frozenset([_LANGUAGE, _UNSET, "_words", "_part", "_size", "_head", "_ents"])
_NO_FEATURES = "_"
_SHORTEST_STEM = 3
_ESCAPES = {ord(character): f"%{ord(character):02X}" for character in "%|=,;/~*:+&"}
_FEATURE_ESCAPES = _ESCAPES | str.maketrans("|=,", "+:&")
_FEATURE_SEPARATORS = str.maketrans("+:&", "|=,")


class RecordedWord(NamedTuple):
    """A syntactic word in a record. For the word that the token shows, only the form is set."""

    form: str
    lemma: str = ""
    upos: str = ""
    xpos: str = ""
    features: str | None = None
    relation: str = ""
    head: str = ""  # as the module `arcs` spells it


class Record(NamedTuple):
    """What a token's attributes cannot hold. A *rank* counts a token's words from 0.

    ``shown`` is the rank of the word whose annotation the token has. The other fields are the
    entries ``_words``, ``_part``, ``_head`` and ``_ents``.
    """

    words: tuple[RecordedWord, ...] = ()
    shown: int = 0
    part: tuple[int, int] = (1, 1)
    head_rank: int | None = None
    entity_tags: tuple[str, ...] = ()


class MorphValue(NamedTuple):
    """A value of ``morph``, taken apart. ``entries`` spell a record."""

    features: str | None
    language: str
    entries: tuple[str, ...]


@lru_cache(20_000)
def split_morph(morph: str) -> MorphValue:
    """Separate a value of ``morph`` into features, the language and the record's entries."""
    features, entries, language, is_unset = [], [], "", not morph
    for entry in morph.split("|"):
        key, _, value = entry.partition("=")
        if key == _LANGUAGE:
            language = unquote(value)
        elif key == _UNSET:
            is_unset = True
        elif key in _KEYS:
            entries.append(entry)
        elif value:
            features.append(entry)
    return MorphValue("|".join(features) or (None if is_unset else ""), language, tuple(entries))


@lru_cache(20_000)
def join_morph(features: str | None, language: str, entries: tuple[str, ...] = ()) -> str:
    """Return a value of ``morph``, which is empty only if there is nothing to say."""
    parts = [*entries, f"{_LANGUAGE}={_escaped(language)}"] if language else [*entries]
    if features:
        parts += features.split("|")
    elif not parts:
        return "" if features is None else _NO_FEATURES
    elif features is None:
        parts.append(f"{_UNSET}=unset")
    return "|".join(sorted(parts))


@lru_cache(20_000)
def encode_record(record: Record, text: str) -> tuple[str, ...]:
    """Return the entries for the record of a token with this text."""
    entries = []
    if record.words:
        entries.append(f"_size={len(text)}")
        if record.words != (RecordedWord(text),):
            words = (
                _encode_word(word, text, is_shown=rank == record.shown)
                for rank, word in enumerate(record.words)
            )
            entries.append("_words=" + ";".join(words))
        if record.part[1] > 1:
            entries.append("_part={}/{}".format(*record.part))
    if record.head_rank is not None:
        entries.append(f"_head={record.head_rank}")
    if record.entity_tags:
        entries.append("_ents=" + ";".join(map(_escaped, record.entity_tags)))
    return tuple(entries)


@lru_cache(20_000)
def decode_record(entries: tuple[str, ...], text: str) -> Record:
    """Return the record that the entries spell. Entries that make no sense count as none."""
    values = dict(entry.partition("=")[::2] for entry in entries)
    try:
        record = Record(
            head_rank=abs(int(values["_head"])) if "_head" in values else None,
            entity_tags=tuple(map(unquote, filter(None, values.get("_ents", "").split(";")))),
        )
        if values.get("_size") != str(len(text)):
            return record
        spellings = values.get("_words", "*~").split(";")
        number, count = map(int, values.get("_part", "1/1").split("/"))
        return record._replace(
            words=tuple(_decode_word(spelling, text) for spelling in spellings),
            shown=[spelling[:1] for spelling in spellings].index("*"),
            part=(number, count),
        )
    except ValueError:
        return Record()


def _encode_word(word: RecordedWord, text: str, is_shown: bool) -> str:
    form = _encode_edit(text, word.form)
    if is_shown:
        return "*" + form
    features = "" if word.features is None else word.features or _NO_FEATURES
    fields = [
        *(form, _encode_edit(word.form, word.lemma), _escaped(word.upos), _escaped(word.xpos)),
        *(features.translate(_FEATURE_ESCAPES), _escaped(word.relation), word.head),
    ]
    return "/".join(fields).rstrip("/")


def _decode_word(spelling: str, text: str) -> RecordedWord:
    fields = spelling.removeprefix("*").split("/")
    form, lemma, upos, xpos, features, relation, head = fields + [""] * (7 - len(fields))
    form = _decode_edit(text, form)
    features = unquote(features.translate(_FEATURE_SEPARATORS))
    return RecordedWord(
        *(form, _decode_edit(form, lemma), unquote(upos), unquote(xpos)),
        features="" if features == _NO_FEATURES else features or None,
        relation=unquote(relation),
        head=head,
    )


@lru_cache(20_000)
def _encode_edit(source: str, target: str) -> str:
    """Spell the target as ``~`` for the source, as ``prefix~cut~cut~suffix``, or else in full."""
    if source == target:
        return "~"
    start, place, size = SequenceMatcher(None, source, target).find_longest_match()
    if size < _SHORTEST_STEM:
        return _escaped(target)
    prefix, suffix = _escaped(target[:place]), _escaped(target[place + size :])
    return f"{prefix}~{start}~{len(source) - start - size}~{suffix}"


def _decode_edit(source: str, edit: str) -> str:
    if "~" not in edit:
        return unquote(edit)
    if edit == "~":
        return source
    prefix, left_cut, right_cut, suffix = edit.split("~")
    stem = source[int(left_cut) : len(source) - int(right_cut)]
    return unquote(prefix) + stem + unquote(suffix)


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)
