"""An encoder with the layers of BERT or XLM-R, which needs no other library to train or to run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from ..corpus.indexed import IndexedText
from ..errors import InputError
from ..lexical.pruning import pruned_tokenizer
from ..runtime.pieces import PieceCutter, Symbols
from .base_encoder import BaseEncoder
from .dropout import Dropout
from .noise import Noise
from .piece_batches import PieceBatch, PiecedText
from .randomness import generator
from .transformer import plain_attention

# These layers were pre-trained with about half the dropout that our heads want.
_DROPOUT_SHARE = 0.5
_WORD_START = "\u2581"


@dataclass(frozen=True)
class SubwordSizes:
    width: int
    depth: int
    heads: int
    hidden_width: int
    lexicon_size: int
    """The rows of the table of pieces."""
    word_width: int
    """Its columns. If they are fewer than ``width``, a matrix widens them."""
    positions: int
    epsilon: float


class SubwordLayer(nn.Module):
    """Attention and a GELU feed-forward block, each normalised after it is added."""

    def __init__(self, sizes: SubwordSizes) -> None:
        super().__init__()
        width, self.heads = sizes.width, sizes.heads
        self.input, self.mixing = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.hidden = nn.Linear(width, sizes.hidden_width)
        self.output = nn.Linear(sizes.hidden_width, width)
        self.attention_norm = nn.LayerNorm(width, sizes.epsilon)
        self.output_norm = nn.LayerNorm(width, sizes.epsilon)
        self.dropout = Dropout(0.0, share=_DROPOUT_SHARE)

    def forward(self, states: Tensor, penalties: Tensor) -> Tensor:
        """``states`` is ``(windows, m, width)``; ``(windows, 1, 1, m)`` penalties hide padding."""
        projected = self.input(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attend = plain_attention if states.is_cpu else functional.scaled_dot_product_attention
        penalties = penalties.to(projected.dtype).expand(-1, self.heads, -1, -1)
        queries, keys, values = projected.contiguous()
        mixed = attend(queries, keys, values, penalties).transpose(1, 2).flatten(2)
        states = self.attention_norm(states + self.dropout(self.mixing(mixed)))
        update = self.output(functional.gelu(self.hidden(states)))
        return self.output_norm(states + self.dropout(update))


class _Body(nn.Module):
    """All that others pre-trained, but for the table."""

    def __init__(self, sizes: SubwordSizes) -> None:
        super().__init__()
        is_factored = sizes.word_width != sizes.width
        self.expansion = nn.Linear(sizes.word_width, sizes.width) if is_factored else nn.Identity()
        self.positions = nn.Parameter(torch.zeros(sizes.positions, sizes.width))
        self.norm = nn.LayerNorm(sizes.width, sizes.epsilon)
        self.layers = nn.ModuleList(SubwordLayer(sizes) for _ in range(sizes.depth))


class SubwordEncoder(BaseEncoder):
    """A word's state is a learned mix of the layers, at its first and its last piece.

    The table of pieces is never trained: most of its rows do not occur in a treebank.
    """

    def __init__(self, sizes: SubwordSizes, cutter: PieceCutter) -> None:
        super().__init__()
        self.sizes, self.cutter, self.width = sizes, cutter, sizes.width
        self.mix = nn.Parameter(torch.zeros(sizes.depth))
        self.word_start = nn.Parameter(torch.zeros(sizes.width))
        self.table = nn.Parameter(torch.empty(sizes.lexicon_size, sizes.word_width), False)
        self.body = _Body(sizes)

    def describe(self) -> dict:
        own = {"symbols": self.cutter.symbols, "skipped": sorted(self.cutter.skipped)}
        return {"sizes": asdict(self.sizes), **own}

    @classmethod
    def from_description(cls, description: Mapping, tokenizer: Tokenizer) -> "SubwordEncoder":
        cutter = PieceCutter(tokenizer, Symbols(*description["symbols"]), description["skipped"])
        return cls(SubwordSizes(**description["sizes"]), cutter)

    @property
    def borrowed(self) -> nn.Module:
        return self.body

    def freeze(self, is_frozen: bool, layers: int = 0) -> None:
        """A frozen model only has its layers mixed. Any other may keep its lowest ``layers``."""
        if not is_frozen and not 0 <= layers < self.sizes.depth:
            raise InputError(f"frozen_layers must lie between 0 and {self.sizes.depth - 1}")
        for part in self.body, self.word_start:
            part.requires_grad_(not (is_frozen or layers))
        self.body.layers[layers:].requires_grad_(not is_frozen)
        for layer in self.body.layers:
            layer.dropout.share = 0.0 if is_frozen else _DROPOUT_SHARE  # type: ignore[union-attr]

    def keep_layers(self, depth: int) -> None:
        """Drop all but the lowest layers."""
        if not 0 < depth <= self.sizes.depth:
            raise InputError(f"this model's depth must lie between 1 and {self.sizes.depth}")
        del self.body.layers[depth:]
        self.mix = nn.Parameter(self.mix.detach()[:depth].clone())
        self.sizes = replace(self.sizes, depth=depth)

    def skip_bare_word_starts(self) -> None:
        """SentencePiece gives most marks and ideographs a piece that says only that a word starts.

        Running text has none there, and ``word_start`` says the same without a piece's cost.
        """
        if (piece := self.cutter.tokenizer.token_to_id(_WORD_START)) is not None:
            self.cutter = PieceCutter(self.cutter.tokenizer, self.cutter.symbols, [piece])

    @torch.no_grad()
    def prune(self, size: int, forms: Mapping[str, int]) -> None:
        """Keep so many rows of the table: every character, then the pieces commonest in a text."""
        cutter, (opening, closing, *singles, room) = self.cutter, self.cutter.symbols
        needed = [*opening, *closing, *singles, *cutter.skipped]
        text, kept = pruned_tokenizer(cutter.tokenizer.to_str(), self._counts(forms), size, needed)
        new = {old: row for row, old in enumerate(kept)}.__getitem__
        symbols = Symbols([*map(new, opening)], [*map(new, closing)], *map(new, singles), room)  # type: ignore[call-arg]
        self.cutter = PieceCutter(Tokenizer.from_str(text), symbols, map(new, cutter.skipped))
        self.table = nn.Parameter(self.table[kept], False)
        self.sizes = replace(self.sizes, lexicon_size=len(kept))

    @torch.no_grad()
    def factor(self, rank: int, forms: Mapping[str, int]) -> None:
        """Keep the table's strongest directions, favouring the pieces that a text uses."""
        table = self.body.expansion(self.table)
        weights = torch.from_numpy(np.sqrt(1 + self._counts(forms))).to(table)[:, None]
        mean = (weights * table).sum(0) / weights.sum()
        table = table - mean
        directions = torch.linalg.eigh(((weights * table).T @ table).double())[1][:, -rank:].float()
        self.body.expansion = nn.Linear(rank, self.width, device=self.device)
        self.body.expansion.load_state_dict({"weight": directions, "bias": mean})
        self.body.expansion.requires_grad_(self.body.positions.requires_grad)
        self.table = nn.Parameter(table @ directions, False)
        self.sizes = replace(self.sizes, word_width=rank)

    def _counts(self, forms: Mapping[str, int]) -> np.ndarray:
        """Return ``(rows,)``: how often each piece occurs in a text with these counts of forms."""
        pieces = self.cutter.cut(forms)
        weights = np.repeat([*forms.values()], [*map(len, pieces)])
        return np.bincount(np.concatenate([[], *pieces]).astype(int), weights, len(self.table))

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> PiecedText:
        return PiecedText(text, self.cutter.cut(text.forms), self.cutter.symbols)

    def forward(self, batch: PieceBatch, positions: Tensor | None = None) -> Tensor:
        """Return ``(batch, n, width)`` states.

        ``positions`` is ``(batch, n)``, and counts words from 0. Neighbours that are given one
        index all start at one place, so only their own pieces keep an order.
        """
        places = torch.arange(batch.pieces.shape[1], device=batch.pieces.device)
        if positions is not None:
            places = places + batch.by_piece(_shifts(batch.counts, positions))
            places = places.clamp(0, self.sizes.positions - 1)
        states = self.body.expansion(functional.embedding(batch.pieces, self.table))
        states = states + functional.embedding(places, self.body.positions)
        states = self.body.norm(states + batch.is_first[..., None] * self.word_start)
        penalties, mixed = torch.where(batch.is_piece, 0.0, -torch.inf)[:, None, None], 0.0
        for share, layer in zip(self.mix.softmax(0), self.body.layers, strict=True):
            states = layer(states, penalties)
            mixed = mixed + share * states
        by_word = functional.embedding(batch.edges, mixed.flatten(0, 1))  # type: ignore[attr-defined]
        return functional.layer_norm(by_word.mean(2), (self.width,))

    def noisy(self, batch: PieceBatch, noise: Noise) -> Tensor:
        """Of the three kinds of noise, it takes only the hiding of words."""
        draws = torch.rand(batch.counts.shape, device=batch.pieces.device, generator=generator())
        return self(batch.masked(draws < noise.mask_prob))

    def word_vectors(self, batch: PieceBatch) -> Tensor:
        """Return ``(batch, n, table's width)``: the rows of each word's first and last piece."""
        return functional.embedding(batch.pieces.flatten()[batch.edges], self.table).mean(2)


def _shifts(counts: Tensor, positions: Tensor) -> Tensor:
    """Return ``(batch, n)``: how far each word's pieces move.

    A bag's place is counted from its start in words. In pieces it would tell their lengths' order.
    """
    starts = counts.cumsum(1) - counts
    firsts = (positions[:, :, None] == positions[:, None, :]).int().argmax(-1)
    return starts.gather(1, firsts) + positions - firsts - starts
