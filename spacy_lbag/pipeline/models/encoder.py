"""The encoder as a spaCy token-to-vector layer: Docs in, one row per token out."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

from ...corpus.indexed import IndexedText
from ...corpus.sentence import LONGEST_SENTENCE
from ...doc.annotations import read_morphology, user_key
from ...doc.layout import WordLayout, rows_of_words
from ...errors import InputError, naming_missing_packages
from ...runtime.lexicon import SIZES
from .shim import EncoderShim, encoder_shim

MODEL_NAME = "lbag_encoder"
VECTORS_AND_ENCODER = "static vectors start a new encoder, so they cannot go with a given one"
SURPLUS_STATES = user_key("surplus_states")
"""The key in ``doc.user_data`` for the states of words that are not their token's first."""


class Listener(Tok2VecListener):
    """A listener that, in training, runs its encoder if that is not being updated itself.

    `spacy debug model` relies on this. The listener needs a name other than spaCy's, since that
    command takes any listener of spaCy's name to belong to a component called ``tok2vec``.
    """

    name = "lbag_listener"
    run_upstream: Callable[[list[Doc]], Iterable[Doc]] | None = None
    encodes_words = False
    """Whether the upstream model is ours, which has a state for each word of a contraction."""

    def __call__(self, docs: Any, is_train: bool) -> tuple[Any, Callable]:
        if is_train and self._batch_id is None and self.run_upstream:
            list(self.run_upstream([doc for doc in docs if not doc.tensor.size]))
        return super().__call__(docs, is_train)


def require_states(model: Model, docs: Iterable[Doc], width: int | None) -> None:
    """Raise where spaCy's listener would quietly hand out zeros for a prediction."""
    if isinstance(model.get_ref("tok2vec"), Tok2VecListener) and any(
        len(doc) and not doc.tensor.size for doc in docs
    ):
        raise missing_states(width)


def missing_states(width: int | None) -> ValueError:
    """Return the error for a component that ran without its encoder's states."""
    return ValueError(
        f"a component did not get the {width}-wide states of its encoder. The encoder "
        "must be enabled and run before it, with no other encoder and no splitting of tokens in "
        "between. To use this component on its own, call nlp.replace_listeners first."
    )


class EncoderModel(Model[list[Doc], list[Floats2d]]):
    """The encoder's Thinc model. Its bytes are an encoder file, which ``spacy pretrain`` writes."""

    def to_bytes(self) -> bytes:
        return encoder_shim(self).to_bytes()

    def from_bytes(self, bytes_data: bytes) -> "EncoderModel":
        if bytes_data:
            self.set_dim("nO", encoder_shim(self).from_bytes(bytes_data).width, force=True)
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
    subwords: bool = False,
    piece_depth: int | None = None,
    affixes: int | None = None,
    frozen_table: bool = True,
    adapter_rank: int | None = None,
    fold_case: bool = False,
) -> Model[list[Doc], list[Floats2d]]:
    """Build ``spacy_lbag.Encoder.v1``.

    Sizes left unset come from a pre-trained encoder if there is one, and else from the preset
    ``small``. The three ``_prob`` settings are the input noise in training; see ``nn.noise.Noise``.
    With ``int8``, prediction uses 8-bit products on a CPU that has them.

    ``frozen`` and ``frozen_layers`` freeze a Hugging Face model. With ``subwords``, such a model
    with BERT's layers becomes our subword encoder, which has these further settings:

    - ``lexicon_size`` prunes its table of subwords, and ``word_width`` factors that table.
    - ``frozen_table`` keeps the table from learning.
    - ``hidden_width`` is the number of feed-forward units that each layer keeps.
    - The layers above ``piece_depth`` read whole words in place of subwords.
    - ``affixes`` adds a table of up to so many affixes.
    - ``adapter_rank`` trains low-rank adapters, so that nothing of the original model is stored.
    - ``fold_case`` reads a sentence in capitals or in title case as if it were in lower case.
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
        shims=[EncoderShim(int8, frozen, frozen_layers, frozen_table)],
        attrs={
            "sizes": asdict(sizes),
            "stated_sizes": asdict(sizes) if size else stated,
            "subwords": subwords,
            "piece_depth": piece_depth,
            "affixes": affixes,
            "adapter_rank": adapter_rank,
            "fold_case": fold_case,
            "noise": {name: arguments[name] for name in ("unknown_prob", "mask_prob", "blur_prob")},
            "dropout_rate": 0.0,
        },
    )


def build_listener(upstream: str = "encoder") -> Model[list[Doc], list[Floats2d]]:
    """A listener that takes its width from the upstream component, when initialised."""
    return Listener(upstream, None)  # type: ignore[arg-type]


def _initialize(model: Model, X: list[Doc] | None = None, Y: Any = None) -> None:
    if encoder_shim(model).is_empty:
        with naming_missing_packages():
            from .encoder_start import start_from_docs
        start_from_docs(model, X or ())


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    layouts = [WordLayout(doc) for doc in docs]
    text = IndexedText.from_sentences(words for layout in layouts for words in layout.sentences())
    if len(text) and text.lengths.max() > LONGEST_SENTENCE:
        raise InputError(
            f"a Doc's boundaries give a sentence of {text.lengths.max():,} words, "
            f"and the limit is {LONGEST_SENTENCE:,}; leave them unset to have it split"
        )
    shim, (rows, row_count) = encoder_shim(model), rows_of_words(layouts)
    tags = _tags_of(layouts) if shim.reads_tags else None
    states: Any
    backprop: Callable
    if not is_train and (runner := shim.runner):
        states, backprop = np.zeros((row_count, shim.width), np.float32), _no_gradient
        if len(text):
            states[rows] = runner(text, tags)
    else:
        with naming_missing_packages():
            from .torch_path import encode
        states, backprop = encode(model, text, tags, (rows, row_count), is_train)
    ends = np.cumsum([len(doc) for doc in docs], dtype=np.int64).tolist()
    first = ends[-1] if ends else 0
    for layout in layouts:
        if not is_train:
            layout.share()
        if layout.surplus:
            stop = first + len(layout.surplus)
            layout.doc.user_data[SURPLUS_STATES] = to_numpy(states[first:stop]).copy()
            first = stop
    # With views in place of copies, one Doc that is kept would keep the whole batch's states alive.
    return [states[start:end].copy() for start, end in pairwise([0, *ends])], backprop


def _no_gradient(gradients: list[Floats2d]) -> list[Doc]:
    return []


def _tags_of(layouts: list[WordLayout]) -> list[str | None]:
    columns = [read_morphology(layout, ["upos"])["upos"] for layout in layouts]
    if any(column and not any(column) for column in columns):
        raise InputError("this encoder reads part-of-speech tags: set token.pos_ before it runs")
    return [tag for column in columns for tag in column]
