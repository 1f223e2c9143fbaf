"""Random dates, times, sums of money and percentages, written by Babel in any language."""

import datetime
import random
import re
import unicodedata

from babel import Locale, dates, numbers

_WRITTEN_WORD = re.compile(r"\d+(?:[.,:/]\d+)*|[^\s\d%$€£¥,.]+|\S")
_CURRENCIES = "USD", "USD", "EUR", "EUR", "GBP", "JPY", "CHF", "INR", "SEK", "BRL", "PLN", "RUB"


def written_amount(label: str, draws: random.Random, locale: Locale) -> list[str]:
    """Return the words of a random DATE, TIME, MONEY or PERCENT, as a locale writes it."""
    return words_of_amount(_WRITERS[label](draws, locale))


def words_of_amount(text: str) -> list[str]:
    """Split what Babel has written, and drop its invisible marks of direction."""
    visible = (character for character in text if unicodedata.category(character) != "Cf")
    return _WRITTEN_WORD.findall("".join(visible))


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
WRITTEN_TYPES = frozenset(_WRITERS)
"""The types of entity that :func:`written_amount` can write."""
