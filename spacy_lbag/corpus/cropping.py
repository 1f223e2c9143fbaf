"""Short everyday sentences, cropped from the trees of long ones (Şahin and Steedman 2018).

Treebanks have few sentences such as `Anna met Peter.`, in which no function word shows the
language. A network that has seen none reads `met` as the Dutch preposition. Cropping keeps a
sentence's main clause with its bare arguments, and puts names in the place of some.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from .sentence import Sentence, Word
from .spelling import LAST_STOPS, script_of

_ALWAYS_KEPT = {
    *("nsubj", "obj", "iobj", "xcomp", "expl", "obl:arg", "aux", "cop", "mark"),
    *("case", "det", "clf", "nummod", "nmod:poss", "compound", "fixed", "flat", "goeswith"),
}
_SOMETIMES_KEPT, _SHARE_KEPT = {"obl", "advmod", "amod"}, 0.3
# A clause makes no sense without these, and is too long with them.
_CLAUSAL_ARGUMENTS = {"ccomp", "csubj", "orphan"}
_LENGTHS = range(2, 10)
_SHARE_OF_NAMED_SUBJECTS, _SHARE_OF_NAMED_OBJECTS, _SHARE_OF_FOREIGN_NAMES = 0.6, 0.25, 0.5


class Cropper:
    """A maker of cropped copies, with names that are subjects in the ``corpus``."""

    def __init__(self, corpus: Iterable[Sentence]) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)  # by language, and by script
        for sentence in corpus:
            for word in filter(_is_subject_name, sentence.words):
                for source in sentence.language, script_of(word.form):
                    self._names[source].append(word.form)

    def cropped(self, sentence: Sentence, draws: random.Random) -> Sentence | None:
        """Return a sentence's main clause, or None if that would not stand as a sentence.

        The copy has tags, features and a tree. Its entities are unknown.
        """
        words = dict(enumerate(sentence.words, 1))
        if any(None in (word.head, word.relation, word.upos) for word in words.values()):
            return None
        dependents: dict[int | None, list[int]] = defaultdict(list)
        for number, word in words.items():
            dependents[word.head].append(number)
        root = dependents[0][0]
        if not _is_simple_clause(words[root], [words[number] for number in dependents[root]]):
            return None
        subjects = (at for at in dependents[root] if words[at].universal_relation == "nsubj")
        below_subjects = (words[at] for subject in subjects for at in dependents[subject])
        if any(word.universal_relation == "conj" for word in below_subjects):
            return None  # The verb agrees with all the conjuncts.

        for number in dependents[root]:
            is_named = draws.random() < _share_named(words[number], words[root])
            if is_named and (name := self._name(words[root].form, sentence.language, draws)):
                words[number] = Word(name, upos="PROPN", head=root, relation=words[number].relation)
                dependents[number] = [
                    each for each in dependents[number] if words[each].relation == "case"
                ]

        def phrase(number: int) -> Iterator[int]:
            yield number
            for dependent in dependents[number]:
                if _is_kept(words[dependent], draws):
                    yield from phrase(dependent)

        kept = sorted(phrase(root))
        if len(kept) not in _LENGTHS or not _starts_well(kept, words, root):
            return None
        if words[len(words)].form in LAST_STOPS and words[len(words)].head == root:
            kept = sorted({*kept, len(words)})
        return replace(sentence, words=_renumbered(kept, words), multiwords=[])

    def _name(self, verb: str, language: str, draws: random.Random) -> str | None:
        """Draw a name in the verb's script, if that has capitals."""
        script = script_of(verb)
        is_foreign = draws.random() < _SHARE_OF_FOREIGN_NAMES or language not in self._names
        names = self._names.get(script if is_foreign else language)
        return name if names and script_of(name := draws.choice(names)) == script else None


def _is_subject_name(word: Word) -> bool:
    is_name = word.upos == "PROPN" and word.form.istitle() and word.form.isalpha()
    return is_name and word.relation == "nsubj" and word.feature_values.get("Case", "Nom") == "Nom"


def _is_simple_clause(root: Word, dependents: list[Word]) -> bool:
    relations = {word.universal_relation for word in dependents}
    has_verb = root.upos == "VERB" or "cop" in relations
    return has_verb and not relations & {*_CLAUSAL_ARGUMENTS, "mark"}


def _share_named(argument: Word, root: Word) -> float:
    """Return how often a name takes an argument's place: never where it would need an ending."""
    features = argument.feature_values
    is_one_thing = features.get("Number") == "Sing" or (
        argument.upos == "PROPN" and "Number" not in features
    )
    is_noun = argument.upos in ("NOUN", "PROPN")
    is_third_person = features.get("Person") == "3" and features.get("PronType") == "Prs"
    if not is_one_thing or root.feature_values.get("Number") == "Plur":
        return 0
    if argument.universal_relation == "nsubj" and features.get("Case", "Nom") == "Nom":
        return _SHARE_OF_NAMED_SUBJECTS * (is_noun or is_third_person)
    is_plain_object = argument.relation == "obj" and is_noun and "Case" not in features
    return _SHARE_OF_NAMED_OBJECTS * is_plain_object


def _is_kept(word: Word, draws: random.Random) -> bool:
    features = word.feature_values
    if features.get("Polarity") == "Neg" and word.universal_relation == "advmod":
        return True
    if word.universal_relation in _SOMETIMES_KEPT and word.relation not in _ALWAYS_KEPT:
        return features.get("PronType") == "Int" or draws.random() < _SHARE_KEPT
    return bool({word.relation, word.universal_relation} & _ALWAYS_KEPT)


def _starts_well(kept: list[int], words: dict[int, Word], root: int) -> bool:
    """Say whether the subject comes before the verb, or else the sentence starts as it did.

    Otherwise `Gestern kam Anna` would become `Kam Anna`.
    """
    clause = [words[number] for number in kept if root in (number, words[number].head)]
    return kept[0] == 1 or clause[0].universal_relation == "nsubj"


def _renumbered(kept: list[int], words: dict[int, Word]) -> list[Word]:
    new_number: dict[int | None, int] = {old: new for new, old in enumerate([0, *kept])}
    copies = [
        replace(word, head=new_number[word.head], entity=None, graph=None, notes=None, misc=None)
        for word in map(words.__getitem__, kept)
    ]
    if words[1].form[0].isupper():
        copies[0].form = copies[0].form[0].upper() + copies[0].form[1:]
    return copies
