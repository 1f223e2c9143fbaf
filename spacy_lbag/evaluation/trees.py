"""Scoring a system's words, tags and arcs against a treebank's, by the CoNLL 2018 rules."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import compress, product

import numpy as np

from ..corpus.sentence import Word, arcs_of, without_subtype
from .alignment import ROOT, Annotation, Span, align
from .protocol import CONLL_2018, LabelScore, Protocol, Tally, label_scores

_UNIVERSAL_FEATURES = re.compile(
    r"(?:PronType|NumType|Poss|Reflex|Foreign|Abbr|Gender|Animacy|Number|Case|Definite|Degree"
    r"|VerbForm|Mood|Tense|Aspect|Voice|Evident|Polarity|Person|Polite)="
)
# Up to this share of the words may lie in sentences with a blank column, as lone symbols do.
_BLANK_BY_CHANCE = 0.25
_FUNCTION_RELATIONS = frozenset(["aux", "case", "cc", "clf", "cop", "det", "mark"])
_CONTENT_RELATIONS = frozenset(
    [
        *("nsubj", "obj", "iobj", "csubj", "ccomp", "xcomp"),
        *("obl", "vocative", "expl", "dislocated", "advcl", "advmod", "discourse"),
        *("nmod", "appos", "nummod", "acl", "amod", "conj", "fixed", "flat", "compound"),
        *("list", "parataxis", "orphan", "goeswith", "reparandum", "root", "dep"),
    ]
)


class TreeMatches:
    """The words, tags and arcs that a system got right, as masks of shape ``(gold words,)``.

    A blank gold UPOS, head or relation is not scored, and nor is a column that the gold lacks.
    Otherwise any lemma matches a blank one.

    pairs:
        Each gold word's system word, where it has one.
    heads, relations:
        The system's head and relation for each gold word, or None. Heads index the gold words.
    notes:
        The keys of the MISC attributes to score as well.
    """

    def __init__(
        self,
        gold: Annotation,
        system: Annotation,
        protocol: Protocol = CONLL_2018,
        notes: Sequence[str] = (),
    ):
        self.gold, self.system, self.protocol, self.misc_keys = gold, system, protocol, notes
        self.pairs = align(gold, system)
        self._lefts, self._rights = np.array([*self.pairs.items()], int).reshape(-1, 2).T
        in_gold: dict[int | None, int] = {right: left for left, right in self.pairs.items()}
        in_gold[ROOT] = ROOT
        self.heads: list[int | None] = [None] * len(gold.words)
        self.relations: list[str | None] = [None] * len(gold.words)
        for left, right in self.pairs.items():
            self.heads[left] = in_gold.get(system.heads[right])
            self.relations[left] = protocol.relation(system.words[right])
        self.gold_relations = list(map(protocol.relation, gold.words))

        self.is_left_out = _mask(gold, protocol.leaves_out)
        self.has_tag = _mask(gold, lambda word: word.upos is not None)
        self.has_head = _mask(gold, lambda word: word.head is not None) & ~self.is_left_out
        self.has_arc = self.has_head & _mask(gold, lambda word: word.relation is not None)
        self.is_tagged = self.has_tag & self._where(lambda right, found: right.upos == found.upos)
        self.is_attached = self.has_head & _equal(gold.heads, self.heads)
        self.is_labelled = (
            self.has_arc & self.is_attached & _equal(self.gold_relations, self.relations)
        )

    @property
    def protocol_name(self) -> str:
        return str(self.protocol)

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """The counts of ``protocol.TREE_METRICS``, of any graphs, and of the MISC attributes."""
        gold, system, labelled = self.gold, self.system, self.is_labelled
        gives_xpos = _annotated(gold, lambda word: word.xpos, is_for_every_word=True)
        gives_lemma = _annotated(gold, lambda word: word.lemma, is_for_every_word=True)
        gives_features = _annotated(gold, lambda word: _core(word.features))
        has_xpos = self._where(lambda right, found: right.xpos == found.xpos)
        has_features = self._where(
            lambda right, found: _core(right.features) == _core(found.features)
        )
        has_lemma = self._where(lambda right, found: right.lemma in (None, found.lemma))
        has_morphology = (has_features | ~gives_features) & self._where(
            lambda right, found: right.upos in (None, found.upos)
        )
        is_content, found_content = (
            _mask(side, lambda word: word.universal_relation in _CONTENT_RELATIONS)
            for side in (gold, system)
        )

        def over_content(is_right: np.ndarray, is_scored: np.ndarray) -> Tally:
            return self._f_score(
                is_right, is_scored & is_content, self._found(is_scored) & found_content
            )

        gives_morphology = gives_features | _annotated(gold, lambda word: word.upos)
        return {
            "tokens": self._over_spans(gold.token_spans, system.token_spans),
            "words": self._over_words(self._where(lambda right, found: True)),
            "sentences": self._over_spans(gold.sentence_spans, system.sentence_spans),
            "upos": self._over_words(self.is_tagged, self.has_tag),
            "xpos": self._over_words(has_xpos, gives_xpos),
            "ufeats": self._over_words(has_features, gives_features),
            "lemmas": self._over_words(has_lemma, gives_lemma),
            "uas": self._over_words(self.is_attached, self.has_head),
            "las": self._over_words(labelled, self.has_arc),
            "clas": over_content(labelled, self.has_arc),
            "mlas": over_content(
                labelled & self._with_function_words(has_morphology),
                self.has_arc & gives_morphology,
            ),
            "blex": over_content(labelled & has_lemma, self.has_arc & gives_lemma),
            "ucm": self._complete(self.is_attached, self.has_head),
            "lcm": self._complete(labelled, self.has_arc),
            **(self._over_graphs() if any(word.graph for word in gold.words) else {}),
            **{key: self._over_misc(key) for key in self.misc_keys},
        }

    def _over_graphs(self) -> dict[str, Tally]:
        """Count enhanced arcs as UD's scorer does: none from empty nodes, and any pair matches."""
        expected, found = map(_graph_arcs, (self.gold, self.system))
        in_system, count = {**self.pairs, ROOT: ROOT}, self.gold.count_by_sentence
        total = count(np.arange(len(expected)).repeat([*map(len, expected)]))
        total += count(self._gold_word_at.repeat([*map(len, found)]))
        right: dict[str, list[int]] = {"elas": [], "eulas": []}
        for left, word in self.pairs.items():
            for (head, label), (other, found_label) in product(expected[left], found[word]):
                if in_system.get(head) == other and _plain_path(label) == _plain_path(found_label):
                    right["eulas"].append(left)
                    if label == found_label:
                        right["elas"].append(left)
        return {
            name: Tally(2 * count(np.array(words, int)), total) for name, words in right.items()
        }

    def _over_misc(self, key: str) -> Tally:
        is_given = _mask(self.gold, lambda word: word.get(key) is not None)
        is_right = self._where(lambda right, found: right.get(key) == found.get(key))
        return self._over_words(is_right & is_given, is_given)

    def labels(self) -> dict[str, dict[str, LabelScore]]:
        """Score each UPOS, and each relation together with its head."""
        tags = [word.upos for word in self.gold.words]
        found_tags = compress((word.upos for word in self.system.words), self._found(self.has_tag))
        found = compress(map(self.protocol.relation, self.system.words), self._found(self.has_arc))
        right, expected = (
            compress(self.gold_relations, mask) for mask in (self.is_labelled, self.has_arc)
        )
        return {
            "upos": label_scores(compress(tags, self.is_tagged), tags, found_tags),
            "relations": label_scores(right, expected, found),
        }

    def _where(self, is_match: Callable[[Word, Word], bool]) -> np.ndarray:
        """Return a mask of the gold words that are aligned with a system word, and match it."""
        gold, system = self.gold.words, self.system.words
        mask = np.zeros(len(gold), bool)
        mask[self._lefts] = [
            is_match(gold[left], system[right]) for left, right in self.pairs.items()
        ]
        return mask

    def _with_function_words(self, is_right: np.ndarray) -> np.ndarray:
        """Keep the words that have just their gold function words, each of them right too."""
        expected = _function_words(self.gold, self.has_arc)
        found = _function_words(self.system, self._found(self.has_arc))
        is_whole, result = (is_right & self.is_labelled).tolist(), is_right.copy()
        for left, right in self.pairs.items():
            children = expected.get(left, ())
            if len(children) != len(found.get(right, ())) or not all(
                is_whole[child] for child in children
            ):
                result[left] = False
        return result

    def _found(self, is_scored: np.ndarray) -> np.ndarray:
        """Return the ``(system words,)`` that count. One without a gold word goes by its place."""
        is_sentence_scored = self.gold.count_by_sentence(is_scored)[self.gold.sentence_of] > 0
        mask = (is_scored | (is_sentence_scored & ~self.is_left_out))[self._gold_word_at]
        mask[self._rights] = is_scored[self._lefts]
        return mask

    @cached_property
    def _gold_word_at(self) -> np.ndarray:
        return self.gold.words_at([start for start, _ in self.system.word_spans])

    def _over_words(self, is_right: np.ndarray, is_scored: np.ndarray | None = None) -> Tally:
        is_scored = np.ones_like(is_right) if is_scored is None else is_scored
        return self._f_score(is_right, is_scored, self._found(is_scored))

    def _f_score(self, is_right: np.ndarray, is_scored: np.ndarray, is_found: np.ndarray) -> Tally:
        count = self.gold.count_by_sentence
        total = count(is_scored) + count(self._gold_word_at[is_found])
        return Tally(2 * count(is_right & is_scored), total)

    def _over_spans(self, expected: Sequence[Span], found: Sequence[Span]) -> Tally:
        count = self.gold.count_spans
        return Tally(2 * count(set(expected) & set(found)), count(expected) + count(found))

    def _complete(self, is_right: np.ndarray, is_scored: np.ndarray) -> Tally:
        """Count the sentences that are wholly right. One with a blank in the gold is not scored."""
        count = self.gold.count_by_sentence
        is_complete = count(~is_scored & ~self.is_left_out) == 0
        return Tally((is_complete & (count(is_scored & ~is_right) == 0)) * 1, is_complete * 1)


