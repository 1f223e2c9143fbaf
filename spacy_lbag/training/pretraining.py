"""Pre-training, as a stage of the training loop."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..corpus.indexed import batch_by_length
from ..nn.objectives.objective import Objective, Outcome
from ..nn.objectives.settings import ObjectiveSettings
from ..nn.randomness import seeded, set_dropout
from ..nn.subwords import SubwordEncoder
from ..nn.word_encoder import Encoder
from .optimizer import Optimizer
from .stage import Stage, StageSettings, Stateful
from .text_cache import RawShard, RawStream

_HELD_OUT_BATCH_WORDS = 1024


@dataclass(frozen=True, kw_only=True)
class PretrainingSettings(StageSettings):
    """The config's ``[lbag.pretraining]`` section."""

    steps: int | None = None
    """The budget where none is given. With None it follows the text's size."""
    compile: bool = False
    borrowed_share: float = 1.0
    """The share of the rate for the layers of a subword encoder."""


class Pretraining(Stage):
    """The stage that trains an encoder, in place, on raw text with one of the objectives."""

    name = "pre-training"
    encoder: Encoder | SubwordEncoder

    def __init__(
        self,
        encoder: Encoder | SubwordEncoder,
        raw: RawStream,
        objective: ObjectiveSettings,
        settings: PretrainingSettings,
    ) -> None:
        self.objective = Objective(encoder, objective).to(encoder.device)
        backbone = encoder.backbone
        if not backbone:
            encoder.requires_grad_()
        super().__init__(encoder.train(), settings)
        self.raw = raw
        set_dropout(encoder, settings.dropout)
        shares = {backbone: settings.borrowed_share} if backbone else {}
        self.optimizer = Optimizer(
            {**shares, encoder: 1.0, self.objective: 1.0}, settings, backbone
        )
        # A second module over the same weights, so that the encoder itself stays plain.
        self._trained = encoder
        if settings.compile and isinstance(encoder, Encoder):
            self._trained = _compiled(encoder)

    @property
    def parts(self) -> Mapping[str, Stateful]:
        return {"encoder": self.encoder, "objective": self.objective, "data": self.raw}

    def shards(self, seed: int, per_step: int, steps_done: int) -> Iterator[RawShard]:
        return self.raw.shards(self.settings.shard_size(per_step), seed)

    def loss(self, shard: RawShard) -> tuple[Tensor, int]:
        batch = shard.pool.batch(shard.sentences).to(self.encoder.device)
        return self.objective(self._trained, batch), shard.words

    @torch.no_grad()
    def measure(self) -> dict[str, float]:
        """Return the loss and accuracies in percent on held-out text, always corrupted alike."""
        text, device = self.raw.cache.held_out, self.encoder.device
        encoded, modules = self.encoder.encode(text), nn.ModuleList([self.encoder, self.objective])
        outcomes: dict[str, list[Outcome]] = defaultdict(list)
        modules.eval()
        with seeded(0, device), torch.autocast(device.type, torch.bfloat16, self.uses_bfloat16):
            for sentences in batch_by_length(text.lengths, _HELD_OUT_BATCH_WORDS):
                batch = encoded.batch(sentences).to(device)
                for name, outcome in self.objective.outcomes(self.encoder, batch).items():
                    outcomes[name].append(outcome)
        modules.train()
        losses, figures = {}, {}
        for name, by_batch in outcomes.items():
            loss, targets, right = (
                torch.stack(column).float() for column in zip(*by_batch, strict=True)
            )
            losses[name] = (loss * targets).sum() / targets.sum().clamp(min=1)
            figures[f"{name}_accuracy"] = 100 * float(right.sum() / targets.sum().clamp(min=1))
        return {"held_out_loss": float(self.objective.combine(losses)), **figures} if losses else {}


def _compiled(encoder: Encoder) -> Encoder:
    """Compile layer by layer: they share one graph, for any batch size and length."""
    twin = copy(encoder)
    layers = [torch.compile(layer, dynamic=True) for layer in encoder.layers]
    twin._modules = {**encoder._modules, "layers": nn.ModuleList(layers)}  # type: ignore[arg-type]
    return twin
