import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.nn.objectives.lbag import OFFSETS, NeighbourSelectors, draw_bags
from spacy_lbag.nn.objectives.objective import Objective
from spacy_lbag.nn.objectives.settings import OBJECTIVES, ObjectiveSettings
from spacy_lbag.nn.word_vectors import start_from_counts
from spacy_lbag.runtime.lexicon import EncoderSizes

from .. import toy
from ..conftest import batch_of
from ..helpers import encoder_for

TEXT = "Anna Lee sees the dog de el river and The cat likes Rome ."


def bags(count, length, keep_prob):
    return draw_bags(count, length, max_size=7, keep_prob=keep_prob, device=torch.device("cpu"))


def test_bags_have_every_size_and_every_representative():
    seen = set()
    for positions in bags(100, 40, keep_prob=0).positions.tolist():
        runs = [list(run) for _, run in itertools.groupby(range(40), positions.__getitem__)]
        seen |= {(len(run), run.index(positions[run[0]])) for run in runs[:-1]}
    assert seen == {(size, place) for size in range(4, 8) for place in range(size)}


def test_half_of_the_bags_keep_their_order():
    positions, is_blurred = bags(500, 40, keep_prob=0.5)
    assert is_blurred.float().mean().item() == pytest.approx(0.5, abs=0.03)
    assert (positions == torch.arange(40))[~is_blurred].all()


@given(st.integers(0, 10_000))
def test_swapping_two_words_of_a_blurred_bag_only_swaps_their_outputs(encoder, seed):
    torch.manual_seed(seed)
    words = TEXT.split()
    positions = bags(1, len(words), keep_prob=0.3).positions
    pairs = itertools.combinations(range(len(words)), 2)
    pairs = [(i, j) for i, j in pairs if positions[0, i] == positions[0, j]]
    states = encoder(batch_of(encoder, TEXT), positions)
    for first, second in pairs[::4]:
        order = list(range(len(words)))
        order[first], order[second] = second, first
        swapped = encoder(batch_of(encoder, " ".join(words[index] for index in order)), positions)
        assert torch.allclose(swapped[:, order], states, atol=1e-5)


def test_a_masked_word_hides_its_characters_and_its_length(encoder):
    batch = batch_of(encoder, "The cat sees", "The Ophthalmologists sees")
    assert not torch.allclose(*encoder(batch), atol=1e-3)
    assert torch.allclose(*encoder(batch.masked(torch.tensor([False, True, False]))), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "blurred", "masked"), [("lbag", 0.5, 0), ("masklm", 0, 0.15), ("hybrid", 0.5, 0.075)]
)
def test_each_objective_corrupts_its_share(encoder, name, blurred, masked):
    batch = batch_of(encoder, *[TEXT] * 1000)
    shown, drawn, is_masked = Objective(encoder, ObjectiveSettings(name)).corrupt(batch)
    assert drawn.is_blurred.float().mean().item() == pytest.approx(blurred, abs=0.03)
    assert is_masked.float().mean().item() == pytest.approx(masked, abs=0.01)
    assert not (is_masked & drawn.is_blurred).any()
    assert torch.equal(shown.words != batch.words, is_masked)
    assert torch.equal(shown.spelling_rows != batch.spelling_rows, is_masked)


def test_the_selection_loss_follows_its_formula():
    selectors, states, lengths = NeighbourSelectors(8), torch.randn(2, 6, 8), [6, 4]
    is_blurred = torch.rand(2, 6) < 0.7
    terms = []
    for sentence, length in enumerate(lengths):
        for word, (index, offset) in itertools.product(range(length), enumerate(OFFSETS)):
            if is_blurred[sentence, word] and 0 <= word + offset < length:
                query = selectors.forms(states[sentence, word]).view(4, 8)[index]
                scores = states[sentence, :length] @ query / math.sqrt(8)
                scores[word] = -math.inf
                terms.append(-scores.log_softmax(0)[word + offset].item())
    loss = selectors(states, torch.tensor(lengths), is_blurred).loss
    assert loss.item() == pytest.approx(sum(terms) / len(terms), rel=1e-5)


@pytest.mark.parametrize("name", OBJECTIVES)
def test_one_word_sentences_give_finite_gradients(encoder, name):
    Objective(encoder, ObjectiveSettings(name))(encoder, batch_of(encoder, "Hi", "cat")).backward()
    assert all(parameter.grad.isfinite().all() for parameter in encoder.parameters())


def test_count_vectors_put_words_of_one_class_together():
    text = IndexedText.from_sentences(each.forms for each in toy.sentences(500))
    encoder = encoder_for(EncoderSizes(**{**toy.TINY, "word_width": 6}), text)
    start_from_counts(encoder, [text], seed=0)
    vectors = encoder.input.words(batch_of(encoder, "cat dog sees likes Rome Oslo").words[0])
    nearest = (vectors @ vectors.T).fill_diagonal_(-math.inf).argmax(1)
    assert nearest.tolist() == [1, 0, 3, 2, 5, 4]


def test_without_a_bag_size_a_sentence_is_one_bag():
    drawn = draw_bags(200, 9, max_size=None, keep_prob=0.5, device=torch.device("cpu"))
    assert set(drawn.is_blurred.sum(1).tolist()) == {0, 9}
    assert (drawn.positions.diff()[drawn.is_blurred[:, 0]] == 0).all()


@pytest.mark.parametrize(("direction", "unchanged"), [(1, [0, 1]), (-1, [3, 4])])
def test_a_one_way_encoder_sees_nothing_ahead(encoder, direction, unchanged):
    batch = batch_of(encoder, "The cat sees the dog", "The cat likes the dog")
    first, second = encoder(batch, direction=direction)
    assert torch.isclose(first, second, atol=1e-6).all(1).nonzero().ravel().tolist() == unchanged


def test_the_language_model_predicts_each_word_from_either_side(encoder):
    objective, texts = Objective(encoder, ObjectiveSettings("bilm")), ["The cat sees", "the dog"]
    outcomes = objective.outcomes(encoder, batch_of(encoder, *texts))
    for predictor, name, step in zip(
        objective.predictors, ("next", "previous"), (1, -1), strict=True
    ):
        terms = []
        for batch in (batch_of(encoder, text) for text in texts):
            states, words = encoder(batch, direction=step)[0], batch.words[0]
            for place in range(max(0, -step), len(words) - max(0, step)):
                arguments = (
                    states[place, None],
                    words[place + step, None],
                    encoder.word_table.weight,
                )
                terms.append(predictor(*arguments).loss.item())
        assert outcomes[name].loss.item() == pytest.approx(sum(terms) / 3, rel=1e-4)
