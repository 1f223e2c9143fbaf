"""Pre-training, as a stage of the training loop."""

from collections.abc import Iterator, Mapping

import numpy as np
from torch import Tensor, nn

from ..nn.dropout import set_dropout
from ..nn.encoder import Encoder
from ..nn.lexicon import EncodedText
from ..training.loop import StageSettings
from ..training.optimizer import Optimizer
from ..training.sampling import batch_stream
from ..training.workers import SHARDS
from .objectives import Objective, ObjectiveSettings


class Pretraining:
    """Trains an encoder in place. ``weights`` say how often each sentence is drawn."""

    name = "pre-training"

    def __init__(
        self,
        encoder: Encoder,
        raw: EncodedText,
        objective: ObjectiveSettings,
        settings: StageSettings,
        weights: np.ndarray | None = None,
    ) -> None:
        self.encoder = encoder.train().requires_grad_()
        self.raw = raw
        self.settings = settings
        self.weights = weights
        self.device = encoder.device
        self.objective = Objective(encoder, objective).to(self.device)
        set_dropout(encoder, settings.dropout)
        self.optimizer = Optimizer(
            {encoder: 1.0, self.objective: 1.0},
            weight_decay=settings.weight_decay,
            muon=settings.muon,
        )

    @property
    def modules(self) -> Mapping[str, nn.Module]:
        return {"encoder": self.encoder, "objective": self.objective}

    def shards(self, seed: int) -> Iterator[np.ndarray]:
        shard_words = self.settings.batch_words // SHARDS
        return batch_stream(self.raw.text.lengths, shard_words, seed, self.weights)

    def loss(self, shard: np.ndarray) -> tuple[Tensor, int]:
        loss = self.objective(self.encoder, self.raw.batch(shard).to(self.device))
        return loss, int(self.raw.text.lengths[shard].sum())

    def prepare_step(self, step: int) -> None:
        pass
