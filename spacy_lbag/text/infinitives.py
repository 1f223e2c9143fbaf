"""Finding a verb's infinitive where a dictionary's own answer is no verb.

A dictionary has one lemma for each form. Spanish `juego` means both "game" and "I play", and is
listed as the noun.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from .dictionaries import Dictionary, dictionary_of, without_joints
from .language_rules import rules_of

VERB_TAGS = "VERB", "AUX"

# The last letters that make other forms of the same verb, as `juega` is of `juego`.
_LATIN_ENDINGS, _CYRILLIC_ENDINGS = "aeiost", "аеиоуют"
_SHORTEST_FORM = 3


class Infinitives:
    """The words of one language's dictionary that end as its infinitives do."""

    def __init__(self, dictionary: Dictionary, language: str) -> None:
        self._dictionary, self._rules = dictionary, rules_of(language)

    def __contains__(self, lemma: str) -> bool:
        return self._has_ending(lemma) and bool(self._listed(lemma))

    def mended(
        self, form: str, lemma: str, candidates: Iterable[str], is_attested: Callable[[str], bool]
    ) -> str:
        """Return a verb's lemma if it is an infinitive, and otherwise try to find one.

        ``form`` is in lower case. ``is_attested`` says whether the treebank has a lemma as a verb.
        """
        if lemma in self:
            return lemma
        if listed := self.listed(form):
            return listed
        if is_attested(lemma):  # French `voilà` has no infinitive.
            return lemma
        # The dictionary may just lack this verb. The other candidates would then be other verbs.
        guesses = [] if self._has_ending(lemma) else [*filter(self._is_headword, candidates)]
        # Italian `sconfitti` is listed under its participle, and that under its verb.
        guesses += filter(None, [self.listed(self._listed(form))])
        # A word that is wrongly tagged as a verb often resembles some rare one.
        guesses += filter(is_attested, self._of_related_forms(form))
        return max(guesses, key=is_attested, default=lemma)

    def listed(self, form: str) -> str | None:
        """Return the infinitive that the dictionary has for a form in lower case."""
        lemma, affirmative = self._listed(form), form.removeprefix(self._rules.negative_prefix)
        if not lemma and affirmative != form:
            lemma = self._listed(affirmative)
        return lemma if lemma in self else None

    def _of_related_forms(self, form: str) -> list[str]:
        """Return the infinitives of the forms that differ in their last letter, commonest first."""
        endings = _CYRILLIC_ENDINGS if "а" <= form[:1] <= "ї" else _LATIN_ENDINGS
        related = (stem + ending for stem in (form, form[:-1]) for ending in ("", *endings))
        votes = Counter(self.listed(each) for each in related if len(each) >= _SHORTEST_FORM)
        return [lemma for lemma, _ in votes.most_common() if lemma]

    def _is_headword(self, lemma: str) -> bool:
        return self._has_ending(lemma) and self._listed(lemma) == without_joints(lemma)

    def _has_ending(self, lemma: str) -> bool:
        return lemma.islower() and lemma.endswith(self._rules.infinitive_endings)

    def _listed(self, form: str) -> str:
        return (form and self._dictionary.listed(without_joints(form))) or ""


@cache
def infinitives_of(language: str) -> Infinitives | None:
    """Return a language's infinitives, if it has a dictionary and they have telling endings."""
    dictionary = dictionary_of(language) if rules_of(language).infinitive_endings else None
    return Infinitives(dictionary, language) if dictionary else None
