"""A treebank's own tags, XPOS: the ``lbag_fine_tagger`` component.

It is spaCy's ``tagger`` in all but prediction. With a thousand labels that takes as long as our
encoder, and holds every token's score for every label at once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import IS_SPACE, TAG
from spacy.language import Language
from spacy.pipeline import Tagger
from spacy.tokens import Doc
from thinc.api import Model, Optimizer, to_numpy

from ..adapters.columns import write_columns
from ..adapters.layout import WordLayout
from ..aliases import moved_names
from ..corpus.sentence import Sentence, Word
from ..models.listener import require_states
from ..pipeline.batches import BoundedBatches
from ..pipeline.checksums import Checksummed
from ..pipeline.languages import KnowsLanguages, labels_by_language
from ..pipeline.layer import Column, Layer
from ..runtime.structures import log_sum_exp
from ..runtime.threads import CHUNK_WORDS, in_threads
from ..training.tasks import Tagging

__getattr__ = moved_names(__name__)

_WHITESPACE = "_SP"
STOCK_CONFIG = {
    "model": {
        "@architectures": "spacy.Tagger.v2",
        "tok2vec": {"@architectures": "spacy_lbag.Listener.v1"},
    },
    "overwrite": True,
}


class FineTagger(KnowsLanguages, BoundedBatches, Checksummed, Tagger):
    """Among several languages, a word gets one of its own language's tags, or none."""

    estimated_kind = "xpos"
    _weight: Any = None
    _scores: Any = None

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        self.cfg["languages"] = labels_by_language(
            sentences, Tagging("xpos"), self.cfg.get("languages")
        )

    def predict(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        softmax = self.model.get_ref("softmax") if self.model.has_ref("softmax") else None
        require_states(self.model, docs, softmax and softmax.maybe_get_dim("nI"))
        if softmax is None or not any(map(len, docs)):
            return super().predict(docs)
        if self.cfg.get("languages"):
            return self._predict_by_language(docs, softmax)
        if softmax.ops.device_type != "cpu":
            return super().predict(docs)
        if self._weight is not (weight := softmax.get_param("W")):
            from ..runtime.linear import Linear

            self._scores, self._weight = Linear(weight, softmax.get_param("b")), weight
        vectors = self.model.get_ref("tok2vec").predict(docs)
        states = np.concatenate([rows for rows in vectors if len(rows)])
        chunks = [states[at : at + CHUNK_WORDS] for at in range(0, len(states), CHUNK_WORDS)]
        best: np.ndarray = np.concatenate(
            in_threads(lambda own: self._scores(own).argmax(1), chunks)
        )
        return np.split(best, np.cumsum([len(doc) for doc in docs[:-1]], dtype=np.int64))

    def _predict_by_language(self, docs: Sequence[Doc], softmax: Model) -> list[np.ndarray]:
        """Whitespace, and a word whose language has no tags, get the first label."""
        vectors = self.model.get_ref("tok2vec").predict(docs)
        states = np.concatenate([to_numpy(rows) for rows in vectors if len(rows)])
        languages = np.array([language for doc in docs for language in self.languages_of(doc)])
        weight, bias = (to_numpy(softmax.get_param(name)) for name in "Wb")
        best, ids = (
            np.zeros(len(states), np.int64),
            {label: at for at, label in enumerate(self.labels)},
        )
        for language in np.unique(languages).tolist():
            if own := [
                ids[label] for label in self.cfg["languages"].get(language, ()) if label in ids
            ]:
                from ..runtime.linear import Linear

                (rows,) = ((languages == language) & states.any(1)).nonzero()
                best[rows] = np.array(own)[Linear(weight[own], bias[own])(states[rows]).argmax(1)]
        return np.split(best, np.cumsum([len(doc) for doc in docs[:-1]], dtype=np.int64))

    def set_annotations(self, docs: Sequence[Doc], batch_tag_ids: Sequence[Any]) -> None:
        super().set_annotations(docs, batch_tag_ids)
        for doc in docs if self.cfg.get("languages") else ():
            tags, is_space = doc.to_array([TAG, IS_SPACE]).T
            if (is_tagless := (tags == doc.vocab.strings[_WHITESPACE]) & (is_space == 0)).any():
                write_columns(doc, {TAG: tags * ~is_tagless})

    def estimates(self, layout: WordLayout) -> dict[str, list[float]]:
        """Return each word's uncalibrated probability. One that got no tag of its own has 1."""
        doc, softmax = layout.doc, self.model.get_ref("softmax")
        states = to_numpy(self.model.get_ref("tok2vec").predict([doc])[0])[layout.tokens]
        scores = states @ to_numpy(softmax.get_param("W")).T + to_numpy(softmax.get_param("b"))
        best = np.exp(scores.max(1) - log_sum_exp(scores))
        if languages := self.cfg.get("languages"):
            has_tags = np.array([bool(languages.get(each)) for each in self.languages_of(doc)])
            best = np.where(has_tags[layout.tokens], best, 1)
        return {self.estimated_kind: best.tolist()}

    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)
        self._weight = None  # An optimizer changes the matrix in place.


@Language.factory(
    "lbag_fine_tagger",
    assigns=["token.tag"],
    default_config={**STOCK_CONFIG, "scorer": {"@scorers": "spacy.tagger_scorer.v1"}},
    default_score_weights={"tag_acc": 1.0},
)
def make_fine_tagger(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FineTagger:
    return FineTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer).in_pipeline(nlp)


LAYER = Layer(
    component="fine_tagger",
    factories=("lbag_fine_tagger", "tagger"),
    rank=10,
    columns=(Column("xpos", "xpos", "token.tag", {"xpos": "tag_acc"}, ("xpos",)),),
    word_with=lambda label: None if label == _WHITESPACE else Word("", xpos=label),
)
