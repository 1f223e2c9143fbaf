"""Task heads as Thinc models, on top of any token-to-vector layer or listener."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import Model, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..adapters.layout import WordLayout, rows_of_words
from ..errors import InputError
from ..inference import head_runner
from ..nn.heads import EntityHead, Head, ParserHead, TaggerHead
from ..nn.heads.parser import DEFAULT_LOSS
from ..nn.storage import pack, unpack
from ..structs import LOSSES, UNKNOWN
from .batching import batches
from .encoder import SURPLUS_STATES
from .listener import missing_states, require_states
from .shim import ModuleShim, shim_of

Tok2Vec = Model[list[Doc], list[Floats2d]]
HeadFactory = Callable[[int, Sequence[str]], Head]


Query = Callable[[Any, Tensor, Tensor, Tensor | None], Mapping[str, Tensor]]
"""Maps a head and a batch's states, lengths and answers to results, each ``(batch, n, ...)``."""


class HeadInput(NamedTuple):
    """In training the model maps this to its loss; in prediction, to the query's results by word.

    ``answers`` is ``(words, columns)`` over all the layouts' words: the gold ones in
    training, and optional constraints in prediction. ``is_plain`` says that the query asks only
    for the best ``answers``, so that a runner may take its place.
    """

    layouts: list[WordLayout]
    answers: np.ndarray | None = None
    query: Query | None = None
    is_plain: bool = False


class HeadShim(ModuleShim):
    """Rebuilds its head from the width, labels and temperatures stored beside the weights."""

    def __init__(self, factory: HeadFactory) -> None:
        super().__init__(_head_to_bytes, partial(_head_from_bytes, factory))
        self.factory = factory


def build_tagger(tok2vec: Tok2Vec, recurrent_depth: int = 0) -> Model:
    """A softmax per word, over ``recurrent_depth`` residual BiLSTM layers."""
    return _wrap("lbag_tagger", tok2vec, partial(TaggerHead, recurrent_depth=recurrent_depth))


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
    factory = partial(
        ParserHead,
        recurrent_depth=recurrent_depth,
        arc_width=arc_width,
        label_width=label_width,
        loss=loss,
        labelled=labelled,
        margin=margin,
        scores_distance=scores_distance,
    )
    return _wrap("lbag_parser", tok2vec, factory)


def build_entity_recognizer(tok2vec: Tok2Vec, recurrent_depth: int = 1) -> Model:
    """A CRF, over ``recurrent_depth`` residual BiLSTM layers."""
    return _wrap("lbag_ner", tok2vec, partial(EntityHead, recurrent_depth=recurrent_depth))


def start_head(model: Model, width: int, labels: Sequence[str]) -> None:
    """Give the model a head with random weights."""
    shim = shim_of(model)
    assert isinstance(shim, HeadShim)
    shim.module = shim.factory(width, labels)


def _wrap(name: str, tok2vec: Tok2Vec, factory: HeadFactory) -> Model:
    return Model(
        name,
        _forward,
        layers=[tok2vec],
        refs={"tok2vec": tok2vec},
        shims=[HeadShim(factory)],
        attrs={"dropout_rate": 0.0},
    )


def _head_to_bytes(head: Head) -> bytes:
    description = {"width": head.width, "labels": head.labels, "temperatures": head.temperatures}
    return pack("head", description, head.state_dict())


def _head_from_bytes(factory: HeadFactory, content: bytes) -> Head:
    description, tensors = unpack("head", content)
    head = factory(description["width"], description["labels"])
    head.load_state_dict(tensors)
    head.temperatures = description.get("temperatures", {})
    return head


def _best(head: Head, *batch: Any) -> dict[str, Tensor]:
    return {"answers": head.decode(*batch)}


def _forward(
    model: Model, inputs: HeadInput | list[Doc], is_train: bool
) -> tuple[object, Callable]:
    if not isinstance(inputs, HeadInput):
        inputs = HeadInput([*map(WordLayout, inputs)], query=_best)
    layouts = inputs.layouts
    vectors, backprop_vectors = model.get_ref("tok2vec")([each.doc for each in layouts], is_train)
    _require_states(model, layouts, vectors, is_train)
    lengths = np.concatenate([layout.lengths for layout in layouts])
    with shim_of(model).running(model, is_train) as head:
        device = next(head.parameters()).device
        arrays = [model.ops.asarray2f(rows).reshape((len(rows), head.width)) for rows in vectors]
        by_token = xp2torch(model.ops.xp.concatenate(arrays), device=device)
        states = _word_states(by_token.requires_grad_(is_train), layouts)
        if inputs.is_plain and len(states) and (run := head_runner(head)):
            return {"answers": run(states.numpy(), lengths)}, backprop_vectors
        loss = torch.zeros((), device=device)
        results: dict[str, np.ndarray] = {}
        for batch in batches(lengths, device):
            answers = None
            if inputs.answers is not None:
                padded = np.where(batch.is_word[..., None], inputs.answers[batch.places], UNKNOWN)
                answers = torch.from_numpy(padded).to(device)
            arguments = batch.pad(states), torch.from_numpy(lengths[batch.sentences]).to(device)
            if is_train:
                loss = loss + head.loss(*arguments, answers)
                continue
            assert inputs.query is not None
            for name, tensor in inputs.query(head, *arguments, answers).items():
                values = tensor.cpu().numpy()
                if name not in results:
                    results[name] = np.zeros((len(states), *values.shape[2:]), values.dtype)
                results[name][batch.places[batch.is_word]] = values[batch.is_word]

    def backprop(scale: float) -> list[Doc]:
        # A listener must hear back even from a batch without words: the encoder waits for it.
        if loss.requires_grad:
            (loss * scale).backward()
        gradient = torch.zeros_like(by_token) if by_token.grad is None else by_token.grad
        return backprop_vectors(
            [torch2xp(part) for part in gradient.split([len(v) for v in vectors])]
        )

    return loss.item() if is_train else results, backprop


def _word_states(by_token: Tensor, layouts: list[WordLayout]) -> Tensor:
    """Map ``(tokens, width)`` states of all the Docs to ``(words, width)``."""
    parts = [by_token]
    for layout in layouts:
        if layout.surplus:
            # Under an encoder other than ours, a surplus word has no state of its own.
            stored = layout.doc.user_data.get(SURPLUS_STATES)
            if stored is None:
                stored = np.zeros((len(layout.surplus), by_token.shape[1]), np.float32)
            parts.append(torch.tensor(stored, device=by_token.device))
    rows = torch.from_numpy(rows_of_words(layouts)[0]).to(by_token.device)
    return torch.cat(parts).index_select(0, rows)


def _require_states(
    model: Model, layouts: list[WordLayout], vectors: list[Floats2d], is_train: bool
) -> None:
    """Raise where spaCy's listener would quietly hand out zeros or another model's states."""
    width = shim_of(model).module.width
    if not is_train:
        require_states(model, (layout.doc for layout in layouts), width)
    for layout, rows in zip(layouts, vectors, strict=True):
        if len(layout.doc) and rows.shape != (len(layout.doc), width):
            raise missing_states(width)
