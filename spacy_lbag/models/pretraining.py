"""Our objectives in the form that ``spacy pretrain`` runs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model, Ops

from ..adapters.layout import WordLayout
from ..adapters.readers import raw_sentences
from ..corpus.indexed import IndexedText, by_spelling
from ..errors import InputError, naming_missing_packages
from ..pretraining.settings import ObjectiveSettings
from .batching import batches
from .encoder import MODEL_NAME
from .shim import ModuleShim, shim_of

_DEFAULTS = ObjectiveSettings()


def build_objective(
    raw_text: Path | None = None,
    rules: str | None = None,
    treebank: Path | None = None,
    name: str = _DEFAULTS.name,
    max_bag_size: int | None = _DEFAULTS.max_bag_size,
    keep_prob: float = _DEFAULTS.keep_prob,
    mask_prob: float = _DEFAULTS.mask_prob,
    masked_weight: float = _DEFAULTS.masked_weight,
    predicted_words: int = _DEFAULTS.predicted_words,
) -> Callable[[Vocab, Model], Model]:
    """``raw_text`` is read once more for the lexicon, as spaCy shows the encoder no data.

    ``rules`` and ``treebank`` say how it is cut, and must be those of the corpus.
    """
    settings = ObjectiveSettings(
        name, max_bag_size, keep_prob, mask_prob, masked_weight, predicted_words
    )

    def create(vocab: Vocab, tok2vec: Model) -> Model:
        with naming_missing_packages():
            from ..pretraining.count_vectors import start_from_counts
            from ..pretraining.objectives import Objective
            from .encoder_start import start_encoder
        if tok2vec.name != MODEL_NAME:
            raise InputError(f"this objective trains spacy_lbag.Encoder.v1, not {tok2vec.name}")
        text = IndexedText.from_sentences(raw_sentences(raw_text, treebank, rules or vocab.lang))
        encoder = start_encoder(tok2vec, by_spelling(text.counts()))
        start_from_counts(encoder, [text], seed=0)
        shim = ModuleShim()
        shim.module = Objective(encoder, settings)
        return Model(
            "lbag_objective",
            _forward,
            layers=[tok2vec],
            refs={"tok2vec": tok2vec},
            shims=[shim],
            attrs={"loss": _pass_loss_on, "dropout_rate": 0.0},
        )

    return create


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[float, Callable]:
    text = IndexedText.from_sentences(
        words for doc in docs for words in WordLayout(doc).sentences()
    )
    tok2vec = model.get_ref("tok2vec")
    losses = []
    with (
        shim_of(tok2vec).running(tok2vec, is_train) as encoder,
        shim_of(model).running(model, is_train) as objective,
    ):
        encoded = encoder.lexicon.encode(text)
        for batch in batches(text.lengths, encoder.device):
            share = float(np.sum(batch.is_word)) / len(text.tokens)
            losses.append(
                share * objective(encoder, encoded.batch(batch.sentences).to(encoder.device))
            )

    def backprop(_: None) -> list[Doc]:
        for loss in losses:
            loss.backward()
        return []

    # spaCy's table adds up the batches' losses, and rounds them to whole numbers.
    return float(sum(loss.detach() for loss in losses)) * len(text.tokens), backprop


def _pass_loss_on(ops: Ops, docs: list[Doc], loss: float) -> tuple[float, None]:
    """The forward pass has the loss already, since it alone knows what it corrupted."""
    return loss, None
