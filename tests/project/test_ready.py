"""The workflow for several languages, on toy data."""

import importlib
import json
import re
import shutil
import tomllib

import pytest
import spacy

from scripts.ready.__main__ import app
from scripts.ready.lexical import mend_verb_lemmas
from scripts.ready.plan import load_plan
from scripts.ready.upstream import with_files
from spacy_lbag.corpus.data_file import DataFile
from spacy_lbag.corpus.sentence import Word
from spacy_lbag.errors import InputError

from .. import toy
from ..conftest import ROOT

pytestmark = pytest.mark.slow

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
lemmas = [{{ upos = "VERB", forms = {{ behold = ["zee"] }} }}]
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
        list(DataFile.inspect(work / f"data/it_more-trees.{part}.conllu").sentences())
        for part in ("dev", "train")
    )
    assert (len(held), len(kept)) == (10, 110)
    assert all(word.xpos is None for each in kept for word in each.words)
    known = {" ".join(each.forms) for each in toy.sentences(120)}
    lines = (work / "data/for_teacher/en.txt").read_text("utf-8").splitlines()
    assert 500 <= len(" ".join(lines).split()) < 520 and not known & set(lines)

    for name in "pretrain", "teacher", "student", "lexical":
        step(name, work, *plan)
    step("package", work, tmp_path / "site", *plan)
    monkeypatch.syspath_prepend(tmp_path / "site")
    nlp = importlib.import_module("xx_toy").load()
    assert nlp("The cat sees Rome.").has_annotation("DEP", require_complete=True)
    assert nlp.tokenizer.identifier.names == ["en", "it"]
    assert nlp.get_pipe("ner").labels == ("PER",)
    assert nlp.get_pipe("lemmatizer").classifiers["en"].lemmas.lemmas_of("zee") == ["behold"]
    step("lexical", work, *plan, "--go-on", "small")
    assert not [*(work / "lexical").iterdir()]
    assert [each["name"] for each in nlp.meta["sources"]] == ["Trees", "Names", "More trees"]
    project = tomllib.loads((tmp_path / "site/pyproject.toml").read_text("utf-8"))["project"]
    assert (project["name"], project["version"]) == ("xx_toy", "2.0")
    assert project["license"] == "LicenseRef-CC0"


def test_a_round_goes_on_from_the_shipped_pipelines(data, full_path, write, tmp_path, monkeypatch):
    text = PLAN.format(teacher=full_path, config=data / "tiny.cfg").replace('"toy"', '"pair"')
    about = 'description = "{languages} {entity_types}"'
    large = f'teacher_package = {{ name = "big", version = "1.0", {about} }}\n'
    rates = "teacher_round_rate = 0.0007\nstudent_round_rate = 0.0009\n"
    plan, site = ("--plan", write(rates + large + text, "plan.toml")), tmp_path / "site"
    shipped = site / "xx_pair/xx_pair-2.0"
    shutil.copytree(full_path, shipped)
    shutil.copytree(full_path, site / "large/xx_big/xx_big-0.9")
    monkeypatch.syspath_prepend(site)
    monkeypatch.syspath_prepend(site / "large")
    before = json.loads((shipped / "meta.json").read_bytes())["words_read"]
    for size in "large", "small":
        options = *plan, "--go-on", size
        step("data", work := tmp_path / size, *options, "--folder", site, "--source", data)
        step("pretrain", work, *options)
        for name in "teacher", "student":
            step(name, work, *options, "--folder", site)
        step("package", work, site, *options)
    big = importlib.import_module("xx_big").load()
    assert big("The cat sees Rome.")[2].lemma_ == "see" and big.meta["description"] == "2 1"
    assert big.config["lbag"]["lexical_models"] == "xx_pair"
    stages = [each.config["lbag"]["fine_tuning"] for each in (big, spacy.load(shipped))]
    assert [stage["learn_rate"] for stage in stages] == [0.0007, 0.0009]
    assert not [path for path in site.glob("large/*/*/*") if path.name in ("tokenizer", "senter")]
    assert min(spacy.load(shipped).meta["words_read"], big.meta["words_read"]) > before
    shipped.rename(shipped.with_name("xx_pair-0.1"))
    with pytest.raises(InputError, match=r"tokenizer from the package xx_pair >=2.0"):
        importlib.import_module("xx_big").load()


