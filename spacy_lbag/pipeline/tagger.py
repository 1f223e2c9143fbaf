"""The ``lbag_tagger`` component."""

from collections.abc import Callable, Iterable

import numpy as np
from spacy.language import Language
from thinc.api import Model

from ..adapters.annotations import write_tags
from ..adapters.layout import WordLayout
from ..training.tasks import Tagging
from .head import HeadPipe, default_config

UPOS_FACTORIES = ("lbag_tagger", "lbag_window_tagger")


class Tagger(HeadPipe):
    """Predicts the treebank's UPOS column, into ``token.pos_`` and ``token.tag_``."""

    task = Tagging()
    probability_kinds = ("tag",)

    def write(self, layout: WordLayout, answers: np.ndarray, label_ids: np.ndarray) -> None:
        write_tags(layout, label_ids[answers[:, 0]])


def tag_columns(nlp: Language, names: Iterable[str]) -> set[str]:
    """Return which of ``upos``, ``xpos`` and ``features`` the named components predict."""
    columns = {"token.pos": "upos", "token.tag": "xpos", "token.morph": "features"}
    found = set()
    for name in names:
        # Our taggers' `tag` only stands in for a finer one.
        meta = nlp.get_pipe_meta(name)
        assigned = ["token.pos"] if meta.factory in UPOS_FACTORIES else meta.assigns
        found |= {columns[each] for each in assigned if each in columns}
    return found


@Language.factory(
    "lbag_tagger",
    assigns=["token.pos", "token.tag"],
    default_config=default_config("spacy_lbag.Tagger.v1", "spacy_lbag.tagger_scorer.v1"),
    default_score_weights={"pos_acc": 1.0},
)
def make_tagger(
    nlp: Language, name: str, model: Model, scorer: Callable | None, probabilities: bool
) -> Tagger:
    return Tagger(nlp.vocab, model, name, scorer, probabilities=probabilities)
