"""One softmax per word, over labels that are made of parts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .tagger import TaggerHead


class CompositeHead(TaggerHead):
    """A label's weights are its own plus those of its parts, so a rare label learns from others.

    The parts are the features of ``Case=Nom|Number=Sing``, or the letters of a positional tag
    such as ``n-s---fn-``. The sum is one matrix, which spaCy's own components can hold.
    """

    parts_of_labels: Tensor

    def __init__(self, width: int, labels: Sequence[str]) -> None:
        super().__init__(width, labels, recurrent_depth=0)
        is_positional = len({len(label) for label in labels[1:]}) == 1
        parts: list[list] = [
            label.split("|") if "=" in label or not is_positional else list(enumerate(label))
            for label in labels
        ]
        names = dict.fromkeys(part for own in parts for part in own)
        incidence = torch.tensor([[float(name in own) for name in names] for own in parts])
        self.register_buffer("parts_of_labels", incidence, persistent=False)
        self.output = nn.Linear(width, len(labels), bias=False)
        self.parts = nn.Parameter(torch.zeros(len(names), width))
        nn.init.zeros_(self.output.weight)

    @property
    def weight(self) -> Tensor:
        """``(labels, width)``. There is no bias, so a state of zeros gets the first label."""
        return self.output.weight + self.parts_of_labels @ self.parts

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        return functional.linear(self.contextualise(states, lengths), self.weight)
