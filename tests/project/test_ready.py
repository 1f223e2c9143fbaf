"""The workflow for several languages, on toy data."""

import importlib
import re
import tomllib

import pytest
import spacy

from scripts.ready.__main__ import app
from scripts.ready.plan import load_plan
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.errors import InputError

from .. import toy
from ..conftest import ROOT

PLAN = """
teacher = '{teacher}'
teacher_steps = 2
config = '{config}'
pretraining_steps = 2
student_steps = 2
package = {{ name = "toy", version = "2.0", licence = "CC0" }}

[languages.en]
raw = "raw.txt"
pretraining_words = 900
teacher_words = 500
xpos = true
corpora = [
    {{ name = "Trees", train = ["train.full"], dev = ["dev.full"] }},
    {{ name = "Names", train = ["train.iob2"], dev = ["dev.iob2"], drop_labels = ["LOC"] }},
]

[languages.it]
raw = "raw.txt"
pretraining_words = 300
teacher_words = 200
corpora = [{{ name = "More trees", train = ["train.full"], hold_out = true }}]
"""
WITHOUT_TEACHER = """
config = '{config}'
student_steps = 2
package = {{ name = "toy", version = "2.0" }}

[languages.sme]
raw = ["gone.txt"]

[[languages.sme.corpora]]
name = "Trees"
train = ["slice.conllu"]
upstream = {{ address = "owner/trees/r1", train = ["whole.conllu"], test = ["test.conllu"] }}

[[languages.sme.corpora]]
name = "Names"
train = ["names.iob2"]
upstream = {{ address = "owner/names/r1" }}
"""


def step(*arguments):
    try:
        app([*map(str, arguments)])
    except SystemExit as end:
        assert not end.code


def test_a_plan_leads_to_a_package(data, full_path, write, tmp_path, monkeypatch):
    plan = "--plan", write(PLAN.format(teacher=full_path, config=data / "tiny.cfg"), "plan.toml")
    work = tmp_path / "work"
    step("data", work, *plan, "--source", data)
    held, kept = (
        list(DataFile.inspect(work / f"data/it.{part}.conllu").sentences())
        for part in ("dev", "train")
    )
    assert (len(held), len(kept)) == (10, 110)
    assert all(word.xpos is None for each in kept for word in each.words)
    known = {" ".join(each.forms) for each in toy.sentences(120)}
    lines = (work / "data/for_teacher/en.txt").read_text("utf-8").splitlines()
    assert 500 <= len(" ".join(lines).split()) < 520 and not known & set(lines)

    for name in "pretrain", "teacher", "student":
        step(name, work, *plan)
    step("package", work, tmp_path / "site", *plan)
    monkeypatch.syspath_prepend(tmp_path / "site")
    nlp = importlib.import_module("xx_toy").load()
    assert nlp("The cat sees Rome.").has_annotation("DEP", require_complete=True)
    assert nlp.tokenizer.identifier.names == ["en", "it"]
    assert nlp.get_pipe("ner").labels == ("PER",)
    assert [each["name"] for each in nlp.meta["sources"]] == ["Trees", "Names", "More trees"]
    project = tomllib.loads((tmp_path / "site/pyproject.toml").read_text("utf-8"))["project"]
    assert (project["name"], project["version"]) == ("xx_toy", "2.0")


def test_some_of_the_teachers_lines_are_as_people_type_them(write, tmp_path):
    write("".join(f"Anna sees {number} cats.\n" for number in range(400)), "raw.txt")
    plan = WITHOUT_TEACHER.partition("raw =")[0].format(config="a") + "raw = 'raw.txt'\n"
    step(
        "data",
        tmp_path / "work",
        "--plan",
        write(f"teacher = 'b'\n{plan}", "plan.toml"),
        "--source",
        tmp_path,
    )
    typed, plain = (
        (tmp_path / f"work/data/{name}/sme.txt").read_text().splitlines()
        for name in ("for_teacher", "raw")
    )
    assert [each.lower().rstrip(".") for each in typed] == [each.lower()[:-1] for each in plain]
    assert 20 < sum(each.endswith("cats") for each in typed) < 80
    assert 4 < sum(map(str.islower, typed)) < 40 and not any(map(str.islower, plain))


def test_a_misspelt_key_is_named_with_its_line(write):
    plan = write(PLAN.format(teacher="a", config="b").replace("hold_out", "held_out"), "plan.toml")
    with pytest.raises(InputError, match=r"plan.toml:23: languages.it.corpora.held_out"):
        load_plan(plan)


def test_the_shipped_plan_has_no_test_file_and_no_restricted_licence():
    plan = load_plan(ROOT / "assets/ready.toml")
    assert not [name for name in plan.files if "test" in name]
    assert not [each.name for each in plan.corpora if re.search("NC|ND|GPL", each.licence or "NC")]
    assert sum(bool(each.corpora) for each in plan.languages.values()) >= 70


def test_a_plan_without_a_teacher_takes_missing_files_from_upstream(data, write, tmp_path, capsys):
    mirror, source, work = (
        tmp_path / "mirror/owner/trees/r1",
        tmp_path / "source",
        tmp_path / "work",
    )
    mirror.mkdir(parents=True)
    source.mkdir()
    blocks = (data / "train.full").read_text("utf-8").strip().split("\n\n")
    (mirror / "whole.conllu").write_text("\n\n".join(blocks) + "\n\n", "utf-8")
    (mirror / "test.conllu").write_text("\n\n".join(blocks[:3]) + "\n\n", "utf-8")
    plan = write(WITHOUT_TEACHER.format(config=data / "tiny.cfg"), "plan.toml")
    step("data", work, "--plan", plan, "--source", source, "--mirror", tmp_path / "mirror")
    said = capsys.readouterr().out
    assert "Names is left out: convert it from owner/names/r1" in said and "gone.txt" in said
    texts = {each.text for each in DataFile.inspect(work / "data/sme.train.conllu").sentences()}
    tested = [
        each.text for each in DataFile.inspect(mirror / "test.conllu").sentences() if len(each) > 3
    ]
    assert len(texts) > 80 and tested and texts.isdisjoint(tested)
    for name in "pretrain", "teacher", "student":
        step(name, work, "--plan", plan)
    assert spacy.load(work / "student")("The cat sees Rome.")._.lang == "sme"
