"""Training an encoder and its heads on annotated sentences."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from ..nn.base_encoder import BaseEncoder, Batch, Encoded
from ..nn.heads import Head
from ..nn.noise import Noise
from ..nn.randomness import set_dropout
from ..nn.word_input import moved
from ..runtime.structures import UNKNOWN
from .optimizer import Optimizer
from .sampling import mixed_stream, weighted_stream
from .stage import Stage, StageSettings, Stateful


@dataclass(frozen=True)
class PlateauSettings:
    patience: int
    """Epochs without a gain before each decay."""
    factor: float
    decays: int
    """After so many, the next plateau ends the stage."""
    warmup_steps: int

    def __post_init__(self) -> None:
        if self.patience < 1 or not 0 < self.factor <= 1 or min(self.decays, self.warmup_steps) < 0:
            raise InputError("a plateau needs a patience of 1 or more, and a factor in (0, 1]")


class Plateau:
    """Follows the scores, and keeps the weights that had the best."""

    def __init__(self, settings: PlateauSettings, network: nn.Module) -> None:
        self.settings, self.network = settings, network
        self.best_score = self.last_score = -math.inf
        self.waited = self.decays = 0
        self.best_weights: dict[str, Tensor] = {}

    def factor(self, step: int) -> float:
        rising = min(1.0, (step + 1) / max(1, self.settings.warmup_steps))
        return rising * self.settings.factor**self.decays

    def note(self, score: float) -> bool:
        """Take an epoch's score, and say whether to stop."""
        self.waited, self.last_score = self.waited + 1, score
        if score > self.best_score:
            self.best_score, self.waited = score, 0
            self.best_weights = {
                name: own.clone() for name, own in self.network.state_dict().items()
            }
        elif self.waited >= self.settings.patience:
            self.decays, self.waited = self.decays + 1, 0
        return self.decays > self.settings.decays

    def state_dict(self) -> dict[str, Tensor]:
        numbers = self.best_score, self.last_score, self.waited, self.decays
        return {"": torch.tensor(numbers, dtype=torch.float64), **self.best_weights}

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        self.best_weights = dict(tensors)
        self.best_score, self.last_score, *counts = self.best_weights.pop("").tolist()
        self.waited, self.decays = map(int, counts)


_FIRST_NOISE = 0.4
_EPOCHS_TO_FULL_NOISE = 80
_MARK_SIZE = 0.3  # in each dimension of normalised states


@dataclass(frozen=True, kw_only=True)
class FineTuningSettings(StageSettings):
    noise: Noise
    grows_noise: bool = True
    """Whether dropout and noise start low."""
    borrowed_share: float = 1.0
    """The share of the rate for a Hugging Face model."""
    plateau: PlateauSettings | None = None
    """In place of ``warmup`` and ``decay``."""


class Gold(NamedTuple):
    """Annotated sentences, with ``(words, columns)`` answers for each head."""

    words: Encoded
    answers: list[np.ndarray]
    corpus_sizes: Sequence[int] = ()
    """The sentences in each run of one kind of annotation, if there are several."""
    weights: np.ndarray | None = None
    """``(sentences,)``: how often an epoch has each. Without them, the runs take turns."""
    conventions: Sequence[str] = ()
    """Each sentence's, if any has other conventions than those that the heads are to follow."""
    epoch_words: int | None = None
    """For the default budget, if an epoch has far fewer than the text."""


def treebank_embeddings(names: Sequence[str], width: int) -> Tensor:
    """Return ``(names, width)`` vectors, zero for the empty name.

    A mark tells the network whose conventions to follow. Prediction gives none, so the others teach
    it without blurring its own. A name's mark is the same in every run, and needs no storing.
    """
    draws = (np.random.default_rng(zlib.crc32(name.encode())) for name in names)
    marks = [
        own.choice([-_MARK_SIZE, _MARK_SIZE], width) * bool(name)
        for name, own in zip(names, draws, strict=True)
    ]
    return torch.tensor(np.array(marks), dtype=torch.float32).reshape(-1, width)


class Network(nn.Module):
    """An encoder with the heads that share it."""

    def __init__(self, encoder: BaseEncoder, heads: list[Head]) -> None:
        super().__init__()
        self.encoder = encoder
        self.heads = nn.ModuleList(heads)

    def task_heads(self) -> Iterator[Head]:
        return (head for head in self.heads if isinstance(head, Head))

    def loss(
        self,
        batch: Batch,
        answers: Sequence[Tensor | None],
        noise: Noise,
        marks: Tensor | None = None,
    ) -> Tensor:
        """Return the sum of the heads' losses over all words. A head without answers rests."""
        if marks is None:
            states = self.encoder.noisy(batch, noise).float()
        else:
            states = self.encoder.marked(batch, noise, marks).float()
        pairs = zip(self.task_heads(), answers, strict=True)
        with _in_float32(states):
            losses = [
                head.loss(states, batch.lengths, own) for head, own in pairs if own is not None
            ]
        return torch.stack(losses).sum() if losses else states.sum() * 0

    @torch.no_grad()
    def decode(self, batch: Batch) -> list[Tensor]:
        """Return each head's ``(batch, n, columns)`` answers."""
        states = self.encoder(batch).float()
        is_padding = ~batch.is_word[..., None]
        with _in_float32(states):
            answers = [head.decode(states, batch.lengths) for head in self.task_heads()]
        return [own.masked_fill(is_padding, UNKNOWN) for own in answers]


