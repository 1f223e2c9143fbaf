"""No command replaces what it reads."""

import shutil

import pytest

from spacy_lbag.errors import InputError
from spacy_lbag.storage.files import refuse_inputs

from ..helpers import invoke
from ..toy import treebank

TRAIN = "train --train gold.conllu --steps 1 --output model"
DISTILL = "distill other --train gold.conllu --steps 1 --output model"
PRETRAIN = "pretrain --steps 1 --output pre"
GRID = """[settings]
train = "{}"
dev = "gold.conllu"
[axes]
steps = [1]
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(parser_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "model", "other":
        shutil.copytree(parser_path, name)
    names = "gold.conllu model/parser/data model.checkpoints/data pre/log.jsonl pre/curves.png"
    for name in *names.split(), "gold.html", "runs/tables/grid/runs.csv", "raw/text.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(treebank(3), "utf-8")
    (tmp_path / "pre/encoder.safetensors").write_bytes(b"weights")
    (tmp_path / "grid.toml").write_text(GRID.format("runs/tables/grid/runs.csv"))
    for link, target in {
        "link": "model/parser/data",
        "raw/link": "model/parser/data",
        "model/parser/link": "gold.conllu",
        "alias": "model",
        "report.json": "gold.conllu",
        "gold.spacy": "gold.conllu",
    }.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"{TRAIN} --{option} model/parser/data"
            for option in ("train", "dev", "auxiliary", "raw", "sentences", "lemmas", "config")
        ),
        f"{TRAIN} --vectors link",
        f"{TRAIN} --raw raw",
        f"{TRAIN} --dev model/parser/link",
        f"{TRAIN} --dev model.checkpoints/data",
        f"{TRAIN} --encoder alias",
        f"{TRAIN} --encoder model/encoder/model",
        f"{TRAIN} --cache alias/cache",
        "train --train gold.conllu --cache new/cache --output new",
        "train --train gold.conllu --output other --set paths.init_tok2vec=other/encoder/model",
        "train --train gold.conllu --output other --set lbag.lexical_models=other",
        f"{DISTILL} --raw link",
        "distill alias --train gold.conllu --raw gold.conllu --output model",
        f"{PRETRAIN} --raw pre/log.jsonl",
        f"{PRETRAIN} --raw pre",
        f"{PRETRAIN} --raw gold.conllu --treebank pre/curves.png",
        f"{PRETRAIN} --raw gold.conllu --encoder pre",
        f"{PRETRAIN} --raw gold.conllu --set paths.init_tok2vec=pre",
        "annotate other gold.conllu --lemmas link --output model/parser/data",
        "annotate other gold.conllu --keep --lemmas gold.conllu --output gold.conllu",
        "annotate alias gold.conllu --output model/parser/model",
        "convert gold.conllu gold.spacy",
        "analyze gold.html gold.conllu --format conllu --output gold.html",
        "analyze gold.conllu a=gold.* --output gold.html",
        "analyze link link --train gold.conllu --output report.html",
        "experiment grid.toml",
    ],
)
def test_an_output_that_would_replace_an_input_is_refused(folder, command):
    before = contents(folder)
    with pytest.raises(InputError, match=r"would replace (the input|the cache|its teacher)"):
        invoke(*command.split())
    assert contents(folder) == before


def test_an_output_may_lie_beside_the_inputs(folder):
    paths = [folder / "gold.conllu", folder / "model/../gold.conllu", folder / "missing"]
    assert refuse_inputs([folder / "model", folder / "raw/new"], paths) is None
    for _ in range(2):
        invoke("annotate", "other", "gold.conllu", "--output", "other/parsed.conllu")
    assert "\troot\t" in (folder / "other/parsed.conllu").read_text("utf-8")


def test_a_corpus_inside_an_old_pipeline_is_not_deleted_with_it(folder):
    shutil.copy("gold.conllu", "other/parser/mine.conllu")
    with pytest.raises(InputError, match=r"'parser/mine\.conllu' in it is no part of a pipeline"):
        invoke("train", "--train", "gold.conllu", "--output", "other")
