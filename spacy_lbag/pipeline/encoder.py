"""The ``lbag_encoder`` component, whose states the other components get through listeners."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.pipeline.tok2vec import Tok2Vec, Tok2VecListener
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Model, Optimizer, set_dropout_rate
from thinc.types import Floats2d

from ..doc.examples import copy_gold_boundaries
from ..doc.packages import declare_plugin
from ..errors import InputError, naming_missing_packages
from .base import BoundedBatches, Checksummed
from .models.encoder import MODEL_NAME, VECTORS_AND_ENCODER, Listener


@dataclass
class _OpenUpdate:
    """A forward pass that still waits for its listeners' gradients."""

    backprop: Callable
    gradients: list[Floats2d] | None = None
    optimizer: Optimizer | None = None


class SharedEncoder(BoundedBatches, Checksummed, Tok2Vec):
    """The encoder component, which sets ``doc.tensor`` and any missing sentence boundaries.

    Unlike spaCy's ``tok2vec``, it builds its lexicon from all the training data, and it learns from
    its listeners even when the last of them is frozen.
    """

    _update: _OpenUpdate | None = None

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        path: Path | None = None,
        vectors: Path | None = None,
    ) -> None:
        """Load the encoder at ``path`` or ``hf:NAME``, or else start one from any ``vectors``."""
        validate_get_examples(get_examples, "SharedEncoder.initialize")
        initialize_encoder(self.model, get_examples, nlp, path, vectors)
        self.size_listeners()

    def add_listener(self, listener: Tok2VecListener, component_name: str) -> None:
        super().add_listener(listener, component_name)
        if isinstance(listener, Listener):
            listener.run_upstream = self.pipe
            listener.encodes_words = self.model.name == MODEL_NAME

    def size_listeners(self) -> None:
        """Set the width of the listeners that do not state one."""
        for listener in self.listeners:
            if not listener.has_dim("nO"):
                listener.set_dim("nO", self.model.get_dim("nO"))

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        examples = list(examples)
        validate_examples(examples, "SharedEncoder.update")
        self._close_update()
        for example in examples:
            copy_gold_boundaries(example)
        docs = [example.predicted for example in examples]
        set_dropout_rate(self.model, drop)
        states, backprop = self.model.begin_update(docs)
        self._update = _OpenUpdate(backprop, optimizer=sgd or None)
        batch_id = Tok2VecListener.get_batch_id(docs)
        for listener in self.listeners:
            is_last = listener is self.listeners[-1]
            listener.receive(
                batch_id, states, self._add_last_gradients if is_last else self._add_gradients
            )
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        # `nlp.update` asks for the step before any listener has run, so it must wait.
        if self._update is None:
            super().finish_update(sgd)
        else:
            self._update.optimizer = sgd
            if self._update.gradients is not None:
                self._close_update()

    def _add_gradients(self, gradients: list[Floats2d]) -> list[Any]:
        assert self._update is not None
        if self._update.gradients is not None:
            # Only our heads add an array, for the words that are not their token's first.
            pairs: Any = zip_longest(self._update.gradients, gradients, fillvalue=0)
            gradients = [old + new for old, new in pairs]
        self._update.gradients = gradients
        return []

    def _add_last_gradients(self, gradients: list[Floats2d]) -> list[Any]:
        self._add_gradients(gradients)
        self._close_update()
        return []

    def _close_update(self) -> None:
        update, self._update = self._update, None
        if update is None:
            return
        for listener in self.listeners:
            listener.receive(None, None, None)  # type: ignore[arg-type]
        if update.gradients is not None:
            update.backprop(update.gradients)
            if update.optimizer is not None:
                super().finish_update(update.optimizer)


def initialize_encoder(
    model: Model,
    get_examples: Callable[[], Iterable[Example]],
    nlp: Language | None,
    path: Path | None,
    vectors: Path | None = None,
) -> None:
    """Start an encoder layer from ``path``, spaCy's ``init_tok2vec``, or the examples."""
    if path is None and nlp is not None:
        # spaCy loads this only after the heads are sized, and not at all without [pretraining].
        path = nlp.config.interpolate()["initialize"]["init_tok2vec"]
    if path is not None and vectors is not None:
        raise InputError(VECTORS_AND_ENCODER)
    with naming_missing_packages():
        from .models.encoder_start import start_from_docs
    docs = (example.reference for example in get_examples())
    start_from_docs(model, docs, vectors, None if path is None else Path(path))


@Language.factory(
    "lbag_encoder",
    assigns=["doc.tensor", "token.is_sent_start"],
    default_config={"model": {"@architectures": "spacy_lbag.Encoder.v1"}},
)
def make_encoder(nlp: Language, name: str, model: Model) -> SharedEncoder:
    declare_plugin(nlp)
    return SharedEncoder(nlp.vocab, model, name)
