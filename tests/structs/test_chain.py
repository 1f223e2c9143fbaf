import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.structs import LinearChain


@given(st.integers(1, 4), st.integers(0, 10_000), st.sampled_from([1, 1000]))
def test_everything_matches_enumeration(length, seed, scale):
    torch.manual_seed(seed)
    scores = (scale * torch.randn(2, 4, 3, dtype=torch.float64)).requires_grad_()
    transitions = scale * torch.randn(3, 3, dtype=torch.float64)
    transitions[0, 2] = -math.inf
    chains = LinearChain(scores, transitions.requires_grad_(), torch.tensor([4, length]))
    paths = torch.tensor(list(itertools.product(range(3), repeat=length)))
    totals = scores[1, range(length), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(
        1
    )

    assert chains.log_partition[1].item() == pytest.approx(totals.logsumexp(0).item())
    assert chains.argmax[1].tolist() == paths[totals.argmax()].tolist() + [0] * (4 - length)
    found = torch.autograd.grad(chains.log_partition[1], [scores, transitions])
    expected = torch.autograd.grad(totals.logsumexp(0), [scores, transitions])
    assert all(map(torch.allclose, found, expected))
    assert torch.allclose(chains.marginals[1], expected[0][1])

    partial = chains.log_prob(torch.tensor([[-1] * 4, [1, -1, -1, -1]]))
    assert partial[0] == 0
    assert partial[1].item() == pytest.approx(
        totals.log_softmax(0)[paths[:, 0] == 1].logsumexp(0).item(), abs=1e-8
    )


def test_impossible_constraints_are_an_error():
    chains = LinearChain(
        torch.zeros(1, 2, 2), torch.tensor([[0, -math.inf], [0, 0]]), torch.tensor([2])
    )
    with pytest.raises(ValueError, match="no sequence"):
        _ = chains.given(torch.tensor([[0, 1]])).argmax
