"""Random dates, times, sums of money and other quantities, written by Babel in any language."""

import datetime
import random
import re
import unicodedata
from typing import Literal

from babel import Locale, dates, numbers, units

_WRITTEN_WORD = re.compile(r"\d{4}-\d\d-\d\d|\d+(?:[.,:/]\d+)*|[^\s\d%$€£¥,.]+|\S")
_COMMON_CURRENCIES = "USD", "USD", "EUR", "EUR", "GBP", "GBP", "JPY", "CHF", "INR", "SEK", "BRL"
_OTHER_CURRENCIES = (
    "AED", "ARS", "BDT", "BGN", "CNY", "CZK", "DKK", "EGP", "HUF", "IDR", "ILS", "KES", "KRW",
    "KWD", "KZT", "MAD", "MXN", "MYR", "NGN", "NOK", "PEN", "PLN", "RON", "RUB", "SAR", "THB",
    "TRY", "UAH", "VND", "ZAR",
)  # fmt: skip
_UNITS = "kilometer", "meter", "centimeter", "kilogram", "gram", "liter", "celsius", "gigabyte"

WRITTEN_TYPES = frozenset({"DATE", "TIME", "MONEY", "PERCENT"})
"""The types of entity that :func:`written_amount` can write."""


def written_amount(kind: str, draws: random.Random, locale: Locale) -> list[str]:
    """Return the words of a random entity of one of the ``WRITTEN_TYPES``, as a locale writes it.

    ``kind`` may also be TENS (`45`), THOUSANDS (`45,000`), MILLIONS (`2.2 million`) or MEASURE
    (`23 kg`).
    """
    text = _WRITERS[kind](draws, locale)
    visible = (character for character in text if unicodedata.category(character) != "Cf")
    return _WRITTEN_WORD.findall("".join(visible))


def _date(draws: random.Random, locale: Locale) -> str:
    day = datetime.date(1950, 1, 1) + datetime.timedelta(draws.randrange(33_000))
    if draws.random() < 1 / 10:
        return day.isoformat()
    skeleton = draws.choice(["yMMMMd", "yMMMMd", "MMMMd", "MMMMd", "yMMMM", "yMd", "yMMMd"])
    return dates.format_skeleton(skeleton, day, locale=locale)


def _time(draws: random.Random, locale: Locale) -> str:
    moment = datetime.time(draws.randrange(24), 5 * draws.randrange(12))
    return dates.format_time(moment, "short", locale=locale)


def _money(draws: random.Random, locale: Locale) -> str:
    currency = draws.choice(draws.choice([_COMMON_CURRENCIES, _OTHER_CURRENCIES]))
    amount = round(10 ** draws.uniform(0.3, 4))
    if draws.random() < 1 / 4:
        return numbers.format_currency(amount - 0.01, currency, locale=locale)
    name = numbers.get_currency_name(currency, amount, locale)
    noun = _without_country(name, locale)
    unit = draws.choice([name, noun, noun, noun, numbers.get_currency_symbol(currency, locale)])
    amount *= draws.choice([1, 1, 10**6])
    if amount < 10**6:
        return f"{numbers.format_decimal(amount, locale=locale)} {unit}"
    return f"{numbers.format_compact_decimal(amount, format_type='long', locale=locale)} {unit}"


def _without_country(currency_name: str, locale: Locale) -> str:
    """Return `forints` for `Hungarian forints`. Two kinds of dollar show which word is the noun."""
    canadian, australian = (
        numbers.get_currency_name(code, 5, locale).split() for code in ("CAD", "AUD")
    )
    return currency_name.split()[0 if canadian[0] == australian[0] else -1]


def _percentage(draws: random.Random, locale: Locale) -> str:
    share = draws.randrange(1, 1000) / 1000
    return numbers.format_percent(share, locale=locale, decimal_quantization=draws.random() < 0.5)


def _tens(draws: random.Random, locale: Locale) -> str:
    return numbers.format_decimal(draws.randrange(2, 100), locale=locale)


def _thousands(draws: random.Random, locale: Locale) -> str:
    return numbers.format_decimal(_small_number(draws) * 1000, locale=locale)


def _millions(draws: random.Random, locale: Locale) -> str:
    count, digits = 10 ** draws.uniform(5, 9.5), draws.choice([0, 1])
    return numbers.format_compact_decimal(
        count, format_type="long", locale=locale, fraction_digits=digits
    )


def _measure(draws: random.Random, locale: Locale) -> str:
    unit = draws.choice(_UNITS)
    length: Literal["long", "short"] = "long" if draws.random() < 0.5 else "short"
    return units.format_unit(_small_number(draws), unit, length, locale=locale)


def _small_number(draws: random.Random) -> int:
    return round(10 ** draws.uniform(0.3, 3))


_WRITERS = {
    "DATE": _date,
    "TIME": _time,
    "MONEY": _money,
    "PERCENT": _percentage,
    "TENS": _tens,
    "THOUSANDS": _thousands,
    "MILLIONS": _millions,
    "MEASURE": _measure,
}
