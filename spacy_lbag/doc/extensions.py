"""The attributes that we add to tokens, spans and Docs, under ``._``.

Probabilities are written straight to where spaCy keeps them, in ``doc.user_data``. That is quicker
than going through ``token._``, and lets them be cleared.
"""

import copyreg
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import IDX
from spacy.tokens import Doc, Span, Token

from ..corpus.language_codes import checked_code
from ..corpus.sentence import Word, arcs_of
from .annotations import drop_column, store_column, stored_column
from .entities import read_entities
from .glossary import extend_glossary
from .languages import commonest, is_number_in, is_stop_in, set_token_languages, token_languages
from .layout import WordLayout
from .multiwords import multiwords_of
from .record_format import MorphValue, decode_record
from .records import OLD_SPAN_KEYS, morph_of, read_records

TOKEN_KINDS = ["head", "dep", "tag", "ent"]
"""The kinds of probability that a token has: ``head`` stands for ``token._.head_prob``."""
SPAN_KINDS = ("tree", "ent")
_EXTENSION = "._."

for _owner, _kinds in (Token, TOKEN_KINDS), (Span, SPAN_KINDS):
    for _kind in _kinds:
        if not _owner.has_extension(f"{_kind}_prob"):
            _owner.set_extension(f"{_kind}_prob", default=None)


def add_token_kind(kind: str) -> None:
    """Register a layer's probability as ``token._.KIND_prob``, and as ``KindProb`` in files."""
    if kind not in TOKEN_KINDS:
        TOKEN_KINDS.append(kind)
        Token.set_extension(f"{kind}_prob", default=None, force=True)


def clear_probabilities(doc: Doc, kinds: Collection[str]) -> None:
    """Drop the values of an earlier run, which no longer describe the annotation."""
    names = [f"{kind}_prob" for kind in kinds]
    for key in list(doc.user_data):
        if isinstance(key, tuple) and len(key) == 4 and key[0] == _EXTENSION and key[1] in names:
            del doc.user_data[key]
    for name in names:
        drop_column(doc, name)


def write_probabilities(layout: WordLayout, by_kind: Mapping[str, np.ndarray]) -> None:
    """Set the extensions from ``(words,)`` values. A span gets that of its first word."""
    doc = layout.doc
    entries: dict = doc.user_data
    for kind, values in by_kind.items():
        name = f"{kind}_prob"
        if kind in TOKEN_KINDS:
            _write_token_values(layout, name, values)
        if kind in SPAN_KINDS:
            spans = doc.sents if kind == "tree" else doc.ents
            # An entity may start at a later word of its first token.
            starts = {entity.start for entity in read_entities(layout)} if kind == "ent" else set()
            for span in spans:
                if words := range(*np.searchsorted(layout.tokens, [span.start, span.end])):
                    first = next(filter(starts.__contains__, words), words[0])
                    entries[_EXTENSION, name, span.start_char, span.end_char] = float(values[first])
        if layout.surplus:
            store_column(layout, name, values.tolist())


def follow_head_words(layout: WordLayout) -> None:
    """After parsing, give each contraction the probabilities of the word that it now shows."""
    if not layout.surplus:
        return
    for kind in TOKEN_KINDS:
        if values := stored_column(layout, f"{kind}_prob"):
            _write_token_values(layout, f"{kind}_prob", np.array(values))


def _write_token_values(layout: WordLayout, name: str, values: np.ndarray) -> None:
    is_shown, entries = layout.is_shown, layout.doc.user_data
    offsets = layout.doc.to_array(IDX)[layout.tokens[is_shown]].tolist()
    keys: Any = ((_EXTENSION, name, offset, None) for offset in offsets)
    entries.update(zip(keys, values[is_shown].tolist(), strict=True))


def read_probabilities(layout: WordLayout) -> list[dict[str, float]]:
    """Return each word's probabilities by kind. ``tree`` is that of its sentence."""
    doc = layout.doc
    tokens = [doc[index] for index in layout.tokens.tolist()]
    columns: dict[str, Sequence] = {
        kind: [token._.get(f"{kind}_prob") for token in tokens] for kind in TOKEN_KINDS
    }
    if columns["head"] and columns["head"][0] is not None:
        by_token = [sentence._.tree_prob for sentence in doc.sents for _ in sentence]
        columns["tree"] = [by_token[token.i] for token in tokens]
    columns = {
        kind: stored_column(layout, f"{kind}_prob") or column for kind, column in columns.items()
    }
    return [
        {kind: column[index] for kind, column in columns.items() if column[index] is not None}
        for index in range(len(layout))
    ]


