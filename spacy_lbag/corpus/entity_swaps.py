"""Copies of annotated sentences in which other names, amounts or counts replace the entities."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from babel import Locale, localedata

from .amounts import WRITTEN_TYPES, written_amount
from .entities import Entity, entities_of, tags_of
from .sentence import INNER, Sentence, Word
from .spelling import script_of

_SHARE_FROM_ANY_LANGUAGE = 0.4
_LONGEST_NAME = 3
_SHARE_OF_MEASURES = 0.25
_SIZES_OF_COUNTS = "TENS", "THOUSANDS", "MILLIONS", "MILLIONS"


class EntitySwapper:
    """A maker of copies in which entities are swapped for others of the same type.

    A name is swapped for one of as many words from the corpus, in the sentence's language or in any
    with the same script. Babel writes the dates, times and amounts.
    """

    def __init__(self, corpus: Sequence[Sentence]) -> None:
        self._locales = sorted(filter(_has_locale, {sentence.language for sentence in corpus}))
        names: dict[tuple[str, int, str], dict[tuple[str, ...], None]] = defaultdict(dict)
        for sentence in corpus:
            if sentence.auxiliary_source:
                continue
            for start, end, label in _entities_of(sentence):
                forms = tuple(word.form for word in sentence.words[start:end])
                if label not in WRITTEN_TYPES and _is_name(forms):
                    for source in sentence.language, script_of(forms[0]):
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
            keeps_tree &= label not in WRITTEN_TYPES or new == old[start:end]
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
        if label not in WRITTEN_TYPES:
            if not _is_name(forms):
                return forms
            by_script = self._names.get((label, len(forms), script_of(forms[0])), [forms])
            by_language = self._names.get((label, len(forms), language), by_script)
            return draws.choice(by_script if is_foreign else by_language)
        codes = [language] if _has_locale(language) and not is_foreign else self._locales
        if not codes or not any(map(str.isdigit, "".join(forms))):
            return forms
        return written_amount(label, draws, Locale.parse(draws.choice(codes)))


class CountWriter:
    """A maker of copies in which a count or a measure, which is no entity, replaces an amount.

    Corpora seldom show both in one context, so a recogniser would take `sold 2 million cars` for
    money. The counted things are plural nouns of the ``corpus``, in the sentence's language.
    """

    def __init__(self, corpus: Iterable[Sentence]) -> None:
        nouns: dict[str, set[str]] = defaultdict(set)
        units: set[str] = set()  # such as `euros` and `hours`
        for sentence in corpus:
            for word in sentence.words:
                if word.entity and word.entity[2:] in WRITTEN_TYPES:
                    units.add(word.form)
                elif word.upos == "NOUN" and _may_be_counted(word):
                    nouns[sentence.language].add(word.form)
        self._nouns = {language: sorted(forms - units) for language, forms in nouns.items()}

    def with_count(self, sentence: Sentence, draws: random.Random) -> Sentence | None:
        """Return a copy with entities alone, or None if there is no MONEY or PERCENT to replace."""
        amounts = [each for each in _entities_of(sentence) if each.label in ("MONEY", "PERCENT")]
        if not (amounts and _has_locale(sentence.language)):
            return None
        start, end, _ = draws.choice(amounts)
        words = [Word(word.form, entity=word.entity) for word in sentence.words]
        words[start:end] = (Word(form, entity="O") for form in self._count(sentence, draws))
        return replace(sentence, words=words, multiwords=[])

    def _count(self, sentence: Sentence, draws: random.Random) -> list[str]:
        locale, nouns = Locale.parse(sentence.language), self._nouns.get(sentence.language)
        if not nouns or draws.random() < _SHARE_OF_MEASURES:
            return written_amount("MEASURE", draws, locale)
        return [*written_amount(draws.choice(_SIZES_OF_COUNTS), draws, locale), draws.choice(nouns)]


def _may_be_counted(noun: Word) -> bool:
    is_word = noun.form.isalpha() and not noun.form.isupper()
    return is_word and noun.feature_values.get("Number") != "Sing"


@cache
def _has_locale(language: str) -> bool:
    return localedata.exists(language)


def _entities_of(sentence: Sentence) -> list[Entity]:
    """Return a sentence's entities, or none if some are nested or unknown."""
    if not all(word.entity and not word.get(INNER) for word in sentence.words):
        return []
    return entities_of([word.entity for word in sentence.words])


def _is_name(forms: Sequence[str]) -> bool:
    is_capitalised = not any(form[0].islower() for form in forms)
    return len(forms) <= _LONGEST_NAME and forms[0][0].isalpha() and is_capitalised
