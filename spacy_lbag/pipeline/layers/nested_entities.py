"""Entities inside entities: the ``lbag_inner_ner`` component.

The recogniser before it finds the outermost entities. This component tags the levels below, and
lists the entities of all levels.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ...corpus.entities import Entity, entities_in_notes, overlap, set_entities
from ...corpus.sentence import INNER, Word
from ...doc.annotations import SPANS_KEY, inner_spans, reading_order, write_notes
from ...doc.entities import read_entities
from ...doc.extensions import add_token_kind
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...runtime.structures import UNKNOWN
from ..head import HeadPipe, Results, default_config
from ..layer import Column, Layer
from .entities import EntityRecognizer

add_token_kind("inner")


class InnerTagging:
    """The task of tagging inner entities. A word with an outer tag and no inner tag is ``O``."""

    column = INNER

    def labels(self, words: Iterable[Word]) -> list[str]:
        found = {word.get(INNER) for word in words} - {None, "O"}
        return ["O", *sorted(found)] if found else []

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        return (label_ids.get(word.get(INNER) or (word.entity and "O"), UNKNOWN),)


class InnerRecognizer(HeadPipe):
    """A component that sets ``doc.spans[spans_key]`` to the entities of all levels.

    Each span has an ``ent_prob``. The group's ``attrs["scores"]`` has the same numbers, as under
    spaCy's ``spancat``.
    """

    task = InnerTagging()
    probability_kinds = ("inner",)
    spans_key = SPANS_KEY

    @property
    def wants_best_only(self) -> bool:
        return False

    def set_annotations(self, docs: Iterable[Doc], predictions: tuple[list, Results]) -> None:
        docs, (layouts, results) = list(docs), predictions
        shown = results if self.probabilities or not results else {"best": results["best"]}
        super().set_annotations(docs, (layouts, shown))
        ends = np.cumsum([0, *map(len, layouts)]).tolist()
        for doc, (start, end) in zip(docs, pairwise(ends), strict=True):
            self._list_spans(WordLayout.of(doc), results.get("inner", np.zeros(0))[start:end])

    def score(self, examples: Iterable[Example], **options: Any) -> Any:
        return super().score(examples, **{"spans_key": self.spans_key, **options})

    def write(self, layout: WordLayout, predictions: np.ndarray, label_ids: np.ndarray) -> None:
        """Keep the predicted entities that lie in an outer one, and write them as valid tags."""
        labels, words = self.labels, [Word("") for _ in range(len(layout))]
        outer = read_entities(layout)
        inner = []
        for first, stop in pairwise([0, *layout.lengths.cumsum().tolist()]):
            tags = [labels[number] for number in predictions[first:stop, 0]]
            for start, end, label in entities_in_notes(tags):
                entity = Entity(first + start, first + end, label)
                if any(
                    overlap(entity, parent)
                    and entity.end - entity.start <= parent.end - parent.start
                    for parent in outer
                ):
                    inner.append(entity)
        set_entities(words, outer + inner)
        write_notes(layout, INNER, [word.get(INNER) or "O" for word in words])

    def _list_spans(self, layout: WordLayout, word_probabilities: np.ndarray) -> None:
        doc, spans = layout.doc, [*layout.doc.ents]
        # An entity that a rule has set is certain.
        scores = [1.0 if span._.ent_prob is None else span._.ent_prob for span in spans]
        for entity, span in inner_spans(layout):
            spans.append(span)
            scores.append(float(word_probabilities[entity.start : entity.end].min()))
            span._.ent_prob = scores[-1]
        order = sorted(range(len(spans)), key=lambda at: reading_order(spans[at]))
        doc.spans[self.spans_key] = [spans[at] for at in order]
        doc.spans[self.spans_key].attrs["scores"] = [scores[at] for at in order]


@Language.factory(
    "lbag_inner_ner",
    assigns=["doc.spans"],
    default_config={
        **default_config("spacy_lbag.Tagger.v1", "spacy.spancat_scorer.v1"),
        "spans_key": SPANS_KEY,
    },
)
def make_inner_recognizer(
    nlp: Language,
    name: str,
    model: Model,
    scorer: Callable | None,
    probabilities: bool,
    spans_key: str,
) -> InnerRecognizer:
    declare_plugin(nlp)
    pipe = InnerRecognizer(nlp.vocab, model, name, scorer, probabilities=probabilities)
    pipe.spans_key = spans_key
    for _, other in nlp.components:
        if isinstance(other, EntityRecognizer):
            other.is_asked_for_probabilities = True
    return pipe


_MODEL: dict[str, Any] = {
    "recurrent_depth": 1,
    "tok2vec": {"@architectures": "spacy_lbag.Listener.v1"},
}
LAYER = Layer(
    component="inner_ner",
    factories=("lbag_inner_ner",),
    rank=65,
    columns=(Column("inner", INNER, "doc.spans", {"spans_f": "spans_sc_f"}, ("inner",)),),
    kind="entities",
    config={"model": _MODEL},
)
