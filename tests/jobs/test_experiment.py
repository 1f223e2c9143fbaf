import csv
import json
import signal
import subprocess
import sys
import time

import pytest

from spacy_lbag.jobs.evaluate import evaluate
from spacy_lbag.jobs.experiment.grid import load_grid
from spacy_lbag.jobs.experiment.plan import Plan
from spacy_lbag.jobs.experiment.publication import publish
from spacy_lbag.storage.files import write_bytes

from ..conftest import run

pytestmark = pytest.mark.slow

GRID = """\
title = "Toy <b>"

[settings]
corpus = "{part}.conllu"
config = "CONFIG"
raw = "raw.txt"
pretraining_steps = 3
steps = 40
train_size = 60

[axes]
decoder = ["mst", "eisner"]
seed = [1, 2]

[axes.system]
"=Untrained" = { steps = 1 }
Hybrid = { objective = "hybrid" }
Broken = { set = { "lbag.fine_tuning.learn_rate" = 1e30 } }
Licensed = { corpus = "own/{part}.conllu" }

[[skip]]
system = ["=Untrained", "Broken"]
seed = 2

[[tables]]
title = "Scores"
columns = "system"
baseline = "=Untrained"

[[analyses]]
title = "Errors"
columns = "system"
only = { decoder = "mst" }
"""


@pytest.fixture
def arguments(write, data, tmp_path):
    grid = write(GRID.replace("CONFIG", str(data / "tiny.cfg")), "toy.toml")
    return "experiment", grid, "--data", data, "--output", tmp_path / "runs"


def start(*arguments):
    command = [sys.executable, "-m", "spacy_lbag", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_two_shares_finish_a_grid_despite_a_failed_run(arguments, data, tmp_path):
    output = tmp_path / "runs"
    refusal = run(*arguments, check=False)
    assert refusal.returncode == 1 and "own/train.conllu" in refusal.stderr and not output.exists()

    shares = [start(*arguments, "--skip-missing", "--share", f"{n}/2") for n in (1, 2)]
    messages = "".join(share.communicate(timeout=400)[1] for share in shares)
    assert sorted(share.returncode for share in shares) == [0, 1]
    assert messages.count("Done in") >= 4 and messages.count("Left out 4 runs") == 2
    assert len(list(output.glob("encoders/*/curves.png"))) == 1
    assert len(list(output.glob("runs/*/model/curves.png"))) == 3

    listing = run(*arguments, "--dry-run").stdout
    assert [listing.count(f"  {state}  ") for state in ("done", "failed", "to do")] == [4, 1, 2]
    assert "Missing files" in listing

    page = run(*arguments, "--skip-missing", "--tables-only").stdout
    tables = output / "tables/toy"
    assert page == (tables / "results.md").read_text("utf-8")
    assert "Toy \\<b>" in page and "CoNLL 2018" in page and "diverged" in page
    (row,) = (line.split("|") for line in page.splitlines() if line.startswith("| eisner"))
    assert "±" in row[3] and row[3].strip().endswith("†") and row[4].strip() == "–"
    assert (tables / "table-1-las.png").read_bytes().startswith(b"\x89PNG")
    systems = json.loads((tables / "analysis-1-1.json").read_bytes())["systems"]
    assert {name: system["seeds"] for name, system in systems.items()} == {
        "=Untrained": 1,
        "Hybrid": 2,
    }

    records = list(csv.DictReader((tables / "runs.csv").read_text("utf-8").splitlines()))
    assert {record["system"] for record in records} == {"'=Untrained", "Hybrid"}
    for record in records:
        expected = evaluate(data / "dev.conllu", output / record["output"])["las"]
        assert float(record["las"]) == pytest.approx(expected, abs=1e-3)


def test_gold_columns_that_a_run_does_not_predict_earn_it_nothing(write, data, tmp_path):
    grid = f"""
        [settings]
        corpus = "{{part}}.full"
        config = "{data / "tiny.cfg"}"
        steps = 30
        set = {{ "nlp.pipeline" = ["senter", "encoder", "tagger"] }}
        [axes.sentences]
        few = {{ train_size = 60 }}
    """
    run("experiment", write(grid, "tags.toml"), "--data", data, "--output", tmp_path / "runs")
    with (tmp_path / "runs/tables/tags/runs.csv").open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert float(row["upos"]) > 90 and row["sentences_axis"] == "few"
    assert [float(row[name]) for name in ("xpos", "lemmas", "las")] == [0, 0, 0]


def test_a_column_that_the_gold_lacks_gets_no_table(write, data, tmp_path):
    grid = """
        [settings]
        corpus = "{part}.conllu"
        [axes]
        steps = [1]
        [[tables]]
        title = "Scores"
        columns = "steps"
        metrics = ["lemmas", "las"]
        plot = "none"
    """
    plan = Plan(load_grid(write(grid, "grid.toml"), data), tmp_path)
    ((only, job),) = plan.runs
    write_bytes(plan.prediction(only, job, "dev"), (data / "dev.full").read_bytes())
    (tmp_path / "tables").mkdir()
    notes = write("mine", "tables/analysis-notes.md")
    page = publish(plan, tmp_path / "tables")
    assert "Dev LAS" in page and "Lemmas" not in page and notes.exists()


def test_a_killed_grid_leaves_a_checkpoint_and_resumes(write, data, tmp_path):
    settings = f'corpus = "{{part}}.conllu"\nconfig = "{data / "tiny.cfg"}"\nsteps = 200\n'
    grid = write(f'[settings]\n{settings}[axes]\nloss = ["local"]\n', "one.toml")
    arguments = "experiment", grid, "--data", data, "--output", tmp_path
    with start(*arguments) as process:
        while not any(tmp_path.glob("runs/*/model.checkpoints/log.jsonl")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert "| 100.00 |" in run(*arguments).stdout
    (log,) = tmp_path.glob("runs/*/output.log")
    assert "Resuming fine-tuning after step" in log.read_text("utf-8")
    assert "Training" not in run(*arguments).stderr
