"""Training an encoder and its heads on annotated sentences."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from ..nn.base_encoder import BaseEncoder, Batch
from ..nn.heads import Head
from ..nn.noise import Noise
from ..nn.randomness import set_dropout
from ..nn.word_input import moved
from ..runtime.structures import UNKNOWN
from .optimizer import Optimizer
from .sampling import mixed_stream, weighted_stream
from .stage import Stage, StageSettings, Stateful
from .supervision import Gold

# Dropout and noise start at this share of their values, and reach them after so many epochs.
_FIRST_NOISE, _EPOCHS_TO_FULL_NOISE = 0.4, 80
# The size of a treebank embedding, in each dimension of the normalised states.
_EMBEDDING_SIZE = 0.3


@dataclass(frozen=True)
class PlateauSettings:
    """A schedule that lowers the rate by ``factor`` whenever the dev score stops improving."""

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
    """The state of a plateau schedule, with the weights that had the best dev score so far."""

    def __init__(self, settings: PlateauSettings, network: nn.Module) -> None:
        self.settings, self.network = settings, network
        self.best_score = self.last_score = -math.inf
        self.waited = self.decays = 0
        self.best_weights: dict[str, Tensor] = {}

    def factor(self, step: int) -> float:
        """Return the share of the full rate for this step."""
        rising = min(1.0, (step + 1) / max(1, self.settings.warmup_steps))
        return rising * self.settings.factor**self.decays

    def note(self, score: float) -> bool:
        """Take an epoch's score, and say whether to stop."""
        self.waited, self.last_score = self.waited + 1, score
        if score > self.best_score:
            self.best_score, self.waited = score, 0
            self.best_weights = {
                name: tensor.clone() for name, tensor in self.network.state_dict().items()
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


@dataclass(frozen=True, kw_only=True)
class FineTuningSettings(StageSettings):
    """The config's ``[lbag.fine_tuning]`` section."""

    noise: Noise
    grows_noise: bool = True
    """Whether dropout and noise start low."""
    borrowed_share: float = 1.0
    """The backbone's share of the rate."""
    plateau: PlateauSettings | None = None
    """A schedule that replaces ``warmup`` and ``decay``."""


def treebank_embeddings(names: Sequence[str], width: int) -> Tensor:
    """Return ``(names, width)`` vectors, zero for the empty name.

    An embedding tells the network which auxiliary treebank's conventions to follow. Prediction adds
    none, so those treebanks teach the network without blurring the main conventions. A name has
    the same embedding in every run, so nothing needs to be stored.
    """
    embeddings = torch.zeros(len(names), width, dtype=torch.float32)
    for row, name in enumerate(names):
        if name:
            random = np.random.default_rng(zlib.crc32(name.encode()))
            embeddings[row] = torch.tensor(
                random.choice([-_EMBEDDING_SIZE, _EMBEDDING_SIZE], width)
            )
    return embeddings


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
        targets: Sequence[Tensor | None],
        noise: Noise,
        embeddings: Tensor | None = None,
    ) -> Tensor:
        """Return the sum of the heads' losses over all words. A head without targets is skipped.

        ``embeddings`` are the sentences' ``(batch, width)`` treebank embeddings.
        """
        if embeddings is None:
            states = self.encoder.noisy(batch, noise).float()
        else:
            states = self.encoder.marked(batch, noise, embeddings).float()
        with _in_float32(states):
            losses = [
                head.loss(states, batch.lengths, head_targets)
                for head, head_targets in zip(self.task_heads(), targets, strict=True)
                if head_targets is not None
            ]
        return torch.stack(losses).sum() if losses else states.sum() * 0

    @torch.no_grad()
    def decode(self, batch: Batch) -> list[Tensor]:
        """Return each head's ``(batch, n, columns)`` predictions."""
        states = self.encoder(batch).float()
        is_padding = ~batch.is_word[..., None]
        with _in_float32(states):
            predictions = [head.decode(states, batch.lengths) for head in self.task_heads()]
        return [prediction.masked_fill(is_padding, UNKNOWN) for prediction in predictions]


def _in_float32(states: Tensor) -> torch.autocast:
    """Switch off bfloat16, which has too few digits for sums over trees and chains."""
    return torch.autocast(states.device.type, enabled=False)


class FineTuning(Stage):
    """The stage that trains a network, in place, on annotated sentences.

    ``score`` gives the network's dev score, which only a plateau schedule needs.
    """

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
        for head, targets in zip(network.task_heads(), gold.targets, strict=True):
            head.expect(targets)
        self.per_step = self.shard_count
        text = gold.words.text
        self.step_words = settings.step_words(len(text.tokens) / len(text))
        self.epoch_steps = max(1, round(len(text.tokens) / self.step_words))
        set_dropout(network, settings.dropout)
        self.noise = settings.noise
        conventions = gold.conventions if any(gold.conventions) else []
        names, self.embedding_rows = np.unique(np.array(conventions, str), return_inverse=True)
        self.embeddings = treebank_embeddings(names.tolist(), network.encoder.width)
        backbone = network.encoder.backbone
        shares: dict[nn.Module, float] = {}
        if backbone is not None:
            shares[backbone] = settings.borrowed_share
        self.optimizer = Optimizer(shares | {network: 1.0}, settings, backbone)
        self.plateau = Plateau(settings.plateau, network) if settings.plateau and score else None

    @property
    def parts(self) -> Mapping[str, Stateful]:
        if self.plateau:
            return {"network": self.network, "plateau": self.plateau}
        return {"network": self.network}

    def shards(self, seed: int, per_step: int, steps_done: int) -> Iterator[np.ndarray]:
        self.per_step = per_step
        lengths, sizes = self.gold.words.sizes, self.gold.corpus_sizes
        size = self.settings.shard_size(per_step)
        if self.gold.weights is None:
            stream = mixed_stream(lengths, sizes, size, seed)
        else:
            words = self.gold.words.text.lengths
            stream = weighted_stream(words, lengths, sizes, self.gold.weights, size, seed)
        return islice(stream, per_step * steps_done, None)

    def loss(self, shard: np.ndarray) -> tuple[Tensor, int]:
        device = self.encoder.device
        places, is_word = self.gold.words.text.places(shard)
        targets: list[Tensor | None] = []
        for head_targets in self.gold.targets:
            padded = np.where(is_word[..., None], head_targets[places], UNKNOWN)
            is_annotated = (padded != UNKNOWN).any()
            targets.append(moved(torch.from_numpy(padded).long(), device) if is_annotated else None)
        embeddings = None
        if len(self.embeddings):
            embeddings = moved(self.embeddings[self.embedding_rows[shard]], device)
        batch = self.gold.words.batch(shard).to(device)
        loss = self.network.loss(batch, targets, self.noise, embeddings)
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
        if self.plateau and self.plateau.best_weights:
            return {"dev_score": self.plateau.last_score}
        return {}

    def keep_best(self) -> None:
        """Under a plateau, go back to the best epoch."""
        if self.plateau and self.plateau.best_weights:
            self.network.load_state_dict(self.plateau.best_weights)
