"""Task heads as Thinc models, on top of any token-to-vector layer or listener."""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import Model
from thinc.types import Floats2d

from ...doc.layout import WordLayout, rows_of_words
from ...errors import InputError, naming_missing_packages
from ...runtime.structures import DEFAULT_LOSS, LOSSES
from ...runtime.threads import CHUNK_WORDS, in_threads
from ...runtime.weights import Weights
from ...storage.container import Arrays, Description
from .batching import Batch, batches_of, by_word
from .encoder import MODEL_NAME, SURPLUS_STATES, Listener, missing_states, require_states
from .shim import ModuleShim, Stored, shim_of

Tok2Vec = Model[list[Doc], list[Floats2d]]

Query = Callable[[Any, Any, np.ndarray, np.ndarray | None], Mapping[str, np.ndarray]]
"""Maps a runner and a batch's states, lengths and answers to results, each ``(batch, n, ...)``."""


class HeadInput(NamedTuple):
    """In training the model maps this to its loss; in prediction, to the query's results by word.

    ``answers`` is ``(words, columns)`` over all the layouts' words: the gold ones in
    training, and optional constraints in prediction. ``is_plain`` says that the query does nothing
    but return its results, so that several threads may run it.
    """

    layouts: list[WordLayout]
    answers: np.ndarray | None = None
    query: Query | None = None
    is_plain: bool = False


