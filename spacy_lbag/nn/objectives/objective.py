"""The pre-training objectives of Zhang et al. (2020): LBag, MaskLM, their Hybrid, and BiLM."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...errors import InputError
from ...runtime.lexicon import FIRST_WORD
from ..base_encoder import BaseEncoder
from ..piece_batches import PieceBatch
from ..randomness import generator
from ..subwords import SubwordEncoder
from ..word_encoder import Encoder
from ..word_input import WordBatch
from .bags import Bags, draw_bags
from .settings import ObjectiveSettings

OFFSETS = (-2, -1, 1, 2)
_NO_TARGET = -1
# Finite, as there may be no other candidate: in a one-word sentence, or an empty lexicon.
_NEVER = -1e4


class Outcome(NamedTuple):
    """Scalars for one kind of prediction, on the device."""

    loss: Tensor  # per target, or 0 without any
    targets: Tensor
    right: Tensor  # counted only in evaluation mode


class Corruption(NamedTuple):
    """What the encoder is shown in place of a batch."""

    batch: WordBatch | PieceBatch
    bags: Bags
    is_masked: Tensor  # (batch, n)


class NeighbourSelectors(nn.Module):
    """One bilinear scorer per offset, each pointing from a word to its true neighbour."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.forms = nn.Linear(width, len(OFFSETS) * width)

    def forward(self, states: Tensor, lengths: Tensor, is_blurred: Tensor) -> Outcome:
        """Score the blurred words' neighbours inside the sentence."""
        batch_size, length, width = states.shape
        if states.is_cpu:
            # Half the words need no query. A GPU would have to stop to count them.
            rows = is_blurred.flatten().nonzero()[:, 0]
            own = self.forms(states.flatten(0, 1).index_select(0, rows))
            queries = own.new_zeros(batch_size * length, own.shape[1]).index_copy_(0, rows, own)
        else:
            queries = self.forms(states)
        queries = queries.view(batch_size, length * len(OFFSETS), width)
        scores = (queries @ states.mT).view(batch_size, length, len(OFFSETS), length)
        places = torch.arange(length, device=states.device)
        is_word = places < lengths[:, None]
        is_candidate = is_word[:, None, :] & (places[:, None] != places)
        penalty = torch.where(is_candidate, 0.0, _NEVER)[:, :, None, :]
        scores = torch.add(penalty, scores, alpha=width**-0.5)
        targets = torch.stack([places + offset for offset in OFFSETS], dim=-1)
        has_target = (targets >= 0) & (targets < lengths[:, None, None])
        has_target = has_target & (is_blurred & is_word)[..., None]
        return _outcome(scores, torch.where(has_target, targets, _NO_TARGET), self.training)


class WordPredictor(nn.Module):
    """An ELU layer, then a softmax tied to the commonest rows of the word table."""

    def __init__(self, width: int, word_width: int, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, word_width)
        self.bias = nn.Parameter(torch.zeros(settings.predicted_words))

    def forward(self, states: Tensor, words: Tensor, table: Tensor) -> Outcome:
        """Score ``(places, width)`` states against ``(places,)`` words."""
        # The gradient of even a whole slice is one more copy of the table.
        if FIRST_WORD + len(self.bias) < len(table):
            table = table[: FIRST_WORD + len(self.bias)]
        bias = functional.pad(self.bias, (FIRST_WORD, 0), value=_NEVER)[: len(table)]
        hidden = functional.elu(self.hidden(states)) * (2 * table.shape[1] ** -0.5)
        scores = functional.linear(hidden, table, bias)
        is_predicted = (words >= FIRST_WORD) & (words < len(table))
        return _outcome(scores, torch.where(is_predicted, words, _NO_TARGET), self.training)


