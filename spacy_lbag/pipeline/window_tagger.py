"""Parts of speech without an encoder: the ``lbag_window_tagger`` component."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.sentence import Sentence
from ..doc.annotations import write_tags
from ..doc.layout import WordLayout
from ..doc.packages import declare_plugin
from ..text.tags import WindowTagger
from .base import LexicalPipe


class InputTagger(LexicalPipe):
    """A tagger that sets ``token.pos_`` from nearby words, for an encoder that reads tags."""

    def __call__(self, doc: Doc) -> Doc:
        layout = WordLayout(doc)
        tags = self.classifier.tag(layout.sentences())
        write_tags(layout, np.array(list(map(doc.vocab.strings.add, tags)), np.uint64))
        return doc

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        self.classifier.learn(sentences)


@Language.factory(
    "lbag_window_tagger",
    assigns=["token.pos", "token.tag"],
    default_config={"scorer": {"@scorers": "spacy_lbag.tagger_scorer.v1"}},
    default_score_weights={"pos_acc": 0.0},
)
def make_window_tagger(nlp: Language, name: str, scorer: Callable | None) -> InputTagger:
    declare_plugin(nlp)
    return InputTagger(name, WindowTagger(), scorer)
