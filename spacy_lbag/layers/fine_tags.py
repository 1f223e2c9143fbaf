"""A treebank's own tags, XPOS: the ``lbag_fine_tagger`` component.

It is spaCy's ``tagger`` in all but prediction. With a thousand labels that takes as long as our
encoder, and holds every token's score for every label at once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.pipeline import Tagger
from spacy.tokens import Doc
from thinc.api import Model, Optimizer

from ..aliases import moved_names
from ..corpus.sentence import Word
from ..models.listener import require_states
from ..pipeline.batches import BoundedBatches
from ..pipeline.checksums import Checksummed
from ..pipeline.layer import Column, Layer
from ..runtime.threads import CHUNK_WORDS, in_threads

__getattr__ = moved_names(__name__)

STOCK_CONFIG = {
    "model": {
        "@architectures": "spacy.Tagger.v2",
        "tok2vec": {"@architectures": "spacy_lbag.Listener.v1"},
    },
    "overwrite": True,
}


class FineTagger(BoundedBatches, Checksummed, Tagger):
    _weight: Any = None
    _scores: Any = None

    def predict(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        softmax = self.model.get_ref("softmax") if self.model.has_ref("softmax") else None
        require_states(self.model, docs, softmax and softmax.maybe_get_dim("nI"))
        if softmax is None or softmax.ops.device_type != "cpu" or not any(map(len, docs)):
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
    return FineTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer)


LAYER = Layer(
    component="fine_tagger",
    factories=("lbag_fine_tagger", "tagger"),
    rank=10,
    columns=(Column("xpos", "xpos", "token.tag", {"xpos": "tag_acc"}),),
    word_with=lambda label: None if label == "_SP" else Word("", xpos=label),
)
