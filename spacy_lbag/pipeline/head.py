"""The base class of the components that predict with a task head, such as the parser.

The docstring of ``pipeline.models`` follows a prediction from here to its runner.
"""

import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from ..corpus.sentence import Sentence
from ..doc.examples import aligned_sentences, copy_gold_boundaries, reference_sentences
from ..doc.extensions import clear_probabilities, write_probabilities
from ..doc.layout import WordLayout
from ..doc.records import string_ids
from ..errors import InputError
from ..runtime.heads import Prediction, Trial, fit_temperatures
from ..runtime.structures import UNKNOWN
from ..training.tasks import MOST_LABELS, Task, targets_of, too_many_labels, words_of
from .base import BoundedBatches, Checksummed
from .encoder import initialize_encoder
from .models.encoder import MODEL_NAME
from .models.heads import HeadInput, Query, start_head
from .models.shim import head_shim

logger = logging.getLogger(__name__)

_EXAMPLES_TO_ALIGN = 300
_NO_PROBABILITIES = (
    "the loss of {} gives scores, not probabilities, until it is calibrated on annotated dev data; "
    "training does that at its end, and so does spacy_lbag.pipeline.calibrate(nlp, examples)"
)

Results = dict[str, np.ndarray]
"""The ``best`` predictions and any probabilities by kind, each with a row for every word."""


def default_config(architecture: str, scorer: str | None) -> dict[str, Any]:
    """Return a factory's defaults, with a separate encoder so that it works in a blank pipeline."""
    tok2vec = {"@architectures": "spacy_lbag.Encoder.v1"}
    return {
        "model": {"@architectures": architecture, "tok2vec": tok2vec},
        "scorer": scorer and {"@scorers": scorer},
        "probabilities": False,
    }


