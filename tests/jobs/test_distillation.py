"""A student that learns from a teacher's annotation of raw text."""

import numpy as np
import pytest
import spacy
import torch

from spacy_lbag.corpus.indexed import IndexedText
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.distill import distill
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.train import teacher
from spacy_lbag.nn.heads import ParserHead
from spacy_lbag.runtime.trees import WHOLE_SHARE
from spacy_lbag.training.supervision import Gold
from spacy_lbag.training.teacher_labels import stored_batches

from .. import toy
from ..conftest import run
from ..helpers import annotation, interrupt_at, weights

pytestmark = pytest.mark.slow

SMALL_BATCHES = {"lbag.fine_tuning.batch_words": 300}


@pytest.fixture
def job(data, parser_path):
    def distilled(output, teacher=parser_path, train="train.conllu", steps=12, **options):
        settings = JobOptions(data / "tiny.cfg", SMALL_BATCHES, steps=steps, **options)
        return distill(teacher, [data / train], [data / "raw.txt"], output, settings)

    return distilled


def test_trees_and_tags_come_from_the_teacher_alone(data, full, full_path, tmp_path):
    result = run(
        *("distill", full_path, "--train", data / "train.iob2", "--raw", data / "raw.txt"),
        *("--config", data / "tiny.cfg", "--steps", 150, "--output", tmp_path / "student"),
        *("--set", "lbag.fine_tuning.batch_words=300"),
    )
    assert "The teacher annotated" in result.stdout
    student = spacy.load(tmp_path / "student")
    texts = [" ".join(each.forms) for each in toy.sentences(30, seed=7)]
    assert student.pipe_names == full.pipe_names
    assert sum(annotation(student(each)) == annotation(full(each)) for each in texts) >= 25


def test_entities_come_from_the_teacher_alone(job, ner, ner_path, tmp_path):
    job(tmp_path / "student", ner_path, steps=100)
    texts = [" ".join(each.forms) for each in toy.sentences(30, seed=7)]
    expected, actual = (
        {
            (index, each.start, each.end, each.label_)
            for index, doc in enumerate(nlp.pipe(texts))
            for each in doc.ents
        }
        for nlp in (ner, spacy.load(tmp_path / "student"))
    )
    assert len(expected) > 10 and len(expected ^ actual) <= 2


def test_a_teacher_with_other_labels_is_not_followed_there(
    job, data, full_path, write, tmp_path, caplog
):
    entities = (data / "train.iob2").read_text().replace("-PER", "-person")
    job(tmp_path / "student", full_path, write(entities, "own.iob2"), steps=100)
    assert "The ner learns from --train alone" in caplog.text
    student = spacy.load(tmp_path / "student")
    assert "PER" not in student.get_pipe("ner").labels
    doc = student("Anna Lee sees the dog.")
    assert [(each.text, each.label_) for each in doc.ents] == [("Anna Lee", "person")]
    assert doc[2].dep_ == "ROOT"


def test_a_teacher_with_nothing_to_teach_is_refused(job, ner_path, write, tmp_path):
    with pytest.raises(InputError, match="labels are not those of the training data"):
        job(tmp_path / "student", ner_path, write("Anna B-person\nsings O\n\n" * 20, "own.iob2"))


def test_the_student_keeps_the_licences_and_the_sources(job, parser_path, tmp_path):
    for name in "A", "B":
        elder = spacy.load(parser_path)
        elder.meta |= {"license": f"MIT; {name}", "sources": [{"name": "both"}, {"name": name}]}
        elder.to_disk(tmp_path / name)
    job(tmp_path / "student", tmp_path / "B", steps=1, encoder=tmp_path / "A")
    meta = spacy.load(tmp_path / "student").meta
    assert meta["license"] == "MIT; A; B"
    assert [each["name"] for each in meta["sources"]] == ["both", "A", "B"]