def _in_float32(states: Tensor) -> torch.autocast:
    """Scores that are summed over trees and chains need more digits than bfloat16 has."""
    return torch.autocast(states.device.type, enabled=False)


class FineTuning(Stage):
    """Trains the network in place. ``score`` gives its dev score, which only a plateau needs."""

    name = "fine-tuning"
    settings: FineTuningSettings

    def __init__(
        self,
        network: Network,
        gold: Gold,
        settings: FineTuningSettings,
        score: Callable[[], float] | None = None,
    ) -> None:
        super().__init__(network.encoder, settings)
        self.network = network.train()
        self.gold = gold
        self.score = score
        for head, answers in zip(network.task_heads(), gold.answers, strict=True):
            head.expect(answers)
        self.per_step = self.shard_count
        text = gold.words.text
        self.step_words = settings.step_words(len(text.tokens) / len(text))
        self.epoch_steps = max(1, round(len(text.tokens) / self.step_words))
        set_dropout(network, settings.dropout)
        self.noise = settings.noise
        names, self.conventions = np.unique(np.array(gold.conventions, str), return_inverse=True)
        self.marks = treebank_embeddings(names.tolist(), network.encoder.width)
        backbone = network.encoder.backbone
        shares: dict[nn.Module, float] = (
            {} if backbone is None else {backbone: settings.borrowed_share}
        )
        self.optimizer = Optimizer(shares | {network: 1.0}, settings, backbone)
        self.plateau = Plateau(settings.plateau, network) if settings.plateau and score else None

    @property
    def parts(self) -> Mapping[str, Stateful]:
        return {"network": self.network, **({"plateau": self.plateau} if self.plateau else {})}

    def shards(self, seed: int, per_step: int, steps_done: int) -> Iterator[np.ndarray]:
        lengths, sizes, self.per_step = self.gold.words.sizes, self.gold.corpus_sizes, per_step
        sizes, size = sizes or [len(lengths)], self.settings.shard_size(per_step)
        if self.gold.weights is None:
            stream = mixed_stream(lengths, sizes, size, seed)
        else:
            words = self.gold.words.text.lengths
            stream = weighted_stream(words, lengths, sizes, self.gold.weights, size, seed)
        return islice(stream, per_step * steps_done, None)

    def loss(self, shard: np.ndarray) -> tuple[Tensor, int]:
        device = self.encoder.device
        places, is_word = self.gold.words.text.places(shard)
        padded = (np.where(is_word[..., None], own[places], UNKNOWN) for own in self.gold.answers)
        answers = [
            moved(torch.from_numpy(own).long(), device) if (own != UNKNOWN).any() else None
            for own in padded
        ]
        marks = moved(self.marks[self.conventions[shard]], device) if len(self.marks) else None
        batch = self.gold.words.batch(shard).to(device)
        loss = self.network.loss(batch, answers, self.noise, marks)
        # Dividing by the nominal size gives a word the same weight in every batch.
        return loss * (self.per_step / self.step_words), int(is_word.sum())

    def prepare_step(self, step: int) -> None:
        """Raise dropout and noise with the epochs: they slow a short run, and save a long one."""
        if self.settings.grows_noise:
            epochs = step * self.step_words / len(self.gold.words.text.tokens)
            strength = float(np.interp(epochs, (0, _EPOCHS_TO_FULL_NOISE), (_FIRST_NOISE, 1)))
            set_dropout(self.network, strength * self.settings.dropout)
            self.noise = Noise(*(strength * prob for prob in astuple(self.settings.noise)))

    def rate(self, step: int, progress: float) -> float:
        if self.plateau:
            return self.settings.learn_rate * self.plateau.factor(step)
        return self.settings.rate_at(progress)

    def finish_step(self, steps_done: int) -> bool:
        if not (self.plateau and self.score) or steps_done % self.epoch_steps:
            return False
        self.network.eval()
        score = self.score()
        self.network.train()
        return self.plateau.note(score)

    def measure(self) -> dict[str, float]:
        is_scored = self.plateau and self.plateau.best_weights
        return {"dev_score": self.plateau.last_score} if self.plateau and is_scored else {}

    def keep_best(self) -> None:
        """Under a plateau, go back to the best epoch."""
        if self.plateau and self.plateau.best_weights:
            self.network.load_state_dict(self.plateau.best_weights)
