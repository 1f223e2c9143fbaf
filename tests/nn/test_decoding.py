"""The parser's and the recogniser's predictions, against enumeration."""

import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.nn.heads import ParserHead
from spacy_lbag.runtime.entities import entities_in
from spacy_lbag.runtime.trees import DECODERS
from spacy_lbag.structs import LinearChain

from ..helpers import randomised
from ..structs.enumeration import agreeing, all_trees

WORDS = torch.arange(1, 4)


def labelled_trees(head, states, projective):
    """Return the heads, labels and total scores of every labelled tree of three words."""
    arcs, *features = head(states, torch.tensor([3]))
    label_scores = head.score_labels(*features, None)[0]
    pairs = itertools.product(
        all_trees(3, projective).tolist(), itertools.product(range(3), repeat=3)
    )
    heads, labels = map(torch.tensor, zip(*pairs, strict=True))
    by_label = label_scores if head.labelled else label_scores.log_softmax(-1)
    return heads, labels, (arcs[0, WORDS, heads] + by_label[WORDS, heads, labels]).sum(1)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("decoder", DECODERS)
@given(seed=st.integers(0, 10_000), fixed=st.sampled_from([(-1, -1), (2, -1), (-1, 1), (3, 2)]))
@torch.no_grad()
def test_a_parse_is_the_best_completion_with_its_true_probabilities(decoder, labelled, seed, fixed):
    torch.manual_seed(seed)
    head = ParserHead(8, "ab", recurrent_depth=0, arc_width=4, label_width=2, labelled=labelled)
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    states, constraints = torch.randn(1, 3, 8), torch.tensor([[fixed, (-1, -1), (-1, -1)]])
    heads, labels, totals = labelled_trees(head, states, DECODERS[decoder].projective)
    fits = agreeing(heads, constraints[0, :, 0]) & agreeing(labels, constraints[0, :, 1])
    shares = totals.masked_fill(~fits, -math.inf).softmax(0)

    prediction = head.predict(states, torch.tensor([3]), constraints, decoder)
    answers = prediction.best()
    is_head, is_label = heads == answers[0, :, 0], labels == answers[0, :, 1]
    found = prediction.probabilities(answers, {})
    assert found["head"][0].tolist() == pytest.approx((shares @ is_head.float()).tolist(), abs=1e-4)
    expected = shares @ (is_head & is_label).float()
    assert found["dep"][0].tolist() == pytest.approx(expected.tolist(), abs=1e-4)
    assert found["tree"][0, 0].item() == pytest.approx(
        shares[is_head.all(1)].sum().item(), abs=1e-4
    )

    if DECODERS[decoder].on_marginals:
        worth = shares @ (heads[:, None] == heads).sum(2).float()
    else:
        worth = shares if labelled else shares @ (heads[:, None] == heads).all(2).float()
    chosen_worth = worth[(is_head & is_label).all(1)].item()
    assert chosen_worth == pytest.approx(worth[shares > 0].max().item(), abs=1e-4)


def test_labels_score_the_same_on_chosen_arcs_as_among_all():
    head, heads = randomised("parser"), torch.randint(6, (2, 6))
    _, *features = head(torch.randn(2, 5, 32), torch.tensor([5, 5]))
    among_all = head.score_labels(*features, None).take_along_dim(heads[..., None, None], 2)
    assert torch.allclose(head.score_labels(*features, heads), among_all, atol=1e-3)


@torch.no_grad()
def test_an_entity_has_the_probability_of_the_sequences_that_hold_it():
    head, states, lengths = randomised("entities"), 0.2 * torch.randn(8, 3, 32), torch.full((8,), 3)
    prediction = head.predict(states, lengths)
    answers = prediction.best()
    found = prediction.probabilities(answers, {"ent": 2.0})["ent"]
    scores, transitions = head(states, lengths)
    paths, totals = LinearChain(scores / 2, transitions / 2, lengths).topk(9**3)
    entities = [
        (row, *each) for row in range(8) for each in entities_in(answers[row, :, 0].numpy())
    ]
    assert any(end - start > 1 for _, start, end, _ in entities)
    for row, start, end, _ in entities:
        holds = (paths[:, row] == answers[row, :, 0])[:, start:end].all(1)
        expected = totals[:, row].softmax(0)[holds].sum().item()
        assert found[row, start:end].tolist() == pytest.approx([expected] * (end - start), abs=1e-4)


def test_emissions_that_favour_an_unopened_entity_give_a_legal_sequence():
    head = randomised("entities")
    head.recurrent = torch.nn.ModuleList()
    head.output = torch.nn.Identity()
    favouring_o_then_inside = 50 * torch.eye(9)[None, [0, 2]]
    tags = head.decode(favouring_o_then_inside, torch.tensor([2]))[0, :, 0].tolist()
    assert tags in ([0, 0], [0, 4], [0, 8])
