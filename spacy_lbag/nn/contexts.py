"""The second paper's ways to put a word in its context, beside the Transformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout
from .lexicon import word_mask
from .recurrent import BiLSTM

# An LSTM's two half-open gates each halve what passes.
_INPUT_GAIN = 3.0


class Convolution(nn.Module):
    """One layer over a word and its two neighbours."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.filters = nn.Linear(3 * input_width, width)
        self.dropout = Dropout(0.0)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map ``(batch, n, input width)`` to ``(batch, n, width)``. Padding has no effect."""
        states = self.dropout(states) * word_mask(lengths, states.shape[1])[..., None]
        padded = functional.pad(states, (0, 0, 1, 1))
        return functional.elu(self.filters(torch.cat([padded[:, :-2], states, padded[:, 2:]], -1)))


def context_layers(context: str, input_width: int, width: int, depth: int) -> list[nn.Module]:
    """Return layers that each take states and lengths."""
    if context == "bilstm":
        return [_stackable(width if index else input_width, width) for index in range(depth)]
    return [Convolution(input_width, width)] if context == "cnn" else []


def _stackable(input_width: int, width: int) -> BiLSTM:
    """From the default start, too little passes three layers for the first epochs to teach."""
    layer = BiLSTM(input_width, width)
    for name, weights in layer.named_parameters():
        if "weight_ih" in name:
            nn.init.normal_(weights, std=_INPUT_GAIN * input_width**-0.5)
    return layer
