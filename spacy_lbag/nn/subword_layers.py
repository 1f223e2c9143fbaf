"""The parts of a subword encoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .contexts import distance_buckets, plain_attention
from .lookups import look_up
from .low_rank import AdaptedLinear, fix_weights
from .randomness import Dropout

# These layers were pre-trained with about half the dropout that our heads want.
DROPOUT_SHARE = 0.5
_AFFIX_WIDTH = 64
_MAX_DISTANCE = 8
_ROWS_A_BLOCK = 64


@dataclass(frozen=True)
class SubwordSizes:
    """The architecture of a subword encoder."""

    width: int
    depth: int
    heads: int
    hidden_width: int
    lexicon_size: int
    """The rows of the table of pieces."""
    word_width: int
    """The columns of that table. If they are fewer than ``width``, a matrix widens them."""
    positions: int
    epsilon: float
    piece_depth: int | None = None
    """How many layers read pieces, if the rest read whole words."""
    adapter_rank: int = 0
    first_adapted: int = 0
    """The lowest layer that has adapters. Those below it never learn."""
    fold_case: bool = False

    @property
    def pools_affixes(self) -> bool:
        """Whether affixes join where words are pooled, so that no gradient passes fixed layers."""
        return bool(self.first_adapted and self.piece_depth)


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
        self.dropout = Dropout(0.0, share=DROPOUT_SHARE)

    def add_adapters(self, rank: int) -> None:
        """Fix all the weights, and give each matrix an adapter of this rank."""
        fix_weights(self)
        for name in "input", "mixing", "hidden", "output":
            setattr(self, name, AdaptedLinear(getattr(self, name), rank))

    def forward(self, states: Tensor, penalties: Tensor) -> Tensor:
        """Map ``(windows, m, width)`` states to what ``output_norm`` then takes.

        ``penalties`` expand to ``(windows, heads, m, m)``, and hide padding.
        """
        windows, length, _ = states.shape
        rows, count = _as_rows(states), windows * length
        projected = self.input(rows)[:count].view(windows, length, 3, self.heads, -1)
        mixed = _attended(projected.permute(2, 0, 3, 1, 4), penalties)
        rows = self.attention_norm(rows + self.dropout(self.mixing(_as_rows(mixed))))
        rows = rows + self.dropout(self.output(functional.gelu(self.hidden(rows))))
        return rows[:count].view_as(states)


def _as_rows(states: Tensor) -> Tensor:
    """Map ``(windows, m, width)`` to ``(rows, width)``, with padding after the last if that pays.

    In bfloat16 a CPU compiles a kernel for each new shape, which takes longer than the product.
    """
    rows = states.flatten(0, 1)
    if rows.is_cpu and torch.is_autocast_enabled("cpu"):
        return functional.pad(rows, (0, 0, 0, -len(rows) % _ROWS_A_BLOCK))
    return rows


def _attended(projected: Tensor, penalties: Tensor) -> Tensor:
    """Map ``(3, windows, heads, m, d)`` queries, keys and values to ``(windows, m, width)``."""
    penalties = penalties.expand(-1, projected.shape[2], -1, -1)
    if projected.is_cpu:
        # These products are small and seldom of the same shape, so float32 is faster.
        with torch.autocast("cpu", enabled=False):
            queries, keys, values = projected.contiguous().float()
            mixed = plain_attention(queries, keys, values, penalties.float()).to(projected.dtype)
    else:
        queries, keys, values = projected.contiguous()
        penalties = penalties.to(projected.dtype)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, penalties)
    return mixed.transpose(1, 2).flatten(2)


class Body(nn.Module):
    """The pre-trained backbone, apart from its table of pieces."""

    def __init__(self, sizes: SubwordSizes) -> None:
        super().__init__()
        is_factored = sizes.word_width != sizes.width
        self.expansion = nn.Linear(sizes.word_width, sizes.width) if is_factored else nn.Identity()
        self.positions = nn.Parameter(torch.zeros(sizes.positions, sizes.width))
        self.norm = nn.LayerNorm(sizes.width, sizes.epsilon)
        self.layers = nn.ModuleList(SubwordLayer(sizes) for _ in range(sizes.depth))


class Pooling(nn.Module):
    """Joins a word's first and last piece. The layers above it are told the words' distances."""

    def __init__(self, sizes: SubwordSizes) -> None:
        super().__init__()
        layers = sizes.depth - (sizes.piece_depth or 0)
        self.last_share = nn.Parameter(torch.full((sizes.width,), 0.5))
        self.distance_bias = nn.Parameter(torch.zeros(layers, sizes.heads, 2 * _MAX_DISTANCE + 1))

    def forward(self, states: Tensor, edges: Tensor) -> Tensor:
        """Map ``(windows, m, width)`` to ``(batch, n + 1, width)``, with an opening first.

        BERT's heads rest their attention on the opening piece, so it stays.
        """
        size = states.shape[1]
        openings = (edges[:, :1, :1] // size * size).expand(-1, -1, 2)
        both = functional.embedding(torch.cat([openings, edges], 1), states.flatten(0, 1))
        firsts, lasts = both.unbind(2)
        return firsts + self.last_share * (lasts - firsts)

    def penalties(self, is_word: Tensor, positions: Tensor | None) -> list[Tensor]:
        """Return each later layer's attention biases, ``(batch, heads, n + 1, n + 1)``."""
        if positions is None:
            positions = torch.arange(is_word.shape[1], device=is_word.device)[None]
        buckets = distance_buckets(functional.pad(positions + 1, (1, 0)), _MAX_DISTANCE)
        hidden = torch.where(functional.pad(is_word, (1, 0), value=True), 0.0, -torch.inf)
        # Fused attention on a GPU needs the last stride to be 1.
        return [
            functional.embedding(buckets, bias.T).permute(0, 3, 1, 2).contiguous()
            + hidden[:, None, None]
            for bias in self.distance_bias
        ]


class AffixInput(nn.Module):
    """The sum of a word's affix vectors. It starts at zero, so a trained model stays as it is."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(count + 1, _AFFIX_WIDTH))
        self.output = nn.Linear(_AFFIX_WIDTH, width, bias=False)

    @torch.no_grad()
    def grow(self, count: int) -> None:
        """Add rows of zeros, until there are ``count`` affixes."""
        self.table = nn.Parameter(
            functional.pad(self.table, (0, 0, 0, count + 1 - len(self.table)))
        )

    def forward(self, rows: Tensor) -> Tensor:
        """Map ``(batch, n, slots)`` rows to ``(batch, n, width)``."""
        return self.output((look_up(self.table, rows) * (rows > 0)[..., None]).sum(2))
