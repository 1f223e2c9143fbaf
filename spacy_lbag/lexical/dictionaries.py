"""The lists of forms and lemmas that the library simplemma has for some 50 languages."""

from functools import cache
from typing import Any

_ITS_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "no": "nb", "sme": "se"}


class Dictionary:
    """One language's. Its list is read on first use, and stays in memory."""

    def __init__(self, code: str) -> None:
        from simplemma.strategies import DefaultStrategy, DictionaryLookupStrategy
        from simplemma.strategies.dictionaries import StreamDictionaryFactory

        # Ten times smaller than the library's default, for a slower lookup.
        lists = StreamDictionaryFactory()
        self.code, self._lookup = code, DictionaryLookupStrategy(lists)
        self._search: Any = DefaultStrategy(dictionary_factory=lists)

    def listed(self, form: str) -> str | None:
        """Return the lemma of a form that is on the list, in this very spelling."""
        return self._lookup.exact_lemma(_writable(form), self.code)

    def guess(self, form: str) -> str | None:
        """Return a lemma also by another case, by a compound's last part, or by an ending."""
        return self._search.get_lemma(_writable(form), self.code)


@cache
def dictionary_of(language: str) -> Dictionary | None:
    if not language:
        return None
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _ITS_CODES.get(language, language)
    return Dictionary(code) if code in SUPPORTED_LANGUAGES else None


def _writable(form: str) -> str:
    """A Python string may hold half of a surrogate pair."""
    return form if form.isascii() else form.encode(errors="replace").decode()
