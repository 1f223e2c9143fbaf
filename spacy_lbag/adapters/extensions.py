"""The extensions that show a Doc's languages, words and graphs, also after unpickling."""

import copyreg
from collections.abc import Callable
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span, Token

from ..corpus.language_codes import checked_code
from ..corpus.sentence import Word, arcs_of
from .annotations import stored_column
from .languages import commonest, set_token_languages, token_languages
from .layout import WordLayout
from .multiwords import multiwords_of
from .record_format import MorphValue, decode_record
from .records import OLD_SPAN_KEYS, morph_of, read_records


class SyntacticWord(NamedTuple):
    """An item of ``token._.words``. Annotation that is not set is empty, as on a token."""

    text: str
    lemma: str
    pos: str
    tag: str
    feats: str
    dep: str


def _restored_morph(token: Token) -> MorphValue:
    """Take a token's ``morph`` apart. The whole Doc is read only if that has no records."""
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
    return [doc[start:end] for start, end in multiwords_of(doc)]


def _register(owner: Any, name: str, **accessors: Callable) -> None:
    if not owner.has_extension(name):
        owner.set_extension(name, **accessors)


_register(Token, "lang", getter=_language_of_token)
_register(Span, "lang", getter=_language_of_span)
_register(Doc, "lang", getter=_language_of_doc, setter=_set_language)
_register(Token, "feats", getter=_features_of)
_register(Token, "words", getter=_words_of)
_register(Token, "enhanced", getter=_enhanced_arcs)
_register(Doc, "multiword_tokens", getter=_multiword_spans)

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
