"""Copies of training sentences as people type them, and with other names, dates and amounts."""

import datetime
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from babel import Locale, dates, localedata, numbers

from .entity_tags import Entity, entities_of, tags_of
from .sentence import INNER, Sentence, Word

_LAST_STOPS = {*".?!。।؟？！"}
# Only in these scripts do people leave the marks out. Elsewhere they are vowels.
_ACCENT = re.compile(r"(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
_WRITTEN_WORD = re.compile(r"\d+(?:[.,:/]\d+)*|[^\s\d%$€£¥,.]+|\S")
_CURRENCIES = "USD", "USD", "EUR", "EUR", "GBP", "JPY", "CHF", "INR", "SEK", "BRL", "PLN", "RUB"
_SHARE_OF_SWAPS, _SHARE_FROM_ANY_LANGUAGE = 0.5, 0.4
_LONGEST_NAME = 3


def variants(sentences: Sequence[Sentence], share: float, seed: int) -> list[Sentence]:
    """Return altered copies of about this share of the sentences, with their annotation."""
    draws = random.Random(seed)
    swapper, copies = EntitySwapper(sentences, draws), []
    for sentence in sentences:
        if draws.random() >= share:
            continue
        copy = swapper.swapped(sentence) if draws.random() < _SHARE_OF_SWAPS else None
        copy = copy or draws.choices(*zip(*_TYPINGS.items(), strict=True))[0](sentence)
        if draws.random() < _SHARE_WITHOUT_STOP:
            copy = without_last_stop(copy)
        if copy.forms != sentence.forms:
            copies.append(copy)
    return copies


def _respelled(sentence: Sentence, respell: Callable[[Word], str]) -> Sentence:
    words = [replace(word, form=respell(word)) for word in sentence.words]
    return replace(sentence, words=words, multiwords=[])


def in_capitals(sentence: Sentence) -> Sentence:
    return _respelled(sentence, lambda word: word.form.upper())


def in_lower_case(sentence: Sentence) -> Sentence:
    return _respelled(sentence, lambda word: word.form.lower())


def in_title_case(sentence: Sentence) -> Sentence:
    return _respelled(sentence, lambda word: word.form[:1].upper() + word.form[1:])


def as_headline(sentence: Sentence) -> Sentence:
    """Title case, but for short words."""
    return _respelled(
        sentence, lambda word: word.form[:1].upper() + word.form[1:] if word.form[3:] else word.form
    )


def without_accents(sentence: Sentence) -> Sentence:
    def plain(word: Word) -> str:
        decomposed = unicodedata.normalize("NFD", word.form)
        return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))

    return _respelled(sentence, plain)


def without_last_stop(sentence: Sentence) -> Sentence:
    """A stop stays if it is the root, the head of another word or part of an entity."""
    *words, last = sentence.words
    is_needed = last.head == 0 or any(word.head == len(sentence) for word in words)
    if not words or last.form not in _LAST_STOPS or is_needed or last.entity not in (None, "O"):
        return sentence
    return replace(sentence, words=words, multiwords=[])


_SHARE_WITHOUT_STOP = 0.4
_TYPINGS: dict[Callable[[Sentence], Sentence], float] = {
    in_capitals: 3,
    in_lower_case: 2,
    in_title_case: 1.5,
    as_headline: 1,
    without_accents: 2,
    without_last_stop: 1,
}


class EntitySwapper:
    """Puts other entities of the same types in a sentence, so that context must tell the type.

    Names come from the given sentences, in any language that has the same script. Babel writes
    the dates, times and amounts.
    """

    def __init__(self, sentences: Sequence[Sentence], draws: random.Random) -> None:
        self._draws = draws
        self._locales = sorted(filter(localedata.exists, {each.language for each in sentences}))
        names: dict[tuple[str, str], dict[tuple[str, ...], None]] = defaultdict(dict)
        for sentence in sentences:
            entities = () if sentence.convention else _entities_of(sentence)
            for start, end, label in entities:
                forms = tuple(word.form for word in sentence.words[start:end])
                if _is_name(forms):
                    for source in sentence.language, _script_of(forms[0]):
                        names[label, source][forms] = None
        self._names = {key: [*found] for key, found in names.items()}

    def swapped(self, sentence: Sentence) -> Sentence | None:
        """Return a copy with entities alone, since its tree would no longer fit. Or else None."""
        if not (entities := _entities_of(sentence)):
            return None
        old, forms, spans, position = sentence.forms, list[str](), [], 0
        for start, end, label in entities:
            forms += old[position:start]
            new = self._other(old[start:end], label, sentence.language)
            spans.append(Entity(len(forms), len(forms) + len(new), label))
            forms += new
            position = end
        forms += old[position:]
        tags = tags_of(spans, len(forms))
        words = [Word(form, entity=tag) for form, tag in zip(forms, tags, strict=True)]
        return replace(sentence, words=words, multiwords=[])

    def _other(self, forms: Sequence[str], label: str, language: str) -> Sequence[str]:
        is_foreign = self._draws.random() < _SHARE_FROM_ANY_LANGUAGE
        if label in _WRITERS:
            if not self._locales or not any(map(str.isdigit, "".join(forms))):
                return forms
            is_known = language in self._locales and not is_foreign
            locale = Locale.parse(language if is_known else self._draws.choice(self._locales))
            text = _WRITERS[label](self._draws, locale)
            visible = (each for each in text if unicodedata.category(each) != "Cf")
            return _WRITTEN_WORD.findall("".join(visible))
        if not _is_name(forms):
            return forms
        names = self._names.get((label, _script_of(forms[0]) if is_foreign else language))
        return self._draws.choice(names or [forms])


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
