import pytest
import torch

from spacy_lbag.corpus.entities import Entity, tags_of
from spacy_lbag.runtime.entities import entities_in

from ..helpers import HEADS, randomised


@pytest.mark.parametrize("name", HEADS)
def test_padding_changes_neither_answers_nor_loss(name):
    head, states, lengths = randomised(name), torch.randn(3, 7, 32), torch.tensor([7, 4, 1])
    answers = head.decode(states, lengths)
    total = 0
    for index, length in enumerate(lengths):
        alone = states[index : index + 1, :length], length[None]
        assert torch.equal(head.decode(*alone)[0], answers[index, :length])
        total += head.loss(*alone, head.decode(*alone)).item()
        answers[index, length:] = -1
    assert total > 0
    assert head.loss(states, lengths, answers).item() == pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize("name", HEADS)
def test_missing_annotation_teaches_nothing(name):
    head, states = randomised(name), torch.randn(1, 4, 32, requires_grad=True)
    loss = head.loss(states, torch.tensor([4]), torch.full((1, 4, head.columns), -1))
    loss.backward()
    assert loss == 0 and states.grad.abs().max() < 1e-6


def test_the_root_label_is_on_the_root_arc_only():
    head = randomised("parser")
    heads, labels = head.decode(torch.randn(20, 6, 32), torch.full((20,), 6)).unbind(-1)
    assert torch.equal(heads == 0, labels == head.labels.index("root"))


def test_decoded_entity_tags_are_well_formed():
    names = ["O", *(f"{part}-{label}" for label in (0, 1) for part in "BILU")]
    decoded = randomised("entities").decode(torch.randn(50, 6, 32), torch.full((50,), 6))[..., 0]
    assert len(decoded.unique()) == len(names)
    for tags in decoded.numpy():
        entities = [Entity(start, end, str(label)) for start, end, label in entities_in(tags)]
        assert tags_of(entities, 6) == [names[tag] for tag in tags]
