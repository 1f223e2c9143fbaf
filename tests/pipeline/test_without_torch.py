"""Prediction in a process that cannot import what only training needs."""

import json

import pytest
import spacy

from spacy_lbag.pipeline.models.shim import shim_of

from .. import toy
from ..helpers import RELEASES, without_torch
from ..released import uses

pytestmark = pytest.mark.slow

_COMMAND = "import runpy; runpy.run_module('spacy_lbag', run_name='__main__')"
_PROGRAM = """
import json, pickle, spacy
from spacy.tokens import Doc
import spacy_lbag

found = {}
for path in sys.argv[1:]:
    nlp = pickle.loads(pickle.dumps(spacy.load(path)))
    parser = nlp.get_pipe("parser")
    parser.probabilities = True
    doc = nlp("Anna Lee sees the dog del river.")
    (parses,) = parser.nbest([doc], 3)
    nlp.from_bytes(nlp.to_bytes())
    found[path] = [spacy_lbag.to_conllu(doc), doc[0]._.head_prob, len(parses)]
print(json.dumps(found))
"""
RELEASE = RELEASES[0]


def test_every_kind_of_pipeline_predicts_and_is_saved(full_path):
    paths = [full_path, *(RELEASE / name for name in uses.PIPELINES)]
    result = without_torch(_PROGRAM, *paths)
    assert result.returncode == 0, result.stderr
    for text, probability, count in json.loads(result.stdout).values():
        assert "\tsees\t" in text and 0 < probability <= 1 and count == 3


@pytest.mark.parametrize(
    "line",
    [
        "annotate full dev.conllu --confidence --nbest 2",
        "annotate full dev.conllu --keep head,upos",
        "evaluate dev.conllu parsed.conllu",
        "check dev.conllu",
    ],
)
def test_commands_give_the_same(line):
    result = without_torch(_COMMAND, *line.split(), cwd=RELEASE)
    assert (result.returncode, result.stdout) == uses.command(line, RELEASE), result.stderr


def test_training_names_what_to_install(data, tmp_path):
    arguments = "train", "--train", data / "train.conllu", "--output", tmp_path / "model"
    result = without_torch(_COMMAND, *arguments)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "pip install matplotlib scipy torch" in result.stderr


def test_pytorch_gives_the_same_parses_and_bytes_nearly_so(full_path):
    def annotations(int8, in_torch=False):
        nlp = spacy.load(full_path, config={"components.encoder.model.int8": int8})
        for name in ["encoder", "tagger", "parser", "ner"] if in_torch else []:
            shim = shim_of(nlp.get_pipe(name).model)
            assert shim.module is not None and shim.runner is None
        texts = [each.text for each in toy.sentences(200, seed=5)]
        return [word for doc in nlp.pipe(texts) for word in uses.annotation(doc)]

    exact = annotations(False)
    assert exact == annotations(False, in_torch=True)
    assert sum(map(str.__ne__, exact, annotations(True))) <= len(exact) / 1000


def test_spacy_can_list_its_registries_and_package(parser_path, tmp_path):
    program = """
from importlib.metadata import distribution
from pathlib import Path
import spacy
for each in distribution("spacy-lbag").entry_points:
    each.load()
spacy.cli.package(Path(sys.argv[1]), Path(sys.argv[2]), create_sdist=False)
"""
    result = without_torch(program, parser_path, tmp_path)
    assert result.returncode == 0 and any(tmp_path.glob("*/setup.py")), result.stderr