def _graph_arcs(annotation: Annotation) -> list[list[tuple[int, str]]]:
    return [
        [(words.start + head - 1 if head else ROOT, label) for head, label in arcs_of(word)]
        for words in annotation.sentence_words
        for word in annotation.words[words.start : words.stop]
    ]


def _plain_path(label: str) -> list[str | None]:
    return [*map(without_subtype, label.split(">"))]


def _mask(annotation: Annotation, holds: Callable[[Word], bool]) -> np.ndarray:
    return np.fromiter(map(holds, annotation.words), bool, len(annotation.words))


def _annotated(
    gold: Annotation, value: Callable[[Word], object], *, is_for_every_word: bool = False
) -> np.ndarray:
    """Return the ``(gold words,)`` that lie where the gold has a column.

    It lacks one for a language in which no word has a value. If every word should have one, it
    also lacks it for the sentences without any, unless these are so few as to be chance.
    """
    has_value = gold.count_by_sentence(_mask(gold, lambda word: bool(value(word)))) > 0
    languages = [sentence.language for sentence in gold.sentences]
    annotated_languages = set(compress(languages, has_value))
    by_sentence = has_value[gold.sentence_of]
    if is_for_every_word and (~by_sentence).sum() > _BLANK_BY_CHANCE * len(by_sentence):
        return by_sentence
    is_annotated = np.array([language in annotated_languages for language in languages], bool)
    return is_annotated[gold.sentence_of]


def _equal(first: Sequence, second: Sequence) -> np.ndarray:
    return np.array(first, object) == np.array(second, object)


def _function_words(annotation: Annotation, is_scored: np.ndarray) -> dict[int | None, list[int]]:
    children = defaultdict(list)
    for index, (word, head) in enumerate(zip(annotation.words, annotation.heads, strict=True)):
        if word.universal_relation in _FUNCTION_RELATIONS and is_scored[index]:
            children[head].append(index)
    return children


@lru_cache(10_000)
def _core(features: str | None) -> frozenset[str]:
    """Return the features that count: those that are not particular to a language."""
    return frozenset(filter(_UNIVERSAL_FEATURES.match, (features or "").split("|")))