class WordMatcher(nn.Module):
    """For a subword encoder: tells a hidden word among the batch's words, by their pieces.

    Any few thousand rows of a table for a hundred languages would miss the text's own words.
    """

    def __init__(self, width: int, word_width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, word_width)

    def forward(self, states: Tensor, words: Tensor, vectors: Tensor, all_words: Tensor) -> Outcome:
        """Score ``(places, width)`` states against ``(places,)`` words.

        ``vectors`` is ``(candidates, word width)``, and ``all_words`` is -1 at padding.
        """
        keys = functional.layer_norm(vectors - vectors.mean(0), vectors.shape[1:])
        scores = (self.hidden(states) @ keys.T).float() * keys.shape[1] ** -0.5
        scores = scores.masked_fill(all_words == _NO_TARGET, _NEVER)
        is_right, has_target = words[:, None] == all_words, words != _NO_TARGET
        losses = scores.logsumexp(1) - scores.masked_fill(~is_right, _NEVER).logsumexp(1)
        right = (all_words[scores.argmax(1)] == words) & has_target
        count = has_target.sum()
        return Outcome((losses * has_target).sum() / count.clamp(min=1), count, right.sum())


class Objective(nn.Module):
    """Corrupts a batch, runs an encoder on it, and scores the attempt to undo the damage.

    On a GPU no shape depends on a random draw, so it never has to report back to the host.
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
        return self.combine({name: own.loss for name, own in self.outcomes(encoder, batch).items()})

    def combine(self, losses: Mapping[str, Tensor]) -> Tensor:
        if self.settings.name == "hybrid":
            return torch.lerp(losses["selection"], losses["masked"], self.settings.masked_weight)
        return torch.stack(list(losses.values())).sum()

    def outcomes(self, encoder: Encoder | SubwordEncoder, batch: Any) -> dict[str, Outcome]:
        """Return those of ``selection``, ``masked``, ``next`` and ``previous`` that apply."""
        if self.settings.name == "bilm" and isinstance(encoder, Encoder):
            return self._both_ways(encoder, batch)
        corruption = self.corrupt(batch)
        states = encoder(corruption.batch, corruption.bags.positions)
        outcomes = {}
        if self.selectors is not None:
            outcomes["selection"] = self.selectors(
                states, batch.lengths, corruption.bags.is_blurred
            )
        for predictor in self.predictors:
            # A GPU takes a fixed number of places, masked ones first. The few masked words
            # that an unusual draw leaves out give no loss.
            is_masked = corruption.is_masked.flatten()
            expected = len(is_masked) * self.mask_prob * self.keep_prob
            room = min(len(is_masked), int(expected + 2 * expected**0.5) + 1)
            room = int(is_masked.sum()) if states.is_cpu else room
            places = is_masked.float().topk(room, sorted=False).indices
            words = torch.where(is_masked[places], batch.words.flatten()[places], _NO_TARGET)
            chosen = states.flatten(0, 1).index_select(0, places)
            if isinstance(encoder, SubwordEncoder):
                vectors = encoder.word_vectors(batch).flatten(0, 1)
                all_words = batch.words.masked_fill(~batch.is_word, _NO_TARGET).flatten()
                outcomes["masked"] = predictor(chosen, words, vectors, all_words)
            else:
                outcomes["masked"] = predictor(chosen, words, encoder.word_table.weight)
        return outcomes

    def _both_ways(self, encoder: Encoder, batch: WordBatch) -> dict[str, Outcome]:
        """One encoder reads twice, and predicts each word from its left and from its right."""
        words = batch.words.masked_fill(~batch.is_word, _NO_TARGET)
        has_next, table = batch.is_word[:, 1:], encoder.word_table.weight
        rightward, leftward = (encoder(batch, direction=each) for each in (1, -1))
        pairs = {
            "next": (rightward[:, :-1], words[:, 1:]),
            "previous": (leftward[:, 1:], words[:, :-1].masked_fill(~has_next, _NO_TARGET)),
        }
        return {
            name: predictor(states.flatten(0, 1), targets.flatten(), table)
            for predictor, (name, (states, targets)) in zip(
                self.predictors, pairs.items(), strict=True
            )
        }


def check_pretrainable(encoder: BaseEncoder, settings: ObjectiveSettings) -> None:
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


def _outcome(scores: Tensor, targets: Tensor, is_training: bool) -> Outcome:
    total = functional.cross_entropy(
        scores.flatten(0, -2), targets.flatten(), ignore_index=_NO_TARGET, reduction="sum"
    )
    count = (targets != _NO_TARGET).sum()
    right = torch.zeros_like(count) if is_training else (scores.argmax(-1) == targets).sum()
    return Outcome(total / count.clamp(min=1), count, right)