class HeadPipe(BoundedBatches, Checksummed, TrainablePipe):
    """A component around one task head. Subclasses say how its predictions reach the Doc.

    A subclass sets ``task`` and ``probability_kinds``, and implements :meth:`write`. With
    ``probabilities``, the component also sets the extension ``KIND_prob`` for each kind.
    """

    task: ClassVar[Task]
    probability_kinds: ClassVar[tuple[str, ...]]
    adds_labels = False
    """Whether ``update`` adds new labels. Otherwise a word with a new label counts as unknown."""
    _ids_of: tuple = (None, None)  # a vocabulary with the labels, and their ids in it

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        scorer: Callable | None,
        *,
        probabilities: bool = False,
    ) -> None:
        self.probabilities = probabilities
        self.vocab = vocab
        self.model = model
        self.name = name
        self.scorer = scorer
        self.cfg: dict[str, Any] = {}
        self._added_labels: list[str] = []

    @property
    def head(self) -> Any:
        """The PyTorch module. Reading this switches prediction to PyTorch; see ``ModuleShim``."""
        return head_shim(self.model).module

    @property
    def labels(self) -> tuple[str, ...]:
        shim = head_shim(self.model)
        return tuple(self._added_labels) if shim.is_empty else tuple(shim.description["labels"])

    @property
    def temperatures(self) -> dict[str, float]:
        return head_shim(self.model).description.get("temperatures", {})

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    def add_label(self, label: str) -> int:
        """Add a label, and return 1 if it is new. A trained head keeps what it has learned."""
        if not (isinstance(label, str) and label):
            raise ValueError(f"a label must be a string that is not empty, not {label!r}")
        if label in self.labels:
            return 0
        if head_shim(self.model).is_empty:
            self._added_labels.append(label)
        else:
            trained = self.head
            start_head(self.model, trained.width, [*trained.labels, label])
            self.head.warm_start(trained)
            head_shim(self.model).sync_weights()
            self.prepare_vocab()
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

        ``encoder`` is the path of a pre-trained encoder, for a component that shares none.
        """
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        sentences = reference_sentences(get_examples())
        if labels is None:
            labels = self.task.labels(words_of(sentences))
        labels = sorted({*labels, *self._added_labels})
        if not labels:
            raise InputError(f"the training data has no annotation for {self.name} to learn")
        plural, limit = MOST_LABELS.get(self.task.column, MOST_LABELS["xpos"])
        if len(labels) > limit:
            raise InputError(too_many_labels(plural, limit))
        tok2vec = self.model.get_ref("tok2vec")
        if tok2vec.name == MODEL_NAME:
            initialize_encoder(tok2vec, get_examples, nlp, encoder)
        elif encoder is not None:
            raise InputError(f"{self.name} has no encoder of its own to load {encoder} into")
        elif listeners := [layer for layer in tok2vec.walk() if hasattr(layer, "upstream_name")]:
            self._size_listener(listeners[0], nlp)
            if not tok2vec.has_dim("nO"):
                tok2vec = listeners[0]
        else:
            tok2vec.initialize(X=[example.predicted for example in islice(get_examples(), 10)])
        start_head(self.model, tok2vec.get_dim("nO"), labels)
        self.prepare_vocab()
        self.report_on(sentences)
        self._report_unaligned_words(list(islice(get_examples(), _EXAMPLES_TO_ALIGN)))

    def _report_unaligned_words(self, examples: list[Example]) -> None:
        aligned = []
        for example in examples:
            copy = Example(example.predicted.copy(), example.reference)
            copy_gold_boundaries(copy)
            aligned += aligned_sentences(copy, WordLayout(copy.predicted))
        given, kept = (
            int((targets_of(self.task, self.labels, sentences)[:, 0] != UNKNOWN).sum())
            for sentences in (reference_sentences(examples), aligned)
        )
        if kept < given:
            logger.warning(
                "%s cannot learn from %.1f%% of the annotated words, which the tokenizer cuts "
                "differently; spacy_lbag.Corpus.v1 trains on the gold words",
                self.name, 100 * (1 - kept / given),
            )  # fmt: skip

    def _size_listener(self, listener: Any, nlp: Language | None) -> None:
        """Give a listener the width of its upstream component."""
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

    def predict(self, docs: Iterable[Doc]) -> tuple[list[WordLayout], Results]:
        def query(head: Any, *batch: Any) -> Results:
            prediction = self.prediction(head, *batch)
            return self.results(prediction, prediction.best())

        layouts = [WordLayout.of(doc) for doc in docs]
        given = self.constraints(layouts) if layouts else None
        return layouts, self.ask(layouts, query, given, is_plain=True)

    @property
    def wants_best_only(self) -> bool:
        """Whether prediction can skip the probabilities."""
        return not self.probabilities

    def ask(
        self,
        layouts: list[WordLayout],
        query: Query,
        targets: np.ndarray | None,
        *,
        is_plain: bool = False,
    ) -> Results:
        """Run a query on each batch of the layouts' sentences, and return its results by word.

        The arguments are those of ``HeadInput``. Without any words, the results are empty.
        """
        return self.model.predict(HeadInput(layouts, targets, query, is_plain)) if layouts else {}

    def results(self, prediction: Prediction, best: np.ndarray) -> Results:
        """Return a batch's ``best`` predictions, with their probabilities if those are wanted."""
        if self.wants_best_only:
            return {"best": best}
        if self.has_probabilities:
            found = prediction.probabilities(best, self.temperatures).values()
            return {"best": best, **dict(zip(self.probability_kinds, found, strict=False))}
        # This is no error, because training scores its dev data before it can calibrate.
        warnings.warn(_NO_PROBABILITIES.format(self.name), stacklevel=1)
        return {"best": best}

    @property
    def has_probabilities(self) -> bool:
        """Whether the scores are log-probabilities, at least under fitted temperatures."""
        return True

    def require_probabilities(self) -> None:
        if not self.has_probabilities:
            raise InputError(_NO_PROBABILITIES.format(self.name))

    def calibrate(self, layouts: list[WordLayout], sentences: Sequence[Sentence]) -> None:
        """Fit the temperatures to the gold ``sentences``, which have the layouts' words."""
        trials = []

        def query(head: Any, states: Any, lengths: np.ndarray, gold: Any) -> Results:
            prediction = self.prediction(head, states, lengths, None)
            best = prediction.best()
            trials.append(Trial(prediction, best, prediction.judge(best, gold)))
            return {}

        self.ask(layouts, query, targets_of(self.task, self.labels, sentences))
        head_shim(self.model).set_temperatures(fit_temperatures(trials) or self.temperatures)

    def set_annotations(
        self, docs: Iterable[Doc], predictions: tuple[list[WordLayout], Results]
    ) -> None:
        layouts, results = predictions
        if not results:
            results = {"best": targets_of(self.task, (), []).astype(np.int64)}
        label_ids = self._label_ids()
        start = 0
        for doc, layout in zip(docs, layouts, strict=True):
            doc_results = {
                name: values[start : start + len(layout)] for name, values in results.items()
            }
            start += len(layout)
            if doc.user_data:
                clear_probabilities(doc, self.probability_kinds)
            if len(doc):
                layout = layout if layout.doc is doc else WordLayout(doc)
                self.write(layout, doc_results.pop("best"), label_ids)
                if doc_results:
                    write_probabilities(layout, doc_results)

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
        if self.adds_labels:
            for label in self.task.labels(words_of(sentences)):
                if self.add_label(label):
                    logger.info("%s has the new label %s", self.name, label)
        targets = targets_of(self.task, self.labels, sentences)
        set_dropout_rate(self.model, drop)
        loss, backprop = self.model.begin_update(HeadInput(layouts, targets))
        head_shim(self.model).set_temperatures({})
        backprop(1 / max(1, len(targets)))
        if sgd:
            self.finish_update(sgd)
        losses[self.name] += loss
        return losses

    def score(self, examples: Iterable[Example], **options: Any) -> Any:
        if not (examples := list(examples)):
            raise InputError(
                "there is nothing to score. `spacy evaluate` passes over all but .spacy files: "
                "make one with `spacy-lbag convert`, or use `spacy-lbag evaluate`"
            )
        return super().score(examples, **options)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "HeadPipe":
        super().from_disk(path, exclude=exclude)
        self.prepare_vocab()
        return self

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "HeadPipe":
        super().from_bytes(bytes_data, exclude=exclude)
        self.prepare_vocab()
        return self

    def prepare_vocab(self) -> None:
        """Add the labels to the vocabulary now, since a memory zone would later free them."""
        self._ids_of = (None, None)
        self._label_ids()

    def _label_ids(self) -> np.ndarray:
        if self._ids_of[0] != (key := (self.vocab, self.labels)):
            self._ids_of = key, string_ids(*key)
        return self._ids_of[1]

    def report_on(self, sentences: Sequence[Sentence]) -> None:
        """Log what the loss cannot take from these training sentences."""

    def find_fault(self, sentence: Sentence) -> tuple[int, str] | None:
        """Return a word's index and the cause, if the head cannot predict this annotation."""
        return None

    def prediction(
        self, head: Any, states: Any, lengths: np.ndarray, given: np.ndarray | None
    ) -> Prediction:
        """Score one batch with a runner, under the ``given`` rows of :meth:`constraints`."""
        return head.predict(states, lengths, given)

    def constraints(self, layouts: list[WordLayout]) -> np.ndarray | None:
        """Return ``(words, columns)`` targets that decoding must keep, with -1 where it is free."""
        return None

    def write(self, layout: WordLayout, predictions: np.ndarray, label_ids: np.ndarray) -> None:
        """Put one Doc's ``(words, columns)`` predictions on it.

        ``label_ids`` maps a label's number to its id in the string store.
        """
        raise NotImplementedError