class SyntacticWord(NamedTuple):
    """An item of ``token._.words``. Annotation that is not set is empty, as on a token."""

    text: str
    lemma: str
    pos: str
    tag: str
    feats: str
    dep: str


def _restored_morph(token: Token) -> MorphValue:
    """Return a token's ``morph``, split up. Only if it has no records is the whole Doc read."""
    doc, value = token.doc, morph_of(token)
    if not (value.language or value.entries) or any(key in doc.spans for key in OLD_SPAN_KEYS):
        read_records(doc)
        value = morph_of(token)
    return value


def _language_of_token(token: Token) -> str | None:
    return _restored_morph(token).language or None


def _language_of_span(span: Span) -> str | None:
    return _language_of_token(span[0]) if len(span) else None


def _language_of_doc(doc: Doc) -> str | None:
    return commonest([*filter(None, token_languages(doc))]) or None


def _set_language(doc: Doc, code: str | None) -> None:
    set_token_languages(doc, ["" if code is None else checked_code(code)] * len(doc))


def _is_stop(token: Token) -> bool:
    language = _language_of_token(token)
    return is_stop_in(language, token) if language else token.is_stop


def _like_num(token: Token) -> bool:
    language = _language_of_token(token)
    return is_number_in(language, token) if language else token.like_num


def _features_of(token: Token) -> str:
    return morph_of(token).features or ""


def _words_of(token: Token) -> list[SyntacticWord]:
    record = decode_record(_restored_morph(token).entries, token.text)
    words = [
        SyntacticWord(
            word.form, word.lemma, word.upos, word.xpos, word.features or "", word.relation
        )
        for word in record.words
    ]
    form = words[record.shown].text if words else token.text
    words[record.shown : record.shown + 1] = [
        SyntacticWord(form, token.lemma_, token.pos_, token.tag_, _features_of(token), token.dep_)
    ]
    return words


def _enhanced_arcs(token: Token) -> list[tuple[Token, str]]:
    layout = WordLayout.of(token.doc)
    graphs, word = stored_column(layout, "graph"), layout.word_at(token.i, 0)
    if not graphs or word is None:
        return []
    word += int(layout.is_shown[word:].argmax())
    first = int(layout.first_words[word])
    return [
        (token.doc[int(layout.tokens[first + head - 1])] if head else token, label)
        for head, label in arcs_of(Word("", graph=graphs[word]))
    ]


def _multiword_spans(doc: Doc) -> list[Span]:
    records = read_records(doc).by_token  # A word that a line's end has broken has one too.
    spans = (doc[start:end] for start, end in multiwords_of(doc))
    return [span for span in spans if len(span) > 1 or len(records[span.start].words) > 1]


def _register(owner: Any, name: str, **accessors: Callable) -> None:
    if not owner.has_extension(name):
        owner.set_extension(name, **accessors)


_register(Token, "lang", getter=_language_of_token)
_register(Span, "lang", getter=_language_of_span)
_register(Doc, "lang", getter=_language_of_doc, setter=_set_language)
_register(Token, "is_stop", getter=_is_stop)
_register(Token, "like_num", getter=_like_num)
_register(Token, "feats", getter=_features_of)
_register(Token, "words", getter=_words_of)
_register(Token, "enhanced", getter=_enhanced_arcs)
_register(Doc, "multiword_tokens", getter=_multiword_spans)
extend_glossary()

_reduce_plainly: Callable[[Doc], Any] = copyreg.dispatch_table[Doc]


def _reduce(doc: Doc) -> Any:
    """Pickle a Doc that has records so that loading it imports this module."""
    languages, by_token = read_records(doc)
    reduced = _reduce_plainly(doc)
    return (load_pickled_doc, reduced) if by_token or any(languages) else reduced


def load_pickled_doc(load: Callable[..., Doc], arguments: tuple) -> Doc:
    """Rebuild a pickled Doc. Users' pickles name this function, so it keeps its name and place."""
    return load(*arguments)


copyreg.pickle(Doc, _reduce)
