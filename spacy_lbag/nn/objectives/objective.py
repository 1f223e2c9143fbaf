"""The module that pre-training runs: one objective, or LBag and MaskLM together."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...errors import InputError
from ..base_encoder import BaseEncoder
from ..piece_batches import PieceBatch
from ..randomness import generator
from ..subwords import SubwordEncoder
from ..word_encoder import Encoder
from ..word_input import WordBatch
from .language_models import WordMatcher, WordPredictor, bilm_outcomes, masklm_outcome
from .lbag import Bags, NeighbourSelectors, draw_bags
from .outcome import Outcome
from .settings import ObjectiveSettings


class Corruption(NamedTuple):
    """What the encoder is shown in place of a batch."""

    batch: WordBatch | PieceBatch
    bags: Bags
    is_masked: Tensor  # (batch, n)


class Objective(nn.Module):
    """Corrupts a batch, runs an encoder on it, and scores the attempt to undo the damage.

    Hybrid (section 2.3) masks words only in the bags that keep their order, so one pass of the
    encoder serves both losses. On a GPU no shape depends on a random draw, so the device never has
    to report back to the host.
    """

    def __init__(self, encoder: Encoder | SubwordEncoder, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.settings = settings
        check_pretrainable(encoder, settings)
        name, sizes = settings.name, encoder.sizes
        self.selectors = NeighbourSelectors(sizes.width) if name in ("lbag", "hybrid") else None
        self.predictors = nn.ModuleList(
            WordMatcher(sizes.width, sizes.word_width)
            if isinstance(encoder, SubwordEncoder)
            else WordPredictor(sizes.width, sizes.word_width, settings)
            for _ in range({"lbag": 0, "bilm": 2}.get(name, 1))
        )
        self.keep_prob = settings.keep_prob if self.selectors else 1.0
        self.mask_prob = settings.mask_prob if name in ("masklm", "hybrid") else 0.0

    def corrupt(self, batch: WordBatch | PieceBatch) -> Corruption:
        """Blur some bags, and mask words inside the others."""
        batch_size, length = batch.words.shape
        device = batch.words.device
        bags = draw_bags(
            batch_size,
            length,
            max_size=self.settings.max_bag_size,
            keep_prob=self.keep_prob,
            device=device,
        )
        draws = torch.rand(batch.words.shape, device=device, generator=generator())
        is_masked = (draws < self.mask_prob) & batch.is_word & ~bags.is_blurred
        return Corruption(batch.masked(is_masked), bags, is_masked)

    def forward(self, encoder: Encoder | SubwordEncoder, batch: Any) -> Tensor:
        """Return the loss, a scalar."""
        outcomes = self.outcomes(encoder, batch)
        return self.combine({name: outcome.loss for name, outcome in outcomes.items()})

    def combine(self, losses: Mapping[str, Tensor]) -> Tensor:
        """Return the tasks' total loss: a weighted mean for Hybrid, and otherwise their sum."""
        if self.settings.name == "hybrid":
            return torch.lerp(losses["selection"], losses["masked"], self.settings.masked_weight)
        return torch.stack(list(losses.values())).sum()

    def outcomes(self, encoder: Encoder | SubwordEncoder, batch: Any) -> dict[str, Outcome]:
        """Return each task's outcome, under ``selection``, ``masked``, ``next`` or ``previous``."""
        if self.settings.name == "bilm" and isinstance(encoder, Encoder):
            return bilm_outcomes(self.predictors, encoder, batch)
        corruption = self.corrupt(batch)
        states = encoder(corruption.batch, corruption.bags.positions)
        outcomes = {}
        if self.selectors is not None:
            outcomes["selection"] = self.selectors(
                states, batch.lengths, corruption.bags.is_blurred
            )
        for predictor in self.predictors:
            expected_count = batch.words.numel() * self.mask_prob * self.keep_prob
            outcomes["masked"] = masklm_outcome(
                predictor, encoder, batch, states, corruption.is_masked, expected_count
            )
        return outcomes


def check_pretrainable(encoder: BaseEncoder, settings: ObjectiveSettings) -> None:
    """Raise an InputError unless the encoder can learn from this objective."""
    if isinstance(encoder, SubwordEncoder):
        if settings.name == "bilm":
            raise InputError("a subword encoder can take lbag, masklm or hybrid, but not bilm")
        return
    if not isinstance(encoder, Encoder) or encoder.reads_tags:
        raise InputError(
            "an encoder that reads tags, or a Hugging Face model unlike BERT, cannot be pre-trained"
        )
    if not encoder.is_transformer and settings.name != "masklm":
        raise InputError(f"{settings.name} needs a Transformer; this encoder can take only masklm")
