import itertools
import math
from functools import cache

import networkx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.structs import DependencyTree


@cache
def all_trees(length):
    """Every single-root tree, as (trees, length) heads, by NetworkX's judgement."""
    return torch.tensor(
        [
            heads
            for heads in itertools.product(range(length + 1), repeat=length)
            if heads.count(0) == 1 and is_tree(heads)
        ]
    )


def is_tree(heads):
    return networkx.is_arborescence(networkx.DiGraph(zip(heads, itertools.count(1))))


def tree_scores(scores, length):
    return scores[torch.arange(1, length + 1), all_trees(length)].sum(1)


@st.composite
def batches(draw, forbid=(0.0, 0.4)):
    lengths = draw(st.lists(st.integers(1, 5), min_size=1, max_size=3))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 10_000)))
    shape = len(lengths), 6, 6
    scores = torch.randn(shape, generator=generator, dtype=torch.float64)
    scores *= draw(st.sampled_from([0, 1, 10, 100, 2000]))
    scores[torch.rand(shape, generator=generator) < draw(st.sampled_from(forbid))] = -math.inf
    return scores.requires_grad_(), lengths


@given(batches())
def test_partition_marginals_and_gradient_match_enumeration(batch):
    scores, lengths = batch
    trees = DependencyTree(scores, torch.tensor(lengths))
    (gradient,) = torch.autograd.grad(trees.log_partition.sum(), scores)
    assert torch.equal(gradient, trees.marginals)
    for index, length in enumerate(lengths):
        expected = tree_scores(scores[index], length).logsumexp(0)
        assert trees.log_partition[index].item() == pytest.approx(expected.item(), abs=1e-8)
        if expected.isfinite():
            (marginals,) = torch.autograd.grad(expected, scores)
            assert torch.allclose(trees.marginals[index], marginals[index], atol=1e-8)


@given(batches())
def test_argmax_is_the_best_tree_or_an_error_where_there_is_none(batch):
    scores, lengths = batch
    trees = DependencyTree(scores, torch.tensor(lengths))
    best = [
        tree_scores(own, length).max().item() for own, length in zip(scores, lengths, strict=True)
    ]
    if -math.inf in best:
        with pytest.raises(ValueError, match="no single-root tree"):
            _ = trees.argmax
        return
    for own, heads, length, expected in zip(scores, trees.argmax, lengths, best, strict=True):
        assert heads[1 : length + 1].tolist() in all_trees(length).tolist()
        assert not heads[0] and not heads[length + 1 :].any()
        assert own[range(6), heads][1 : length + 1].sum().item() == pytest.approx(expected)


@given(batches(forbid=[0.0]), st.randoms(use_true_random=False))
def test_log_prob_sums_over_unknown_heads(batch, generator):
    scores, (length, *_) = batch
    heads = [generator.choice([head, -1]) for head in generator.choice(all_trees(length).tolist())]
    agrees = ((all_trees(length) == torch.tensor(heads)) | (torch.tensor(heads) == -1)).all(1)
    expected = tree_scores(scores[0], length).log_softmax(0)[agrees].logsumexp(0)
    padded = torch.tensor([[0, *heads] + [-1] * (5 - length)])
    found = DependencyTree(scores[:1], torch.tensor([length])).log_prob(padded)
    assert found.item() == pytest.approx(expected.item(), abs=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_argmax_of_longer_sentences_matches_networkx(seed):
    scores = torch.randn(26, 26, generator=torch.Generator().manual_seed(seed)).double()
    graph = networkx.DiGraph()
    for dependent, head in itertools.permutations(range(26), 2):
        if dependent:
            graph.add_edge(
                head, dependent, weight=scores[dependent, head].item() + 100 * bool(head)
            )
    expected = {
        dependent: head for head, dependent in networkx.maximum_spanning_arborescence(graph).edges
    }
    heads = DependencyTree(scores[None], torch.tensor([25])).argmax[0].tolist()
    assert heads[1:] == [expected[word] for word in range(1, 26)]


def test_a_strong_cycle_does_not_cancel():
    scores = torch.zeros(1, 4, 4)
    scores[0, 2, 3] = scores[0, 3, 2] = 40
    assert DependencyTree(scores, torch.tensor([3])).log_partition.item() == pytest.approx(
        41.7918, abs=1e-4
    )


def test_equal_scores_count_the_trees_of_a_long_sentence():
    trees = DependencyTree(torch.zeros(1, 301, 301, dtype=torch.float64), torch.tensor([300]))
    assert trees.log_partition.item() == pytest.approx(299 * math.log(300))
    assert torch.allclose(trees.marginals[0, 1:].sum(1), torch.ones(300, dtype=torch.float64))


def test_twelve_hundred_words_decode_to_a_tree():
    heads = DependencyTree(torch.randn(1, 1201, 1201), torch.tensor([1200])).argmax[0, 1:].tolist()
    assert heads.count(0) == 1 and is_tree(heads)


@pytest.mark.parametrize(
    ("scores", "length", "message"),
    [
        (torch.zeros(1, 3, 4), 2, "shape"),
        (torch.zeros(1, 3, 3), 3, "between 1 and 2"),
        (torch.full((1, 3, 3), math.nan), 2, "NaN"),
    ],
)
def test_bad_arguments_say_what_was_expected(scores, length, message):
    with pytest.raises(ValueError, match=message):
        _ = DependencyTree(scores, torch.tensor([length])).log_partition
