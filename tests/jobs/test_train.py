import pytest
import spacy
import torch
from spacy.tokens import DocBin
from spacy.training.converters import conll_ner_to_docs

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.pretrain import pretrain
from spacy_lbag.jobs.train import train
from spacy_lbag.nn.objectives.settings import OBJECTIVES
from spacy_lbag.nn.storage import load_encoder
from spacy_lbag.storage.files import replacing
from spacy_lbag.training import loop as budget
from spacy_lbag.training.optimizer import Optimizer, orthogonalise
from spacy_lbag.training.sampling import similarity_weights

from ..helpers import interrupt_at, weights
from ..toy import conllu

pytestmark = pytest.mark.slow

SMALL_BATCHES = {"lbag.pretraining.batch_words": 400, "lbag.self_training.raw_words": 200}


@pytest.fixture
def job(data):
    def run(output, overrides=None, **options):
        options = JobOptions(data / "tiny.cfg", {**SMALL_BATCHES, **(overrides or {})}, **options)
        return train(
            [data / "train.conllu"],
            output,
            options,
            dev=data / "dev.conllu",
            raw=[data / "raw.txt"],
        )

    return run


def test_the_seed_and_the_steps_decide_the_weights(job, tmp_path):
    for name, seed in ("first", 1), ("again", 1), ("other", 2):
        result = job(tmp_path / name, steps=20, seed=seed)
    assert list(result.stages) == ["pre-training", "fine-tuning", "self-training"]
    assert sum(stage.steps for stage in result.stages.values()) == 20
    assert weights(tmp_path / "first") == weights(tmp_path / "again") != weights(tmp_path / "other")


@pytest.mark.parametrize("step", [3, 11, 18])
def test_a_resumed_run_equals_an_unbroken_one_and_the_old_output_waits(
    job, tmp_path, monkeypatch, step
):
    job(tmp_path / "model", steps=20)
    expected = weights(tmp_path / "model")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, step)
        job(tmp_path / "model", steps=20)
    assert weights(tmp_path / "model") == expected
    with pytest.raises(InputError, match="other data, settings or budget"):
        job(tmp_path / "model", steps=20, seed=5, resume=True)
    # Only the steps that are left may be taken.
    interrupt_at(monkeypatch, 20 - step)
    job(tmp_path / "model", steps=20, resume=True)
    assert weights(tmp_path / "model") == expected
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_minutes_are_divided_and_used_up(job, tmp_path, monkeypatch):
    """The clock is simulated: each step takes two seconds, and nothing else any."""
    now, rates, original = [0.0], [], Optimizer.step

    def step(optimizer, rate, *arguments):
        now[0] += 2
        rates.append(rate)
        original(optimizer, rate, *arguments)

    monkeypatch.setattr(Optimizer, "step", step)
    monkeypatch.setattr(budget, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    result = job(tmp_path / "model", {"lbag.fine_tuning_epochs": 1}, minutes=2, started=0.0)
    assert now[0] == pytest.approx(120, abs=3)
    assert result.stages["pre-training"].steps == 30
    assert rates[29] < 0.1 * max(rates[:30])
    assert rates[-1] < 0.2 * max(rates[-10:])


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_pretraining_lowers_its_loss_and_can_go_on(data, tmp_path, objective):
    def run(name, **options):
        options = JobOptions(data / "tiny.cfg", SMALL_BATCHES, **options)
        return pretrain([data / "raw.txt"], tmp_path / name, options, objective=objective)

    start, end = run("start", steps=1), run("end", steps=60, encoder=tmp_path / "start")
    assert end.position.loss < 0.8 * start.position.loss
    assert load_encoder(end.path).lexicon.words == load_encoder(start.path).lexicon.words


def test_every_training_label_is_kept_and_dev_is_held_out(data, write, tmp_path, caplog):
    content = conllu("1 Go VERB 0 root", "2 Bob PROPN 1 vocative", "3 now own 1 obl:tmod")
    train([write(content * 10)], tmp_path / "model", JobOptions(data / "tiny.cfg", steps=2))
    labels = spacy.load(tmp_path / "model").pipe_labels
    assert labels == {
        "senter": [],
        "encoder": [],
        "tagger": ["PROPN", "VERB", "own"],
        "parser": ["root", "obl:tmod", "vocative"],
    }
    assert "holding out 1 of the 10" in caplog.text


def test_a_treebank_without_trees_gives_a_tagger(data, write, tmp_path):
    options = JobOptions(data / "tiny.cfg", lang="qqq", steps=2)
    result = train([write(conllu("1 Go VERB") * 10)], tmp_path / "model", options)
    assert spacy.load(tmp_path / "model").pipe_names == ["senter", "encoder", "tagger"]
    assert result.scores == {"upos": 100}


def test_a_failed_write_leaves_the_old_folder(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "old").touch()
    with (
        pytest.raises(OSError, match="full"),
        replacing(tmp_path / "model", is_folder=True) as staged,
    ):
        staged.mkdir()
        raise OSError("disk full")
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "old"]


