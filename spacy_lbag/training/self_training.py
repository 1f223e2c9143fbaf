"""Training on raw text, with the network's own predictions as targets."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from .fine_tuning import FineTuning, FineTuningSettings, Network
from .sampling import ShardSize
from .stage import Stage, Stateful
from .supervision import Gold
from .text_cache import RawShard, RawStream


@dataclass(frozen=True, kw_only=True)
class SelfTrainingSettings(FineTuningSettings):
    """The config's ``[lbag.self_training]`` section.

    A step reads ``batch_words`` annotated words, and ``raw_words`` more from the raw text.
    """

    raw_words: int
    teacher_rate: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.raw_words < 1 or not 0 <= self.teacher_rate <= 1:
            raise InputError("raw_words must be positive, and teacher_rate in [0, 1]")


class SelfTraining(Stage):
    """The stage that goes on with fine-tuning, while the network also learns from raw sentences.

    The teacher is a running average of the network's weights. It annotates each raw sentence, and
    the network must predict the same from a noisy copy (Tarvainen and Valpola 2017, Clark et al.
    2018). So the network learns to tell from a word's context what the word tells the teacher.
    """

    name = "self-training"
    settings: SelfTrainingSettings

    def __init__(
        self, network: Network, gold: Gold, raw: RawStream, settings: SelfTrainingSettings
    ) -> None:
        super().__init__(network.encoder, settings)
        # Moving the copy, even in place, packs its LSTMs' weights again for cuDNN.
        self.teacher = deepcopy(network).to(network.encoder.device).eval()
        self.supervised = FineTuning(network, gold, settings)
        self.network = network
        self.raw = raw
        self.optimizer = self.supervised.optimizer

    @property
    def parts(self) -> Mapping[str, Stateful]:
        return {"network": self.network, "teacher": self.teacher, "data": self.raw}

    def shards(
        self, seed: int, per_step: int, steps_done: int
    ) -> Iterator[tuple[np.ndarray, RawShard]]:
        raw = self.raw.shards(ShardSize(self.settings.raw_words // per_step), seed + 1)
        return zip(self.supervised.shards(seed, per_step, steps_done), raw, strict=True)

    def loss(self, shard: tuple[np.ndarray, RawShard]) -> tuple[Tensor, int]:
        gold_loss, gold_words = self.supervised.loss(shard[0])
        batch = shard[1].pool.batch(shard[1].sentences).to(self.encoder.device)
        raw_loss = self.network.loss(batch, self.teacher.decode(batch), self.settings.noise)
        weight = self.supervised.per_step / self.settings.raw_words
        return gold_loss + weight * raw_loss, gold_words + shard[1].words

    @torch.no_grad()
    def prepare_step(self, step: int) -> None:
        for average, weight in zip(
            self.teacher.parameters(), self.network.parameters(), strict=True
        ):
            if weight.requires_grad:
                average.lerp_(weight, self.settings.teacher_rate)
