"""The encoder as a spaCy token-to-vector layer: Docs in, one row per token out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import Model, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..adapters.layout import WordLayout, rows_of_words
from ..adapters.morphology import read_morphology
from ..adapters.packages import pipeline_folder
from ..adapters.vectors import load_vectors
from ..corpus.sentence import LONGEST_SENTENCE
from ..errors import InputError
from ..inference import encoder_runner
from ..nn.base_encoder import BaseEncoder, Encoded
from ..nn.encoder import SIZES, Encoder, EncoderSizes
from ..nn.hugging_face import HuggingFaceEncoder
from ..nn.noise import Noise
from ..nn.storage import encoder_from_bytes, encoder_to_bytes, load_encoder
from ..nn.text import IndexedText
from ..pretraining.static_vectors import encoder_from_vectors
from .batching import batches
from .listener import Listener
from .shim import ModuleShim, shim_of

MODEL_NAME = "lbag_encoder"
VECTORS_AND_ENCODER = "static vectors start a new encoder, so they cannot go with a given one"
SURPLUS_STATES = "spacy_lbag.surplus_states"
"""The key in ``doc.user_data`` for the states of words that have no token."""


class EncoderModel(Model[list[Doc], list[Floats2d]]):
    """Its bytes are an encoder file, so that is also what ``spacy pretrain`` writes."""

    def to_bytes(self) -> bytes:
        return shim_of(self).to_bytes()

    def from_bytes(self, bytes_data: bytes) -> "EncoderModel":
        if bytes_data:
            set_encoder(self, encoder_from_bytes(bytes_data))
        return self


def build_encoder(
    size: str | None = None,
    width: int | None = None,
    depth: int | None = None,
    heads: int | None = None,
    hidden_width: int | None = None,
    max_distance: int | None = None,
    lexicon_size: int | None = None,
    lowercase: bool | None = None,
    word_width: int | None = None,
    character_width: int | None = None,
    character_filters: int | None = None,
    spelling_length: int | None = None,
    context: str | None = None,
    lexical: bool | None = None,
    tag_width: int | None = None,
    least_count: int | None = None,
    fold_digits: bool | None = None,
    frozen: bool = False,
    unknown_prob: float = 0.1,
    mask_prob: float = 0.1,
    blur_prob: float = 0.1,
    int8: bool = True,
    frozen_layers: int = 0,
) -> Model[list[Doc], list[Floats2d]]:
    """Sizes left unset come from a pre-trained encoder if there is one, else from ``small``.

    ``frozen`` and ``frozen_layers`` are for a Hugging Face model. The three ``_prob`` are the
    input noise in training; see ``nn.noise.Noise``. With ``int8``, a CPU that multiplies bytes
    predicts with them.
    """
    arguments = locals()
    if size not in (None, *SIZES):
        raise InputError(f"the encoder's size must be one of {tuple(SIZES)}, not {size!r}")
    preset = SIZES[size or "small"]
    stated = {name: arguments[name] for name in asdict(preset) if arguments[name] is not None}
    sizes = replace(preset, **stated)
    return EncoderModel(
        MODEL_NAME,
        _forward,
        init=_initialize,
        dims={"nO": None},
        shims=[ModuleShim(encoder_to_bytes, encoder_from_bytes)],
        attrs={
            "sizes": asdict(sizes),
            "stated_sizes": asdict(sizes) if size else stated,
            "frozen": frozen,
            "frozen_layers": frozen_layers,
            "int8": int8,
            "noise": asdict(Noise(unknown_prob, mask_prob, blur_prob)),
            "dropout_rate": 0.0,
        },
    )


def build_listener(upstream: str = "encoder") -> Model[list[Doc], list[Floats2d]]:
    """A listener that takes its width from the upstream component, when initialised."""
    return Listener(upstream, None)  # type: ignore[arg-type]


def set_encoder(model: Model, encoder: BaseEncoder) -> None:
    if isinstance(encoder, HuggingFaceEncoder):
        encoder.freeze(model.attrs["frozen"], model.attrs["frozen_layers"])
    shim_of(model).module = encoder
    model.set_dim("nO", encoder.width, force=True)


def load_pretrained(model: Model, path: Path | str) -> None:
    """Load an encoder into the layer, unless it contradicts a size that the config states."""
    encoder = load_encoder(pipeline_folder(path) or path)
    for name, stated in model.attrs["stated_sizes"].items():
        if isinstance(encoder, HuggingFaceEncoder) and name == "depth":
            encoder.keep_layers(stated)
        elif not isinstance(encoder, Encoder):
            raise InputError(f"a Hugging Face model has its own sizes; leave {name} unset", path)
        elif (actual := getattr(encoder.sizes, name)) != stated:
            raise InputError(
                f"the encoder has {name} = {actual}, but the config says {stated}; "
                f"leave size and {name} unset to follow the encoder",
                path,
            )
    set_encoder(model, encoder)


def start_encoder(
    model: Model, counts: Counter[str], tags: Sequence[str] = (), vectors: Path | str | None = None
) -> Encoder:
    """Give the layer a new encoder for a text with these forms, from static vectors if any."""
    sizes = sizes_of(model)
    if vectors is None:
        encoder = Encoder(sizes, sizes.lexicon(counts, tags))
    else:
        encoder = encoder_from_vectors(sizes, counts, tags, load_vectors(vectors))
        width = encoder.sizes.word_width
        if (stated := model.attrs["stated_sizes"].get("word_width", width)) != width:
            raise InputError(f"the vectors have width {width}, but word_width is {stated}", vectors)
    set_encoder(model, encoder)
    return encoder


def start_from_docs(model: Model, docs: Iterable[Doc], vectors: Path | str | None = None) -> None:
    counts: Counter[str] = Counter()
    tags: set[str | None] = set()
    for layout in map(WordLayout, docs):
        counts.update(layout.forms())
        tags.update(read_morphology(layout, ["upos"])["upos"] if sizes_of(model).tag_width else ())
    start_encoder(model, counts, sorted(filter(None, tags)), vectors)


def sizes_of(model: Model) -> EncoderSizes:
    """Return the sizes that the config asks of a new encoder."""
    return EncoderSizes(**model.attrs["sizes"])


def _initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    if shim_of(model).is_empty:
        start_from_docs(model, X or ())


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    layouts = [WordLayout(doc) for doc in docs]
    text = IndexedText.from_sentences(words for layout in layouts for words in layout.sentences())
    if len(text) and text.lengths.max() > LONGEST_SENTENCE:
        raise InputError(
            f"a Doc's boundaries give a sentence of {text.lengths.max():,} words, "
            f"and the limit is {LONGEST_SENTENCE:,}; leave them unset to have it split"
        )
    rows, row_count = rows_of_words(layouts)
    ends = np.cumsum([len(doc) for doc in docs], dtype=np.int64).tolist()
    noise = Noise(**model.attrs["noise"]) if is_train else None
    with shim_of(model).running(model, is_train) as encoder:
        encoded = encoder.encode(text, _tags_of(layouts) if encoder.reads_tags else None)
        if len(text) and not is_train and (run := encoder_runner(encoder, model.attrs["int8"])):
            states = torch.zeros(row_count, encoder.width)
            states.numpy()[rows] = run(encoded)
        else:
            states = _encode(encoder, encoded, rows, row_count, noise)
    array: Any = torch2xp(states.detach())
    first = ends[-1] if ends else 0
    for layout in layouts:
        if layout.surplus:
            own = states[first : (first := first + len(layout.surplus))]
            layout.doc.user_data[SURPLUS_STATES] = own.detach().cpu().numpy().copy()

    def backprop(gradients: list[Floats2d]) -> list[Doc]:
        if states.requires_grad:
            gradient = xp2torch(model.ops.xp.concatenate(gradients), device=states.device)
            states[: len(gradient)].backward(gradient)
        return []

    # Copies, or one Doc that is kept would keep its whole batch's states alive.
    return [array[start:end].copy() for start, end in zip([0, *ends], ends, strict=False)], backprop


def _tags_of(layouts: list[WordLayout]) -> list[str | None]:
    columns = [read_morphology(layout, ["upos"])["upos"] for layout in layouts]
    if any(column and not any(column) for column in columns):
        raise InputError("this encoder reads part-of-speech tags: set token.pos_ before it runs")
    return [tag for column in columns for tag in column]


def _encode(
    encoder: BaseEncoder, encoded: Encoded, rows: np.ndarray, row_count: int, noise: Noise | None
) -> Tensor:
    """Return ``(row count, width)`` states. Rows without a word are zero."""
    # Padding is written to one extra row, which is then dropped.
    states = torch.zeros(row_count + 1, encoder.width, device=encoder.device)
    for batch in batches(encoded.text.lengths, encoder.device, encoded.sizes):
        words = encoded.batch(batch.sentences).to(encoder.device)
        outputs = encoder.noisy(words, noise) if noise else encoder(words)
        targets = np.where(batch.is_word, rows[batch.places], row_count).ravel()
        outputs = outputs.flatten(0, 1).float()
        states.index_add_(0, torch.from_numpy(targets).to(encoder.device), outputs)
    return states[:-1]
