"""Data augmentation: new training sentences that are made from annotated ones.

:class:`Variants` changes case, accents and entities, and crops sentences. :func:`counterexamples`
puts ordinary nouns in place of entities. :func:`synthetic_sentences` and :func:`refilled` make up
text that repeats no sentence of a treebank.
"""

import datetime
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, cycle, groupby
from operator import eq

from babel import Locale, dates, localedata, numbers

from .cropping import Cropper
from .entities import Entity, entities_of, tags_of, whole_entities
from .sentence import INNER, Sentence, Word
from .spelling import LAST_STOPS, script_of

_WRITTEN_WORD = re.compile(r"\d+(?:[.,:/]\d+)*|[^\s\d%$€£¥,.]+|\S")
_CURRENCIES = "USD", "USD", "EUR", "EUR", "GBP", "JPY", "CHF", "INR", "SEK", "BRL", "PLN", "RUB"
_SHARE_FROM_ANY_LANGUAGE = 0.4
_LONGEST_NAME = 3

# Only in these scripts do people leave the marks out. Elsewhere they are vowels.
_ACCENT = re.compile(r"(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
_SHARE_OF_SWAPS, _SHARE_WITHOUT_STOP = 0.5, 0.4
# Most sentences cannot be cropped, and a cropped one is short, so many more are tried.
_CROPS_PER_VARIANT = 4

_ENDING = 3
# A rarer ending may be the mark of the type itself, as `-zol` is of drugs.
_LEAST_NOUNS_WITH_AN_ENDING = 20

_CONTENT_WORDS = {"NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM"}
_LENGTHS = range(4, 31)
_LONGEST_UNCHANGED = 4  # words in a row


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
                if label not in _WRITERS and _is_name(forms):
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
            by_script = self._names.get((label, len(forms), script_of(forms[0])), [forms])
            by_language = self._names.get((label, len(forms), language), by_script)
            return draws.choice(by_script if is_foreign else by_language)
        codes = [language] if _has_locale(language) and not is_foreign else self._locales
        if not codes or not any(map(str.isdigit, "".join(forms))):
            return forms
        return written_amount(label, draws, Locale.parse(draws.choice(codes)))


def written_amount(label: str, draws: random.Random, locale: Locale) -> list[str]:
    """Return the words of a random DATE, TIME, MONEY or PERCENT, as a locale writes it."""
    return words_of_amount(_WRITERS[label](draws, locale))


def words_of_amount(text: str) -> list[str]:
    """Split what Babel has written, and drop its invisible marks of direction."""
    visible = (character for character in text if unicodedata.category(character) != "Cf")
    return _WRITTEN_WORD.findall("".join(visible))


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


class Variants:
    """A maker of altered copies of a ``share`` of sentences, with names from the ``corpus``."""

    def __init__(self, corpus: Sequence[Sentence], share: float) -> None:
        self.share, self._swapper = share, EntitySwapper(corpus if share else ())
        self._cropper = Cropper(corpus if share else ())

    def of(self, sentences: Iterable[Sentence], seed: int) -> list[Sentence]:
        """Return the copies, with their annotation."""
        draws, copies = random.Random(seed), []
        for sentence in sentences:
            made = []
            if draws.random() < self.share:
                made.append(self._altered(sentence, draws))
            is_cropped = draws.random() < _CROPS_PER_VARIANT * self.share
            if is_cropped and (clause := self._cropper.cropped(sentence, draws)):
                made.append(_retyped(clause, draws) if draws.random() < self.share else clause)
            copies += [copy for copy in made if copy.forms != sentence.forms]
        return copies

    def _altered(self, sentence: Sentence, draws: random.Random) -> Sentence:
        is_swapped = draws.random() < _SHARE_OF_SWAPS
        copy = self._swapper.swapped(sentence, draws) if is_swapped else None
        copy = copy or _retyped(sentence, draws)
        return without_last_stop(copy) if draws.random() < _SHARE_WITHOUT_STOP else copy


def _retyped(sentence: Sentence, draws: random.Random) -> Sentence:
    return draws.choices([*_TYPINGS], [*_TYPINGS.values()])[0](sentence)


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
    """Put all but the short words in title case."""
    return _respelled(
        sentence, lambda word: word.form[:1].upper() + word.form[1:] if word.form[3:] else word.form
    )


def without_accents(sentence: Sentence) -> Sentence:
    def plain(word: Word) -> str:
        decomposed = unicodedata.normalize("NFD", word.form)
        return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))

    return _respelled(sentence, plain)


