"""What the tagger, the parser and the entity recogniser share."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from ..adapters.examples import aligned_sentences, copy_gold_boundaries, reference_sentences
from ..adapters.layout import WordLayout
from ..errors import InputError
from ..models.encoder import MODEL_NAME
from ..models.heads import HeadInput, start_head
from ..models.shim import shim_of
from ..training.tasks import Task, answers_of, words_of
from .encoder import initialize_encoder


def default_config(architecture: str, scorer: str) -> dict[str, Any]:
    """A component added to a blank pipeline brings an encoder of its own."""
    tok2vec = {"@architectures": "spacy_lbag.Encoder.v1"}
    return {
        "model": {"@architectures": architecture, "tok2vec": tok2vec},
        "scorer": {"@scorers": scorer},
    }


class HeadPipe(TrainablePipe):
    """A component around one task head. Subclasses say how its answers reach the Doc."""

    task: ClassVar[Task]

    def __init__(self, vocab: Vocab, model: Model, name: str, scorer: Callable | None) -> None:
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.cfg: dict[str, Any] = {}
        self._added_labels: list[str] = []

    @property
    def labels(self) -> tuple[str, ...]:
        shim = shim_of(self.model)
        return tuple(self._added_labels) if shim.is_empty else shim.module.labels

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    def add_label(self, label: str) -> int:
        """Add a label beyond those of the training data, before initialisation."""
        if label in self.labels:
            return 0
        if not shim_of(self.model).is_empty:
            raise ValueError(f"{self.name} is initialised already, and cannot take new labels")
        self._added_labels.append(label)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        encoder: Path | None = None,
    ) -> None:
        """Start a random head, with the given labels or those of the examples.

        ``encoder`` is a pre-trained start for an encoder that the component has to itself.
        """
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        if labels is None:
            labels = self.task.labels(words_of(reference_sentences(get_examples())))
        labels = sorted({*labels, *self._added_labels})
        if not labels:
            raise InputError(f"the training data has no annotation for {self.name} to learn")
        tok2vec = self.model.get_ref("tok2vec")
        if tok2vec.name == MODEL_NAME:
            initialize_encoder(tok2vec, get_examples, nlp, encoder)
        elif encoder is not None:
            raise InputError(f"{self.name} has no encoder of its own to load {encoder} into")
        elif isinstance(tok2vec, Tok2VecListener):
            self._size_listener(tok2vec, nlp)
        else:
            tok2vec.initialize(X=[example.predicted for example in islice(get_examples(), 10)])
        start_head(self.model, tok2vec.get_dim("nO"), labels)
        self._label_ids()

    def _size_listener(self, listener: Tok2VecListener, nlp: Language | None) -> None:
        for name, component in nlp.components if nlp else ():
            if hasattr(component, "listener_map") and listener.upstream_name in ("*", name):
                width = component.model.get_dim("nO")  # type: ignore[attr-defined]
                if listener.has_dim("nO") and listener.get_dim("nO") != width:
                    raise InputError(
                        f"{self.name} listens for width {listener.get_dim('nO')}, "
                        f"but {name} has width {width}"
                    )
                listener.set_dim("nO", width)
                return
        if not listener.has_dim("nO"):
            raise InputError(
                f"{self.name} listens to {listener.upstream_name!r}, which is not in the pipeline"
            )

    def predict(self, docs: Iterable[Doc]) -> tuple[list[WordLayout], np.ndarray]:
        """Return the Docs' layouts, and ``(words, columns)`` answers for all their words."""
        layouts = [WordLayout(doc) for doc in docs]
        if not layouts:
            return layouts, np.zeros((0, 1), np.int64)
        return layouts, self.model.predict(HeadInput(layouts, self.constraints(layouts)))

    def set_annotations(
        self, docs: Iterable[Doc], predictions: tuple[list[WordLayout], np.ndarray]
    ) -> None:
        layouts, answers = predictions
        label_ids = self._label_ids()
        start = 0
        for doc, layout in zip(docs, layouts, strict=True):
            if len(doc):
                own = layout if layout.doc is doc else WordLayout(doc)
                self.write(own, answers[start : start + len(layout)], label_ids)
            start += len(layout)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        if not examples:
            return losses
        layouts, sentences = [], []
        for example in examples:
            copy_gold_boundaries(example)
            layouts.append(WordLayout(example.predicted))
            sentences += aligned_sentences(example, layouts[-1])
        answers = answers_of(self.task, self.labels, sentences)
        set_dropout_rate(self.model, drop)
        loss, backprop = self.model.begin_update(HeadInput(layouts, answers))
        backprop(1 / max(1, len(answers)))
        if sgd:
            self.finish_update(sgd)
        losses[self.name] += loss
        return losses

    def from_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> "HeadPipe":
        super().from_disk(path, exclude=exclude)
        self._label_ids()
        return self

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "HeadPipe":
        super().from_bytes(bytes_data, exclude=exclude)
        self._label_ids()
        return self

    def _label_ids(self) -> np.ndarray:
        """Also called on loading: strings first added in a memory zone are freed with it."""
        return np.array([self.vocab.strings.add(label) for label in self.labels], np.uint64)

    def constraints(self, layouts: list[WordLayout]) -> np.ndarray | None:
        """Return ``(words, columns)`` answers that decoding must keep, -1 where it is free."""
        return None

    def write(self, layout: WordLayout, answers: np.ndarray, label_ids: np.ndarray) -> None:
        """Put one Doc's ``(words, columns)`` answers on it."""
        raise NotImplementedError
