"""Training an encoder and its heads on annotated sentences, then on their own answers."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from ..nn.dropout import set_dropout
from ..nn.encoder import Encoder
from ..nn.heads import Head
from ..nn.lexicon import EncodedText, WordBatch
from ..nn.noise import Noise
from ..structs import UNKNOWN
from .loop import StageSettings
from .optimizer import Optimizer
from .sampling import batch_stream, mixed_stream
from .workers import SHARDS

_FIRST_NOISE = 0.4
_EPOCHS_TO_FULL_NOISE = 80


@dataclass(frozen=True)
class FineTuningSettings(StageSettings):
    noise: Noise


@dataclass(frozen=True)
class SelfTrainingSettings(FineTuningSettings):
    """``batch_words`` are annotated ones; ``raw_words`` come on top."""

    raw_words: int
    teacher_rate: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.raw_words < SHARDS or not 0 <= self.teacher_rate <= 1:
            raise InputError(f"raw_words must be at least {SHARDS}, and teacher_rate in [0, 1]")


class Gold(NamedTuple):
    """Annotated sentences, with ``(words, columns)`` answers for each head."""

    words: EncodedText
    answers: list[np.ndarray]
    corpus_sizes: Sequence[int] = ()
    """The sentences in each run of one kind of annotation, if there are several."""


class Network(nn.Module):
    """An encoder with the heads that share it."""

    def __init__(self, encoder: Encoder, heads: list[Head]) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = nn.ModuleList(heads)

    def _heads(self) -> Iterator[Head]:
        return (head for head in self.heads if isinstance(head, Head))

    def loss(self, batch: WordBatch, answers: Sequence[Tensor | None], noise: Noise) -> Tensor:
        """Return the sum of the heads' losses over all words. A head without answers rests."""
        states = self.encoder(*noise(batch))
        pairs = zip(self._heads(), answers, strict=True)
        losses = [head.loss(states, batch.lengths, own) for head, own in pairs if own is not None]
        return torch.stack(losses).sum() if losses else states.sum() * 0

    @torch.no_grad()
    def decode(self, batch: WordBatch) -> list[Tensor]:
        """Return each head's ``(batch, n, columns)`` answers."""
        states = self.encoder(batch)
        is_padding = ~batch.is_word[..., None]
        return [
            head.decode(states, batch.lengths).masked_fill(is_padding, UNKNOWN)
            for head in self._heads()
        ]


class FineTuning:
    """Trains the network in place, on the annotated sentences."""

    name = "fine-tuning"

    def __init__(self, network: Network, gold: Gold, settings: FineTuningSettings) -> None:
        self.network = network.train()
        self.gold = gold
        self.settings = settings
        self.device = network.encoder.device
        set_dropout(network, settings.dropout)
        self.noise = settings.noise
        self.optimizer = Optimizer(
            {network: 1.0}, weight_decay=settings.weight_decay, muon=settings.muon
        )

    @property
    def modules(self) -> Mapping[str, nn.Module]:
        return {"network": self.network}

    def shards(self, seed: int) -> Iterator[np.ndarray]:
        lengths, words = self.gold.words.text.lengths, self.settings.batch_words // SHARDS
        return mixed_stream(lengths, self.gold.corpus_sizes or [len(lengths)], words, seed)

    def loss(self, shard: np.ndarray) -> tuple[Tensor, int]:
        places, is_word = self.gold.words.text.places(shard)
        padded = (np.where(is_word[..., None], own[places], UNKNOWN) for own in self.gold.answers)
        answers = [
            torch.from_numpy(own).to(self.device) if (own != UNKNOWN).any() else None
            for own in padded
        ]
        batch = self.gold.words.batch(shard).to(self.device)
        # Dividing by the nominal size gives a word the same weight in every batch.
        loss = self.network.loss(batch, answers, self.noise)
        return loss * (SHARDS / self.settings.batch_words), int(is_word.sum())

    def prepare_step(self, step: int) -> None:
        """Raise dropout and noise with the epochs: they slow a short run, and save a long one."""
        epochs = step * self.settings.batch_words / len(self.gold.words.text.tokens)
        strength = float(np.interp(epochs, (0, _EPOCHS_TO_FULL_NOISE), (_FIRST_NOISE, 1)))
        set_dropout(self.network, strength * self.settings.dropout)
        self.noise = Noise(*(strength * prob for prob in astuple(self.settings.noise)))


class SelfTraining:
    """Goes on with fine-tuning, while the network also learns from raw sentences.

    A running average of its weights annotates them as they are, and the network must give
    the same answers from a noisy copy (Tarvainen and Valpola 2017, Clark et al. 2018).
    What a word tells the teacher, the network so learns to tell from the word's context.
    """

    name = "self-training"

    def __init__(
        self,
        network: Network,
        gold: Gold,
        raw: EncodedText,
        settings: SelfTrainingSettings,
        weights: np.ndarray | None = None,
    ) -> None:
        lexicon = network.encoder.lexicon
        # Moving the copy, even in place, packs its LSTMs' weights again for cuDNN.
        self.teacher = deepcopy(network, {id(lexicon): lexicon}).to(network.encoder.device).eval()
        self.supervised = FineTuning(network, gold, settings)
        self.network = network
        self.raw = raw
        self.settings = settings
        self.weights = weights
        self.device = self.supervised.device
        self.optimizer = self.supervised.optimizer

    @property
    def modules(self) -> Mapping[str, nn.Module]:
        return {"network": self.network, "teacher": self.teacher}

    def shards(self, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        shard_words = self.settings.raw_words // SHARDS
        raw = batch_stream(self.raw.text.lengths, shard_words, seed + 1, self.weights)
        return zip(self.supervised.shards(seed), raw, strict=True)

    def loss(self, shard: tuple[np.ndarray, np.ndarray]) -> tuple[Tensor, int]:
        gold_loss, gold_words = self.supervised.loss(shard[0])
        batch = self.raw.batch(shard[1]).to(self.device)
        raw_loss = self.network.loss(batch, self.teacher.decode(batch), self.settings.noise)
        raw_words = int(self.raw.text.lengths[shard[1]].sum())
        return gold_loss + raw_loss * (SHARDS / self.settings.raw_words), gold_words + raw_words

    @torch.no_grad()
    def prepare_step(self, step: int) -> None:
        for average, weight in zip(
            self.teacher.parameters(), self.network.parameters(), strict=True
        ):
            if weight.requires_grad:
                average.lerp_(weight, self.settings.teacher_rate)
