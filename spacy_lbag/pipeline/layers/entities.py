"""Named entities: the ``lbag_ner`` component."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.language import Language
from spacy.training import Example
from thinc.api import Model

from ...corpus.entities import Entity, entities_of
from ...corpus.sentence import Sentence, Word
from ...doc.annotations import stored_column
from ...doc.conversion import marked_types_at, sentences_of
from ...doc.entities import preset_entity_words, write_entities
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...runtime.entities import OUTSIDE, entities_in, entity_tag
from ...runtime.structures import UNKNOWN
from ...training.tasks import targets_of
from ..head import HeadPipe, default_config
from ..layer import Column, Layer


class EntityRecognition:
    """The task of NER. A word's target is two BILUO tags, either of which counts as right.

    The two differ where an entity may go on into an untagged word.
    """

    column = "entity"

    def labels(self, words: Iterable[Word]) -> list[str]:
        return sorted({word.entity[2:] for word in words if word.entity and word.entity != "O"})

    def answer(self, word: Word, label_ids: Mapping[str | None, int]) -> tuple[int, ...]:
        if word.entity == "O":
            return OUTSIDE, OUTSIDE
        if word.entity is None or word.entity[2:] not in label_ids:
            return UNKNOWN, UNKNOWN
        prefix, label = word.entity[0], label_ids[word.entity[2:]]
        other = {"U": "B", "L": "I"}[prefix] if word.may_continue else prefix
        return entity_tag(label, "BILU".index(prefix)), entity_tag(label, "BILU".index(other))


class EntityRecognizer(HeadPipe):
    """A component that adds entities to ``doc.ents``, around any that are there already."""

    task = EntityRecognition()
    probability_kinds = ("ent",)
    adds_labels = True
    is_asked_for_probabilities = False
    """Whether a later component, such as that for nested entities, needs the probabilities."""

    @property
    def wants_best_only(self) -> bool:
        return not (self.probabilities or self.is_asked_for_probabilities)

    def constraints(self, layouts: list[WordLayout]) -> np.ndarray | None:
        if not any(
            layout.doc.to_array(ENT_IOB).any() or stored_column(layout, "entities")
            for layout in layouts
        ):
            return None
        return np.concatenate([self._given_tags(layout) for layout in layouts])

    def _given_tags(self, layout: WordLayout) -> np.ndarray:
        is_preset = preset_entity_words(layout)[:, None]
        is_binding = stored_column(layout, "entities") is not None
        if not is_preset.any() and not is_binding:
            return np.full((len(layout), 2), UNKNOWN)
        targets = targets_of(self.task, self.labels, sentences_of(layout))
        # The model sees no entity where it lacks the label, or the span crosses sentences.
        targets = np.where(is_preset & (targets == UNKNOWN), OUTSIDE, targets)
        return np.where(is_preset | is_binding, targets, UNKNOWN)

    def find_fault(self, sentence: Sentence) -> tuple[int, str] | None:
        tags = [word.entity or "O" for word in sentence.words]
        for start, end, label in entities_of(tags):
            if label not in self.labels and (tags[start][0] in "IL" or tags[end - 1][0] in "BI"):
                return start, f"cannot complete this entity: the model lacks the type {label}"
        return None

    def write(self, layout: WordLayout, predictions: np.ndarray, label_ids: np.ndarray) -> None:
        labels = self.labels
        spans = entities_in(predictions[:, 0])
        write_entities(layout, (Entity(start, end, labels[label]) for start, end, label in spans))

    def score(self, examples: Iterable[Example], **options: Any) -> Any:
        return super().score(map(_without_unmarked_types, examples), **options)


def _without_unmarked_types(example: Example) -> Example:
    """Leave out the predicted entities that a reference neither has nor rules out.

    ``convert`` writes a Doc for each sentence, so a Doc's first sentence speaks for it.
    """
    if (marked := marked_types_at(example.reference, 0)) is None:
        return example
    judged = marked | {entity.label_ for entity in example.reference.ents}
    predicted = example.predicted.copy()
    predicted.ents = [entity for entity in predicted.ents if entity.label_ in judged]
    return Example(predicted, example.reference)


@Language.factory(
    "lbag_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config=default_config("spacy_lbag.EntityRecognizer.v1", "spacy.ner_scorer.v1"),
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_entity_recognizer(
    nlp: Language, name: str, model: Model, scorer: Callable | None, probabilities: bool
) -> EntityRecognizer:
    declare_plugin(nlp)
    return EntityRecognizer(nlp.vocab, model, name, scorer, probabilities=probabilities)


_SCORES = {name: name for name in ("ents_p", "ents_r", "ents_f")}
LAYER = Layer(
    component="ner",
    factories=("lbag_ner",),
    rank=60,
    columns=(Column("ner", "entity", "doc.ents", _SCORES, ("ent",)),),
    kind="entities",
    is_optional=False,
    word_with=lambda label: Word("", entity=f"U-{label}"),
)
