"""The languages of a Doc's tokens, and what spaCy knows about each language.

From spaCy come a language's stop words, number words, abbreviations and tokenizer rules.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import spacy
from spacy.attrs import IDX, IS_STOP, LIKE_NUM
from spacy.lang.lex_attrs import LEX_ATTRS
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Token
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex
from spacy.vocab import Vocab

from ..text.hyphenation import unbroken
from ..text.languages import LanguageSpan
from .records import Records, read_records, write_records


def token_languages(doc: Doc) -> list[str]:
    """Return each token's language, empty where it has none."""
    return read_records(doc).languages


def set_token_languages(doc: Doc, languages: list[str]) -> None:
    if languages != (records := read_records(doc)).languages:
        write_records(doc, Records(languages, records.by_token))


def languages_in_runs(doc: Doc, runs: Sequence[LanguageSpan]) -> list[str]:
    """Return each token's language, given the characters at which the languages start."""
    if len(runs) < 2:
        return [runs[0].language if runs else ""] * len(doc)
    places = np.searchsorted([run.start for run in runs], doc.to_array(IDX), side="right")
    return [runs[max(0, place - 1)].language for place in places.tolist()]


def unite_sentences(doc: Doc, starts: np.ndarray) -> None:
    """Give each sentence the language of most of its words. ``starts`` is ``(tokens,)``."""
    languages, by_token = read_records(doc)
    united: list[str] = []
    for start, end in pairwise([*np.flatnonzero(starts).tolist(), len(doc)]):
        votes = languages[start:end]
        for index in by_token.keys() & range(start, end):
            votes += [languages[index]] * len(by_token[index].words[1:])
        united += [commonest(votes)] * (end - start)
    set_token_languages(doc, united)


def spacy_language(code: str) -> type[Language] | None:
    """Return spaCy's class for a language code, if it has one."""
    try:
        found = spacy.util.get_lang_class(code)
    except (ImportError, AttributeError, ValueError):
        return None
    return found if issubclass(found, Language) else None


def follow_language(vocab: Vocab, code: str) -> None:
    """Make ``is_stop`` and ``like_num`` follow a language, as far as spaCy knows it."""
    getters = _word_tests(code)
    vocab.lex_attr_getters = {**vocab.lex_attr_getters, **getters}  # type: ignore[attr-defined]
    for lexeme in vocab:
        for flag, getter in getters.items():
            lexeme.set_flag(flag, bool(getter(lexeme.text)))


def is_stop_in(language: str, token: Token) -> bool:
    """Say whether a token is one of spaCy's stop words for a language."""
    return _cached_word_tests(language)[IS_STOP](unbroken(token.text))


def is_number_in(language: str, token: Token) -> bool:
    """Say whether a token is like a number. Where spaCy lacks the number words, its tag tells."""
    like_num = _cached_word_tests(language)[LIKE_NUM]
    if like_num is LEX_ATTRS[LIKE_NUM] and token.pos_ == "NUM":
        return True
    return bool(like_num(text := unbroken(token.text)) or like_num(text.lower()))


def _word_tests(code: str) -> dict[int, Callable[[str], bool]]:
    defaults = (spacy_language(code) or Language).Defaults
    return {
        IS_STOP: _StopWords(frozenset(defaults.stop_words)),
        LIKE_NUM: defaults.lex_attr_getters.get(LIKE_NUM, LEX_ATTRS[LIKE_NUM]),
    }


_cached_word_tests = cache(_word_tests)


class _StopWords(frozenset[str]):
    """A getter for ``is_stop`` that can be pickled."""

    def __call__(self, text: str) -> bool:
        return text.lower() in self


def commonest(languages: Sequence[str]) -> str:
    return Counter(languages).most_common(1)[0][0] if languages else ""


def rule_tokenizer(nlp: Language, code: str | None) -> Tokenizer:
    """Return spaCy's tokenizer with the rules of this language, or else of the pipeline's."""
    rules = ((spacy_language(code) if code else None) or nlp).Defaults
    return Tokenizer(
        nlp.vocab,
        rules=rules.tokenizer_exceptions,
        prefix_search=compile_prefix_regex(rules.prefixes).search if rules.prefixes else None,
        suffix_search=compile_suffix_regex(rules.suffixes).search if rules.suffixes else None,
        infix_finditer=compile_infix_regex(rules.infixes).finditer if rules.infixes else None,
        token_match=rules.token_match,
        url_match=rules.url_match,
    )


def abbreviations_of(code: str) -> list[str]:
    """Return the abbreviations among a language's tokenizer exceptions, without full stops."""
    language = spacy_language(code) if code else None
    exceptions = (language.Defaults.tokenizer_exceptions or ()) if language else ()
    return [text[:-1] for text in exceptions if text.endswith(".") and text[:2].isalpha()]
