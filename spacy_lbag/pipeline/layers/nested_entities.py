"""Entities inside entities: the ``lbag_inner_ner`` component.

The recogniser before it finds the outermost. This one tags the levels below, and lists them all.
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
    """A word whose outermost entity is known has no inner one, unless it says so."""

    column = INNER

    def labels(self, words: Iterable[Word]) -> list[str]:
        found = {word.get(INNER) for word in words} - {None, "O"}
        return ["O", *sorted(found)] if found else []

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        return (label_ids.get(word.get(INNER) or (word.entity and "O"), UNKNOWN),)


class InnerRecognizer(HeadPipe):
    """Sets ``doc.spans[spans_key]`` to the entities of all levels, each with its ``ent_prob``.

    The group's ``attrs["scores"]`` has them too, as under spaCy's ``spancat``.
    """

    task = InnerTagging()
    probability_kinds = ("inner",)
    spans_key = SPANS_KEY

    @property
    def wants_plain_answers(self) -> bool:
        return False

    def set_annotations(self, docs: Iterable[Doc], predictions: tuple[list, Results]) -> None:
        docs, (layouts, results) = list(docs), predictions
        shown = results if self.probabilities else {"answers": results.get("answers")}
        super().set_annotations(docs, (layouts, results and shown))  # type: ignore[arg-type]
        ends = np.cumsum([0, *map(len, layouts)]).tolist()
        for doc, (start, end) in zip(docs, pairwise(ends), strict=True):
            self._list_spans(WordLayout.of(doc), results.get("inner", np.zeros(0))[start:end])

    def score(self, examples: Iterable[Example], **options: Any) -> Any:
        return super().score(examples, **{"spans_key": self.spans_key, **options})

    def write(self, layout: WordLayout, answers: np.ndarray, label_ids: np.ndarray) -> None:
        """Only what lies in an entity counts, and is then spelt as well-formed tags."""
        labels, words = self.labels, [Word("") for _ in range(len(layout))]
        outer = read_entities(layout)
        inner = []
        for first, stop in pairwise([0, *layout.lengths.cumsum().tolist()]):
            for start, end, label in entities_in_notes(
                [labels[at] for at in answers[first:stop, 0]]
            ):
                own = Entity(first + start, first + end, label)
                if any(
                    overlap(own, each) and own.end - own.start <= each.end - each.start
                    for each in outer
                ):
                    inner.append(own)
        set_entities(words, outer + inner)
        write_notes(layout, INNER, [word.get(INNER) or "O" for word in words])

    def _list_spans(self, layout: WordLayout, by_word: np.ndarray) -> None:
        doc, spans = layout.doc, [*layout.doc.ents]
        # An entity that a rule has set is certain.
        scores = [1.0 if each._.ent_prob is None else each._.ent_prob for each in spans]
        for entity, span in inner_spans(layout):
            spans.append(span)
            scores.append(float(by_word[entity.start : entity.end].min()))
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