@pytest.mark.parametrize("shape", [(2, 32, 96), (2, 96, 32)])
def test_orthogonalisation_approaches_the_svds(shape):
    matrices = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrices) - left @ right, ord=2).max() < 0.35


def test_sentences_like_the_sample_weigh_more():
    text = IndexedText.from_sentences([["law", "court"]] * 9 + [["lol", "thanks"]])
    sample = IndexedText.from_sentences([["lol", "thanks"]] * 5)
    assert similarity_weights(text, sample, 1.0).argmax() == 9
    assert similarity_weights(text, sample, 0.0) == pytest.approx([0.1] * 10)


def test_raw_and_dev_words_stay_out_of_the_saved_vocabulary(data, write, tmp_path):
    raw, dev = write("Ask xylophonists, please.\n" * 9), write(conllu("1 zymurgy X 0 root"), "dev")
    options = JobOptions(data / "tiny.cfg", steps=4)
    train([data / "train.conllu"], tmp_path / "model", options, dev=dev, raw=[raw])
    strings = (tmp_path / "model/vocab/strings.json").read_text("utf-8")
    assert "xylophonists" not in strings and "zymurgy" not in strings


def test_a_ner_file_from_spacys_own_converter_trains_a_recogniser(data, tmp_path):
    docs = conll_ner_to_docs((data / "train.iob2").read_text("utf-8"), n_sents=1, no_print=True)
    DocBin(docs=docs).to_disk(tmp_path / "ner.spacy")
    result = train(
        [tmp_path / "ner.spacy"], tmp_path / "model", JobOptions(data / "tiny.cfg", steps=2)
    )
    assert list(result.scores) == ["ents_p", "ents_r", "ents_f"]


def test_other_names_for_the_root_relation_are_counted_and_not_marked_down(
    data, write, tmp_path, caplog
):
    path = write(conllu("1 Go VERB 0 Pred") * 10)
    assert (
        train([path], tmp_path / "model", JobOptions(data / "tiny.cfg", steps=2)).scores["las"]
        == 100
    )
    assert "10 root relations such as 'Pred'" in caplog.text


def test_divergence_stops_the_job_and_saves_nothing(data, tmp_path):
    options = JobOptions(data / "tiny.cfg", {"lbag.pretraining.learn_rate": 1e30}, steps=20)
    with pytest.raises(InputError, match="diverged"):
        pretrain([data / "raw.txt"], tmp_path, options)
    assert {path.suffix for path in tmp_path.iterdir()} <= {".text-cache", ".jsonl"}


@pytest.mark.parametrize("content", ["Hello", "a\nb\n"])
def test_raw_text_of_a_word_or_two_can_be_pretrained_on(data, write, tmp_path, content):
    result = pretrain([write(content)], tmp_path / "out", JobOptions(data / "tiny.cfg", steps=2))
    assert load_encoder(result.path).lexicon.words == []
