"""spaCy's built-in ``tagger`` and ``morphologizer``, trained by our loop.

Each is one matrix over its listener's states. A PyTorch head learns that matrix together with the
encoder, and the matrix is then copied into spaCy's component. The head itself is not saved.
"""

from collections.abc import Sequence
from typing import Any

import torch
from spacy.pipeline import Morphologizer, Tagger

from ..nn.devices import tensor_of
from ..nn.heads.base import shared_rows
from ..nn.heads.tagger import CompositeHead
from ..training.tasks import Tagging


def is_builtin_tagger(pipe: Any) -> bool:
    """Say whether a component is spaCy's tagger, or a subclass, with a plain softmax layer."""
    return isinstance(pipe, Tagger) and pipe.model.has_ref("softmax") is True


class BuiltinTagger:
    """One of spaCy's taggers, paired with the PyTorch head that learns its weights."""

    def __init__(self, pipe: Tagger) -> None:
        self.pipe = pipe
        self._has_features = isinstance(pipe, Morphologizer)
        self.task = Tagging("features" if self._has_features else "xpos")

    def start(self, width: int, labels: Sequence[str]) -> CompositeHead:
        """Give the component its labels, and return a new head for them.

        Whitespace has states of zeros and so gets the first label, which is reserved for it.
        """
        pipe, vocab = self.pipe, self.pipe.vocab
        labels = list(dict.fromkeys(["" if self._has_features else "_SP", *labels]))
        if self._has_features:
            spelt = [vocab.strings[vocab.morphology.add(label)] for label in labels]
            pipe.cfg["labels_morph"] = {label: label for label in spelt}
            pipe.cfg["labels_pos"] = dict.fromkeys(spelt, 0)
        else:
            for label in labels:
                pipe.add_label(label)
        softmax = pipe.model.get_ref("softmax")
        for layer in pipe.model, pipe.model.layers[-1], softmax:
            layer.set_dim("nO", len(labels))
        softmax.set_dim("nI", width)
        softmax.initialize()
        self.head = CompositeHead(width, labels)
        return self.head

    @torch.no_grad()
    def warm_start(self, other: Tagger) -> None:
        """Start from a trained component's weights, for the labels that both have."""
        to, source = shared_rows(self.pipe.labels, other.labels)
        weight = self.head.output.weight
        weight[to] = tensor_of(other.model.get_ref("softmax").get_param("W"), weight.device)[source]

    def sync_weights(self) -> None:
        """Copy the head's weights into spaCy's component."""
        softmax = self.pipe.model.get_ref("softmax")
        softmax.set_param("W", softmax.ops.asarray(self.head.weight.detach().cpu().numpy()))
