"""Dependency trees: the ``lbag_parser`` component."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

import numpy as np
from spacy.attrs import DEP, HEAD
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model

from ...corpus.sentence import Sentence, Word, find_arc_fault
from ...doc.annotations import read_morphology, stored_column, write_trees
from ...doc.conversion import sentences_of
from ...doc.extensions import follow_head_words
from ...doc.layout import WordLayout
from ...doc.noun_chunks import are_universal, noun_chunks
from ...doc.packages import declare_plugin
from ...errors import InputError
from ...runtime.structures import LOSSES, UNKNOWN, crossing
from ...runtime.trees import DECODERS, ROOT_LABEL, Objective, TreePrediction
from ...runtime.valid_trees import Rules, kind_of, valid_answers
from ...training.tasks import targets_of, words_of
from ..head import HeadPipe, Results, default_config
from ..layer import Column, Layer
from ..models.shim import head_shim

logger = logging.getLogger(__name__)

GIVEN_TAGS = "given_tags"
"""The name of a stored column of UPOS and features that will replace the predicted ones."""
MOST_TREES = 10_000
"""The limit on a sentence's n-best trees, which are all held in memory for a batch at a time."""
_rules = lru_cache(4)(Rules)


class Parsing:
    """The task of parsing. A word's target is its head and the number of its relation."""

    column = "relation"

    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({label for word in words if (label := _relation(word))})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        head = UNKNOWN if word.head is None else word.head
        return head, label_ids.get(_relation(word), UNKNOWN)


def _relation(word: Word) -> str | None:
    return ROOT_LABEL if word.head == 0 else word.relation


@dataclass(frozen=True)
class Parse:
    """A sentence's arcs as in CoNLL-U: heads count its words from 1, with 0 for the root.

    The probabilities are None where they were not asked for.
    """

    heads: list[int]
    relations: list[str]
    tree_prob: float | None = None
    head_probs: list[float] | None = None
    dep_probs: list[float] | None = None


