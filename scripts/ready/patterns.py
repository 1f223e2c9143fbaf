"""Short sentences with firms, names, dates and amounts, written from ``assets/patterns``.

The NER corpora are mostly news and Wikipedia, and many languages have none. These sentences show
entities as everyday text has them. They mark entities only; the teacher gives them their trees.

A language's file has ``patterns``, one on each line, and named ``rules``. Both use one notation:

- Spaces separate tokens. ``~`` is a space inside a token, as in a French phone number.
- ``(a|b c|)`` is a choice, here between ``a``, ``b c`` and nothing. A rule is such a choice too.
- ``{name}`` stands for the rule of that name, from the language's file or from ``shared.toml``.
  ``year``, ``day``, ``hour`` and ``number`` are plain numbers. Babel writes these in the language:
  ``date``, ``time``, ``money``, ``percent``, ``weekday``, ``month``, ``thousands`` (`45,000`),
  ``millions`` (`2.2 million`) and ``measure`` (`23 kg`).
- A rule whose name starts with capitals is an entity of that type, such as ``{LOC}`` or
  ``{LOC_in}``. It must stand as whole tokens, and hold no other entity.
"""

import random
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from babel import Locale, dates

from spacy_lbag.corpus.amounts import WRITTEN_TYPES, written_amount
from spacy_lbag.corpus.entities import Entity, entities_of, tags_of
from spacy_lbag.corpus.sentence import Sentence, Word
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.experiment.settings import read_toml

SHARED_RULES = "shared.toml"
ENTITY_TYPES = frozenset({"PER", "ORG", "LOC", "PRODUCT", "EVENT", "WORK_OF_ART", *WRITTEN_TYPES})
_CHOICE = re.compile(r"\(([^()]*)\)")
_RULE = re.compile(r"\{(\w+)\}")
_ENTITY = re.compile(r"\{(([A-Z]+(?:_[A-Z]+)*)\w*)\}")
_WEIGHT_OF_A_NAME = 3
_NUMBERS = {
    "year": range(1985, 2031),
    "day": range(1, 29),
    "hour": range(1, 13),
    "number": [*range(5, 100), *range(100, 1000, 10)],
}


class Patterns:
    """The patterns and rules in one language's file. ``seed`` decides what is drawn."""

    def __init__(self, path: Path, language: str, seed: int) -> None:
        content, shared = read_toml(path), read_toml(path.with_name(SHARED_RULES))
        self._path, self._draws = path, random.Random(f"{language} {seed}")
        self._patterns = content["patterns"].strip().splitlines()
        self._rules: dict[str, Callable[[], str]] = _built_in_rules(language, self._draws)
        for name, rule in (shared["rules"] | content.get("rules", {})).items():
            self._rules[name] = partial(self._chosen, "({})".format(rule.replace("\n", "")))

    def sentences(self, per_pattern: int) -> list[Sentence]:
        """Draw so many sentences from each pattern, and return those that differ."""
        drawn = (self._sentence(pattern) for pattern in self._patterns * per_pattern)
        return [*{tuple(sentence.forms): sentence for sentence in drawn}.values()]

    def with_address(self, sentence: Sentence) -> Sentence:
        """Return a copy with an e-mail address, a link or a phone number, which is no entity.

        It replaces a name, or follows the sentence, or stands alone. The copy marks every type,
        because the corpora that have such addresses leave most types open.
        """
        words, end = sentence.words, len(sentence)
        entities = entities_of([word.entity for word in words])
        names = [(each.start, each.end) for each in entities if each.label not in WRITTEN_TYPES]
        start, end = self._draws.choice([*names * _WEIGHT_OF_A_NAME, (end, end), (0, end)])
        address = [Word(form, entity="O") for form in self._tokens("{address}")]
        return Sentence([*words[:start], *address, *words[end:]], marked_types=ENTITY_TYPES)

    def _sentence(self, pattern: str) -> Sentence:
        forms: list[str] = []
        entities = []
        for token in self._tokens(pattern):
            if entity := _ENTITY.fullmatch(token):
                name = self._tokens(self._apply(entity[1]))
                entities.append(Entity(len(forms), len(forms) + len(name), entity[2]))
                forms += name
            else:
                forms.append(token)
        if forms[0].islower():
            forms[0] = forms[0].capitalize()
        tags = tags_of(entities, len(forms))
        return Sentence([Word(form, entity=tag) for form, tag in zip(forms, tags, strict=True)])

    def _tokens(self, text: str) -> list[str]:
        return [token.replace("~", " ") for token in self._expanded(text).split()]

    def _expanded(self, text: str) -> str:
        """Make every choice and apply every rule, except those of entities."""

        def expand(rule: re.Match[str]) -> str:
            return rule[0] if rule[1][0].isupper() else self._expanded(self._apply(rule[1]))

        return _RULE.sub(expand, self._chosen(text))

    def _chosen(self, text: str) -> str:
        while choice := _CHOICE.search(text):
            chosen = self._draws.choice(choice[1].split("|"))
            text = text[: choice.start()] + chosen + text[choice.end() :]
        return text

    def _apply(self, name: str) -> str:
        if name not in self._rules:
            raise InputError(f"there is no rule {{{name}}}", self._path)
        return self._rules[name]()


def _built_in_rules(language: str, draws: random.Random) -> dict[str, Callable[[], str]]:
    locale = Locale.parse(language)
    lists = _NUMBERS | {
        "weekday": [*dates.get_day_names(locale=locale).values()],
        "month": [*dates.get_month_names(locale=locale).values()],
    }

    def listed(name: str) -> str:
        return str(draws.choice(lists[name]))

    def written(kind: str) -> str:
        return " ".join(written_amount(kind.upper(), draws, locale))

    kinds = "date", "time", "money", "percent", "thousands", "millions", "measure"
    amounts = {kind: partial(written, kind) for kind in kinds}
    return {**{name: partial(listed, name) for name in lists}, **amounts}
