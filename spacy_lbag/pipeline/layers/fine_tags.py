"""A treebank's own tags, XPOS: the ``lbag_fine_tagger`` component.

The component is spaCy's ``tagger`` with faster prediction. With a thousand labels, spaCy's
prediction takes as long as our encoder, and holds every token's score for every label at once.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import POS, TAG
from spacy.language import Language
from spacy.pipeline import Tagger
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, Optimizer, to_numpy

from ...corpus.sentence import Sentence, Word
from ...doc.annotations import cells_without_xpos, read_cells, read_feature_cells, write_cells
from ...doc.layout import WordLayout
from ...doc.packages import declare_plugin
from ...doc.records import copy_without_records, string_ids, write_columns
from ...runtime.structures import log_sum_exp
from ...runtime.threads import CHUNK_WORDS, in_threads
from ...training.tasks import Tagging
from ..base import BoundedBatches, Checksummed, KnowsLanguages, labels_by_language
from ..layer import Column, Layer
from ..models.encoder import require_states
from ..models.heads import surplus_states

_WHITESPACE = "_SP"
BUILTIN_CONFIG = {
    "model": {
        "@architectures": "spacy.Tagger.v2",
        "tok2vec": {"@architectures": "spacy_lbag.Listener.v1"},
    },
    "overwrite": True,
}


class FineTagger(KnowsLanguages, BoundedBatches, Checksummed, Tagger):
    """An XPOS tagger. With several languages, a word gets a tag of its language, or none."""

    estimated_kind = "xpos"
    _weight: Any = None
    _scorers: dict[tuple[str, ...], tuple[np.ndarray, Callable]]

    def learn_languages(self, sentences: Sequence[Sentence]) -> None:
        self.cfg["languages"] = labels_by_language(
            sentences, Tagging("xpos"), self.cfg.get("languages")
        )

    def predict(self, docs: Sequence[Doc]) -> list[np.ndarray]:
        """Return a label's number for each cell: each token, then each hidden word."""
        softmax = self.model.get_ref("softmax") if self.model.has_ref("softmax") else None
        require_states(self.model, docs, softmax and softmax.maybe_get_dim("nI"))
        if softmax is None or not any(map(len, docs)):
            pairs = zip(map(to_numpy, super().predict(docs)), docs, strict=True)
            return [ids[_tokens_of_cells(WordLayout.of(doc))] for ids, doc in pairs]
        vectors = self.model.get_ref("tok2vec").predict(docs)
        layouts = [*map(WordLayout.of, docs)]
        states = np.concatenate(
            [_cell_states(*pair) for pair in zip(layouts, vectors, strict=True) if len(pair[1])]
        )
        if self.cfg.get("languages"):
            best = self._best_by_language(layouts, states, softmax)
        else:
            best = self._best(states, softmax)
        return np.split(
            best, np.cumsum([layout.cell_count for layout in layouts[:-1]], dtype=np.int64)
        )

    def _best(self, states: np.ndarray, softmax: Any) -> np.ndarray:
        if softmax.ops.device_type != "cpu":
            return to_numpy(softmax.predict(softmax.ops.asarray(states)).argmax(1))
        scorer = self._scorer_of(softmax, self.labels)[1]
        chunks = [states[at : at + CHUNK_WORDS] for at in range(0, len(states), CHUNK_WORDS)]
        return np.concatenate(in_threads(lambda chunk: scorer(chunk).argmax(1), chunks))

    def _best_by_language(
        self, layouts: list[WordLayout], states: np.ndarray, softmax: Model
    ) -> np.ndarray:
        """Choose among each language's tags. Whitespace and tagless languages get the first."""
        by_cell = []
        for layout in layouts:
            by_token = self.languages_of(layout.doc)
            by_cell += by_token + [by_token[token] for token in layout.surplus]
        languages, best = np.array(by_cell), np.zeros(len(states), np.int64)
        for language in set(by_cell):
            if labels := self.cfg["languages"].get(language):
                allowed, scorer = self._scorer_of(softmax, tuple(labels))
                (rows,) = ((languages == language) & states.any(1)).nonzero()
                best[rows] = allowed[scorer(states[rows]).argmax(1)]
        return best

    def _scorer_of(self, softmax: Model, labels: tuple[str, ...]) -> tuple[np.ndarray, Callable]:
        """Return the numbers of these labels, and a layer that scores them, kept for next time."""
        if self._weight is not (weight := softmax.get_param("W")):
            self._weight, self._scorers = weight, {}
        if labels not in self._scorers:
            from ...runtime.layers import Linear

            numbers = {label: at for at, label in enumerate(self.labels)}
            allowed = np.array([numbers[label] for label in labels if label in numbers] or [0])
            weight, bias = (to_numpy(softmax.get_param(name))[allowed] for name in "Wb")
            self._scorers[labels] = allowed, Linear(weight, bias)
        return self._scorers[labels]

    def set_annotations(self, docs: Sequence[Doc], batch_tag_ids: Sequence[Any]) -> None:
        labels = self.labels
        for doc, numbers in zip(docs, batch_tag_ids, strict=True):
            if len(doc):
                self.write(WordLayout.of(doc), [labels[number] for number in numbers.tolist()])

    def write(self, layout: WordLayout, labels: list[str]) -> None:
        """Put each cell's label on the Doc."""
        tags = string_ids(layout.doc.vocab, labels)
        tags[cells_without_xpos(layout)] = 0
        if self.cfg.get("languages"):
            cells = layout.cells
            tags[cells[tags[cells] == layout.doc.vocab.strings[_WHITESPACE]]] = 0
        if not self.cfg["overwrite"]:
            tags = np.where(old_tags := read_cells(layout, TAG), old_tags, tags)
        write_cells(layout, {TAG: tags})

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Any = None,
    ) -> None:
        super().initialize(lambda: map(_on_first_words, get_examples()), nlp=nlp, labels=labels)

    def get_loss(self, examples: Iterable[Example], scores: Any) -> Any:
        """Return spaCy's loss and gradient. A tag that the model lacks counts as unknown."""
        examples = [*map(_on_first_words, examples)]
        known = string_ids(self.vocab, self.labels)
        for example in examples:
            tags = example.reference.to_array(TAG)
            write_columns(example.reference, {TAG: tags * np.isin(tags, known)})
        return super().get_loss(examples, scores)

    def estimates(self, layout: WordLayout) -> dict[str, list[float]]:
        """Return each word's uncalibrated probability, which is 1 if its language has no tags."""
        doc, softmax = layout.doc, self.model.get_ref("softmax")
        vectors = self.model.get_ref("tok2vec").predict([doc])[0]
        states = _cell_states(layout, vectors)[layout.cells]
        scores = states @ to_numpy(softmax.get_param("W")).T + to_numpy(softmax.get_param("b"))
        best = np.exp(scores.max(1) - log_sum_exp(scores))
        if languages := self.cfg.get("languages"):
            has_tags = np.array(
                [bool(languages.get(language)) for language in self.languages_of(doc)]
            )
            best = np.where(has_tags[layout.tokens], best, 1)
        return {self.estimated_kind: best.tolist()}

    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)
        self._weight = None  # An optimizer changes the matrix in place.