def test_published_text_stands_in_for_missing_files(write, tmp_path, monkeypatch):
    def wikipedia(language, words, folder):
        assert language == "sme" and words < 10**6
        return write("An article.\n", "wikipedia.txt")

    monkeypatch.setattr("scripts.ready.upstream.fetch_wikipedia", wikipedia)
    monkeypatch.setattr("scripts.ready.upstream._NTREX", "ntrex")
    (tmp_path / "mirror/ntrex").mkdir(parents=True)
    write("The news.\n", "mirror/ntrex/newstest2019-ref.sme.txt")
    texts = "raw = 'text/sme.txt.xz'\nsentences = ['ntrex/sme.txt.xz']\n"
    plan = write(WITHOUT_TEACHER.partition("raw =")[0].format(config="a") + texts, "plan.toml")
    options = "--plan", plan, "--source", tmp_path, "--mirror", tmp_path / "mirror"
    step("data", tmp_path / "work", *options)
    found = [(tmp_path / f"work/data/{each}/sme.txt").read_text() for each in ("raw", "sentences")]
    assert found == ["An article.\n", "The news.\n"]


def test_a_misspelt_key_is_named_with_its_line(write):
    plan = write(PLAN.format(teacher="a", config="b").replace("hold_out", "held_out"), "plan.toml")
    with pytest.raises(InputError, match=r"plan.toml:24: languages.it.corpora.held_out"):
        load_plan(plan)


def test_the_shipped_plan_has_no_test_file_and_no_restricted_licence():
    plan = load_plan(ROOT / "assets/ready.toml")
    assert not [name for name in plan.files if "test" in name]
    assert not [each.name for each in plan.corpora if re.search("NC|ND|GPL", each.licence or "NC")]
    assert sum(bool(each.corpora) for each in plan.languages.values()) >= 70


def test_with_no_files_at_hand_the_shipped_plan_asks_only_for_published_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("scripts.ready.upstream.fetch_file", lambda *_: None)
    for code, stated in load_plan(ROOT / "assets/ready.toml").languages.items():
        language = stated.model_copy(update={"raw": [], "sentences": []})
        for corpus in with_files(code, language, tmp_path, "", 0).corpora:
            names = corpus.train + corpus.dev + corpus.test
            assert all(name.startswith("github/") for name in names), corpus.name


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
    texts = {
        each.text for each in DataFile.inspect(work / "data/sme_ud-trees.train.conllu").sentences()
    }
    tested = [
        each.text for each in DataFile.inspect(mirror / "test.conllu").sentences() if len(each) > 3
    ]
    assert len(texts) > 80 and tested and texts.isdisjoint(tested)
    for name in "pretrain", "teacher", "student":
        step(name, work, "--plan", plan)
    assert spacy.load(work / "student")("The cat sees Rome.")._.lang == "sme"
    step("package", work, tmp_path / "site", "--plan", plan)
    meta = json.loads((tmp_path / "site/xx_toy/meta.json").read_bytes())
    assert [each["name"] for each in meta["sources"]] == ["Trees"]


def test_only_a_verb_whose_lemma_is_no_infinitive_is_mended():
    rows = "Conoces conoz VERB", "fue ir VERB", "necesita necesita NOUN", "zuzea zuze VERB"
    words = [Word(form, lemma=lemma, upos=upos) for form, lemma, upos in map(str.split, rows)]
    mend_verb_lemmas(words, "es")
    assert [word.lemma for word in words] == ["conocer", "ir", "necesita", "zuze"]
    with pytest.raises(InputError, match="set for en"):
        mend_verb_lemmas(words, "en")
