"""The short words that lean on others, in forms that treebanks show too seldom to learn.

They are the pronouns of Romance verbs, the auxiliaries of Czech and Polish, and the contractions of
English and German.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from .dictionaries import dictionary_of
from .infinitives import infinitives_of
from .language_rules import rules_of

WITHOUT_ACCENTS = str.maketrans("áéíóú", "aeiou")

_ONE_HYPHENATED = re.compile(r"(?i)-(?:t-)?\w+['’]?")
_SPANISH = re.compile("(.{3,}?)([mts]e|nos)?([mts]e|nos|l[aeo]s?)")
_SPANISH_WITH_ONE_PRONOUN = re.compile("(.{3,}[ae]|.{2,}(?:d|[ae]n(?!te$)))([mts]e|nos|l[aeo]s?)")
_SPANISH_INFINITIVES = rules_of("es").infinitive_endings
_SHORT_SPANISH = re.compile(
    "(d[aáií]|h[aá]z|p[oó]n|t[eé]n|ve(?=te$))([mts]e|nos)?([mt]e|nos|l[aeo]s?)"
)
_ITALIAN_PRONOUNS = re.compile("([mtcvs]e|glie)(l[aeio]|ne)|([mtcvs]i|gli|l[aeio]|ne)")
_ITALIAN = re.compile(f"(.{{2,}}?)(?:{_ITALIAN_PRONOUNS.pattern})")
# After `a` and `i`, the other pronouns look like the endings of many nouns: `spinaci`, `coronale`.
# Superlatives and thousands are no verbs either.
_ITALIAN_WITH_ONE_PRONOUN = re.compile(
    "(.{3,}[ai](?<!issi)(?<!mi(?=la)))([mt]i|gli|l[aio]|(?<=i)le)"
    "|(.{2,}(?:ndo|[aei]te|iamo))([mtcvs]i|gli|l[aeio]|ne)"
)
_ITALIAN_INFINITIVE = re.compile(r"\w{2,}[aeir]re|[df]are|dire")
# These imperatives double the pronoun's first consonant.
_SHORT_ITALIAN = {"da": "dare", "di": "dire", "fa": "fare", "sta": "stare", "va": "andare"}
_INFINITIVE = re.compile(  # in any language of `_ROMANCE`
    rf"{_ITALIAN_INFINITIVE.pattern}|\w+rsi|\w{{2,}}[aeií]r(?:se)?|[sv]er|dar|ir|oír|pôr"
)
_ROMANCE = "es", "it", "pt"
_OTHER_HOSTS = {"ecco"}  # It is no verb, but takes pronouns as one does.
_SHORTEST_VERB = 3  # Shorter ones have rules of their own.
_APOSTROPHES = "'\u2019\u2018\xb4"  # with the marks that people type in its place
STRAIGHT_APOSTROPHES = str.maketrans(dict.fromkeys(_APOSTROPHES, "'"))
ENGLISH_CLITIC = re.compile(f"n[{_APOSTROPHES}]t|[{_APOSTROPHES}](?:[sdm]|ll|[rv]e)")
_ENGLISH = re.compile(rf"(?!(?:b?cc|ok)\Wd)(i|\w\S{{0,40}}?[^\W\d])((?:{ENGLISH_CLITIC.pattern})+)")
_ENGLISH_WITHOUT_APOSTROPHE = re.compile(
    "(ai|are|could|did|do|does|had|has|have|is|must|need|should|was|were|would)(nt)"
    "|(could|i|might|must|should|they|we|who|would|you)(ve)|(they|you)(d|ll|re)"
    "|(he|here|she|that|there|what|where|who)(s)"
)
_STATES = "married", "engaged", "divorced", "retired"  # These participles follow `is`.
_GERMAN = re.compile("(an|auf|durch|für|hinter|über|um|unter|vor)s|(auf|hinter|über|unter|vor)m")
_CZECH = re.compile("(aby|kdyby)(ch|s|chom|ste|)")
_POLISH_VERB = re.compile("(.+ł)(em|eś)|(.+ł[ao])(m|ś)|(.+(?:li|ły))(śmy|ście)")
_POLISH_CONDITIONAL = re.compile("(.+(?:ł[aoy]?|li))(by)(m|ś|śmy|ście)?")
_POLISH_CONJUNCTION = re.compile("((?:|a|aże|gdy|że)by)(m|ś|śmy|ście)")
_PORTUGUESE = re.compile(r"(\w+[aeioô]r)-([mts]e|[nv]os|lhes?)-(ei|ás?|emos|ão|ia[ms]?|íamos)")


def hyphenated_pronouns(text: str, language: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of pronouns that are tokens with their hyphen: `Donne` `-le` `-moi`."""
    if "-" in text and (pronouns := rules_of(language).hyphenated_pronouns):
        for run in pronouns.finditer(text):
            yield from map(re.Match.span, _ONE_HYPHENATED.finditer(text, *run.span()))


def is_other_word(token: str, host: str, language: str) -> bool:
    """Say whether a token only looks like the verb ``host`` with a pronoun: `fasi`, or `Carlo`."""
    dictionary = dictionary_of(language) if language in _ROMANCE else None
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


def stands_for_has(words: Sequence[tuple[str | None, ...]], at: int) -> bool:
    """Say whether an English word is the `'s` of `she's never seen it`, and not of `it's made`.

    Each word is a form with its UPOS, XPOS and features.
    """
    form, upos, *_ = words[at]
    if upos != "AUX" or str(form).translate(STRAIGHT_APOSTROPHES).lower() != "'s":
        return False
    following = (words[place] for place in range(at + 1, len(words)))
    form, _, xpos, features = next((word for word in following if word[2] != "RB"), words[at])
    return xpos == "VBN" and "Voice=Pass" not in (features or "") and form not in _STATES


