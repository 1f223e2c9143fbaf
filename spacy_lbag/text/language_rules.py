"""The one table of what is particular to a language. Everything else is learned from its data.

The abbreviations are the exception: ``abbreviations.json`` has those.
"""

import re
from typing import NamedTuple

_FRENCH_PRONOUN = "-(?:t-)?(?:je|tu|ils?|elles?|on|[nv]ous|ce|[mt]oi|lui|leur|les?|la|en|y)"
_FRENCH_PRONOUNS = re.compile(
    rf"(?i)(?<=[^\W\d])(?!(?<=rendez)-vous)(?<!\bchez)(?<!-à)(?:{_FRENCH_PRONOUN}){{1,3}}(?![\w-])"
    r"|(?<=[^\W\d])-[mt]['’](?=(?:en|y)\b)"
)
_HAN, _HANGUL = re.compile("[\u3400-\u9fff]"), re.compile("[\uac00-\ud7af]")
_GERMAN_MONTHS = re.compile(
    r"(?:Jan(?:uar)?|Jänner|Feb(?:r|ruar)?|März|Mrz|Apr(?:il)?|Mai|Ju[nl]i?|Aug(?:ust)?"
    r"|(?:Sept?|Nov|Dez)(?:ember)?|Okt(?:ober)?)\.?"
)


class LanguageRules(NamedTuple):
    """What we assume of a language, because treebanks show it too seldom or not at all."""

    is_common: bool = False
    """Whether a short text in doubt leans towards it. Chinese would hide Classical Chinese."""
    large_script: re.Pattern[str] | None = None
    """A character of its script, if that has thousands."""
    capitalises_nouns: bool = False
    """Whether every noun has a capital, so that capitals do not show a name."""
    has_dotless_i: bool = False
    """Whether the small letter of `I` is `ı`."""
    has_dotted_years: bool = False
    """Whether a year is written as an ordinal, with a full stop."""
    months: re.Pattern[str] | None = None
    """Their names and abbreviations, where they have capitals and follow a day's full stop."""
    has_danda: bool = False
    """Whether sentences end in a danda, which people often type as a bar."""
    hyphenated_pronouns: re.Pattern[str] | None = None
    """The pronouns that are tokens with their hyphens, as in `Donne-le-moi`."""
    contracted_pronoun: re.Pattern[str] | None = None
    """Finds words such as `gibt's`. Its group ``pronoun`` becomes a token of its own."""
    before_hours: tuple[str, ...] = ()
    """The words after which a number with a full stop is a time, and no ordinal."""
    before_amounts: tuple[str, ...] = ()
    """Abbreviations that introduce a number, and are whole words in other languages."""
    clitics: tuple[str, ...] = ()
    """The functions in ``clitics.py`` that split a token into its words."""
    infinitive_endings: tuple[str, ...] = ()
    """How the lemma of a verb ends."""
    negative_prefix: str = ""
    """What a negated verb starts with. Dictionaries often lack such forms."""
    lemma_joint: str = ""
    """What its treebanks write between the parts of a lemma, as in Dutch `op_bellen`."""
    dictionary: str = ""
    """simplemma's name for its list of lemmas, if that is not the language's code."""
    has_non_commercial_dictionary: bool = False
    """Whether that list is partly made from treebanks whose licences forbid commercial use."""


_SERBO_CROATIAN = LanguageRules(
    dictionary="hbs", has_dotted_years=True, infinitive_endings=("ti", "ći", "ти", "ћи")
)
RULES = {
    "ar": LanguageRules(is_common=True),
    "az": LanguageRules(has_dotless_i=True),
    "bn": LanguageRules(has_danda=True),
    "bs": _SERBO_CROATIAN,
    "cs": LanguageRules(clitics=("czech",), infinitive_endings=("t", "ci"), negative_prefix="ne"),
    "da": LanguageRules(before_hours=("kl",)),
    "de": LanguageRules(
        is_common=True,
        capitalises_nouns=True,
        months=_GERMAN_MONTHS,
        contracted_pronoun=re.compile(
            r"\b(?:[a-zäöüß]{2,}|[A-ZÄÖÜ][a-zäöüß]+t)(?P<pronoun>['’]s)\b"
        ),
        before_hours=("um",),
        clitics=("german",),
        infinitive_endings=("en", "ln", "rn", "sein", "tun"),
    ),
    "en": LanguageRules(is_common=True, before_amounts=("est", "para"), clitics=("english",)),
    "es": LanguageRules(
        is_common=True,
        clitics=("short_spanish", "spanish", "spanish_imperative"),
        infinitive_endings=("ar", "er", "ir", "ír"),
    ),
    "fi": LanguageRules(before_hours=("kello", "klo"), lemma_joint="#"),
    "fr": LanguageRules(
        is_common=True,
        hyphenated_pronouns=_FRENCH_PRONOUNS,
        infinitive_endings=("er", "ir", "ïr", "re"),
    ),
    "grc": LanguageRules(has_non_commercial_dictionary=True),
    "hi": LanguageRules(is_common=True, has_danda=True),
    "hr": _SERBO_CROATIAN,
    "hu": LanguageRules(has_dotted_years=True),
    "id": LanguageRules(is_common=True),
    "it": LanguageRules(
        is_common=True,
        clitics=("italian", "italian_imperative"),
        infinitive_endings=("are", "ere", "ire", "rre"),
    ),
    "ja": LanguageRules(large_script=_HAN),
    "ko": LanguageRules(large_script=_HANGUL),
    "la": LanguageRules(has_non_commercial_dictionary=True),
    "lb": LanguageRules(capitalises_nouns=True),
    "lv": LanguageRules(has_dotted_years=True),
    "lzh": LanguageRules(large_script=_HAN),
    "mr": LanguageRules(has_danda=True),
    "nb": LanguageRules(before_hours=("kl",)),
    "ne": LanguageRules(has_danda=True),
    "nl": LanguageRules(is_common=True, infinitive_endings=("en", "aan", "zijn"), lemma_joint="_"),
    "nn": LanguageRules(before_hours=("kl",)),
    "pa": LanguageRules(has_danda=True),
    "pl": LanguageRules(
        is_common=True,
        before_hours=("godz",),
        before_amounts=("ok",),
        clitics=("polish",),
        infinitive_endings=("ć", "c"),
    ),
    "pt": LanguageRules(
        is_common=True, clitics=("portuguese",), infinitive_endings=("ar", "er", "ir", "or", "ôr")
    ),
    "ru": LanguageRules(
        is_common=True, infinitive_endings=("ть", "ться", "ти", "тись", "чь", "чься")
    ),
    "sa": LanguageRules(has_danda=True),
    "sk": LanguageRules(infinitive_endings=("ť",), negative_prefix="ne"),
    "sl": LanguageRules(infinitive_endings=("ti", "či")),
    "sr": _SERBO_CROATIAN,
    "sv": LanguageRules(before_hours=("kl",)),
    "tr": LanguageRules(is_common=True, has_dotless_i=True),
    "uk": LanguageRules(infinitive_endings=("ти", "тися", "тись")),
    "vi": LanguageRules(is_common=True),
    "zh": LanguageRules(large_script=_HAN),
}
_NO_RULES = LanguageRules()


def rules_of(language: str) -> LanguageRules:
    return RULES.get(language, _NO_RULES)