def test_a_stop_while_labelling_or_training_changes_nothing(job, tmp_path, monkeypatch):
    words = job(tmp_path / "unbroken").taught_words
    batches, original = [], teacher.Teacher._annotate

    def annotate(self, texts):
        batches.append(texts)
        if len(batches) == 2:
            raise KeyboardInterrupt
        return original(self, texts)

    monkeypatch.setattr(teacher.Teacher, "_annotate", annotate)
    with pytest.raises(KeyboardInterrupt):
        job(tmp_path / "model")
    [labels] = tmp_path.glob("model.checkpoints/*.labels")
    labels.write_bytes(labels.read_bytes() + b'{"version":1,"sec')
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_at(patch, 5)
        job(tmp_path / "model", resume=True)
    assert job(tmp_path / "model", resume=True).taught_words == words
    assert weights(tmp_path / "model") == weights(tmp_path / "unbroken")
    # Only the interrupted batch was asked for twice.
    assert batches[1] == batches[2]
    assert sum(len(sentence) for batch in (batches[0], *batches[2:]) for sentence in batch) == words
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "unbroken"]


def test_a_cache_keeps_the_labels_for_another_student(job, tmp_path, monkeypatch):
    words = job(tmp_path / "first", cache=tmp_path / "cache").taught_words
    monkeypatch.delattr(teacher.Teacher, "_annotate")
    assert job(tmp_path / "second", cache=tmp_path / "cache", seed=1).taught_words == words


@pytest.mark.parametrize(
    ("line", "cause"), [("[1\n", "damaged"), ('{"version": 2}\n', "upgrade spacy-lbag")]
)
def test_unreadable_labels_are_named(write, line, cause):
    with pytest.raises(InputError, match=f"file:1: .*{cause}"):
        list(stored_batches(write(line)))


def test_a_teacher_of_entities_labels_the_treebanks_of_languages_with_text(
    data, ner_path, tmp_path
):
    for language, word in ("en", "moth"), ("it", "falena"):
        content = toy.treebank(40).replace("\tcat\t", f"\t{word}\t")
        (tmp_path / f"{language}_toy.conllu").write_text(content, "utf-8")
    (raw := tmp_path / "en.txt").write_text(toy.raw_text(50, seed=2), "utf-8")
    overrides = {**SMALL_BATCHES, "lbag.mixes_languages": True}
    options = JobOptions(data / "tiny.cfg", overrides, steps=8, cache=tmp_path / "cache")
    distill(ner_path, sorted(tmp_path.glob("*.conllu")), [raw], tmp_path / "student", options)
    [labels] = (tmp_path / "cache").glob("*.labels")
    forms = {form for batch in stored_batches(labels) for form in batch["form"]}
    assert "moth" in forms and "falena" not in forms


def test_unfit_teachers_and_outputs_are_refused(job, parser_path, tmp_path):
    spacy.blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(InputError, match="must be a spacy-lbag pipeline"):
        job(tmp_path / "student", tmp_path / "blank")
    with pytest.raises(InputError, match="would replace its teacher"):
        job(parser_path)


@pytest.mark.parametrize("loss", ["local", "global_nproj_prob"])
def test_a_rival_mixes_the_losses_of_two_trees(loss):
    head = ParserHead(8, ["a"], recurrent_depth=0, arc_width=4, label_width=2, loss=loss).eval()
    states, lengths = torch.randn(1, 3, 8), torch.tensor([3])

    def loss_of(last_head, *rivals):
        rows = [[0, 0, *[0] * len(rivals)], [1, 1, *[0] * len(rivals)], [last_head, 1, *rivals]]
        return head.loss(states, lengths, torch.tensor([rows])).item()

    mixed = 0.75 * loss_of(1) + 0.25 * loss_of(2)
    assert loss_of(1, 2, WHOLE_SHARE // 4) == pytest.approx(mixed, abs=1e-5)


def test_an_annotated_sentence_takes_from_its_twin_what_it_lacks(encoder):
    gold = Gold(encoder)
    annotated = [np.full((3, 1), -1), np.array([[1, -1, 2]]).T]
    gold.add_corpus(IndexedText.from_sentences([["a", "b"], ["c"]]), annotated, weights=1.0)
    labelled = [np.array([[7, 5, 6]]).T, np.array([[7, 8, 9]]).T]
    gold.add_corpus(IndexedText.from_sentences([["d"], ["a", "b"]]), labelled)
    gold.merge_twins()
    trees, entities = gold.targets
    assert trees.ravel().tolist()[:3] == [5, 6, -1] and entities.ravel().tolist()[:3] == [1, -1, 2]
    assert gold.weights.tolist() == [1, 1, 1, 0]