class HeadShim(ModuleShim):
    """Both classes take the ``settings``. They are named, since importing either takes long."""

    kind = "head"

    def __init__(self, module_class: str, runner_class: str, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self.module_class, self.runner_class, self.settings = module_class, runner_class, settings

    @property
    def description(self) -> Description:
        """The head's ``width``, ``labels`` and ``temperatures``."""
        return self.stored[0] if self._model is None else _description(self._model)

    def set_temperatures(self, temperatures: dict[str, float]) -> None:
        if self._stored is not None:
            self._stored[0]["temperatures"] = temperatures
        if self._model is not None:
            self._model.temperatures = temperatures

    def new_module(self, width: int, labels: Sequence[str]) -> Any:
        with naming_missing_packages():
            return resolve_name(self.module_class)(width, labels, **self.settings)

    def export(self, module: Any) -> Stored:
        from ...nn.storage import arrays_of

        return _description(module), arrays_of(module.state_dict())

    def build_module(self, description: Description, arrays: Arrays) -> Any:
        from ...nn.storage import tensors_of

        head = self.new_module(description["width"], description["labels"])
        head.load_state_dict(tensors_of(arrays))
        head.temperatures = description.get("temperatures", {})
        return head

    def build_runner(self, description: Description, arrays: Arrays) -> Any:
        return resolve_name(self.runner_class)(Weights(arrays), **self.settings)


def _description(head: Any) -> Description:
    return {"width": head.width, "labels": head.labels, "temperatures": head.temperatures}


def build_tagger(tok2vec: Tok2Vec, recurrent_depth: int = 0) -> Model:
    """A softmax per word, over ``recurrent_depth`` residual BiLSTM layers."""
    classes = "spacy_lbag.nn.heads:TaggerHead", "spacy_lbag.runtime.heads:TaggerRunner"
    return head_model("lbag_tagger", tok2vec, *classes, recurrent_depth=recurrent_depth)


def build_feature_tagger(tok2vec: Tok2Vec, recurrent_depth: int = 0) -> Model:
    """A softmax per word and feature, over ``recurrent_depth`` residual BiLSTM layers."""
    classes = "spacy_lbag.nn.heads:FeatureHead", "spacy_lbag.runtime.features:FeatureRunner"
    return head_model("lbag_features", tok2vec, *classes, recurrent_depth=recurrent_depth)


def build_parser(
    tok2vec: Tok2Vec,
    recurrent_depth: int = 1,
    arc_width: int = 128,
    label_width: int = 32,
    loss: str = DEFAULT_LOSS,
    labelled: bool = False,
    margin: float = 2.0,
    scores_distance: bool = True,
) -> Model:
    """A deep biaffine parser, over ``recurrent_depth`` residual BiLSTM layers."""
    if loss not in LOSSES:
        raise InputError(f"the loss must be one of {', '.join(LOSSES)}, not {loss!r}")
    if not margin > 0:
        raise InputError(f"the margin must be greater than 0, not {margin}")
    return head_model(
        "lbag_parser",
        tok2vec,
        "spacy_lbag.nn.heads:ParserHead",
        "spacy_lbag.runtime.parser:ParserRunner",
        recurrent_depth=recurrent_depth,
        arc_width=arc_width,
        label_width=label_width,
        loss=loss,
        labelled=labelled,
        margin=margin,
        scores_distance=scores_distance,
    )


def build_entity_recognizer(tok2vec: Tok2Vec, recurrent_depth: int = 1) -> Model:
    """A CRF, over ``recurrent_depth`` residual BiLSTM layers."""
    classes = "spacy_lbag.nn.heads:EntityHead", "spacy_lbag.runtime.entities:EntityRunner"
    return head_model("lbag_ner", tok2vec, *classes, recurrent_depth=recurrent_depth)


def start_head(model: Model, width: int, labels: Sequence[str]) -> None:
    """Give the model a head with random weights."""
    shim_of(model).module = shim_of(model).new_module(width, labels)


def head_model(
    name: str, tok2vec: Tok2Vec, module_class: str, runner_class: str, **settings: Any
) -> Model:
    """Wrap a kind of head, whose two classes are given as ``module:name``."""
    return Model(
        name,
        _forward,
        layers=[tok2vec],
        refs={"tok2vec": tok2vec},
        shims=[HeadShim(module_class, runner_class, settings)],
        attrs={"dropout_rate": 0.0},
    )


def _best(runner: Any, *batch: Any) -> dict[str, np.ndarray]:
    return {"answers": runner.predict(*batch).best()}


def _forward(
    model: Model, inputs: HeadInput | list[Doc], is_train: bool
) -> tuple[object, Callable]:
    if not isinstance(inputs, HeadInput):
        inputs = HeadInput([*map(WordLayout.of, inputs)], query=_best)
    layouts, shim = inputs.layouts, shim_of(model)
    vectors, backprop_vectors = model.get_ref("tok2vec")([each.doc for each in layouts], is_train)
    by_row, rows = _joined(model, layouts, vectors, is_train), rows_of_words(layouts)[0]
    if not is_train and (runner := shim.runner):
        return _predict(runner, inputs, by_row, rows), backprop_vectors
    with naming_missing_packages():
        from .torch_path import run_head
    result, gradient_of = run_head(model, inputs, by_row, rows, is_train)

    def backprop(scale: float) -> list[Doc]:
        # A listener must hear back even from a batch without words: the encoder waits for it.
        ends = np.cumsum([len(each) for each in vectors]).tolist()
        *gradients, surplus = model.ops.xp.split(gradient_of(scale), ends)
        if len(surplus) and _encodes_words(model.get_ref("tok2vec")):
            gradients.append(surplus)
        return backprop_vectors(gradients)

    return result, backprop


def _encodes_words(tok2vec: Model) -> bool:
    """Say whether a layer is our encoder, which takes the surplus words' gradient last."""
    return tok2vec.name == MODEL_NAME or (isinstance(tok2vec, Listener) and tok2vec.encodes_words)


def surplus_states(layout: WordLayout, width: int) -> Any:
    """Return the states of the words that are not their token's first.

    Only our encoder gives those. Under another they are zeros.
    """
    states, shape = layout.doc.user_data.get(SURPLUS_STATES), (len(layout.surplus), width)
    return states if states is not None and states.shape == shape else np.zeros(shape, np.float32)


def _predict(
    runner: Any, inputs: HeadInput, by_row: np.ndarray, rows: np.ndarray
) -> dict[str, np.ndarray]:
    lengths = np.concatenate([layout.lengths for layout in inputs.layouts])

    def ask(batch: Batch) -> tuple[Batch, Mapping[str, np.ndarray]]:
        assert inputs.query is not None
        states, answers = by_row[rows[batch.places[batch.is_word]]], batch.answers(inputs.answers)
        return batch, inputs.query(runner, states, lengths[batch.sentences], answers)

    batches = batches_of(lengths, CHUNK_WORDS)
    return by_word(in_threads(ask, batches) if inputs.is_plain else map(ask, batches), len(rows))


def _joined(
    model: Model, layouts: list[WordLayout], vectors: list[Floats2d], is_train: bool
) -> Any:
    """Return ``(rows, width)`` states: of all the Docs' tokens, then of their surplus words."""
    width, parts = shim_of(model).description["width"], []
    if not is_train:
        require_states(model, (layout.doc for layout in layouts), width)
    for layout, own in zip(layouts, vectors, strict=True):
        if len(layout.doc) and own.shape != (len(layout.doc), width):
            raise missing_states(width)
        parts.append(model.ops.asarray2f(own).reshape((len(own), width)))
    for layout in layouts:
        if layout.surplus:
            parts.append(model.ops.asarray2f(surplus_states(layout, width)))
    return model.ops.xp.concatenate(parts)
