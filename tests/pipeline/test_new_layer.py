"""The contributors' page says that a layer is one module. Here its example is tried."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from .. import toy
from ..conftest import ROOT, run

pytestmark = pytest.mark.slow


def with_tones(treebank):
    rows = [line.split("\t") for line in treebank.split("\n")]
    for row in rows:
        if row[0].isdigit():
            tone = "Tone=High" if row[3] in ("NOUN", "VERB") else "Tone=Low"
            row[9] = tone if row[9] == "_" else f"{row[9]}|{tone}"
    return "\n".join(map("\t".join, rows))


@pytest.fixture
def command(tmp_path):
    shutil.copytree(ROOT / "spacy_lbag", tmp_path / "spacy_lbag")
    page = (ROOT / "docs/contributing.md").read_text()
    (module,) = re.findall(r"```python\n(.*?)```", page, re.S)
    (tmp_path / "spacy_lbag/pipeline/layers/tone.py").write_text(module)
    return lambda line: run(*line.split(), cwd=tmp_path).stdout


def test_it_is_trained_taught_written_and_scored(command, data, write, tmp_path):
    write(with_tones(toy.treebank(80)), "train.conllu")
    write(with_tones(toy.treebank(20, seed=1)), "gold.conllu")
    write(toy.treebank(20, seed=1), "bare.conllu")
    options = f"--config {data}/tiny.cfg --steps 50 --set lbag.fine_tuning.batch_words=300"
    command(f"train --train train.conllu --dev gold.conllu {options} --output teacher")
    command(f"distill teacher --train bare.conllu --raw {data}/raw.txt {options} --output student")
    annotated = command("annotate student bare.conllu --confidence")
    assert annotated.count("ToneProb=") == annotated.count("Tone=") > 100
    write(annotated, "system.conllu")
    scores = json.loads(command("evaluate gold.conllu system.conllu --misc Tone --json"))
    assert scores["Tone"] > 95
    program = (
        "import spacy, spacy_lbag.pipeline.layers.tone;"
        "print(*(token._.tone for token in spacy.load('student')('the dog')))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split() == [
        b"Low",
        b"High",
    ]
