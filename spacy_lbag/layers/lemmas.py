"""Lemmas: the ``lbag_lemmatizer`` component."""

from collections.abc import Callable, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..adapters.layout import WordLayout
from ..adapters.morphology import read_morphology, write_lemmas
from ..corpus.sentence import Sentence
from ..lexical.lemmas import TAG_COLUMNS, LemmaChooser
from ..pipeline.layer import Column, Layer
from ..pipeline.lexical import LexicalPipe
from ..pipeline.tag_columns import tag_columns
from ..training.tasks import words_of


class Lemmatizer(LexicalPipe):
    """Sets ``token.lemma_`` from the word and the tags that earlier components gave it."""

    def __call__(self, doc: Doc) -> Doc:
        layout = WordLayout.of(doc)
        columns = read_morphology(layout, self.chooser.columns)
        blank = [None] * len(layout)
        keys = zip(layout.forms(), *(columns.get(name, blank) for name in TAG_COLUMNS), strict=True)
        write_lemmas(layout, list(map(self.chooser.lemma, keys)))
        return doc

    def learn(self, sentences: Sequence[Sentence], nlp: Language | None) -> None:
        """Learn to use only the tags that the pipeline will predict."""
        earlier = nlp.pipe_names[: nlp.pipe_names.index(self.name)] if nlp else []
        self.chooser.learn(words_of(sentences), tag_columns(nlp, earlier) if nlp else ())


@Language.factory(
    "lbag_lemmatizer",
    assigns=["token.lemma"],
    default_config={"scorer": {"@scorers": "spacy.lemmatizer_scorer.v1"}},
    default_score_weights={"lemma_acc": 0.0},
)
def make_lemmatizer(nlp: Language, name: str, scorer: Callable | None) -> Lemmatizer:
    return Lemmatizer(name, LemmaChooser(), scorer)


# It reads all the tags, so it comes after them.
LAYER = Layer(
    component="lemmatizer",
    factories=("lbag_lemmatizer",),
    rank=40,
    columns=(Column("lemma", "lemma", "token.lemma", {"lemmas": "lemma_acc"}),),
)
