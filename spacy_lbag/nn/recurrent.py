"""BiLSTMs: in the second paper's encoder, and between any encoder and a head."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from .dropout import Dropout


class BiLSTM(nn.Module):
    """Two padded LSTMs, because packed sequences miss PyTorch's fused CPU kernel."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(input_width, width - width // 2, batch_first=True)
        self.dropout = Dropout(0.0)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map ``(batch, n, input width)`` to ``(batch, n, width)``. Padding has no effect."""
        batch_size, length, _ = states.shape
        offsets = torch.arange(length, device=states.device)
        mirrored = torch.where(offsets < lengths[:, None], lengths[:, None] - 1 - offsets, offsets)
        rows = (mirrored + torch.arange(batch_size, device=states.device)[:, None] * length).ravel()

        def mirror(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, rows).view(batch_size, length, -1)

        dropped = self.dropout(states)
        # Under autocast cuDNN's LSTM takes float16, whatever is asked, and gradients underflow.
        with torch.autocast("cuda", enabled=False) if states.is_cuda else nullcontext():
            dropped = dropped.float() if states.is_cuda else dropped
            rightward = self.rightward(dropped)[0]
            leftward = mirror(self.leftward(mirror(dropped))[0])
        return torch.cat([rightward, leftward], dim=-1)


class Recurrent(BiLSTM):
    """Adds a BiLSTM's outputs to its inputs.

    It belongs to the heads: inside the encoder it would give away the word order that
    pre-training hides.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        return states + super().forward(states, lengths)
