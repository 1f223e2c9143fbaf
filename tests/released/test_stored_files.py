"""Files that a release wrote open, and give what they gave then."""

import json
import re
import shutil

import catalogue
import pytest
import spacy

from spacy_lbag.doc.tokenizer import build_tokenizer
from spacy_lbag.jobs import config as defaults
from spacy_lbag.jobs.experiment.plan import Job
from spacy_lbag.text import legacy, lemmas, multiwords, sentences, tags, tokens
from spacy_lbag.text.linear import Features

from .. import toy
from ..helpers import RELEASES
from . import surface, uses

pytestmark = pytest.mark.slow

# Probabilities differ a little between processors, of which not all multiply bytes.
NUMBER = re.compile(r"(?<=Prob=)[\d.]+|(?<=prob = )[\d.e-]+|(?<=errors = )[\d.]+")


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "release")


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_bytes())


@pytest.mark.parametrize("name", uses.PIPELINES)
def test_pipelines(folder, expected, name):
    assert uses.without_texts(uses.pipeline_output(folder / name)) == uses.without_texts(
        expected["pipelines"][name]
    )


@pytest.mark.parametrize("name", uses.ENCODERS)
def test_encoders(folder, expected, name):
    assert uses.encoder_output(folder / name) == pytest.approx(expected["encoders"][name], abs=1e-4)


def test_doc_bins_text_caches_and_teacher_labels(folder, expected):
    assert uses.doc_bin_output(folder / "dev.spacy") == expected["files"]["doc_bin"]
    assert uses.cache_output(folder / "cache") == expected["files"]["cache"]


def resume(folder, name, more=""):
    with uses.counting_steps() as steps:
        line = f"{uses.STOPPED_JOBS[name][0]} --output {name} --resume {more}"
        return uses.command(line, folder)[0], len(steps)


@pytest.mark.parametrize("name", uses.STOPPED_JOBS)
def test_checkpoints(folder, expected, name):
    recorded = expected["stopped"][name]
    assert resume(folder, name, "--seed 5") == (1, 0)
    assert resume(folder, name) == (0, recorded["steps"])
    assert uses.encoder_output(folder / name) == pytest.approx(recorded["states"], abs=0.02)


def test_an_experiment_is_still_done_and_gives_its_tables(folder):
    results = folder / "experiment/tables/grid/results.json"
    before = json.loads(results.read_bytes())
    (job,) = map(Job.load, folder.glob("experiment/runs/*"))
    assert job.is_done
    line = "experiment grid.toml --data . --output experiment --tables-only"
    assert uses.command(line, folder)[0] == 0
    after = json.loads(results.read_bytes())
    assert after["tables"] == before["tables"]
    assert set(surface.dotted(before)) <= set(surface.dotted(after))


@pytest.mark.parametrize("line", uses.ANNOTATIONS)
def test_annotation_with_its_misc_keys(folder, expected, line):
    old, new = expected["annotations"][line], uses.command(line, folder)[1]
    assert NUMBER.sub("", new) == NUMBER.sub("", old)
    numbers = [[*map(float, NUMBER.findall(each))] for each in (new, old)]
    assert numbers[0] == pytest.approx(numbers[1], abs=0.03)


@pytest.mark.parametrize("line", uses.REPORTS)
def test_json_keys(folder, expected, line):
    report = json.loads(uses.command(line, folder)[1])
    assert set(surface.dotted(expected["reports"][line])) <= set(surface.dotted(report))


def test_exit_codes(folder, expected):
    assert {line: uses.command(line, folder)[0] for line in uses.ENDINGS} == expected["endings"]
    line, step = uses.STOPPED_JOBS["stopped_pretraining"]
    with uses.counting_steps(stop_at=step):
        status = uses.command(f"{line} --output anew", folder)[0]
    assert status == expected["stopped"]["stopped_pretraining"]["status"]


def test_new_defaults_spoil_no_checkpoint(folder, expected, tmp_path, monkeypatch):
    """A later release changes one default, adds one to a config, and one to a function."""
    name, (line, step) = "stopped_pretraining", uses.STOPPED_JOBS["stopped_pretraining"]
    with uses.counting_steps(stop_at=step):
        uses.command(f"{line} --output current", folder)
    configs = shutil.copytree(defaults.SHIPPED_CONFIGS, tmp_path / "configs")
    text = (configs / "parser.cfg").read_text().replace("learn_rate = 0.006", "learn_rate = 0.5")
    (configs / "parser.cfg").write_text(text.replace("[paths]\n", "[paths]\nmore = null\n"))
    monkeypatch.setattr(defaults, "SHIPPED_CONFIGS", configs)

    def later_tokenizer(
        rules: str | None = None, learn: bool = True, lang: str | None = None, more: int = 1
    ):
        return build_tokenizer(rules, learn, lang)

    key = "spacy", "tokenizers", "spacy_lbag.Tokenizer.v1"
    monkeypatch.setitem(catalogue.REGISTRY, key, later_tokenizer)
    monkeypatch.setattr(spacy.registry.tokenizers, "entry_points", False)
    for output in name, "current":
        with uses.counting_steps() as steps:
            assert uses.command(f"{line} --output {output} --resume", folder)[0] == 0
        assert len(steps) == expected["stopped"][name]["steps"]
    states = uses.encoder_output(folder / name)
    assert states == pytest.approx(expected["stopped"][name]["states"], abs=0.02)


def test_changed_templates_change_no_stored_model(folder, expected, monkeypatch):
    for module in lemmas, multiwords, sentences, tags, tokens:
        for name, features in vars(module).copy().items():
            if isinstance(features, Features):
                templates = ",".join(reversed(features.templates.split(",")[1:]))
                monkeypatch.setattr(module, name, Features(" ".join(features.columns), templates))
    for name in "full", "tag_input":
        assert uses.without_texts(uses.pipeline_output(folder / name)) == uses.without_texts(
            expected["pipelines"][name]
        )
    later = sentences.SentenceSplitter()
    later.learn(toy.sentences(20))
    monkeypatch.undo()
    loaded = legacy.load_sentence_splitter(later.to_bytes())
    assert loaded.model.features.templates == later.model.features.templates
    assert loaded.model.features.templates != sentences._FEATURES.templates