def without_last_stop(sentence: Sentence) -> Sentence:
    """Drop a final stop, unless it is the root, the head of a word or part of an entity."""
    *words, last = sentence.words
    is_needed = last.head == 0 or any(word.head == len(sentence) for word in words)
    if not words or last.form not in LAST_STOPS or is_needed or last.entity not in (None, "O"):
        return sentence
    return replace(sentence, words=words, multiwords=[])


# How often each is chosen, in proportion.
_TYPINGS: dict[Callable[[Sentence], Sentence], float] = {
    in_capitals: 3,
    in_lower_case: 2,
    in_title_case: 1.5,
    as_headline: 1,
    without_accents: 2,
    without_last_stop: 1,
}


def counterexamples(
    sentences: Sequence[Sentence], types: Collection[str], nouns: Collection[str], copies: int
) -> Iterator[Sentence]:
    """Yield copies of the sentences in which an ordinary noun stands for an entity of these types.

    From `She takes ibuprofen daily`, a recogniser may learn that whatever one takes daily is a
    drug. `She takes photos daily`, without an entity, makes it look at the word.

    Half of the nouns end as the entity does, which in many languages gives them its case.
    """
    draws = random.Random(0)
    marked = {
        word.form.lower()
        for sentence in sentences
        for word in sentence.words
        if word.entity not in (None, "O")
    }
    ordinary = sorted({noun for noun in nouns if noun.isalpha() and noun == noun.lower()} - marked)
    by_ending = defaultdict(list)
    for noun in ordinary:
        by_ending[noun[-_ENDING:]].append(noun)
    for sentence in sentences:
        entities = [entity for entity in whole_entities(sentence.words) if entity.label in types]
        if not (entities and ordinary):
            continue
        for _ in range(copies):
            start, end, _ = draws.choice(entities)
            alike = by_ending[sentence.words[end - 1].form.lower()[-_ENDING:]]
            is_alike = len(alike) >= _LEAST_NOUNS_WITH_AN_ENDING and draws.random() < 0.5
            noun = draws.choice(alike if is_alike else ordinary)
            word = Word(noun if start else noun.capitalize(), entity="O")
            words = [*sentence.words[:start], word, *sentence.words[end:]]
            yield replace(sentence, words=words, multiwords=[])


def synthetic_sentences(treebank: Sequence[Sentence]) -> Iterator[list[str]]:
    """Yield the forms of sentences whose content words are swapped for others with the same tags.

    None repeats a sentence of the treebank, or much of the one that it is made from.
    """
    draws, forms = random.Random(0), defaultdict(list)
    for word in (
        word for sentence in treebank for word in sentence.words if word.upos in _CONTENT_WORDS
    ):
        forms[_kind_of(word)].append(word.form)
    real = {tuple(sentence.forms) for sentence in treebank}
    frames = [sentence for sentence in treebank if len(sentence) in _LENGTHS]
    for frame in draws.sample(frames, len(frames)):
        filled = [draws.choice(forms.get(_kind_of(word)) or [word.form]) for word in frame.words]
        runs = groupby(map(eq, filled, frame.forms))
        longest = max((len([*run]) for is_same, run in runs if is_same), default=0)
        if longest <= _LONGEST_UNCHANGED and tuple(filled) not in real:
            yield filled


def refilled(
    treebank: Sequence[Sentence], forms: Mapping[str, Sequence[str]]
) -> Iterator[list[str]]:
    """Yield, without end, a treebank's sequences of UPOS, filled from another language's forms.

    ``forms`` lists them by UPOS. Short ones are drawn most often, since they are the common ones.
    """
    draws = random.Random(0)
    totals = {
        tag: [*accumulate(max(2, len(form)) ** -3 for form in listed)]
        for tag, listed in forms.items()
    }
    frames = ([word.upos for word in sentence.words if word.upos in forms] for sentence in treebank)
    for tags in cycle([frame[: _LENGTHS.stop] for frame in frames if frame]):
        yield [draws.choices(forms[str(tag)], cum_weights=totals[str(tag)])[0] for tag in tags]


def _kind_of(word: Word) -> tuple:
    return word.upos, word.features or "", word.form[:1].isupper()
