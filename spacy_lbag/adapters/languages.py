"""The languages of a Doc: ``doc._.lang``, ``span._.lang`` and ``token._.lang``."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np
import spacy
from spacy.attrs import IDX, IS_STOP, LIKE_NUM
from spacy.lang.lex_attrs import LEX_ATTRS
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab

from ..corpus.language_codes import checked_code
from ..lexical.identifier import Run
from .records import LANGUAGE, read_records, write_records


def set_languages(doc: Doc, runs: Sequence[Run], text: str | None = None) -> None:
    write_records(doc, LANGUAGE, [tuple(each) for each in runs if each.language], text)


def runs_of(doc: Doc) -> list[Run]:
    return [Run(start, language) for start, language in read_records(doc, LANGUAGE)]


def token_languages(doc: Doc, runs: Sequence[Run] | None = None) -> list[str]:
    """Return each token's language, empty if the Doc has none."""
    runs = runs_of(doc) if runs is None else runs
    if len(runs) < 2:
        return [runs[0].language if runs else ""] * len(doc)
    places = np.searchsorted([each.start for each in runs], doc.to_array(IDX), side="right")
    return [runs[max(0, place - 1)].language for place in places.tolist()]


def unite_sentences(doc: Doc, languages: Sequence[str], starts: np.ndarray) -> None:
    """Give each sentence the language of most of its tokens. ``starts`` is ``(tokens,)``."""
    firsts, runs = np.flatnonzero(starts).tolist(), [Run(0, "")]
    for first, stop in zip(firsts, [*firsts[1:], len(doc)], strict=True):
        if (language := _commonest(languages[first:stop])) != runs[-1].language:
            runs.append(Run(doc[first].idx, language))
    set_languages(doc, runs)


def spacy_language(code: str) -> type[Language] | None:
    try:
        found = spacy.util.get_lang_class(code)
    except (ImportError, AttributeError, ValueError):
        return None
    return found if issubclass(found, Language) else None


def follow_language(vocab: Vocab, code: str) -> None:
    """Let ``is_stop`` and ``like_num`` be those of a language, as far as spaCy has it."""
    defaults = (spacy_language(code) or Language).Defaults
    getters: dict[int, Callable[[str], bool]] = {
        IS_STOP: _StopWords(frozenset(defaults.stop_words)),
        LIKE_NUM: defaults.lex_attr_getters.get(LIKE_NUM, LEX_ATTRS[LIKE_NUM]),
    }
    vocab.lex_attr_getters = {**vocab.lex_attr_getters, **getters}  # type: ignore[attr-defined]
    for lexeme in vocab:
        for flag, getter in getters.items():
            lexeme.set_flag(flag, bool(getter(lexeme.text)))


class _StopWords(frozenset[str]):
    def __call__(self, text: str) -> bool:
        return text.lower() in self


def _commonest(languages: Sequence[str]) -> str:
    return Counter(languages).most_common(1)[0][0] if languages else ""


def _of_token(token: Token) -> str | None:
    runs = read_records(token.doc, LANGUAGE)
    return runs[max(0, bisect_right(runs, token.idx, key=itemgetter(0)) - 1)][1] if runs else None


def _of_span(span: Span) -> str | None:
    return _of_token(span[0]) if len(span) else None


def _of_doc(doc: Doc) -> str | None:
    return _commonest(token_languages(doc)) or None


def _set_on_doc(doc: Doc, code: str | None) -> None:
    set_languages(doc, [] if code is None else [Run(0, checked_code(code))])


if not Token.has_extension("lang"):
    Token.set_extension("lang", getter=_of_token)
if not Span.has_extension("lang"):
    Span.set_extension("lang", getter=_of_span)
if not Doc.has_extension("lang"):
    Doc.set_extension("lang", getter=_of_doc, setter=_set_on_doc)
