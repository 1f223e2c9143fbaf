"""The pronouns that lean on Romance verbs, in forms that treebanks show too seldom to learn."""

import re
from collections.abc import Callable, Iterator

from .dictionaries import dictionary_of
from .language_rules import rules_of

WITHOUT_ACCENTS = str.maketrans("áéíóú", "aeiou")

_ONE_HYPHENATED = re.compile(r"(?i)-(?:t-)?\w+")
_SPANISH = re.compile("(.{3,}?)([mts]e|nos)?([mts]e|nos|l[aeo]s?)")
_SPANISH_INFINITIVES = "ar", "er", "ir", "ír"
_SHORT_SPANISH = re.compile(
    "(d[aáií]|h[aá]z|p[oó]n|t[eé]n|ve(?=te$))([mts]e|nos)?([mt]e|nos|l[aeo]s?)"
)
_ITALIAN_PRONOUNS = re.compile("([mtcvs]e|glie)(l[aeio]|ne)|([mtcvs]i|gli|l[aeio]|ne)")
_ITALIAN = re.compile(f"(.{{2,}}?)(?:{_ITALIAN_PRONOUNS.pattern})")
_ITALIAN_INFINITIVE = re.compile(r"\w{2,}[aeir]re|[df]are|dire")
# These imperatives double the pronoun's first consonant.
_SHORT_ITALIAN = {"da": "dare", "di": "dire", "fa": "fare", "sta": "stare", "va": "andare"}
_INFINITIVE = re.compile(  # in any of these languages
    rf"{_ITALIAN_INFINITIVE.pattern}|\w+rsi|\w{{2,}}[aeií]r(?:se)?|[sv]er|dar|ir|oír|pôr"
)
_OTHER_HOSTS = {"ecco"}  # It is no verb, but takes pronouns as one does.
_SHORTEST_VERB = 3  # Shorter ones have rules of their own.
_PORTUGUESE = re.compile(r"(\w+[aeioô]r)-([mts]e|[nv]os|lhes?)-(ei|ás?|emos|ão|ia[ms]?|íamos)")


def hyphenated_pronouns(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of pronouns that are tokens with their hyphen: `Donne` `-le` `-moi`."""
    if "-" in text and (pronouns := rules_of(language).hyphenated_pronouns):
        for run in pronouns.finditer(text):
            yield from map(re.Match.span, _ONE_HYPHENATED.finditer(text, *run.span()))


def is_other_word(token: str, host: str, language: str) -> bool:
    """Say whether a token only looks like the verb ``host`` with a pronoun: `fasi`, or `Carlo`."""
    dictionary = dictionary_of(language) if rules_of(language).clitics else None
    if dictionary is None or host in _OTHER_HOSTS:
        return False
    infinitives = {host, f"{host}e", f"{host}re"} if host.endswith("r") else set()
    # `porta` is listed as a noun, but the plurals `portate` and `cuentan` show a verb.
    lemmas = {*map(dictionary.listed, [host, *infinitives, f"{host}te", f"{host}n"])}
    verbs = {lemma for lemma in lemmas if lemma and _INFINITIVE.fullmatch(lemma)}
    if infinitives:
        verbs &= infinitives
    if lemma := dictionary.listed(token.lower()):
        return not (_INFINITIVE.fullmatch(lemma) or verbs & infinitives)
    return token.istitle() and (not verbs or (len(host) < _SHORTEST_VERB and not infinitives))


def _spanish(token: str) -> list[str]:
    """Split an infinitive, a gerund, or an imperative with an added accent: `cómpralo`."""
    if not ((match := _SPANISH.fullmatch(token)) and (dictionary := dictionary_of("es"))):
        return []
    stem, *pronouns = filter(None, match.groups())
    verb = stem if dictionary.listed(stem) == stem else stem.translate(WITHOUT_ACCENTS)
    lemma = dictionary.listed(token) or dictionary.listed(token.capitalize())
    is_other = lemma and lemma != verb and not lemma.endswith((*_SPANISH_INFINITIVES, "rse"))
    if is_other or lemma == token:
        return []  # It is another word, such as `péndulo`.
    infinitives = [verb] if verb.endswith(_SPANISH_INFINITIVES) and not lemma else []
    if verb != stem:
        # `cuenta` is listed as a noun, but its plural `cuentan` shows the verb.
        infinitives += [dictionary.listed(form) or "" for form in (verb, f"{verb}n")]
    is_verb = any(
        form.endswith(_SPANISH_INFINITIVES) and dictionary.listed(form) == form
        for form in infinitives
    )
    return [verb, *pronouns] if is_verb else []


def _short_spanish(token: str) -> list[str]:
    """Split an imperative of one syllable, which takes no accent with one pronoun: `hazlo`."""
    if not (match := _SHORT_SPANISH.fullmatch(token)):
        return []
    verb, *pronouns = filter(None, match.groups())
    has_accent = verb != (plain := verb.translate(WITHOUT_ACCENTS))
    return [plain, *pronouns] if has_accent == (len(pronouns) == 2) else []


def _italian(token: str) -> list[str]:
    """Split a verb from its pronouns, unless the whole is another word: `spiegarglielo`."""
    if not ((match := _ITALIAN.fullmatch(token)) and (dictionary := dictionary_of("it"))):
        return []
    host, *pronouns = filter(None, match.groups())
    for verb, infinitive in _SHORT_ITALIAN.items():
        rest = token[len(verb) + (not token.startswith(f"{verb}gli")) :]
        short = token.startswith(verb + rest[:1]) and _ITALIAN_PRONOUNS.fullmatch(rest)
        if short and dictionary.listed(token) in (None, infinitive):
            return [token.removesuffix(rest), *filter(None, short.groups())]
    # One pronoun on an imperative looks like the ending of many nouns, so the model decides those.
    forms = [f"{host}e"] if host.endswith("r") else []
    if len(pronouns) == 2 and len(host) > 3:
        forms += host, f"{host[:-1]}iamo"  # `porta` is listed as a noun, but not `portiamo`.
    verbs = [*filter(_ITALIAN_INFINITIVE.fullmatch, filter(None, map(dictionary.listed, forms)))]
    whole = dictionary.listed(token) or dictionary.listed(token.capitalize())
    return [host, *pronouns] if verbs and whole in (None, *verbs) else []


def _portuguese(token: str) -> list[str]:
    """Take a pronoun from inside a future or a conditional: `enviar-lhe-á`."""
    match = _PORTUGUESE.fullmatch(token)
    return [match[1] + match[3], match[2]] if match else []


VERBS_WITH_PRONOUNS: dict[str, Callable[[str], list[str]]] = {
    "italian": _italian,
    "short_spanish": _short_spanish,
    "spanish": _spanish,
    "portuguese": _portuguese,
}
"""Functions that return a token's verb and pronouns, or nothing if it has none."""
