"""Slow, plainly right lists of every structure."""

import itertools
import math
from functools import cache

import networkx
import torch


def is_tree(heads):
    graph = networkx.DiGraph(zip(heads, itertools.count(1)))
    return list(heads).count(0) == 1 and networkx.is_arborescence(graph)


def is_projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return not any(a < c < b < d for (a, b), (c, d) in itertools.permutations(arcs, 2))


@cache
def all_trees(length, projective=False):
    """Every single-root tree, as (trees, length) heads."""
    candidates = itertools.product(range(length + 1), repeat=length)
    trees = filter(is_tree, (heads for heads in candidates if heads.count(0) == 1))
    return torch.tensor([heads for heads in trees if not projective or is_projective(heads)])


def random_scores(shape, seed, scale=1, forbidden=0.0):
    generator = torch.Generator().manual_seed(seed)
    scores = scale * torch.randn(shape, generator=generator, dtype=torch.float64)
    scores[torch.rand(shape, generator=generator) < forbidden] = -math.inf
    return scores.requires_grad_()


def agreeing(structures, picks):
    """Say which structures have the picks, where -1 matches anything."""
    picks = torch.as_tensor(picks)
    return ((structures == picks) | (picks == -1)).all(1)
