import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_lbag.corpus.indexed import batch_by_length
from spacy_lbag.errors import InputError
from spacy_lbag.nn import storage
from spacy_lbag.nn.randomness import Dropout
from spacy_lbag.nn.storage import round_matrices
from spacy_lbag.storage.versions import VERSIONS

from ..conftest import batch_of


def test_a_sentence_is_encoded_the_same_alone_and_in_a_batch(encoder):
    alone = encoder(batch_of(encoder, "The cat sees"))
    together = encoder(batch_of(encoder, "The cat sees", "x" * 20_000 + " dog" * 40))
    assert torch.allclose(alone[0], together[0, :3], atol=1e-5)


def test_order_is_known_through_the_positions_alone(encoder):
    forward = encoder(batch_of(encoder, "cat sees dog"))
    backward = batch_of(encoder, "dog sees cat")
    assert torch.allclose(forward, encoder(backward, torch.tensor([[2, 1, 0]])).flip(1), atol=1e-5)
    assert not torch.allclose(forward, encoder(backward).flip(1), atol=1e-3)


def test_only_distances_count(encoder):
    batch = batch_of(encoder, "cat sees dog")
    # Both lie beyond the start symbol's reach.
    near, far = (encoder(batch, torch.arange(3)[None] + shift) for shift in (50, 5000))
    assert torch.equal(near, far)


@pytest.mark.parametrize("texts", [("café", "cafe\u0301"), ("1984", "2026"), ("n't", "n’t")])
def test_spellings_of_one_word_are_folded(encoder, texts):
    first, second = encoder(batch_of(encoder, *texts))
    assert torch.allclose(first, second, atol=1e-6)


def test_case_reaches_the_characters_but_not_the_table(encoder):
    batch = batch_of(encoder, "the", "The")
    assert batch.words[0] == batch.words[1] != 0
    assert not torch.allclose(*encoder(batch), atol=1e-3)


def test_the_file_holds_sizes_lexicon_and_weights(encoder, write):
    loaded = storage.load_encoder(write(storage.encoder_to_bytes(encoder))).eval()
    assert loaded.sizes == encoder.sizes
    assert torch.equal(
        loaded(batch_of(loaded, "The cat ž")), encoder(batch_of(encoder, "The cat ž"))
    )


@given(st.integers(0, 2**32 - 1), st.floats(-12, 12))
def test_rounded_weights_are_stored_exactly_in_a_quarter_of_the_room(seed, magnitude):
    torch.manual_seed(seed)
    layer = torch.nn.Linear(100, 200, bias=False).requires_grad_(False)
    layer.weight.mul_(10**magnitude)[1] = 0
    before, whole = layer.weight.clone(), storage.pack("head", {}, layer.state_dict())
    round_matrices(layer)
    small = storage.pack("head", {}, layer.state_dict())
    assert len(small) < 0.27 * len(whole)
    assert torch.equal(storage.unpack("head", whole)[1]["weight"], before)
    assert torch.equal(storage.unpack("head", small)[1]["weight"], layer.weight)
    assert ((layer.weight - before).abs() <= before.abs().amax(1, keepdim=True) / 250).all()


@pytest.mark.parametrize("kept", [0, 5, 200, -1])
def test_a_cut_off_file_is_an_error_that_names_it(encoder, write, kept):
    with pytest.raises(InputError, match=r"broken: .*damaged or cut off"):
        storage.load_encoder(write(storage.encoder_to_bytes(encoder)[:kept], "broken"))


def test_a_newer_format_asks_for_an_upgrade(encoder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(VERSIONS, "encoder", VERSIONS["encoder"] + 1)
        content = storage.encoder_to_bytes(encoder)
    with pytest.raises(InputError, match="upgrade"):
        storage.encoder_from_bytes(content)


def test_dropout_keeps_the_mean_and_hits_every_byte_alike():
    dropped = Dropout(0.25)(torch.ones(20_000, 8))
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.25] * 8, abs=0.015)


@given(st.lists(st.integers(1, 300), max_size=40), st.integers(1, 600))
def test_batches_hold_every_sentence_once_within_their_size(lengths, size):
    lengths = np.array(lengths, int)
    batches = batch_by_length(lengths, size)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or len(batch) * lengths[batch].max() <= size for batch in batches)


def test_zeroed_weights_are_noticed(encoder):
    content = storage.encoder_to_bytes(encoder)
    with pytest.raises(InputError, match="changed since it was saved"):
        storage.encoder_from_bytes(content[:-200] + bytes(100) + content[-100:])
