"""The runners of the task heads.

They stay in float32, so that they agree with the modules, which give probabilities and keep
constraints from the same states.
"""

import numpy as np
import torch
from torch import nn

from ..nn.heads import EntityHead, Head, ParserHead, TaggerHead
from ..nn.heads.parser import ROLE_SLOPE
from ..nn.recurrent import Recurrent
from ..nn.text import padded_places
from ..structs.kernels import chain, kernel
from ..structs.kernels.spanning_tree import find_best_tree
from .attention import add_distances, transpose
from .chunks import by_chunks, with_openings
from .linear import Linear, block, multiply
from .recurrent import RecurrentRunner
from .vectors import LANES


class HeadRunner:
    def __init__(self, head: Head) -> None:
        layers = (each for each in head.recurrent if isinstance(each, Recurrent))
        self.layers = [*map(RecurrentRunner, layers)]

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Map ``(words, width)`` states to ``(words, columns)`` answers."""
        return by_chunks(self._chunk, states, lengths)

    def _chunk(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        for layer in self.layers:
            states = layer(states, lengths)
        return self.decode(states, lengths)

    def decode(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@torch.no_grad()
def runner_for(head: nn.Module) -> HeadRunner | None:
    if type(head) is TaggerHead:
        return _Tagger(head)
    if type(head) is EntityHead:
        return _Entities(head)
    if type(head) is ParserHead and not head.labelled and head.loss_name != "single":
        return _Parser(head)
    return None


class BestLabels:
    def __init__(self, weight: np.ndarray, bias: np.ndarray) -> None:
        self.output = Linear(torch.tensor(weight), torch.tensor(bias))

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return by_chunks(self._chunk, states, np.ones(len(states), np.int64))

    def _chunk(self, states: np.ndarray, _: np.ndarray) -> np.ndarray:
        return self.output(states).argmax(1)


class _Tagger(HeadRunner):
    def __init__(self, head: TaggerHead) -> None:
        super().__init__(head)
        self.output = Linear(head.output.weight, head.output.bias)

    def decode(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.output(states).argmax(1)[:, None]


class _Entities(HeadRunner):
    def __init__(self, head: EntityHead) -> None:
        super().__init__(head)
        self.output = Linear(head.output.weight, head.output.bias)
        self.start, self.transitions, self.stop = (each.numpy() for each in head.chain_scores())

    def decode(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        scores, ends = self.output(states), lengths.cumsum()
        scores[ends - lengths] += self.start
        scores[ends - 1] += self.stop
        places, is_word = padded_places(ends - lengths, lengths)
        transitions = self.transitions.astype(np.float64)[None].repeat(len(lengths), 0)
        tags = chain.best(scores[places].astype(np.float64), transitions, lengths)[0]
        return tags[is_word][:, None].repeat(2, 1)


class _Parser(HeadRunner):
    """Labels are scored only on the arcs of the best tree."""

    def __init__(self, head: ParserHead) -> None:
        super().__init__(head)
        self.root = head.root.detach().numpy()
        self.arc_width, _, self.label_width, _ = head.role_widths
        self.roles = Linear(head.roles.weight, head.roles.bias, slope=ROLE_SLOPE)
        form, distance, scale = head.arc_form, head.arc_distance, self.arc_width**-0.5
        self.reach = distance.out_features // 2 - 1
        self.queries = Linear(
            torch.cat([form.weight * scale, distance.weight]),
            torch.cat([form.bias * scale, distance.bias]),
        )
        # The first label is the root's, which needs no score.
        self.labels = Linear(head.label_form.weight[1:])

    def decode(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        places = with_openings(lengths)
        rooted = np.empty((len(states) + len(lengths), len(self.root)), np.float32)
        rooted[:] = self.root
        rooted[places] = states
        roles = self.roles.padded(rooted)
        queries = self.queries.padded(roles[:, : self.arc_width])
        answers, pairs = _best_trees(
            queries, roles, lengths, self.arc_width, self.label_width, self.reach
        )
        answers[:, 1] = (self.labels(pairs).argmax(1) + 1) * (answers[:, 0] > 0)
        return answers


@kernel
def _best_trees(
    queries: np.ndarray,
    roles: np.ndarray,
    lengths: np.ndarray,
    arc_width: int,
    label_width: int,
    reach: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return answers that have their heads, and for each arc the products of its label features."""
    words, side = len(roles) - len(lengths), label_width + 1
    answers, pairs = np.zeros((words, 2), np.int64), np.empty((words, side * side), np.float32)
    word = first = 0
    for length in lengths:
        size = length + 1
        keys = np.zeros((arc_width, size + LANES), np.float32)
        arcs = np.empty((size, size + LANES), np.float32)
        transpose(roles[first : first + size], arc_width, keys)
        multiply(
            block(queries, first, 0), block(keys, 0, 0), block(arcs, 0, 0), size, arc_width, size
        )
        scores, heads = np.empty((size, size)), np.zeros(size, np.int64)
        for place in range(size):
            by_distance = queries[first + place, arc_width:]
            scores[place, 0] = arcs[place, 0] + by_distance[2 * reach + 1]
            add_distances(arcs[place], by_distance, place, size, reach)
            for head in range(1, size):
                scores[place, head] = arcs[place, head]
        find_best_tree(scores, size, heads)
        for place in range(1, size):
            answers[word, 0] = heads[place]
            left = roles[first + place, 2 * arc_width :]
            right = roles[first + heads[place], 2 * arc_width + label_width :]
            for row in range(side):
                factor = left[row] if row < label_width else np.float32(1)
                products = pairs[word, row * side :]
                for column in range(label_width):
                    products[column] = factor * right[column]
                products[label_width] = factor
            word += 1
        first += size
    return answers, pairs
