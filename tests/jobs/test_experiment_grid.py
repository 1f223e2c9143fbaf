import shutil
from pathlib import Path

import pytest

from spacy_lbag.errors import InputError
from spacy_lbag.jobs.experiment import runner
from spacy_lbag.jobs.experiment.grid import load_grid
from spacy_lbag.jobs.experiment.plan import Plan
from spacy_lbag.jobs.experiment.preflight import (
    check_configs,
    check_data,
    check_runs,
    warn_of_twins,
)
from spacy_lbag.jobs.experiment.worker import training_files

from ..conftest import ROOT
from ..helpers import invoke

pytestmark = pytest.mark.slow

GRID = """\
[settings]
corpus = "{part}.conllu"
raw = "raw.txt"
set.lbag.likeness = 0.5

[axes]
train_size = [10, 50]
seed = [1, 2]
decoder = ["mst", "greedy"]

[axes.system]
Random = {}
Hybrid = { objective = "hybrid" }
Hinge = { objective = "hybrid", loss = "global_proj_hinge" }

[[tables]]
title = "Scores"
columns = "system"
baseline = "Random"
"""


def planned(path, data):
    grid = load_grid(path, data)
    check_runs(grid)
    plan = Plan(grid, path.parent / "runs")
    check_configs(plan)
    return plan


def test_runs_share_what_they_agree_on(write, data):
    plan = planned(write(GRID), data)
    assert (len(plan.runs), len(plan.trainings), len(plan.pretrainings)) == (24, 12, 1)
    assert not plan.missing_files()


def test_a_job_goes_by_its_files_content_and_not_their_place(write, data, tmp_path):
    def folders(place):
        return {job.folder for job in Plan(load_grid(write(GRID), place), tmp_path).trainings}

    for name in "train.conllu", "dev.conllu", "raw.txt":
        shutil.copy(data / name, tmp_path)
    assert folders(tmp_path) == folders(data)
    write("Other text .", "raw.txt")
    assert len(folders(tmp_path) & folders(data)) == 4


def test_a_seed_draws_the_sample_and_a_larger_one_holds_the_smaller(write, data):
    samples = {}
    for run, job in planned(write(GRID), data).runs:
        key = run.settings.seed, run.settings.train_size
        text = training_files(job)[0].read_text()
        assert samples.setdefault(key, text) == text and text.count("sent_id") == key[1]
    assert samples[1, 50].startswith(samples[1, 10]) and samples[1, 10] != samples[2, 10]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[settings]", "[setings]", "1: 'setings' is no key here; did you mean 'settings'"),
        ("raw =", "rav =", "3: 'rav' is no key here; did you mean 'raw'"),
        ("likeness", "likenes", "4: the config has no setting lbag.likenes"),
        ("likeness = 0.5", "fine_tuning.lr = 1", "4: lbag.fine_tuning.lr"),
        ("lbag.likeness = 0.5", 'nlp.pipeline = ["tager"]', "4: nlp.pipeline names 'tager'"),
        ("[[tables]]", "[tables]", r"16: .*start each with \[\[tables"),
        ("train_size", "trainsize", "7: 'trainsize' is no setting; did you mean 'train_size'"),
        ("[10, 50]", "[10, 0]", "7: train_size: Input should be greater than 0"),
        ("[10, 50]", "10", "7: an axis is a list"),
        ("[1, 2]", "[1, 1]", "8: the axis seed has a value twice"),
        ("[1, 2]", "[1, 2", "9: bad TOML"),
        ('"greedy"', '"gredy"', "9: 'gredy' is no decoder; did you mean 'greedy'"),
        ("loss =", "los =", "14: 'los' is no key here"),
        ("proj_hinge", "hinge", "14: 'global_hinge' is no loss"),
        ("columns", "colums", "18: 'colums' is no key here; did you mean 'columns'"),
        ('= "system"', '= "sytem"', "18: 'sytem' is no axis to lay across"),
        ('= "Random"', '= "random"', "19: 'random' is no baseline; did you mean 'Random'"),
        ('baseline = "Random"', 'metrics = "LAS"', "19: 'LAS' is no metric"),
        ('baseline = "Random"', "only = { seed = 3 }", "19: '3' is no value of seed"),
        ('raw = "raw.txt"', "", "13: .* no raw text is named"),
        ('corpus = "{part}', 'train = "train', "1: .* no dev file is named"),
    ],
)
def test_a_fault_is_refused_with_its_line(write, data, tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"grid.toml:{message}"):
        planned(write(GRID.replace(old, new), "grid.toml"), data)
    assert not (tmp_path / "runs").exists()


