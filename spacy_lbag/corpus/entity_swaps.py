"""Putting other entities of the same types in a sentence, so that context must tell the type."""

import datetime
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from babel import Locale, dates, localedata, numbers

from .entity_tags import Entity, entities_of, tags_of
from .sentence import INNER, Sentence, Word

_WRITTEN_WORD = re.compile(r"\d+(?:[.,:/]\d+)*|[^\s\d%$€£¥,.]+|\S")
_CURRENCIES = "USD", "USD", "EUR", "EUR", "GBP", "JPY", "CHF", "INR", "SEK", "BRL", "PLN", "RUB"
_SHARE_FROM_ANY_LANGUAGE = 0.4
_LONGEST_NAME = 3


class EntitySwapper:
    """Names come from a corpus, in the sentence's language or in any with the same script.

    A name is swapped for one of as many words. Babel writes the dates, times and amounts.
    """

    def __init__(self, corpus: Sequence[Sentence]) -> None:
        self._locales = sorted(filter(_has_locale, {each.language for each in corpus}))
        names: dict[tuple[str, int, str], dict[tuple[str, ...], None]] = defaultdict(dict)
        for sentence in (each for each in corpus if not each.convention):
            for start, end, label in _entities_of(sentence):
                forms = tuple(word.form for word in sentence.words[start:end])
                if label not in _WRITERS and _is_name(forms):
                    for source in sentence.language, _script_of(forms[0]):
                        names[label, len(forms), source][forms] = None
        self._names = {key: [*found] for key, found in names.items()}

    def swapped(self, sentence: Sentence, draws: random.Random) -> Sentence | None:
        """Return a copy, or None if there are no entities to swap.

        A copy with a new date or amount has entities alone, since its tree would no longer fit.
        """
        if not (entities := _entities_of(sentence)):
            return None
        old, forms, spans, position, keeps_tree = sentence.forms, list[str](), [], 0, True
        for start, end, label in entities:
            forms += old[position:start]
            new = self._other(old[start:end], label, sentence.language, draws)
            keeps_tree &= label not in _WRITERS or new == old[start:end]
            spans.append(Entity(len(forms), len(forms) + len(new), label))
            forms += new
            position = end
        forms += old[position:]
        if keeps_tree:
            pairs = zip(sentence.words, forms, strict=True)
            words = [replace(word, form=form) for word, form in pairs]
        else:
            tags = tags_of(spans, len(forms))
            words = [Word(form, entity=tag) for form, tag in zip(forms, tags, strict=True)]
        return replace(sentence, words=words, multiwords=[])

    def _other(
        self, forms: list[str], label: str, language: str, draws: random.Random
    ) -> Sequence[str]:
        is_foreign = draws.random() < _SHARE_FROM_ANY_LANGUAGE
        if label not in _WRITERS:
            if not _is_name(forms):
                return forms
            by_script = self._names.get((label, len(forms), _script_of(forms[0])), [forms])
            by_language = self._names.get((label, len(forms), language), by_script)
            return draws.choice(by_script if is_foreign else by_language)
        codes = [language] if _has_locale(language) and not is_foreign else self._locales
        if not codes or not any(map(str.isdigit, "".join(forms))):
            return forms
        text = _WRITERS[label](draws, Locale.parse(draws.choice(codes)))
        visible = (each for each in text if unicodedata.category(each) != "Cf")
        return _WRITTEN_WORD.findall("".join(visible))


@cache
def _has_locale(language: str) -> bool:
    return localedata.exists(language)


def _entities_of(sentence: Sentence) -> list[Entity]:
    """Return none where they are nested or not all known, since those cannot be swapped."""
    if not all(word.entity and not word.get(INNER) for word in sentence.words):
        return []
    return entities_of([word.entity for word in sentence.words])


def _is_name(forms: Sequence[str]) -> bool:
    is_capitalised = not any(form[0].islower() for form in forms)
    return len(forms) <= _LONGEST_NAME and forms[0][0].isalpha() and is_capitalised


def _script_of(form: str) -> str:
    return unicodedata.name(form[0], "").partition(" ")[0]


def _date(draws: random.Random, locale: Locale) -> str:
    day = datetime.date(1950, 1, 1) + datetime.timedelta(draws.randrange(33_000))
    skeleton = draws.choice(["yMMMMd", "yMMMMd", "MMMMd", "MMMMd", "yMMMM", "yMd", "yMMMd"])
    return dates.format_skeleton(skeleton, day, locale=locale)


def _time(draws: random.Random, locale: Locale) -> str:
    moment = datetime.time(draws.randrange(24), 5 * draws.randrange(12))
    return dates.format_time(moment, "short", locale=locale)


def _money(draws: random.Random, locale: Locale) -> str:
    currency, amount = draws.choice(_CURRENCIES), round(10 ** draws.uniform(0.3, 4))
    if draws.random() < 1 / 3:
        return numbers.format_currency(amount - 0.01, currency, locale=locale)
    name = numbers.get_currency_name(currency, amount, locale)
    unit = draws.choice([name, numbers.get_currency_symbol(currency, locale)])
    amount *= draws.choice([1, 1, 10**6])
    if amount < 10**6:
        return f"{numbers.format_decimal(amount, locale=locale)} {unit}"
    return f"{numbers.format_compact_decimal(amount, format_type='long', locale=locale)} {unit}"


def _percentage(draws: random.Random, locale: Locale) -> str:
    share = draws.randrange(1, 1000) / 1000
    return numbers.format_percent(share, locale=locale, decimal_quantization=draws.random() < 0.5)


_WRITERS = {"DATE": _date, "TIME": _time, "MONEY": _money, "PERCENT": _percentage}
