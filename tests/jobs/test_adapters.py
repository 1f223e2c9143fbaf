"""Subword encoders that learn through low-rank adapters, and store only what they learned."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
import torch

from spacy_lbag import InputError, JobOptions, distill, load_pipeline, train
from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.nn.storage import as_subword_encoder, export_encoder, import_encoder, load_encoder
from spacy_lbag.runtime.subword_encoder import SubwordEncoderRunner
from spacy_lbag.runtime.weights import Weights
from spacy_lbag.storage.base_model import FOLDER_VARIABLE, BaseModel

pytestmark = pytest.mark.slow

TEXT = IndexedText.from_sentences(
    [["dog"], ["The", "zq", "sees", "Rome"] * 9, ["THE", "CAT", "SEES", "."]]
)


def settings(**values):
    return {f"components.encoder.model.{name}": value for name, value in values.items()}


def states_of(encoder):
    batch = encoder.encode(TEXT).batch(np.arange(len(TEXT)))
    return encoder(batch)[batch.is_word].float()


def adapted(folder, first=0, piece_depth=None):
    original = load_encoder(f"hf:{folder}")
    encoder = as_subword_encoder(original)
    if piece_depth:
        encoder.pool_after(piece_depth)
    encoder.add_adapters(BaseModel.named(str(folder), original.body.config.to_dict()), 4, first)
    encoder.add_affixes(50, dict.fromkeys(TEXT.forms, 5))
    encoder.freeze(False)
    return encoder.eval()


@torch.no_grad()
def moved(encoder):
    for parameter in encoder.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    encoder.affix_input.table[0] = 0
    return encoder


def test_new_adapters_change_nothing(bert):
    plain = as_subword_encoder(load_encoder(f"hf:{bert}")).eval()
    assert torch.allclose(states_of(adapted(bert)), states_of(plain), atol=1e-5)


@pytest.mark.parametrize(("first", "piece_depth"), [(0, None), (0, 1), (1, 1)])
def test_the_runtime_and_a_reloaded_module_give_the_trained_states(bert, first, piece_depth):
    encoder = moved(adapted(bert, first, piece_depth))
    description, arrays = export_encoder(encoder)
    assert not [name for name in arrays if name == "table" or name.endswith("hidden.weight")]
    expected = states_of(encoder).detach()
    assert torch.allclose(
        states_of(import_encoder(description, arrays).eval()), expected, atol=1e-5
    )
    runner = SubwordEncoderRunner(description, Weights(arrays), int8=False)
    assert np.allclose(runner(TEXT), expected, atol=1e-3)


def test_bfloat16_gives_the_same_gradients(bert):
    encoder = moved(adapted(bert))
    target = torch.randn(len(TEXT.tokens), encoder.width)

    def gradient(is_on):
        with torch.autocast("cpu", torch.bfloat16, is_on):
            loss = (states_of(encoder) * target).sum()
        found = torch.autograd.grad(loss, [*encoder.body.parameters()])
        return torch.cat([each.flatten() for each in found])

    exact = gradient(False)
    assert (gradient(True) - exact).norm() < 0.05 * exact.norm()


@pytest.fixture(scope="module")
def trained(data, bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters")
    shutil.copytree(bert, folder / "base")
    overrides = settings(adapter_rank=8, fold_case=True) | {"lbag.fine_tuning.learn_rate": 0.02}
    options = JobOptions(None, overrides, Path(f"hf:{folder}/base"), steps=90)
    result = train([data / "train.conllu"], folder / "model", options)
    assert result.scores["las"] > 80
    return folder / "model"


def heads(nlp, text="The cat sees the dog."):
    return [token.head.i for token in nlp(text)]


def test_a_pipeline_with_adapters_is_pickled_extended_and_distilled(trained, data, tmp_path):
    nlp = spacy.load(trained)
    assert heads(pickle.loads(pickle.dumps(nlp))) == heads(nlp) == [1, 2, 2, 4, 2, 2]
    assert (nlp("THE CAT SEES ROME").tensor == nlp("the cat sees rome").tensor).all()
    options = JobOptions(encoder=trained, extend=True, steps=3)
    train([data / "train.conllu", data / "train.iob2"], tmp_path / "extended", options)
    assert heads(spacy.load(tmp_path / "extended")) == heads(nlp)
    assert load_encoder(tmp_path / "extended").sizes.adapter_rank == 8
    options = JobOptions(config=data / "tiny.cfg", steps=2)
    result = distill(trained, [data / "dev.conllu"], [data / "raw.txt"], tmp_path / "s", options)
    assert result.taught_words > 500


def test_the_base_model_is_found_in_a_named_folder_and_checked(
    trained, bert, tmp_path, monkeypatch
):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    weights = (bert / "model.safetensors").read_bytes()
    (tmp_path / "model.safetensors").write_bytes(weights[:-4] + b"1234")
    assert heads(load_pipeline(trained)) == [1, 2, 2, 4, 2, 2]  # Its own folder is still there.
    moved_away = (base := trained.with_name("base")).rename(trained.with_name("moved"))
    try:
        with pytest.raises(InputError, match=f"holds another model.*Set {FOLDER_VARIABLE}"):
            heads(load_pipeline(trained))
        (tmp_path / "model.safetensors").unlink()
        with pytest.raises(InputError, match=f"no such file. Set {FOLDER_VARIABLE}"):
            heads(load_pipeline(trained))
        (tmp_path / "model.safetensors").write_bytes(weights)
        for named in tmp_path, tmp_path / "model.safetensors":
            monkeypatch.setenv(FOLDER_VARIABLE, str(named))
            assert heads(load_pipeline(trained)) == [1, 2, 2, 4, 2, 2]
    finally:
        moved_away.rename(base)


def test_adapters_without_a_base_model_are_refused(data, tmp_path):
    with pytest.raises(InputError, match="adapter_rank needs a Hugging Face model"):
        train([data / "dev.conllu"], tmp_path / "m", JobOptions(None, settings(adapter_rank=2)))


def test_a_failed_download_says_what_to_do(monkeypatch):
    def fail(*_, **__):
        raise ConnectionError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)
    with pytest.raises(InputError, match=f"a/b/resolve/abc/model.safetensors.*{FOLDER_VARIABLE}"):
        BaseModel("a/b", "abc", "", {}).weights(1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"hidden_width": 8}, "hidden_width cannot be set"),
        ({"frozen_table": False}, "cannot learn"),
        ({"subwords": False}, "is for a subword encoder"),
    ],
)
def test_settings_that_would_change_the_base_model_are_refused(data, bert, tmp_path, values, cause):
    options = JobOptions(None, settings(adapter_rank=2, **values), Path(f"hf:{bert}"), steps=1)
    with pytest.raises(InputError, match=cause):
        train([data / "dev.conllu"], tmp_path / "model", options)
