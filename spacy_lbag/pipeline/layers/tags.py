"""Parts of speech: the ``lbag_tagger`` component."""

from collections.abc import Callable

import numpy as np
from spacy.language import Language
from thinc.api import Model

from ...doc.annotations import write_tags
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...training.tasks import Tagging
from ..head import HeadPipe, default_config
from ..layer import Column, Layer


class Tagger(HeadPipe):
    """A component that predicts the UPOS column, into ``token.pos_`` and ``token.tag_``."""

    task = Tagging()
    probability_kinds = ("tag",)

    def write(self, layout: WordLayout, predictions: np.ndarray, label_ids: np.ndarray) -> None:
        write_tags(layout, label_ids[predictions[:, 0]])


@Language.factory(
    "lbag_tagger",
    assigns=["token.pos", "token.tag"],
    default_config=default_config("spacy_lbag.Tagger.v1", "spacy_lbag.tagger_scorer.v1"),
    default_score_weights={"pos_acc": 1.0},
)
def make_tagger(
    nlp: Language, name: str, model: Model, scorer: Callable | None, probabilities: bool
) -> Tagger:
    declare_plugin(nlp)
    return Tagger(nlp.vocab, model, name, scorer, probabilities=probabilities)


LAYER = Layer(
    component="tagger",
    factories=("lbag_tagger",),
    rank=30,
    columns=(Column("upos", "upos", "token.pos", {"upos": "pos_acc"}, ("tag",)),),
    is_optional=False,
)
