"""The GPU path, on a stand-in card that holds values."""

import subprocess
import sys

import numpy as np
import pytest
import spacy
import torch

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.jobs.annotate import annotate
from spacy_lbag.jobs.annotate.options import AnnotationOptions
from spacy_lbag.jobs.distill import distill
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.pretrain import pretrain
from spacy_lbag.jobs.train import train
from spacy_lbag.nn.contexts import plain_attention
from spacy_lbag.nn.heads import FeatureHead
from spacy_lbag.nn.objectives.settings import OBJECTIVES
from spacy_lbag.nn.storage import as_subword_encoder, encoder_to_bytes, load_encoder
from spacy_lbag.runtime.lexicon import CONTEXTS, EncoderSizes
from spacy_lbag.training import loop

from .. import toy
from ..card import CARD, card
from ..conftest import ROOT
from ..helpers import HEADS, encoder_for, model_settings, shaken

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*meta parameter")]
MOST_WAITS = {"pre-training": 0, "fine-tuning": 0, "self-training": 1}
SMALL = {
    f"lbag.{stage}.batch_words": 100 for stage in ("pretraining", "fine_tuning", "self_training")
}
SMALL["lbag.self_training.raw_words"] = 100


@pytest.fixture
def stages(monkeypatch):
    """Puts the test on the card, holds each step to its waits, and lists the stages that ran."""
    names, set_gradients = set(), loop.set_gradients

    def counting(stage, *arguments):
        mode.waits.clear()
        result = set_gradients(stage, *arguments)
        stage.optimizer.step(0.0)
        assert len(mode.waits) <= MOST_WAITS[stage.name], mode.waits
        names.add(stage.name)
        return set_gradients(stage, *arguments)[0], result[1]

    monkeypatch.setattr(loop, "set_gradients", counting)
    with card() as mode:
        yield names


@pytest.fixture
def subwords(bert, write):
    return write(encoder_to_bytes(as_subword_encoder(load_encoder(f"hf:{bert}"))), "subwords")


def test_the_stand_in_is_as_strict_as_a_card():
    with card() as mode:
        tensor = torch.arange(3, device=CARD) * 2
        assert not mode.waits and tensor.tolist() == [0, 2, 4] and len(mode.waits) == 1
        assert len(tensor[tensor > 0]) == 2 and len(mode.waits) == 2
        with pytest.raises(AssertionError, match="two devices"):
            tensor + torch.ones(3)
        with pytest.raises((TypeError, RuntimeError)):
            tensor.numpy()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_pretrain(stages, data, tmp_path, objective):
    options = JobOptions(data / "tiny.cfg", SMALL, steps=2, gpu_id=0)
    pretrain([data / "raw.txt"], tmp_path, options, objective=objective)
    assert stages == {"pre-training"}


@pytest.mark.parametrize("is_borrowed", [False, True])
def test_train_with_every_stage_and_head(subwords, stages, data, tmp_path, is_borrowed):
    settings = SMALL | {"lbag.pretraining_share": 0.5}
    options = JobOptions(data / "tiny.cfg", settings, steps=6, gpu_id=0)
    if is_borrowed:
        settings |= model_settings(piece_depth=1, affixes=50, hidden_width=24)
        options = JobOptions(None, settings, subwords, steps=6, gpu_id=0)
    files = [data / "train.full", data / "train.iob2"]
    assert "las" in train(files, tmp_path / "model", options, raw=[data / "raw.txt"]).scores
    assert stages == set(MOST_WAITS)


def test_distill_and_extend(full_path, stages, data, tmp_path):
    options = JobOptions(overrides=SMALL, encoder=full_path, steps=2, gpu_id=0)
    files, raw = [data / "train.full"], [data / "raw.txt"]
    assert distill(full_path, files, raw, tmp_path / "a", options, teacher_words=200).taught_words
    options = JobOptions(overrides=SMALL, encoder=full_path, steps=2, gpu_id=0, extend=True)
    train(files, tmp_path / "b", options)
    assert stages == {"fine-tuning"}


def test_the_ready_pipeline_gives_the_cpus_answers(write):
    (folder,) = ROOT.glob("ready/xx_lbag_parser/xx_lbag_parser-*")
    path = write("Anna Lee sold her horse in Oslo. Il libro della nonna è qui.", "a.txt")

    def annotated():
        nlp = spacy.load(folder, config={"components.encoder.model.int8": False})
        return "".join(annotate(nlp, path, AnnotationOptions(nbest=2)))

    expected = annotated()
    with card() as mode:
        found = annotated()
    assert mode.waits and [*filter(is_word, found.split("\n"))] == [
        *filter(is_word, expected.split("\n"))
    ]


def is_word(line):
    return line[:1].isdigit()


@pytest.mark.parametrize("name", [*HEADS, "features"])
def test_a_head_gives_the_cpus_answers_loss_and_gradients(name):
    features = ["A=a", "A=b", "B=a", "C=a", "C=b"]
    head = FeatureHead(32, features, recurrent_depth=0) if name == "features" else HEADS[name]()
    head, states, lengths = shaken(head).eval(), 5 * torch.randn(3, 6, 32), torch.tensor([6, 1, 4])
    is_padding = (torch.arange(6) >= lengths[:, None])[..., None]
    gold = head.decode(states.roll(1, 2), lengths).masked_fill(is_padding, -1)
    gold[0, 2] = -1

    def results(device):
        inputs, sizes = states.to(device).requires_grad_(), lengths.to(device)
        torch.manual_seed(0)
        loss = head.to(device).loss(inputs, sizes, gold.to(device))
        answers = head.decode(inputs, sizes).cpu().masked_fill(is_padding, -1)
        return loss.cpu(), torch.autograd.grad(loss, inputs)[0].cpu(), answers

    expected = results("cpu")
    with card():
        found = results(CARD)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("context", CONTEXTS)
def test_an_encoder_gives_the_cpus_states(context):
    text = IndexedText.from_sentences([["a", "b", "a"], ["b"]])
    encoder = encoder_for(EncoderSizes(**toy.TINY, context=context, tag_width=4), text, "X")
    batch = encoder.encode(text, "XXXY").batch(np.arange(2))
    expected = encoder.eval()(batch)[batch.is_word]
    with card():
        found = encoder.to(CARD)(batch.to(CARD)).cpu()[batch.is_word]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_cpus_attention_is_the_fused_one():
    inputs = [*torch.randn(3, 2, 4, 5, 8), torch.randn(2, 4, 5, 5)]
    inputs[3][..., -1] = -torch.inf
    fused = torch.nn.functional.scaled_dot_product_attention(*inputs)
    assert torch.allclose(plain_attention(*inputs), fused, atol=1e-5)


def test_the_benchmark_fails_where_it_cannot_run_the_commands():
    start = "import sys, runpy; sys.modules['spacy'] = None; "
    start += "runpy.run_module('benchmarks.gpu', run_name='__main__')"
    command = [sys.executable, "-c", start, "--device", "cpu"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    verdicts = [line.split()[0] for line in result.stdout.splitlines()]
    assert result.returncode == 1 and verdicts == ["FAILED", *["PASSED"] * 4], result.stderr