def _spanish(token: str) -> list[str]:
    """Split an infinitive, a gerund, or an imperative with an added accent: `cómpralo`."""
    if not ((match := _SPANISH.fullmatch(token)) and (dictionary := dictionary_of("es"))):
        return []
    stem, *pronouns = filter(None, match.groups())
    verb = stem if dictionary.listed(stem) == stem else stem.translate(WITHOUT_ACCENTS)
    lemma = dictionary.listed_or_name(token)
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


def _spanish_imperative(token: str) -> list[str]:
    """Split one pronoun off where `_spanish` sees two (`repítelo`) or no accent (`dejame`)."""
    match, infinitives = _SPANISH_WITH_ONE_PRONOUN.fullmatch(token), infinitives_of("es")
    if not (match and infinitives and (dictionary := dictionary_of("es"))):
        return []
    stem, pronoun = match.groups()
    verb = stem if dictionary.listed(stem) == stem else stem.translate(WITHOUT_ACCENTS)
    whole = dictionary.listed_or_name(token)
    if verb.endswith("e") and token.isascii():  # Many names end so: `Marcela`, `Varela`.
        return []
    is_verb = infinitives.listed(verb) or infinitives.listed(f"{verb}n")
    return [verb, pronoun] if is_verb and (not whole or whole.endswith("rse")) else []


def _italian_imperative(token: str) -> list[str]:
    """Split one pronoun off an imperative or a gerund, unless the whole is listed: `portala`."""
    match, infinitives = _ITALIAN_WITH_ONE_PRONOUN.fullmatch(token), infinitives_of("it")
    if not (match and infinitives and (dictionary := dictionary_of("it"))):
        return []
    verb, pronoun = filter(None, match.groups())
    is_verb = infinitives.listed(verb) or infinitives.listed(f"{verb[:-1]}iamo")
    return [verb, pronoun] if is_verb and not dictionary.listed_or_name(token) else []


def _english(token: str) -> list[str]:
    """Split a contraction: `she'd`, `shouldn't've`, `isnt`."""
    if match := _ENGLISH_WITHOUT_APOSTROPHE.fullmatch(token):
        return [*filter(None, match.groups())]
    match = _ENGLISH.fullmatch(token)
    return [match[1], *ENGLISH_CLITIC.findall(match[2])] if match else []


def _german(token: str) -> list[str]:
    """Split a preposition from its article: `durchs`, `vorm`."""
    match = _GERMAN.fullmatch(token)
    return [token[:-1], "das" if match[1] else "dem"] if match else []


def _czech(token: str) -> list[str]:
    """Split a conjunction from the conditional auxiliary that it ends in: `kdybych`."""
    match = _CZECH.fullmatch(token)
    return [match[1], f"by{match[2]}"] if match else []


def _polish(token: str) -> list[str]:
    """Split off the endings of person and of the conditional: `widziałaś`, `chciałbym`."""
    if match := _POLISH_CONJUNCTION.fullmatch(token):
        return [*match.groups()]
    match = _POLISH_VERB.fullmatch(token) or _POLISH_CONDITIONAL.fullmatch(token)
    if not (
        match and (infinitives := infinitives_of("pl")) and (dictionary := dictionary_of("pl"))
    ):
        return []
    words = [*filter(None, match.groups())]
    infinitive = infinitives.listed(token if dictionary.listed(token) else words[0])
    is_present = infinitive == f"{words[0]}ć"  # as `wysyłam` is
    return words if infinitive and not is_present else []


def _italian(token: str) -> list[str]:
    """Split a verb from its pronouns, unless the whole is another word: `spiegarglielo`."""
    if not ((match := _ITALIAN.fullmatch(token)) and (dictionary := dictionary_of("it"))):
        return []
    host, *pronouns = filter(None, match.groups())
    if pronouns[0] == "te" and _ITALIAN_INFINITIVE.fullmatch(dictionary.listed(f"{host}te") or ""):
        host, pronouns = f"{host}te", pronouns[1:]  # `mettetelo` has the plural `mettete`.
    for verb, infinitive in _SHORT_ITALIAN.items():
        rest = token[len(verb) + (not token.startswith(f"{verb}gli")) :]
        short = token.startswith(verb + rest[:1]) and _ITALIAN_PRONOUNS.fullmatch(rest)
        if short and dictionary.listed(token) in (None, infinitive):
            return [token.removesuffix(rest), *filter(None, short.groups())]
    # One pronoun on an imperative looks like the ending of many nouns, so this rule leaves those.
    forms = [f"{host}e"] if host.endswith("r") else []
    if (len(pronouns) == 2 and len(host) > 3) or host != match[1]:
        forms += host, f"{host[:-1]}iamo"  # `porta` is listed as a noun, but not `portiamo`.
    verbs = [*filter(_ITALIAN_INFINITIVE.fullmatch, filter(None, map(dictionary.listed, forms)))]
    whole = dictionary.listed_or_name(token)
    return [host, *pronouns] if verbs and whole in (None, *verbs) else []


def _portuguese(token: str) -> list[str]:
    """Take a pronoun from inside a future or a conditional: `enviar-lhe-á`."""
    match = _PORTUGUESE.fullmatch(token)
    return [match[1] + match[3], match[2]] if match else []


CLITIC_RULES: dict[str, Callable[[str], list[str]]] = {
    "czech": _czech,
    "english": _english,
    "german": _german,
    "italian": _italian,
    "italian_imperative": _italian_imperative,
    "short_spanish": _short_spanish,
    "spanish": _spanish,
    "spanish_imperative": _spanish_imperative,
    "polish": _polish,
    "portuguese": _portuguese,
}
"""Functions that return a token's host and clitics, or nothing if it has none."""
