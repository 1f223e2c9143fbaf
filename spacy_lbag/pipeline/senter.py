"""The ``lbag_senter`` component."""

from collections.abc import Callable, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..adapters.boundaries import sentence_starts, write_sentence_starts
from ..corpus.sentence import Sentence
from ..lexical.sentences import SentenceSplitter
from .lexical import LexicalPipe


class Senter(LexicalPipe):
    """Sets the sentence boundaries that the Doc leaves unset."""

    def __call__(self, doc: Doc) -> Doc:
        write_sentence_starts(doc, sentence_starts(doc, self.chooser))
        return doc

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        self.chooser.learn(sentences)


@Language.factory(
    "lbag_senter",
    assigns=["token.is_sent_start", "doc.sents"],
    default_config={"scorer": {"@scorers": "spacy.senter_scorer.v1"}, "split": True},
    default_score_weights={"sents_f": None, "sents_p": None, "sents_r": None},
)
def make_senter(nlp: Language, name: str, scorer: Callable | None, split: bool = True) -> Senter:
    return Senter(name, SentenceSplitter(split), scorer)
