"""The lists of forms and lemmas that the library simplemma has for some 50 languages."""

import os
from functools import cache
from typing import Any

from ..corpus.language_codes import matching_code
from .language_rules import rules_of

_CONSENT = "SPACY_LBAG_NON_COMMERCIAL"


class Dictionary:
    """One language's list of lemmas, with simplemma's ways to search it."""

    def __init__(self, code: str) -> None:
        from simplemma.strategies import DefaultStrategy
        from simplemma.utils import apostrophe_variants, canonicalize_token

        from .lemma_lists import LemmaList

        lemmas: Any = LemmaList(code)
        self.code, self._lemmas, self._search = code, lemmas, DefaultStrategy(False, lemmas)
        self._spellings = lambda form: apostrophe_variants(canonicalize_token(form, code))

    def listed(self, form: str) -> str | None:
        """Return the lemma of a form that is on the list, in this very spelling."""
        return next(filter(None, map(self._lemmas.get, self._spellings(form))), None)

    def listed_or_name(self, form: str) -> str | None:
        """Return the lemma of a form in lower case, also if it is listed only with a capital."""
        return self.listed(form) or self.listed(form.capitalize())

    def guess(self, form: str) -> str | None:
        """Return a lemma also by another case, by a compound's last part, or by an ending."""
        return self._search.get_lemma(_writable(form), self.code)


@cache
def dictionary_of(language: str) -> Dictionary | None:
    """Return a language's dictionary, if simplemma has one that may be used."""
    if not language:
        return None
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = rules_of(language).dictionary or matching_code(language, SUPPORTED_LANGUAGES)
    if code is None:
        return None
    if rules_of(code).has_non_commercial_dictionary and os.environ.get(_CONSENT) != "1":
        return None
    return Dictionary(code)


def without_joints(lemma: str) -> str:
    """Return a lemma as dictionaries spell it. A treebank may mark its parts, as in `op_bellen`."""
    return lemma.replace("_", "").replace("#", "")


def _writable(form: str) -> str:
    """Replace any lone surrogates, which UTF-8 cannot encode."""
    return form if form.isascii() else form.encode(errors="replace").decode()
