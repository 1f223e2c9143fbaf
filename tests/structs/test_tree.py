"""Trees too large to enumerate, and scores that break the usual algorithms."""

import itertools
import math

import networkx
import pytest
import torch

from spacy_lbag.structs import DependencyTree

from .enumeration import is_projective, is_tree, random_scores

either_kind = pytest.mark.parametrize("projective", [False, True])


@pytest.mark.parametrize("seed", range(5))
def test_argmax_of_longer_sentences_matches_networkx(seed):
    scores = random_scores((26, 26), seed).detach()
    graph = networkx.DiGraph()
    for dependent, head in itertools.permutations(range(26), 2):
        if dependent:
            weight = scores[dependent, head].item() + 100 * bool(head)
            graph.add_edge(head, dependent, weight=weight)
    expected = {word: head for head, word in networkx.maximum_spanning_arborescence(graph).edges}
    heads = DependencyTree(scores[None], [25]).argmax[0].tolist()
    assert heads[1:] == [expected[word] for word in range(1, 26)]


def test_mild_scores_give_the_matrix_tree_determinant():
    scores = random_scores((1, 41, 41), 0)
    weights = scores[0, 1:].exp()
    between = weights[:, 1:] * (1 - torch.eye(40))
    laplacian = between.sum(1).diag() - between
    expected = torch.cat([weights[:, :1], laplacian[:, 1:]], 1).logdet()
    trees = DependencyTree(scores, [40])
    assert trees.log_partition.item() == pytest.approx(expected.item())
    assert torch.allclose(trees.marginals, torch.autograd.grad(expected, scores)[0])


@pytest.mark.parametrize("lead", [20, 40, 4000])
def test_a_strong_cycle_does_not_cancel(lead):
    scores = torch.zeros(1, 4, 4)
    scores[0, 2, 3] = scores[0, 3, 2] = lead
    found = DependencyTree(scores, [3]).log_partition.item()
    assert found == pytest.approx(lead + 1.7918, abs=1e-3)


@either_kind
@pytest.mark.parametrize("scale", [3, 30, 300, 30_000])
def test_marginals_stay_a_distribution_at_any_scale(projective, scale):
    trees = DependencyTree(random_scores((4, 61, 61), 0, scale), [60] * 4, projective)
    assert (trees.marginals >= 0).all()
    assert torch.allclose(trees.marginals[:, 1:].sum(2), torch.tensor(1.0).double(), atol=1e-8)
    assert torch.allclose(trees.marginals[:, :, 0].sum(1), torch.tensor(1.0).double(), atol=1e-8)
    assert (trees.log_partition >= trees.max - 1e-6).all()


@either_kind
def test_equal_scores_count_the_trees_of_a_long_sentence(projective):
    count = math.comb(3 * 400 - 2, 399) // 400 if projective else 400**399
    trees = DependencyTree(torch.zeros(1, 401, 401, dtype=torch.float64), [400], projective)
    assert trees.log_partition.item() == pytest.approx(math.log(count))
    assert trees.entropy.item() == pytest.approx(math.log(count))


@either_kind
@pytest.mark.parametrize("favoured", [[(1, 0), (3, 0)], [(1, 2), (2, 1)], []])
def test_two_roots_a_cycle_or_ties_still_give_a_tree(projective, favoured):
    scores = torch.zeros(1, 4, 4)
    for arc in favoured:
        scores[0][arc] = 50
    assert is_tree(DependencyTree(scores, [3], projective).argmax[0, 1:].tolist())


@pytest.mark.parametrize(("projective", "count"), [(False, 9), (True, 7)])
def test_three_words_have_so_many_trees(projective, count):
    heads, scores = DependencyTree(torch.randn(1, 4, 4), [3], projective).topk(20)
    assert scores.isfinite().sum() == len(heads[:count].unique(dim=0)) == count
    assert scores[:, 0].tolist() == sorted(scores[:, 0].tolist(), reverse=True)


@either_kind
def test_twelve_hundred_words_decode_to_a_tree(projective):
    heads = DependencyTree(torch.randn(1, 1201, 1201), [1200], projective).argmax[0, 1:].tolist()
    assert is_tree(heads) and is_projective(heads) == projective


def test_log_prob_takes_a_leading_dimension_of_samples():
    trees = DependencyTree(torch.randn(2, 5, 5), [4, 3])
    samples = trees.sample(3)
    assert torch.equal(trees.log_prob(samples), torch.stack([*map(trees.log_prob, samples)]))
    assert trees.log_prob(samples[:0]).shape == (0, 2)
