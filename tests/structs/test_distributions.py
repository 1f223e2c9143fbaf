"""One suite for non-projective trees, projective trees and tag chains, against enumeration."""

import itertools
import math

import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import chisquare

from spacy_lbag.structs import DependencyTree, LinearChain

from .enumeration import agreeing, all_trees, random_scores

LONGEST = 5


class Trees:
    first_word = 1

    def __init__(self, projective):
        self.projective = projective

    def parts(self, *how):
        return [random_scores((2, LONGEST + 1, LONGEST + 1), *how)]

    def build(self, parts, lengths):
        return DependencyTree(*parts, lengths, self.projective)

    def enumerate(self, parts, length):
        trees = all_trees(length, self.projective)
        return trees, parts[0][1, torch.arange(1, length + 1), trees].sum(1)


class Chains:
    first_word = 0

    def parts(self, seed, *how):
        return [random_scores((2, LONGEST, 3), seed, *how), random_scores((3, 3), seed + 1, *how)]

    def build(self, parts, lengths):
        return LinearChain(*parts, lengths)

    def enumerate(self, parts, length):
        paths = torch.tensor(list(itertools.product(range(3), repeat=length)))
        steps = parts[1][paths[:, :-1], paths[:, 1:]].sum(1)
        return paths, parts[0][1, range(length), paths].sum(1) + steps


class Case:
    """The second sentence of a padded batch, with its allowed structures and their totals."""

    def __init__(self, kind, length, *how):
        self.parts = kind.parts(*how)
        self.words = slice(kind.first_word, kind.first_word + length)
        self.batch = kind.build(self.parts, [LONGEST, length])
        structures, totals = kind.enumerate(self.parts, length)
        self.structures, self.totals = structures[totals.isfinite()], totals[totals.isfinite()]
        self.is_possible = bool(len(self.totals) and self.batch.max[0].isfinite())

    def number(self, picks):
        """Return a result's place among the structures, after checking its padding."""
        assert not picks[: self.words.start].any() and not picks[self.words.stop :].any()
        return self.structures.tolist().index(picks[self.words].tolist())

    def padded(self, picks):
        batch = torch.full(self.parts[0].shape[:2], -1)
        batch[1, self.words] = torch.tensor(picks)
        return batch

    def marginals(self):
        total = self.totals.logsumexp(0)
        return torch.autograd.grad(total, self.parts[0], create_graph=True)[0][1]

    def check(self, found, expected, tolerance=1e-8):
        """Compare two numbers, and their gradients."""
        assert found.item() == pytest.approx(expected.item(), abs=1e-8)
        for part in self.parts:
            gradients = [
                torch.autograd.grad(each, part, retain_graph=True, materialize_grads=True)[0]
                for each in (found, expected)
            ]
            assert torch.allclose(*gradients, atol=tolerance)


KINDS = {"non-projective": Trees(False), "projective": Trees(True), "chain": Chains()}
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)]


def cases(scales=(0, 1, 10, 100, 2000)):
    return st.tuples(
        st.integers(1, LONGEST),
        st.integers(0, 10_000),
        st.sampled_from(scales),
        st.sampled_from([0.0, 0.2, 0.5]),
    )


def possible(kind, how):
    case = Case(kind, *how)
    assume(case.is_possible)
    return case


@given(cases())
def test_partition_and_marginals(kind, how):
    case = Case(kind, *how)
    if not len(case.totals):
        assert case.batch.log_partition[1] == case.batch.max[1] == -math.inf
        assert not case.batch.marginals[1].any()
        with pytest.raises(ValueError, match=r"leave no .* at \[(0, )?1\]"):
            _ = case.batch.argmax
        return
    case.check(case.batch.log_partition[1], case.totals.logsumexp(0))
    assert torch.allclose(case.batch.marginals[1], case.marginals(), atol=1e-9)


@given(cases(scales=(0, 1, 10)))
def test_entropy_and_marginals_are_differentiable(kind, how):
    case = possible(kind, how)
    log_probs = case.totals.log_softmax(0)
    case.check(case.batch.entropy[1], -(log_probs.exp() * log_probs).sum(), 1e-6)
    weights = torch.randn_like(case.parts[0][1])
    case.check((case.batch.marginals[1] * weights).sum(), (case.marginals() * weights).sum(), 1e-6)


@given(cases())
def test_argmax_and_minimum_risk(kind, how):
    case = possible(kind, how)
    best = case.totals[case.number(case.batch.argmax[1])]
    assert best.item() == pytest.approx(case.totals.max().item())
    case.check(case.batch.max[1], best)
    expected_right = case.marginals()[case.words].T.gather(0, case.structures).sum(1)
    found = expected_right[case.number(case.batch.minimum_risk[1])]
    assert found.item() == pytest.approx(expected_right.max().item())


