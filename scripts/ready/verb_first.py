"""Short sentences that start with their verb, with trees: `Ferme la porte.`, `Llega el tren.`

Most treebanks are news and Wikipedia, with hardly a command. A parser that has seen none takes the
verb for a name, or its object for the subject. Commands alone might teach it to take the subject of
`Llega el tren` for an object, so such statements and questions are made too.

Each sentence joins a verb from ``assets/verbs.toml`` to a noun phrase from the language's treebank.
It is therefore grammatical, but need not make sense.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from spacy_lbag.corpus.sentence import Sentence, Word

# For each kind of sentence, the relation of its noun and the stops to draw from.
_KINDS = {"commands": ("obj", "...!"), "statements": ("nsubj", "."), "questions": ("nsubj", "?")}
# A Finnish command has its object in the nominative or partitive. Other cases depend on the verb.
_CASES = {"obj": {None, "Acc", "Nom", "Par"}, "nsubj": {None, "Nom"}}
_MODIFIERS = {"det", "det:poss", "nmod:poss", "amod"}
_UNFIT_DETERMINERS = {"Int", "Rel", "Int,Rel", "Neg"}  # `which`, `no`

Verbs = Mapping[str, str]
"""Forms of verbs, separated by spaces, by their features."""


def verb_first_sentences(
    verbs_by_kind: Mapping[str, Verbs], treebank: Sequence[Sentence], per_kind: int, seed: int
) -> list[Sentence]:
    """Draw so many sentences of each kind for which the treebank has noun phrases."""
    draws, sentences = random.Random(seed), []
    for kind, listed in verbs_by_kind.items():
        relation, stops = _KINDS[kind]
        verbs = [(form, features) for features, forms in listed.items() for form in forms.split()]
        found = (phrase for sentence in treebank for phrase in _noun_phrases(sentence, relation))
        phrases = [*{tuple(word.form for word in phrase): phrase for phrase in found}.values()]
        for _ in range(per_kind if phrases else 0):
            verb, features = draws.choice(verbs)
            sentences.append(_joined(verb, features, draws.choice(phrases), draws.choice(stops)))
    draws.shuffle(sentences)
    return sentences


def _joined(verb: str, features: str, phrase: list[Word], stop: str) -> Sentence:
    noun = next(number for number, word in enumerate(phrase, 2) if word.relation not in _MODIFIERS)
    words = [Word(verb.capitalize(), upos="VERB", features=features, head=0, relation="root")]
    for number, word in enumerate(phrase, 2):
        words.append(replace(word, head=1 if number == noun else noun, misc=None))
    words[-1].space_after = False
    words.append(Word(stop, lemma=stop, upos="PUNCT", features="", head=1, relation="punct"))
    return Sentence(words)


def _noun_phrases(sentence: Sentence, relation: str) -> Iterator[list[Word]]:
    """Yield the nouns with this relation, each with its determiners and adjectives."""
    words = dict(enumerate(sentence.words, 1))
    contracted = {at + 1 for token in sentence.multiwords for at in range(token.start, token.end)}
    # With a negated verb, a noun phrase may have another form: `pas de pain`, `ei leipää`.
    negated = {word.head for word in words.values() if word.feature_values.get("Polarity") == "Neg"}
    for noun, word in words.items():
        if word.relation != relation or word.upos != "NOUN" or word.head in negated:
            continue
        dependents = [at for at, each in words.items() if each.head == noun]
        # What follows, such as a relative clause, can be left out. A numeral before it cannot.
        kept = [at for at in dependents if at < noun or words[at].relation in _MODIFIERS]
        numbers = sorted([noun, *kept])
        is_unbroken = numbers[-1] - numbers[0] == len(kept) and contracted.isdisjoint(numbers)
        is_first = numbers[0] == 1  # Its capital would be wrong after a verb.
        if is_unbroken and not is_first and _fits(word, [words[at] for at in kept]):
            yield [words[at] for at in numbers]


def _fits(noun: Word, modifiers: list[Word]) -> bool:
    """Say whether a phrase could follow any of the listed verbs, which are singular."""
    number_values = {word.feature_values.get("Number") for word in [noun, *modifiers]} - {None}
    return (
        noun.form.isalpha()
        and noun.feature_values.get("Case") in _CASES[noun.universal_relation]
        and (noun.relation == "obj" or number_values == {"Sing"})
        and all(word.relation in _MODIFIERS for word in modifiers)
        and not {word.feature_values.get("PronType") for word in modifiers} & _UNFIT_DETERMINERS
    )