def _tokens_of_cells(layout: WordLayout) -> np.ndarray:
    return np.array([*range(len(layout.doc)), *layout.surplus], np.int64)


def _cell_states(layout: WordLayout, vectors: Any) -> np.ndarray:
    """Return ``(cells, width)`` states, given those of each token's first word."""
    states = to_numpy(vectors)
    if layout.surplus:
        by_word = states[layout.tokens]
        by_word[layout.is_surplus] = surplus_states(layout, states.shape[1])
        states = states[_tokens_of_cells(layout)]
        states[layout.cells] = by_word
    return states


def _on_first_words(example: Example) -> Example:
    """Return a copy whose gold tokens have the tags and the bare features of their first words.

    spaCy's losses see one state for each token, which is that of its first word.
    """
    layout = WordLayout(example.reference)
    cells = np.arange(len(layout.doc))
    cells[layout.tokens[~layout.is_surplus]] = layout.cells[~layout.is_surplus]
    features = read_feature_cells(layout)
    reference = copy_without_records(layout.doc, [features[cell] for cell in cells.tolist()])
    write_columns(reference, {name: read_cells(layout, name)[cells] for name in (POS, TAG)})
    return Example(example.predicted, reference)


@Language.factory(
    "lbag_fine_tagger",
    assigns=["token.tag"],
    default_config={**BUILTIN_CONFIG, "scorer": {"@scorers": "spacy.tagger_scorer.v1"}},
    default_score_weights={"tag_acc": 1.0},
)
def make_fine_tagger(
    nlp: Language, name: str, model: Model, overwrite: bool, scorer: Callable | None
) -> FineTagger:
    declare_plugin(nlp)
    return FineTagger(nlp.vocab, model, name, overwrite=overwrite, scorer=scorer).in_pipeline(nlp)


LAYER = Layer(
    component="fine_tagger",
    factories=("lbag_fine_tagger", "tagger"),
    rank=10,
    columns=(Column("xpos", "xpos", "token.tag", {"xpos": "tag_acc"}, ("xpos",)),),
    word_with=lambda label: None if label == _WHITESPACE else Word("", xpos=label),
)