class Parser(HeadPipe):
    """A component that gives each sentence a tree, in ``token.head`` and ``token.dep_``.

    Each tree has a single root.

    decoder:
        ``mst``, ``eisner``, ``mst_marginals``, ``eisner_marginals``, or ``valid`` for a tree that
        keeps the rules of Universal Dependencies. None follows the loss.
    keep:
        Whether arcs and labels that are on the Doc already stay.
    """

    task = Parsing()
    probability_kinds = ("head", "dep", "tree")

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        scorer: Callable | None,
        *,
        probabilities: bool = False,
        decoder: str | None = None,
        keep: bool = False,
    ) -> None:
        super().__init__(vocab, model, name, scorer, probabilities=probabilities)
        self.decoder = decoder
        self.keep = keep

    @property
    def decoder(self) -> str | None:
        return self._decoder

    @decoder.setter
    def decoder(self, name: str | None) -> None:
        if name == "greedy":
            raise InputError(
                "greedy decoding may give no tree, which a Doc cannot hold; "
                "`spacy-lbag annotate --decoder greedy` writes it to a file"
            )
        if name is not None and name not in DECODERS:
            raise InputError(f"the decoder must be one of {', '.join(DECODERS)}, not {name!r}")
        self._decoder = name

    @property
    def objective(self) -> Objective:
        settings = head_shim(self.model).settings
        return Objective(settings["loss"], settings["labelled"])

    @property
    def has_probabilities(self) -> bool:
        return self.objective.is_probabilistic or bool(self.temperatures)

    def nbest(self, docs: Iterable[Doc], count: int) -> list[list[Parse]]:
        """Return the likeliest trees of each sentence of the Docs, which stay as they are.

        The trees differ in their heads, and each has its best labels. A shared encoder must
        have run on the Docs.
        """
        if not 1 <= count <= MOST_TREES:
            raise InputError(f"the number of trees must be at least 1 and at most {MOST_TREES:,}")
        self.require_probabilities()

        def query(head: Any, *batch: Any) -> Results:
            prediction = self.prediction(head, *batch)
            results: Results = {}
            for rank, (trees, exists) in enumerate(prediction.alternatives(count)):
                of_rank = {"best": trees} | prediction.probabilities(trees, self.temperatures)
                of_rank["exists"] = exists[:, None].repeat(trees.shape[1], 1)
                results |= {f"{rank} {name}": values for name, values in of_rank.items()}
            return results

        layouts = [WordLayout.of(doc) for doc in docs]
        results = self.ask(layouts, query, self.constraints(layouts))
        names = "best", "exists", *self.probability_kinds
        sentences = _sentences_in(layouts)
        ranks = [
            self._parses(sentences, {name: results[f"{rank} {name}"] for name in names})
            for rank in range(len(results) // len(names))
        ]
        return [[parse for parse in parses if parse] for parses in zip(*ranks, strict=True)]

    def greedy(self, docs: Iterable[Doc]) -> list[Parse]:
        """Return each sentence's best head for every word, though they may form no tree."""

        def query(head: Any, *batch: Any) -> Results:
            prediction = self.prediction(head, *batch)
            return self.results(prediction, prediction.greedy())

        layouts = [WordLayout.of(doc) for doc in docs]
        results = self.ask(layouts, query, self.constraints(layouts))
        return [parse for parse in self._parses(_sentences_in(layouts), results) if parse]

    def _parses(
        self, sentences: list[Sentence], results: dict[str, np.ndarray]
    ) -> list[Parse | None]:
        """Split results by word into one parse for each sentence, or None where it has none."""
        parses: list[Parse | None] = []
        start, labels = 0, self.labels
        for sentence in sentences:
            rows = {
                name: values[start:][: len(sentence)].tolist() for name, values in results.items()
            }
            start += len(sentence)
            relations = [
                labels[label] if label < len(labels) else word.relation or ""
                for (_, label), word in zip(rows["best"], sentence.words, strict=True)
            ]
            heads = [head for head, _ in rows["best"]]
            probabilities = (rows["tree"][0], rows["head"], rows["dep"]) if "tree" in rows else ()
            exists = all(rows.get("exists", ()))
            parses.append(Parse(heads, relations, *probabilities) if exists else None)
        return parses

    def prediction(
        self, head: Any, states: Any, lengths: np.ndarray, given: np.ndarray | None
    ) -> TreePrediction:
        if given is None or given.shape[-1] == 2:
            return head.predict(states, lengths, given, self.decoder)
        arcs = given[..., :2] if (given[..., :2] != UNKNOWN).any() else None
        prediction = head.predict(states, lengths, arcs, self.decoder)
        prediction.mend = partial(valid_answers, _rules(self.labels), given[..., 2])
        return prediction

    def constraints(self, layouts: list[WordLayout]) -> np.ndarray | None:
        """Return the heads and relations to keep.

        For the decoder ``valid``, a third column has each word's kind under the rules of UD.
        """
        arcs = self._given_arcs(layouts)
        if self.decoder != "valid":
            return arcs
        kinds = np.array([kind for layout in layouts for kind in _kinds(layout)], np.int64)
        return np.column_stack([np.full((len(kinds), 2), UNKNOWN) if arcs is None else arcs, kinds])

    def _given_arcs(self, layouts: list[WordLayout]) -> np.ndarray | None:
        if not self.keep or not any(layout.doc.to_array([HEAD, DEP]).any() for layout in layouts):
            return None
        sentences = []
        for layout in layouts:
            doc_sentences = sentences_of(layout)
            _check_nothing_is_lost(layout, doc_sentences)
            sentences += doc_sentences
        for sentence in sentences:
            if fault := self.find_fault(sentence):
                raise InputError(f"cannot keep the arcs of {sentence.text[:60]!r}: {fault[1]}")
        targets = targets_of(self.task, self.labels, sentences)
        has_label = np.array([bool(word.relation) for word in words_of(sentences)], bool)
        # One number past the labels stands for a relation that the model lacks.
        targets[has_label & (targets[:, 1] == UNKNOWN), 1] = len(self.labels)
        return targets

    def find_fault(self, sentence: Sentence) -> tuple[int, str] | None:
        fault = find_arc_fault(sentence.words)
        if fault or not DECODERS[self.decoder or self.objective.default_decoder].projective:
            return fault
        if indices := _crossing_words(sentence):
            words = ", ".join(f"{index + 1} {sentence.words[index].form!r}" for index in indices)
            return indices[0], f"no projective tree has the arcs of {words} beside the others"
        return None

    def prepare_vocab(self) -> None:
        super().prepare_vocab()
        if are_universal(self.labels):
            self.vocab.get_noun_chunks = noun_chunks  # type: ignore[assignment]

    def report_on(self, sentences: Sequence[Sentence]) -> None:
        if LOSSES[self.objective.loss].projective:
            counts = [len(_crossing_words(sentence)) for sentence in sentences]
            logger.log(
                logging.WARNING if any(counts) else logging.INFO,
                "The projective loss treats %d crossing arcs, in %d of %d sentences, as unknown",
                sum(counts), np.count_nonzero(counts), len(counts),
            )  # fmt: skip

    def write(self, layout: WordLayout, predictions: np.ndarray, label_ids: np.ndarray) -> None:
        heads, labels = predictions.T
        relations = label_ids.take(labels, mode="clip")
        if self.keep and (labels == len(label_ids)).any():
            given = [word.relation or "" for word in words_of(sentences_of(layout))]
            given_ids = np.array([self.vocab.strings[label] for label in given], np.uint64)
            relations = np.where(labels == len(label_ids), given_ids, relations)
        write_trees(layout, heads, relations)
        follow_head_words(layout)
        # A sourced component has another vocabulary than the Docs that it is given.
        if self.vocab.get_noun_chunks is noun_chunks:
            layout.doc.noun_chunks_iterator = noun_chunks  # type: ignore[attr-defined]


def _crossing_words(sentence: Sentence) -> list[int]:
    """Return the indices of the fewest words whose arcs rule out a projective tree."""
    heads = np.array([[UNKNOWN, *(UNKNOWN if w.head is None else w.head for w in sentence.words)]])
    may_be_root = np.array([[True, *(word.may_be_root for word in sentence.words)]])
    return np.flatnonzero(crossing(heads, np.array([len(sentence)]), may_be_root)[0, 1:]).tolist()


def _check_nothing_is_lost(layout: WordLayout, sentences: list[Sentence]) -> None:
    """Raise if the sentences read from a Doc could not hold one of its arcs or labels."""
    doc = layout.doc
    for index, word in zip(layout.tokens.tolist(), words_of(sentences), strict=True):
        label = doc[index].dep_
        if word.head == 0 and label.lower() != ROOT_LABEL:
            raise InputError(f"cannot keep the label {label} of {word.form!r}: it must be the root")
    heads = np.arange(len(doc)) + doc.to_array(HEAD).view(np.int64)
    numbers = layout.starts.cumsum()
    for index in layout.tokens[(numbers != numbers[heads])[layout.tokens]].tolist():
        raise InputError(
            f"cannot keep the arc between {doc[index].text!r} and "
            f"{doc[int(heads[index])].text!r}: they are in different sentences"
        )


def _kinds(layout: WordLayout) -> Iterator[int]:
    """Yield each word's kind for the decoder ``valid``. Given tags overrule predicted ones."""
    tags, bundles = read_morphology(layout, ["upos", "features"]).values()
    given = stored_column(layout, GIVEN_TAGS) or repeat((None, None))
    for tag, features, (given_tag, given_features) in zip(tags, bundles, given, strict=False):
        yield kind_of(given_tag or tag, given_features or features)


def _sentences_in(layouts: list[WordLayout]) -> list[Sentence]:
    return [sentence for layout in layouts for sentence in sentences_of(layout)]


@Language.factory(
    "lbag_parser",
    assigns=["token.head", "token.dep", "token.is_sent_start", "doc.sents"],
    default_config={
        **default_config("spacy_lbag.Parser.v1", "spacy_lbag.parser_scorer.v1"),
        "decoder": None,
        "keep": False,
    },
    default_score_weights={"dep_uas": 0.0, "dep_las": 1.0},
)
def make_parser(
    nlp: Language,
    name: str,
    model: Model,
    scorer: Callable | None,
    probabilities: bool,
    decoder: str | None,
    keep: bool,
) -> Parser:
    declare_plugin(nlp)
    return Parser(
        nlp.vocab, model, name, scorer, probabilities=probabilities, decoder=decoder, keep=keep
    )


LAYER = Layer(
    component="parser",
    factories=("lbag_parser",),
    rank=50,
    columns=(
        Column("head", "head", "token.head", {"uas": "dep_uas"}, ("head", "tree")),
        Column("deprel", "relation", "token.dep", {"las": "dep_las"}, ("dep",)),
    ),
    is_optional=False,
    word_with=lambda label: Word("", head=1, relation=label),
)
