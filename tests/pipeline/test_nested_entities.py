"""Entities inside entities."""

import json
import pickle

import pytest
import spacy
from spacy.training import Corpus

from spacy_lbag import JobOptions, annotate, train

from ..conftest import run

pytestmark = pytest.mark.slow

NAMES = "Rome", "Oslo", "Lima", "Kyiv"
FILE = "".join(
    f"The\tO\tO\tO\nBank\tB-ORG\tO\tO\nof\tI-ORG\tO\tO\n{name}\tI-ORG\tB-LOC\tB-PER\n"
    f"Bay\tI-ORG\tI-LOC\tO\nleft\tO\tO\tO\n{other}\tB-LOC\tO\tO\n\n"
    for name in NAMES
    for other in NAMES
)


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested")
    (folder / "a.iob2").write_text(FILE)
    said = run("train", "--train", folder / "a.iob2", "--config", data / "tiny.cfg",
        "--dev", folder / "a.iob2", "--steps", 80, "--output", folder / "model")  # fmt: skip
    assert "Nested F1" in said.stdout
    return folder


def test_all_levels_are_spans_and_the_outermost_are_entities(folder):
    nlp = pickle.loads(pickle.dumps(spacy.load(folder / "model")))
    empty, doc = nlp.pipe(["", "The Bank of Oslo Bay left Rome"])
    assert not empty.spans["sc"]
    assert [each.text for each in doc.ents] == ["Bank of Oslo Bay", "Rome"]
    spans = doc.spans["sc"]
    assert [f"{each}/{each.label_}" for each in spans] == [
        *("Bank of Oslo Bay/ORG", "Oslo Bay/LOC", "Oslo/PER", "Rome/LOC")
    ]
    assert spans.attrs["scores"] == [each._.ent_prob for each in spans]
    assert all(0.5 < each < 1 for each in spans.attrs["scores"])


def test_annotate_fills_every_column_and_evaluate_scores_them(folder, write):
    blank = write(FILE.replace("\tB-LOC\tB-PER", "\tO\tO").replace("I-LOC", "O"), "blank.iob2")
    assert run("annotate", folder / "model", blank).stdout == FILE
    scores = json.loads(run("evaluate", folder / "a.iob2", blank, "--json").stdout)
    assert (scores["ents_f"], scores["spans_f"]) == (100, pytest.approx(200 / 3))


def test_converted_files_have_the_spans_that_spacy_scores(folder, write, tmp_path):
    run("convert", write(FILE + "Rome\tB-LOC\tO\tO\n", "a.iob2"), tmp_path / "a.spacy")
    nlp = spacy.load(folder / "model")
    examples = list(Corpus(tmp_path / "a.spacy")(nlp))
    first, *_, flat = ([*map(str, each.reference.spans["sc"])] for each in examples)
    assert (first, flat) == (["Bank of Rome Bay", "Rome Bay", "Rome", "Rome"], ["Rome"])
    assert nlp.evaluate(examples[:-1])["spans_sc_f"] == 1


def test_a_flat_file_extends_it_and_leaves_the_inner_entities(folder, write, tmp_path):
    file = write("The\tO\nBank\tO\nleft\tB-ACT\n\n" * 10, "b.iob2")
    train([file], tmp_path / "model", JobOptions(encoder=folder / "model", extend=True, steps=20))
    before, after = (spacy.load(each / "model") for each in (folder, tmp_path))
    for name in "encoder", "inner_ner":
        assert after.get_pipe(name).model.to_bytes() == before.get_pipe(name).model.to_bytes()


def test_a_flat_pipeline_passes_on_no_inner_entities(ner, write):
    rows = "".join(annotate(ner, write(FILE, "a.iob2"))).split("\n")
    assert all(row.endswith("\tO\tO") for row in rows if row)
