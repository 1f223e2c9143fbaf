"""The ``lbag_window_tagger`` component."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..adapters.annotations import write_tags
from ..adapters.layout import WordLayout
from ..adapters.packages import declare_plugin
from ..corpus.sentence import Sentence
from ..lexical.tags import WindowTagger
from .lexical import LexicalPipe


class InputTagger(LexicalPipe):
    """Sets ``token.pos_`` without an encoder, for an encoder that reads it."""

    def __call__(self, doc: Doc) -> Doc:
        layout = WordLayout(doc)
        tags = self.chooser.tag(layout.sentences())
        write_tags(layout, np.array(list(map(doc.vocab.strings.add, tags)), np.uint64))
        return doc

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        self.chooser.learn(sentences)


@Language.factory(
    "lbag_window_tagger",
    assigns=["token.pos", "token.tag"],
    default_config={"scorer": {"@scorers": "spacy_lbag.tagger_scorer.v1"}},
    default_score_weights={"pos_acc": 0.0},
)
def make_window_tagger(nlp: Language, name: str, scorer: Callable | None) -> InputTagger:
    declare_plugin(nlp)
    return InputTagger(name, WindowTagger(), scorer)