def test_a_later_axis_wins_however_a_setting_is_spelt(write, data):
    earlier = GRID.replace("raw =", 'dev = "dev.full"\nloss = "single"\nraw =')
    later = '{ corpus = "{part}.iob2", set = { "components.parser.model.loss" = "local" } }'
    _, job = planned(write(earlier.replace("Random = {}", f"Random = {later}")), data).runs[0]
    assert job.inputs["dev"] == [str(data / "dev.iob2")]
    assert job.inputs["set"]["components.parser.model.loss"] == "local"


def test_runs_that_differ_in_name_only_are_pointed_out(write, data, caplog):
    warn_of_twins(planned(write(GRID), data))
    assert not caplog.text
    warn_of_twins(planned(write(GRID.replace('objective = "hybrid" }', "bag_range = 3 }")), data))
    assert "8 runs repeat another" in caplog.text


def test_faulty_data_is_refused_before_any_run(write, data, tmp_path):
    write(
        (data / "train.conllu").read_text().replace("\t3\tpunct", "\t99\tpunct", 1), "train.conllu"
    )
    shutil.copy(data / "dev.conllu", tmp_path)
    with pytest.raises(InputError, match=r"train.conllu:\d+: head 99"):
        check_data(planned(write(GRID), tmp_path))


@pytest.mark.parametrize("path", sorted(ROOT.glob("grids/*/*.toml")), ids=lambda path: path.stem)
def test_every_shipped_grid_is_sound(path, tmp_path):
    plan = planned(path, tmp_path)
    sources = {Path(each).relative_to(tmp_path).parts[0] for each in plan.missing_files()}
    assert plan.trainings and sources <= {"github", "raw", "fasttext", "own"}


def test_the_small_grids_share_their_models(tmp_path):
    def folders(name):
        grid = load_grid(ROOT / "grids/small" / f"{name}.toml", tmp_path)
        return {job.folder for job in Plan(grid, tmp_path).trainings}

    assert folders("decoders") == folders("losses")
    assert len(folders("bag_range") & folders("objectives")) == 3


@pytest.fixture
def experiment(write, data, tmp_path, capsys):
    def run_with(*options, grid=GRID):
        invoke(
            "experiment", write(grid, "grid.toml"), "--data", data, "--output", tmp_path, *options
        )
        return capsys.readouterr().out

    return run_with


def test_only_chooses_runs_and_needs_only_their_files(experiment, monkeypatch, tmp_path):
    started = []
    monkeypatch.setattr(runner, "run_jobs", lambda plan, *_: started.extend(plan.runs) or [])
    grid = GRID.replace("Random = {}", 'Random = {}\nOwn = { corpus = "own/{part}.conllu" }')
    only = "system=Random,Hinge", "seed=2", "train_size=10", "decoder=mst", "decoder=greedy"
    page = experiment(*(f"--only={choice}" for choice in only), grid=grid)
    assert len(started) == 4 and {run.labels["system"] for run, _ in started} == {"Random", "Hinge"}
    assert "Hybrid" in page and page == (tmp_path / "tables/grid/results.md").read_text("utf-8")


def test_set_overrules_every_label_and_has_tables_of_its_own(write, data):
    overrides = {"steps": 7, "loss": "local", "lbag.likeness": 0.25, "bag_range": "inf"}
    grid = load_grid(write(GRID, "grid.toml"), data, overrides)
    changes = {"lbag.likeness": 0.25, "components.parser.model.loss": "local"}
    assert all((run.settings.steps, run.settings.set) == (7, changes) for run in grid.runs)
    assert grid.name.startswith("grid-") and "steps=7" in grid.title


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--only=Hybrid", "--only takes AXIS=LABEL"),
        ("--only=sytem=Hybrid", "--only: 'sytem' is no axis; did you mean 'system'"),
        ("--only=system=Random,hybrid", "'hybrid' is no value of system; did you mean 'Hybrid'"),
        ("--set=steps", "--set takes KEY=VALUE"),
        ("--set=step=5", "--set: 'step' is no setting of a grid; did you mean 'steps'"),
        ("--set=steps=0", "--set steps: Input should be greater than 0"),
        ("--set=seed=5", "seed is an axis of the grid; choose its values with --only"),
        ("--set=loss=hinge", "--set loss: 'hinge' is no loss"),
        ("--set=lbag.likenes=1", "--set lbag.likenes: the config has no setting"),
    ],
)
def test_a_faulty_option_is_named(experiment, option, message):
    with pytest.raises(InputError, match=message):
        experiment(option, "--dry-run")


def test_only_refuses_a_choice_of_skipped_runs(experiment):
    with pytest.raises(InputError, match="runs that the grid skips"):
        experiment(
            "--only=system=Hinge",
            "--only=seed=2",
            grid=f'{GRID}[[skip]]\nsystem = "Hinge"\nseed = 2',
        )
