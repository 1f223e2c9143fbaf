"""The ``lbag_parser`` component."""

from collections.abc import Callable

import numpy as np
from spacy.language import Language
from thinc.api import Model

from ..adapters.annotations import write_trees
from ..adapters.layout import WordLayout
from ..training.tasks import Parsing
from .head import HeadPipe, default_config


class Parser(HeadPipe):
    """Gives each sentence a single-root tree, in ``token.head`` and ``token.dep_``."""

    task = Parsing()

    def write(self, layout: WordLayout, answers: np.ndarray, label_ids: np.ndarray) -> None:
        write_trees(layout, answers[:, 0], label_ids[answers[:, 1]])


@Language.factory(
    "lbag_parser",
    assigns=["token.head", "token.dep", "token.is_sent_start", "doc.sents"],
    default_config=default_config("spacy_lbag.Parser.v1", "spacy_lbag.parser_scorer.v1"),
    default_score_weights={"dep_uas": 0.0, "dep_las": 1.0},
)
def make_parser(nlp: Language, name: str, model: Model, scorer: Callable | None) -> Parser:
    return Parser(nlp.vocab, model, name, scorer)
