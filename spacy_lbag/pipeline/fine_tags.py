"""The ``lbag_fine_tagger`` and ``lbag_morphologizer`` components.

They are spaCy's ``tagger`` and ``morphologizer`` in all but prediction. With a thousand labels
those take as long as our encoder, and hold every token's score for every label at once.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.pipeline import Morphologizer, Tagger
from spacy.tokens import Doc
from thinc.api import Model, Optimizer

from ..inference import label_runner
from ..models.listener import require_states
from .checksums import Checksummed

_DEFAULTS = {
    "model": {
        "@architectures": "spacy.Tagger.v2",
        "tok2vec": {"@architectures": "spacy_lbag.Listener.v1"},
    },
    "overwrite": True,
}


class FineTagger(Checksummed, Tagger):
    _weight: Any = None
    _runner: Any = None

    def predict(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        softmax = self.model.get_ref("softmax") if self.model.has_ref("softmax") else None
        require_states(self.model, docs, softmax and softmax.maybe_get_dim("nI"))
        if softmax is None or softmax.ops.device_type != "cpu" or not any(map(len, docs)):
            return super().predict(docs)
        if self._weight is not (weight := softmax.get_param("W")):
            self._runner, self._weight = label_runner(weight, softmax.get_param("b")), weight
        states = self.model.get_ref("tok2vec").predict(docs)
        best = self._runner(np.concatenate([rows for rows in states if len(rows)]))
        return np.split(best, np.cumsum([len(doc) for doc in docs[:-1]], dtype=np.int64))

    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)
        self._weight = None  # An optimizer changes the matrix in place.


class FeatureTagger(FineTagger, Morphologizer):
    pass


@Language.factory(
    "lbag_fine_tagger",
    assigns=["token.tag"],
    default_config={**_DEFAULTS, "scorer": {"@scorers": "spacy.tagger_scorer.v1"}},
    default_score_weights={"tag_acc": 1.0},
)
def make_fine_tagger(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FineTagger:
    return FineTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer)


@Language.factory(
    "lbag_morphologizer",
    assigns=["token.morph", "token.pos"],
    default_config={**_DEFAULTS, "scorer": {"@scorers": "spacy.morphologizer_scorer.v1"}},
    default_score_weights={"pos_acc": 0.5, "morph_acc": 0.5, "morph_per_feat": None},
)
def make_morphologizer(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FeatureTagger:
    return FeatureTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer)
