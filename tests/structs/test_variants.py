"""Several roots, labels, divergences, and the sums for a GPU, against enumeration."""

import itertools
import math

import networkx
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chisquare
from torch.testing import assert_close

from spacy_lbag.structs import DependencyTree, LabelledTree, LinearChain, on_device

from .enumeration import is_projective, random_scores

SEEDS, SCALES = st.integers(0, 10**6), st.sampled_from([1, 50, 10_000])
FORBIDDEN = st.sampled_from([0.0, 0.2])


def labelled_trees(length, labels, projective, single_root):
    """Return (trees, length + 1, 2) heads and labels."""
    trees = [
        [(0, 0), *zip(heads, relations, strict=True)]
        for heads in itertools.product(range(length + 1), repeat=length)
        if heads.count(0) == 1 or (heads.count(0) and not single_root)
        if networkx.is_arborescence(networkx.DiGraph(zip(heads, itertools.count(1))))
        if is_projective(heads) or not projective
        for relations in itertools.product(range(labels), repeat=length)
    ]
    return torch.tensor(trees)


def case(seed, scale, forbidden, labels, *kind):
    """One sentence of three words, padded to four, with all its structures and their totals."""
    scores, trees = (
        random_scores((1, 5, 5, labels), seed, scale, forbidden),
        labelled_trees(3, labels, *kind),
    )
    totals = scores[0, torch.arange(1, 4), trees[:, 1:, 0], trees[:, 1:, 1]].sum(1)
    trees = torch.nn.functional.pad(trees, (0, 0, 0, 1))[:, None]
    if labels == 1:
        return scores, DependencyTree(scores[..., 0], [3], *kind), trees[..., 0], totals
    return scores, LabelledTree(scores, [3], *kind), trees, totals


KINDS = st.tuples(st.sampled_from([1, 2]), st.booleans(), st.booleans())


@given(SEEDS, SCALES, FORBIDDEN, KINDS)
def test_sums_and_best_trees(seed, scale, forbidden, kind):
    scores, trees, structures, totals = case(seed, scale, forbidden, *kind)
    assume(totals.isfinite().any())
    total, close = totals.logsumexp(0), {"atol": 1e-9 * scale, "rtol": 1e-9}
    assert_close(trees.log_partition[0], total, **close)
    assert_close(trees.marginals.view_as(scores), torch.autograd.grad(total, scores)[0], **close)
    assert torch.equal(trees.argmax, structures[totals.argmax()])
    assert_close(trees.log_prob(structures[:12, None]).ravel(), totals[:12] - total, **close)
    best, scores_of_best = trees.topk(4)
    assert_close(scores_of_best[:, 0], totals.topk(4)[0], **close)
    assert torch.equal(best[0], trees.argmax)


@given(SEEDS, SCALES, FORBIDDEN, KINDS)
def test_cross_entropy_and_kl(seed, scale, forbidden, kind):
    (one, p, _, ours), (other, q, _, theirs) = (
        case(seed + more, scale, forbidden / (1 + 3 * more), *kind) for more in (0, 1)
    )
    assume((is_allowed := ours.isfinite()).any())
    if theirs[is_allowed].isinf().any():
        assert p.cross_entropy(q).item() == p.kl(q).item() == math.inf
        return
    ours, theirs = (each.log_softmax(0)[is_allowed] for each in (ours, theirs))
    expected, close = (ours.exp() * (ours - theirs)).sum(), {"atol": 1e-6 * scale, "rtol": 1e-6}
    assert_close(p.cross_entropy(q)[0], -(ours.exp() * theirs).sum(), **close)
    assert_close(p.kl(q)[0], expected, **close)
    assert_close(
        *(torch.autograd.grad(each, [one, other]) for each in (p.kl(q), expected)), **close
    )
    assert p.kl(p).item() == 0


@given(SEEDS, SCALES)
def test_the_kl_of_chains(seed, scale):
    paths, chains, totals = torch.tensor([*itertools.product(range(2), repeat=3)]), [], []
    for chain_seed in seed, seed + 2:
        scores, steps = (
            random_scores((1, 3, 2), chain_seed, scale),
            random_scores((2, 2), chain_seed + 1, scale),
        )
        chains.append(LinearChain(scores, steps, [3]))
        total = scores[0, range(3), paths].sum(1) + steps[paths[:, :-1], paths[:, 1:]].sum(1)
        totals.append(total.log_softmax(0))
    expected = (totals[0].exp() * (totals[0] - totals[1])).sum()
    assert_close(chains[0].kl(chains[1])[0], expected, atol=1e-8 * scale, rtol=1e-8)


def test_distributions_of_two_kinds_are_not_compared():
    scores = torch.zeros(1, 3, 3)
    with pytest.raises(ValueError, match="of one kind"):
        DependencyTree(scores, [2]).kl(DependencyTree(scores, [2], single_root=False))


def test_a_label_may_be_given_without_its_head():
    _, trees, structures, totals = case(0, 1, 0.0, 2, False, False)
    (partial := torch.full((1, 5, 2), -1))[0, 2, 1] = 1
    expected = totals.log_softmax(0)[structures[:, 0, 2, 1] == 1].logsumexp(0)
    assert_close(trees.log_prob(partial)[0], expected)


@pytest.mark.parametrize("projective", [False, True])
def test_draws_of_labelled_forests_are_unbiased(projective):
    _, trees, structures, totals = case(0, 0.3, 0.0, 2, projective, False)
    draws = trees.sample(6000, torch.Generator().manual_seed(0))
    counts = (draws[:, None] == structures).flatten(2).all(2).sum(0)
    assert chisquare(counts, 6000 * totals.softmax(0).detach()).pvalue > 0.001


@given(SEEDS, SCALES, st.sampled_from([0.0, 0.3, 0.6]))
def test_the_sums_for_a_gpu_are_the_kernels(seed, scale, forbidden):
    lengths, close = torch.tensor([7, 1, 4]), {"atol": 1e-11 * scale, "rtol": 1e-10}
    arcs, tags, steps = (
        random_scores(shape, seed, scale, forbidden) for shape in ((3, 8, 8), (3, 7, 4), (4, 4))
    )
    for inputs, exact, found in (
        ([arcs], DependencyTree(arcs, lengths), on_device.tree_log_partition),
        ([tags, steps], LinearChain(tags, steps, lengths), on_device.chain_log_partition),
    ):
        is_possible = exact.log_partition.isfinite()
        totals = [each[is_possible] for each in (found(*inputs, lengths), exact.log_partition)]
        assert_close(*totals, **close)
        assert_close(
            *(torch.autograd.grad(each.sum(), inputs) for each in totals),
            atol=1e-10 * scale,
            rtol=0,
        )