@given(cases(), st.sampled_from([1, 4, 30]))
def test_topk_is_exact_and_runs_out(kind, how, k):
    case = Case(kind, *how)
    structures, scores = case.batch.topk(k)
    expected = case.totals.sort(descending=True).values[:k].tolist()
    assert scores[:, 1].tolist() == pytest.approx(expected + [-math.inf] * (k - len(expected)))
    numbers = [case.number(each) for each in structures[: len(expected), 1]]
    assert len(set(numbers)) == len(numbers)
    assert case.totals[numbers].tolist() == pytest.approx(expected)


@given(cases(), st.randoms(use_true_random=False))
def test_unknown_picks_are_summed_over_or_completed(kind, how, generator):
    case = possible(kind, how)
    picks = [generator.choice([pick, -1]) for pick in generator.choice(case.structures.tolist())]
    fits = agreeing(case.structures, picks)
    log_probs = case.batch.log_prob(case.padded(picks))
    assert log_probs[0] == 0
    case.check(log_probs[1], case.totals.log_softmax(0)[fits].logsumexp(0))
    number = case.number(case.batch.given(case.padded(picks)).argmax[1])
    assert fits[number]
    assert case.totals[number].item() == pytest.approx(case.totals[fits].max().item())


@pytest.mark.parametrize("lead", [0, 60])
@pytest.mark.parametrize("forbidden", [0.0, 0.15])
def test_samples_are_unbiased(kind, lead, forbidden):
    """With a lead, words 2 and 3 form a cycle that a random walk would never leave."""
    parts = [part.detach() for part in kind.parts(3, 0.5, forbidden)]
    if isinstance(kind, Trees):
        parts[0][1, 2, 3] = parts[0][1, 3, 2] = lead
    structures, totals = kind.enumerate(parts, 4)
    batch = kind.build(parts, [1, 4])
    draws = batch.sample(20_000, torch.Generator().manual_seed(0))[:, 1, kind.first_word :][:, :4]
    counts = (draws[:, None] == structures).all(2).sum(0)
    expected = 20_000 * totals.softmax(0)
    assert counts[expected > 1e-6].sum() == 20_000
    assert chisquare(counts[expected > 1e-6], expected[expected > 1e-6]).pvalue > 0.001


def test_a_generator_makes_samples_repeatable(kind):
    batch = kind.build(kind.parts(0), [LONGEST, 2])
    first, second = (batch.sample(5, torch.Generator().manual_seed(1)) for _ in range(2))
    assert torch.equal(first, second) and not torch.equal(first, batch.sample(5))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_results_keep_the_device_and_the_type(kind, device, dtype):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    parts = [part.detach().to(device, dtype).requires_grad_() for part in kind.parts(0)]
    batch = kind.build(parts, torch.tensor([LONGEST, 2], device=device))
    log_probs = batch.log_prob(batch.argmax)
    log_probs.sum().backward()
    numbers = [log_probs, batch.marginals, batch.entropy, batch.topk(2)[1], parts[0].grad]
    assert {(each.device.type, each.dtype) for each in numbers} == {(device, dtype)}
    assert {each.device.type for each in (batch.sample(), batch.topk(2)[0])} == {device}
    exact = kind.build([part.cpu().double() for part in parts], [LONGEST, 2])
    assert torch.equal(batch.marginals.cpu(), exact.marginals.to(dtype))


def test_bad_arguments_say_what_was_expected(kind):
    scores, *others = (part.detach() for part in kind.parts(0))
    for given_scores, lengths, message in [
        (scores[0], [1, 1], "must have shape"),
        (scores[:, :, :2], [1, 1], "must have shape"),
        (scores.long(), [1, 1], "floating-point"),
        (scores * math.nan, [1, 1], "not NaN"),
        (scores + math.inf, [1, 1], "plus infinity"),
        (scores, [1], r"integers of shape \(2,\)"),
        (scores, [1.0, 1.0], "must be integers"),
        (scores, [0, 1], "between 1 and 5"),
        (scores, [1, 6], "between 1 and 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind.build([given_scores, *others], lengths)
    batch = kind.build([scores, *others], [2, 2])
    with pytest.raises(ValueError, match="integers of shape"):
        batch.log_prob(batch.argmax[:, 1:])
    with pytest.raises(ValueError, match="values from 0 to"):
        batch.log_prob(batch.argmax + 9)
    with pytest.raises(ValueError, match="at least 1"):
        batch.topk(0)


def test_changing_a_result_changes_no_later_one(kind):
    batch = kind.build([part.detach() for part in kind.parts(0)], [2, 2])
    batch.marginals.zero_()
    assert batch.marginals.sum().item() == pytest.approx(4)
