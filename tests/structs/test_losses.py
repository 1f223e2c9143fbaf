import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import softplus

from spacy_lbag.structs import LOSSES, crossing_arcs, tree_loss

from .enumeration import agreeing, all_trees, random_scores

GLOBAL = [name for name, loss in LOSSES.items() if loss.is_global]


def padded(picks):
    return torch.tensor([[0, *picks] + [0] * (4 - len(picks))])


@st.composite
def annotations(draw, projective=False):
    """Scores for up to four words and two labels, and a tree with some of it unknown."""
    length, seed = draw(st.integers(1, 4)), draw(st.integers(0, 10_000))
    tree = draw(st.sampled_from(all_trees(length, projective).tolist()))
    heads = [draw(st.sampled_from([head, head, -1])) for head in tree]
    labels = [draw(st.integers(-1, 1)) for _ in tree]
    scale = draw(st.sampled_from([1, 50]))
    scores = random_scores((1, 5, 5), seed, scale), random_scores((1, 5, 5, 2), seed + 1, scale)
    return *scores, heads, labels


def check(found, expected, inputs):
    assert found.item() == pytest.approx(expected.item(), abs=1e-8)
    gradients = (
        torch.autograd.grad(each, inputs, materialize_grads=True) for each in (found, expected)
    )
    assert all(torch.allclose(*pair, atol=1e-8) for pair in zip(*gradients, strict=True))


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("name", GLOBAL)
@given(data=st.data())
def test_global_losses_match_enumeration(name, labelled, data):
    kind, projective = LOSSES[name]
    scores, label_scores, heads, labels = data.draw(annotations(projective))
    words = torch.arange(1, len(heads) + 1)
    labellings = list(itertools.product(range(2), repeat=len(heads)))
    pairs = itertools.product(all_trees(len(heads), projective).tolist(), labellings)
    trees, labellings = map(torch.tensor, zip(*pairs, strict=True))
    by_label = label_scores if labelled else label_scores.log_softmax(-1)
    arc_parts, label_parts = scores[0, words, trees], by_label[0, words, trees, labellings]
    is_gold = agreeing(trees, heads) & agreeing(labellings, labels)
    if kind == "prob":
        expected = -(arc_parts + label_parts).sum(1).log_softmax(0)[is_gold].logsumexp(0)
    else:
        wrong_head = (trees != torch.tensor(heads)) & (torch.tensor(heads) != -1)
        has_label = torch.tensor(labels) != -1
        wrong_arc = wrong_head | (has_label & (labellings != torch.tensor(labels)))
        rivals = arc_parts + 2 * wrong_head + labelled * (label_parts + 2 * wrong_arc)
        gold = arc_parts + label_parts * (has_label | labelled)
        expected = rivals.sum(1).max() - gold.sum(1)[is_gold].max()
    found = tree_loss(
        name, scores, [len(heads)], padded(heads), label_scores, padded(labels), labelled=labelled
    )
    check(found, expected, [scores, label_scores])


@given(annotations())
def test_local_is_a_softmax_over_heads_and_one_over_labels(annotation):
    scores, label_scores, heads, labels = annotation
    expected = 0
    for word, (head, label) in enumerate(zip(heads, labels, strict=True), 1):
        others = [other for other in range(len(heads) + 1) if other != word]
        joint = scores[0, word, others].log_softmax(0)[:, None]
        joint = joint + label_scores[0, word, others].log_softmax(1)
        joint = joint if head == -1 else joint[others.index(head)]
        expected = expected - (joint if label == -1 else joint[..., label]).ravel().logsumexp(0)
    found = tree_loss("local", scores, [len(heads)], padded(heads), label_scores, padded(labels))
    check(found, expected, [scores, label_scores])


def test_single_is_a_binary_loss_on_the_gold_arc_and_some_two_others():
    scores = random_scores((1, 4, 4), 0)
    expected = (softplus(-scores[0, 1, 2]) + softplus(scores[0, 1, [0, 3]]).sum()) / 3
    check(tree_loss("single", scores, [3], torch.tensor([[0, 2, -1, -1]])), expected, [scores])

    scores = torch.zeros(200, 31, 31, requires_grad=True)
    heads = torch.arange(-1, 30).expand(200, -1)
    tree_loss("single", scores, [30] * 200, heads).sum().backward()
    assert torch.equal(scores.grad[:, 1:].argmin(2), heads[:, 1:])
    assert (scores.grad[:, 1:] > 0).sum(2).float().mean().item() == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("name", LOSSES)
def test_a_strong_cycle_beside_a_one_word_sentence_is_harmless(name):
    scores = torch.zeros(2, 4, 4)
    scores[:, 2, 3] = scores[:, 3, 2] = 40
    heads = torch.tensor([[0, 0, 1, 2], [0, 0, 0, 0]])
    losses = tree_loss(name, scores.requires_grad_(), [3, 1], heads)
    losses.sum().backward()
    assert losses.isfinite().all() and (losses >= 0).all() and scores.grad.isfinite().all()
    assert losses[1] == 0 or name == "single"


@pytest.mark.parametrize("name", LOSSES)
def test_nothing_annotated_costs_nothing(name):
    scores, label_scores = random_scores((1, 5, 5), 0), random_scores((1, 5, 5, 2), 1)
    unknown = padded([-1] * 3)
    found = tree_loss(name, scores, [3], unknown, label_scores, unknown)
    check(found, 0 * scores.sum(), [scores, label_scores])


@pytest.mark.parametrize("name", ["global_proj_prob", "global_proj_hinge"])
@pytest.mark.parametrize("heads", [[3, 4, 0, 3], [2, 0, 1]])
def test_a_projective_loss_leaves_the_crossing_arc_out(name, heads):
    crossing = crossing_arcs(padded(heads), [len(heads)])
    assert crossing.sum() == 1
    scores = random_scores((1, 5, 5), 0, 10)
    found = tree_loss(name, scores, [len(heads)], padded(heads))
    assert found >= 0
    assert found == tree_loss(name, scores, [len(heads)], padded(heads).masked_fill(crossing, -1))


@given(annotations())
def test_crossing_arcs_are_the_fewest_that_must_go(annotation):
    heads = annotation[2]
    trees = all_trees(len(heads), projective=True)
    crossing = crossing_arcs(padded(heads), [len(heads)])[0, 1 : len(heads) + 1]
    assert agreeing(trees, torch.tensor(heads).masked_fill(crossing, -1)).any()
    differences = (trees != torch.tensor(heads)) & (torch.tensor(heads) != -1)
    assert crossing.sum() == differences.sum(1).min()


def test_bad_arguments_say_what_was_expected():
    scores, heads = torch.zeros(1, 5, 5), padded([2, 0])
    with pytest.raises(ValueError, match="must be one of"):
        tree_loss("global", scores, [2], heads)
    with pytest.raises(ValueError, match="label scores must have shape"):
        tree_loss("local", scores, [2], heads, torch.zeros(1, 5, 2), heads)
    with pytest.raises(ValueError, match="labels need label scores"):
        tree_loss("local", scores, [2], heads, labels=heads)
    for name in GLOBAL:
        with pytest.raises(ValueError, match="no allowed tree has the gold arcs"):
            tree_loss(name, scores, [2], padded([2, 1]))
    for name in LOSSES:
        with pytest.raises(ValueError, match="no allowed tree has the gold arcs"):
            tree_loss(name, scores.index_fill(2, torch.tensor(2), -math.inf), [2], heads)
        with pytest.raises(ValueError, match="NaN"):
            tree_loss(name, scores * math.nan, [2], heads)
