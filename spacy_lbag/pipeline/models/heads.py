"""Task heads as Thinc models, on top of any token-to-vector layer or listener."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from thinc.api import Model
from thinc.types import Floats2d

from ...doc.layout import WordLayout, rows_of_words
from ...errors import InputError, naming_missing_packages
from ...runtime.heads import HeadRunner
from ...runtime.structures import DEFAULT_LOSS, LOSSES
from ...runtime.threads import CHUNK_WORDS, in_threads
from .batching import PaddedBatch, by_word, padded_batches
from .encoder import MODEL_NAME, SURPLUS_STATES, Listener, missing_states, require_states
from .shim import HeadShim, head_shim

Tok2Vec = Model[list[Doc], list[Floats2d]]

Query = Callable[[Any, Any, np.ndarray, np.ndarray | None], Mapping[str, np.ndarray]]
"""Maps a runner and a batch's states, lengths and targets to named ``(batch, n, ...)`` results."""


class HeadInput(NamedTuple):
    """The input of a head's model, which returns the loss, or else the query's results by word.

    ``targets`` is ``(words, columns)`` over all the layouts' words: the gold annotation in
    training, and optional constraints in prediction. ``is_plain`` says that the query has no side
    effects, so that several threads may run it.
    """

    layouts: list[WordLayout]
    targets: np.ndarray | None = None
    query: Query | None = None
    is_plain: bool = False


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
    head_shim(model).module = head_shim(model).new_module(width, labels)


def head_model(
    name: str, tok2vec: Tok2Vec, module_class: str, runner_class: str, **settings: Any
) -> Model:
    """Return a head's Thinc model, given its PyTorch class and runner as ``module:name``."""
    return Model(
        name,
        _forward,
        layers=[tok2vec],
        refs={"tok2vec": tok2vec},
        shims=[HeadShim(module_class, runner_class, settings)],
        attrs={"dropout_rate": 0.0},
    )


def _best(runner: HeadRunner, *batch: Any) -> dict[str, np.ndarray]:
    return {"best": runner.predict(*batch).best()}


def _forward(
    model: Model, inputs: HeadInput | list[Doc], is_train: bool
) -> tuple[object, Callable]:
    if not isinstance(inputs, HeadInput):
        inputs = HeadInput([*map(WordLayout.of, inputs)], query=_best)
    layouts, shim = inputs.layouts, head_shim(model)
    vectors, backprop_vectors = model.get_ref("tok2vec")(
        [layout.doc for layout in layouts], is_train
    )
    row_states, rows = _join_states(model, layouts, vectors, is_train), rows_of_words(layouts)[0]
    if not is_train and (runner := shim.runner):
        return _predict(runner, inputs, row_states, rows), backprop_vectors
    with naming_missing_packages():
        from .torch_path import run_head
    result, gradient_of = run_head(model, inputs, row_states, rows, is_train)

    def backprop(scale: float) -> list[Doc]:
        # A listener must hear back even from a batch without words: the encoder waits for it.
        ends = np.cumsum([len(doc_vectors) for doc_vectors in vectors]).tolist()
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

    Only our encoder computes those. Under another encoder they are zeros.
    """
    states, shape = layout.doc.user_data.get(SURPLUS_STATES), (len(layout.surplus), width)
    return states if states is not None and states.shape == shape else np.zeros(shape, np.float32)


def _predict(
    runner: HeadRunner, inputs: HeadInput, row_states: np.ndarray, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Run the query on the runner, a batch at a time, and return its results by word."""
    lengths = np.concatenate([layout.lengths for layout in inputs.layouts])

    def ask(batch: PaddedBatch) -> tuple[PaddedBatch, Mapping[str, np.ndarray]]:
        assert inputs.query is not None
        states = row_states[rows[batch.places[batch.is_word]]]
        given = batch.pad(inputs.targets)
        return batch, inputs.query(runner, states, lengths[batch.sentences], given)

    batches = padded_batches(lengths, CHUNK_WORDS)
    return by_word(in_threads(ask, batches) if inputs.is_plain else map(ask, batches), len(rows))


def _join_states(
    model: Model, layouts: list[WordLayout], vectors: list[Floats2d], is_train: bool
) -> Any:
    """Return ``(rows, width)`` states: of all the Docs' tokens, then of their surplus words."""
    width, parts = head_shim(model).description["width"], []
    if not is_train:
        require_states(model, (layout.doc for layout in layouts), width)
    for layout, doc_vectors in zip(layouts, vectors, strict=True):
        if len(layout.doc) and doc_vectors.shape != (len(layout.doc), width):
            raise missing_states(width)
        parts.append(model.ops.asarray2f(doc_vectors).reshape((len(doc_vectors), width)))
    for layout in layouts:
        if layout.surplus:
            parts.append(model.ops.asarray2f(surplus_states(layout, width)))
    return model.ops.xp.concatenate(parts)
