"""An encoder with the layers of BERT or XLM-R, which needs no other library to train or to run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from ..corpus.indexed import IndexedText, case_folded
from ..errors import InputError
from ..runtime.pieces import Affixes, SubwordTokenizer, Symbols, pruned_tokenizer
from ..storage.base_model import BaseModel
from .base_encoder import BaseEncoder
from .low_rank import fix_weight, fix_weights
from .noise import Noise
from .piece_batches import PieceBatch, PiecedText
from .randomness import generator
from .subword_layers import DROPOUT_SHARE, AffixInput, Body, Pooling, SubwordSizes

_WORD_START = "\u2581"


class SubwordEncoder(BaseEncoder):
    """A BERT-like encoder, in which a word's state is a learned mix of the layers.

    The mix is taken at the word's first and its last piece. With ``piece_depth``, only the layers
    over whole words are mixed.

    The table of pieces is not trained unless asked, because most of its rows do not occur in a
    treebank. A table of affixes is trained. With adapters, the weights of the ``base_model`` are
    fixed, and are no part of the ``state_dict``.
    """

    base_model: BaseModel | None = None

    def __init__(
        self, sizes: SubwordSizes, subword_tokenizer: SubwordTokenizer, affixes: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.sizes, self.subword_tokenizer, self.width = sizes, subword_tokenizer, sizes.width
        self.mix = nn.Parameter(torch.zeros(sizes.depth))
        self.word_start = nn.Parameter(torch.zeros(sizes.width))
        self.table = nn.Parameter(torch.empty(sizes.lexicon_size, sizes.word_width), False)
        self.body, self.affixes = Body(sizes), Affixes(affixes)
        self.pooling = Pooling(sizes) if sizes.piece_depth else None
        self.affix_input = AffixInput(len(affixes), sizes.width) if affixes else None

    def describe(self) -> dict:
        """Return what is stored beside the weights, the tokenizer and the affixes."""
        pieces = {
            "symbols": self.subword_tokenizer.symbols,
            "skipped": sorted(self.subword_tokenizer.skipped),
        }
        base = {"base_model": self.base_model._asdict()} if self.base_model else {}
        return {"sizes": asdict(self.sizes), **pieces, **base}

    @classmethod
    def from_description(
        cls, description: Mapping, tokenizer: Tokenizer, affixes: Sequence[str] = ()
    ) -> "SubwordEncoder":
        subword_tokenizer = SubwordTokenizer(
            tokenizer, Symbols(*description["symbols"]), description["skipped"]
        )
        encoder = cls(sizes := SubwordSizes(**description["sizes"]), subword_tokenizer, affixes)
        if sizes.adapter_rank:
            base_model = BaseModel(**description["base_model"])
            weights = base_model.weights(sizes.depth)
            tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
            encoder.load_state_dict(tensors, strict=False, assign=True)
            encoder.add_adapters(base_model, sizes.adapter_rank, sizes.first_adapted)
        return encoder

    def add_adapters(self, base_model: BaseModel, rank: int, first: int = 0) -> None:
        """Fix the base model's weights, and give adapters to the layers from ``first`` on."""
        fix_weight(self, "table")
        fix_weights(self.body)
        for number, layer in enumerate(self.body.layers):
            layer.add_adapters(rank if number >= first else 0)  # type: ignore[operator]
        self.base_model = base_model
        self.sizes = replace(self.sizes, adapter_rank=rank, first_adapted=first)

    @property
    def cost(self) -> float:
        return super().cost + sum(weight.numel() for weight in self.body.layers.buffers())

    @property
    def backbone(self) -> nn.Module:
        if self.table.requires_grad:
            return nn.ModuleList([self.body, nn.ParameterList([self.table])])
        return self.body

    def freeze(self, is_frozen: bool, layers: int = 0, frozen_table: bool = True) -> None:
        """Freeze the backbone, or only its lowest ``layers``. The mix of layers still learns."""
        if not is_frozen and not 0 <= layers < self.sizes.depth:
            raise InputError(f"frozen_layers must lie between 0 and {self.sizes.depth - 1}")
        if self.base_model and not frozen_table:
            raise InputError("the table of an encoder with adapters cannot learn")
        layers = max(layers, self.sizes.first_adapted)
        self.table.requires_grad_(not (frozen_table or is_frozen or layers))
        for part in self.body, self.word_start:
            part.requires_grad_(not (is_frozen or layers))
        if self.affix_input is not None:
            depth = (self.sizes.piece_depth or 0) if self.sizes.pools_affixes else 0
            self.affix_input.requires_grad_(not is_frozen and layers <= depth)
        if self.pooling is not None:
            self.pooling.requires_grad_(not is_frozen and layers <= (self.sizes.piece_depth or 0))
        self.body.layers[layers:].requires_grad_(not is_frozen)
        for number, layer in enumerate(self.body.layers):
            is_fixed = is_frozen or number < self.sizes.first_adapted
            layer.dropout.share = 0.0 if is_fixed else DROPOUT_SHARE  # type: ignore[union-attr]

    def keep_layers(self, depth: int) -> None:
        """Drop all but the lowest layers."""
        least = (self.sizes.piece_depth or 0) + 1
        if not least <= depth <= self.sizes.depth:
            raise InputError(f"this model's depth must lie between {least} and {self.sizes.depth}")
        if self.pooling is not None:
            kept = self.pooling.distance_bias.detach()[: depth - least + 1]
            self.pooling.distance_bias = nn.Parameter(kept.clone())
        del self.body.layers[depth:]
        self.mix = nn.Parameter(self.mix.detach()[:depth].clone())
        self.sizes = replace(self.sizes, depth=depth)

    def pool_after(self, layers: int) -> None:
        """Pool pieces into words after ``layers`` layers, so that the rest have less to read."""
        if self.sizes.piece_depth not in (None, layers):
            raise InputError(f"this model's piece_depth is {self.sizes.piece_depth}")
        if not 0 < layers < self.sizes.depth:
            raise InputError(f"piece_depth must lie between 1 and {self.sizes.depth - 1}")
        self.sizes = replace(self.sizes, piece_depth=layers)
        self.pooling = self.pooling or Pooling(self.sizes).to(self.device)

    def add_affixes(self, size: int, forms: Mapping[str, int]) -> None:
        """Give rows to a text's commonest affixes, up to ``size`` in all."""
        self.affixes = self.affixes.extended(forms, size)
        if self.affixes.rows:
            self.affix_input = self.affix_input or AffixInput(0, self.width).to(self.device)
            self.affix_input.grow(len(self.affixes.rows))

    def skip_bare_word_starts(self) -> None:
        """Leave out the piece that says only that a word starts.

        SentencePiece puts it before most punctuation and ideographs. Running text has none there,
        and ``word_start`` says the same without a piece's cost.
        """
        if (piece := self.subword_tokenizer.tokenizer.token_to_id(_WORD_START)) is not None:
            self.subword_tokenizer = SubwordTokenizer(
                self.subword_tokenizer.tokenizer, self.subword_tokenizer.symbols, [piece]
            )

    @torch.no_grad()
    def prune(self, size: int, forms: Mapping[str, int]) -> None:
        """Keep ``size`` rows of the table: every character, then a text's commonest pieces."""
        subword_tokenizer = self.subword_tokenizer
        opening, closing, *singles, max_length = subword_tokenizer.symbols
        needed = [*opening, *closing, *singles, *subword_tokenizer.skipped]
        text, kept = pruned_tokenizer(
            subword_tokenizer.tokenizer.to_str(), self._counts(forms), size, needed
        )
        new = {old: row for row, old in enumerate(kept)}.__getitem__
        symbols = Symbols(
            [*map(new, opening)], [*map(new, closing)], *map(new, singles), max_length
        )  # type: ignore[call-arg]
        self.subword_tokenizer = SubwordTokenizer(
            Tokenizer.from_str(text), symbols, map(new, subword_tokenizer.skipped)
        )
        self.table = nn.Parameter(self.table[kept], self.table.requires_grad)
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
        self.table = nn.Parameter(table @ directions, self.table.requires_grad)
        self.sizes = replace(self.sizes, word_width=rank)

    def _counts(self, forms: Mapping[str, int]) -> np.ndarray:
        """Return ``(rows,)``: how often each piece occurs in a text with these counts of forms."""
        pieces = self.subword_tokenizer.tokenize(forms)
        weights = np.repeat([*forms.values()], [*map(len, pieces)])
        return np.bincount(np.concatenate([[], *pieces]).astype(int), weights, len(self.table))

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> PiecedText:
        text = case_folded(text) if self.sizes.fold_case else text
        affixes = self.affixes.look_up(text.forms) if self.affix_input else None
        return PiecedText(
            text,
            self.subword_tokenizer.tokenize(text.forms),
            self.subword_tokenizer.symbols,
            affixes,
        )

    def forward(
        self,
        batch: PieceBatch,
        positions: Tensor | None = None,
        treebank_vectors: Tensor | None = None,
    ) -> Tensor:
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
        if self.affix_input is not None and not self.sizes.pools_affixes:
            by_word = functional.pad(self.affix_input(batch.affixes).flatten(0, 1), (0, 0, 0, 1))
            states = states + self.body.norm.weight * functional.embedding(batch.owners, by_word)
        if treebank_vectors is not None:
            sentences = batch.owners.amin(1) // batch.counts.shape[1]
            states = states + self.body.norm.weight * treebank_vectors[sentences, None]
        return functional.layer_norm(self._mixed(states, batch, positions), (self.width,))

    def _mixed(self, states: Tensor, batch: PieceBatch, positions: Tensor | None) -> Tensor:
        """Map the layers' ``(windows, m, width)`` inputs to their ``(batch, n, width)`` mix."""
        pooled_at = (self.sizes.piece_depth or 1) - 1
        penalties = [torch.where(batch.is_piece, 0.0, -torch.inf)[:, None, None]] * self.sizes.depth
        if self.pooling is not None:
            penalties[pooled_at + 1 :] = self.pooling.penalties(batch.is_word, positions)
        shares, mixed = self.mix[pooled_at:].softmax(0), states.new_zeros(())
        for number, layer in enumerate(self.body.layers):
            states = layer(states, penalties[number])
            if self.pooling is not None and number == pooled_at:
                states = self.pooling(states, batch.edges)
                if self.affix_input is not None and self.sizes.pools_affixes:
                    states = states + functional.pad(self.affix_input(batch.affixes), (0, 0, 1, 0))
            states = layer.output_norm(states)  # type: ignore[operator]
            if number >= pooled_at:
                mixed = mixed + shares[number - pooled_at] * states
        if self.pooling is not None:
            return mixed[:, 1:]
        return functional.embedding(batch.edges, mixed.flatten(0, 1)).mean(2)

    def noisy(self, batch: PieceBatch, noise: Noise) -> Tensor:
        return self(_with_noise(batch, noise))

    def marked(self, batch: PieceBatch, noise: Noise, treebank_vectors: Tensor) -> Tensor:
        return self(_with_noise(batch, noise), treebank_vectors=treebank_vectors)

    def word_vectors(self, batch: PieceBatch) -> Tensor:
        """Return ``(batch, n, table's width)``: the rows of each word's first and last piece."""
        return functional.embedding(batch.pieces.flatten()[batch.edges], self.table).mean(2)


def _with_noise(batch: PieceBatch, noise: Noise) -> PieceBatch:
    """Mask some words, and make some affixes unknown. No word order is blurred."""
    draws = torch.rand(batch.counts.shape, device=batch.pieces.device, generator=generator())
    batch = batch.masked(draws < noise.mask_prob)
    draws = torch.rand(batch.affixes.shape, device=batch.pieces.device, generator=generator())
    return batch._replace(affixes=batch.affixes * (draws >= noise.unknown_prob))


def _shifts(counts: Tensor, positions: Tensor) -> Tensor:
    """Return ``(batch, n)``: how far each word's pieces move to take their bag's position.

    The position is counted from the bag's start in words. Counted in pieces, it would give away the
    order of the words' lengths.
    """
    starts = counts.cumsum(1) - counts
    firsts = (positions[:, :, None] == positions[:, None, :]).int().argmax(-1)
    return starts.gather(1, firsts) + positions - firsts - starts
