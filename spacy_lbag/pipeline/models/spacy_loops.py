"""Our optimizer and our objectives, in the form that ``spacy train`` and ``spacy pretrain`` run."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import thinc.api
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Model, Ops

from ...corpus.indexed import IndexedText, by_spelling
from ...doc.layout import WordLayout
from ...errors import InputError, naming_missing_packages
from ...nn.objectives.settings import ObjectiveSettings
from ..readers import raw_sentences
from .batching import max_words_on, padded_batches
from .encoder import MODEL_NAME
from .shim import ModuleShim, shim_of

_DEFAULTS = ObjectiveSettings()


class TorchOptimizer(thinc.api.Optimizer):
    """An optimizer that steps our modules with Muon and AdamW, and spaCy's with Thinc's Adam."""

    def __init__(
        self,
        learn_rate: float | Iterable[float],
        *,
        encoder_share: float,
        weight_decay: float,
        muon: bool,
        head_share: float = 1.0,
    ) -> None:
        super().__init__(learn_rate, use_averages=False)  # type: ignore[arg-type]
        self._settings = encoder_share, head_share, weight_decay, muon
        self._optimizers: dict[Any, Any] = {}

    def step_module(self, module: Any) -> None:
        """Apply a PyTorch module's gradients. The module's shim calls this."""
        from ...nn.base_encoder import BaseEncoder
        from ...training.optimizer import Optimizer, OptimizerSettings

        if all(parameter.grad is None for parameter in module.parameters()):
            return
        if module not in self._optimizers:
            encoder_share, head_share, weight_decay, muon = self._settings
            share = encoder_share if isinstance(module, BaseEncoder) else head_share
            backbone = module.backbone if isinstance(module, BaseEncoder) else None
            shares = {module: share} if backbone is None else {backbone: share, module: 1.0}
            settings = OptimizerSettings(weight_decay=weight_decay, muon=muon)
            self._optimizers[module] = Optimizer(shares, settings, backbone)
        self._optimizers[module].step(self.learn_rate)
        self._optimizers[module].require_finite()


def build_optimizer(
    learn_rate: float | Iterable[float] = 0.002,
    encoder_share: float = 1.0,
    weight_decay: float = 0.02,
    muon: bool = True,
    head_share: float = 1.0,
) -> thinc.api.Optimizer:
    """Build ``spacy_lbag.Muon.v1``.

    The two shares scale the learning rates of our encoder and heads. Without ``muon``, AdamW
    updates every weight.
    """
    return TorchOptimizer(
        learn_rate,
        encoder_share=encoder_share,
        weight_decay=weight_decay,
        muon=muon,
        head_share=head_share,
    )


def build_schedule(
    initial_rate: float, warmup_steps: int, total_steps: int | str
) -> float | Iterable[float]:
    """A rate that rises and then falls to zero, or a low constant one where no end is known.

    ``nlp.update`` and ``nlp.resume_training`` build the optimizer without filling in the config's
    variables, so ``total_steps`` then arrives as the text ``${training.max_steps}``.
    """
    if isinstance(total_steps, str):
        return initial_rate / 10
    return thinc.api.warmup_linear(initial_rate, warmup_steps, total_steps)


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
    """Build ``spacy_lbag.Objective.v1``, for ``spacy pretrain``.

    ``raw_text`` is read once more to build the lexicon, because spaCy shows the encoder no data.
    ``rules`` and ``treebank`` say how it is tokenized, and must be those of the corpus.
    """
    settings = ObjectiveSettings(
        name, max_bag_size, keep_prob, mask_prob, masked_weight, predicted_words
    )

    def create(vocab: Vocab, tok2vec: Model) -> Model:
        with naming_missing_packages():
            from ...nn.objectives.objective import Objective
            from ...nn.word_vectors import start_from_counts
            from .encoder_start import start_encoder
        if tok2vec.name != MODEL_NAME:
            raise InputError(f"this objective trains spacy_lbag.Encoder.v1, not {tok2vec.name}")
        text = IndexedText.from_sentences(raw_sentences(raw_text, treebank, rules or vocab.lang))
        encoder = start_encoder(tok2vec, by_spelling(text.counts()))
        start_from_counts(encoder, [text], seed=0)
        shim: ModuleShim = ModuleShim()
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
        for batch in padded_batches(text.lengths, max_words_on(encoder.device)):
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
    """Return the loss of the forward pass, which alone knows which words it corrupted."""
    return loss, None
