"""Files that a release wrote open, and give what they gave then."""

import json
import re
import shutil

import pytest

from spacy_lbag.experiments.jobs import Job

from ..conftest import ROOT
from . import surface, uses
from .test_interface import RELEASES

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
    assert uses.pipeline_output(folder / name) == expected["pipelines"][name]


def test_the_ready_pipeline():
    expected = json.loads((RELEASES[0] / "expected.json").read_bytes())["ready"]["texts"]
    folder = ROOT / "ready/xx_lbag_parser/xx_lbag_parser-1.0.0"
    assert uses.pipeline_output(folder, uses.EVERYDAY_TEXTS) == expected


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
    own = expected["stopped"][name]
    assert resume(folder, name, "--seed 5") == (1, 0)
    assert resume(folder, name) == (0, own["steps"])
    assert uses.encoder_output(folder / name) == pytest.approx(own["states"], abs=0.02)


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
