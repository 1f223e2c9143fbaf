"""Training that is stopped, killed, starved of disk, or shared between processes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from spacy_lbag.errors import InputError, Interrupted
from spacy_lbag.jobs.options import JobOptions
from spacy_lbag.jobs.pretrain import pretrain
from spacy_lbag.nn.storage import load_encoder
from spacy_lbag.training import loop
from spacy_lbag.training.optimizer import Optimizer

from ..helpers import weights

pytestmark = pytest.mark.slow

SETTINGS = {"lbag.pretraining.batch_words": 400, "lbag.pretraining.dropout": 0.1}
STEPS = 20


@pytest.fixture(scope="module")
def job(data):
    def run(output, overrides=None, raw=data / "raw.txt", steps=STEPS, **options):
        settings = {**SETTINGS, **(overrides or {})}
        return pretrain(
            [raw], output, JobOptions(data / "tiny.cfg", settings, steps=steps, **options)
        )

    return run


def outcome(folder):
    """The weights, and the log without its times."""
    entries = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    log = [{**entry, "seconds": 0} for entry in entries]
    return (folder / "encoder.safetensors").read_bytes(), log


@pytest.fixture(scope="module")
def unbroken(job, tmp_path_factory):
    return outcome(job(tmp_path_factory.mktemp("unbroken")).path.parent)


def at_step(monkeypatch, step, action):
    steps, original = iter(range(1, 1000)), Optimizer.step

    def stepping(*arguments):
        original(*arguments)
        if next(steps) == step:
            action()

    monkeypatch.setattr(Optimizer, "step", stepping)


def stop_at(job, folder, monkeypatch, step, number=signal.SIGINT, **options):
    with monkeypatch.context() as patch, pytest.raises(Interrupted, match="add --resume"):
        at_step(patch, step, lambda: signal.raise_signal(number))
        job(folder, **options)


def test_the_log_follows_held_out_text(unbroken):
    first, *_, last = unbroken[1]
    assert (first["step"], last["step"], last["stage"]) == (1, STEPS, "pre-training")
    assert last["held_out_loss"] < first["held_out_loss"]
    assert first["selection_accuracy"] < last["selection_accuracy"] <= 100


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_very_step(job, unbroken, tmp_path, monkeypatch, caplog, number):
    handler = signal.getsignal(number)
    caplog.set_level("INFO")
    stop_at(job, tmp_path, monkeypatch, 10, number, resume=True)
    assert "starting afresh" in caplog.text and signal.getsignal(number) is handler
    job(tmp_path, resume=True)
    assert "after step 10" in caplog.text and "indexed already" in caplog.text
    assert outcome(tmp_path) == unbroken
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "curves.png",
        "encoder.safetensors",
        "log.jsonl",
    ]


def test_a_full_disk_promises_no_checkpoint_before_the_first(job, tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(InputError, match=r"No space left on device\. Make room, and .* command$"):
        job(tmp_path, steps=1)


def test_a_users_files_in_the_output_folder_stay(job, tmp_path):
    (tmp_path / "unfinished").mkdir()
    paths = [tmp_path / name for name in ("unfinished/notes.txt", "train.labels")]
    for path in paths:
        path.write_text("mine")
    job(tmp_path, steps=1)
    assert [path.read_text() for path in paths] == ["mine", "mine"]


def test_a_full_disk_keeps_the_last_state(job, unbroken, tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match=r"No space left.*--resume"),
    ):
        patch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
        patch.setattr(loop, "_SAVING_SHARE", -1)
        at_step(patch, 8, lambda: patch.setattr(os, "fsync", no_space))
        job(tmp_path)
    at_step(monkeypatch, STEPS - 7 + 1, lambda: pytest.fail("steps were lost"))
    job(tmp_path, resume=True)
    assert outcome(tmp_path) == unbroken


def test_a_cut_off_checkpoint_leaves_the_one_before(job, unbroken, tmp_path, monkeypatch):
    stop_at(job, tmp_path, monkeypatch, 5)
    stop_at(job, tmp_path, monkeypatch, 5, resume=True)
    latest = tmp_path / "pre-training.checkpoint"
    os.truncate(latest, 5000)
    with pytest.raises(InputError, match=r"cut off; remove it to resume from .*\.earlier"):
        job(tmp_path, resume=True)
    latest.unlink()
    job(tmp_path, resume=True)
    assert outcome(tmp_path) == unbroken


def test_changed_text_is_refused_and_costs_nothing(
    job, data, unbroken, write, tmp_path, monkeypatch
):
    text, output = (data / "raw.txt").read_text("utf-8"), tmp_path / "out"
    stop_at(job, output, monkeypatch, 5, raw=write(text))
    with pytest.raises(InputError, match="other data"):
        job(output, raw=write(text.replace("cat", "cow", 1)), resume=True)
    job(output, raw=write(text), resume=True)
    assert outcome(output) == unbroken


def test_forgetting_resume_loses_nothing_yet(job, tmp_path, monkeypatch):
    stop_at(job, tmp_path, monkeypatch, 5)
    saved = (tmp_path / "pre-training.checkpoint").read_bytes()
    stop_at(job, tmp_path, monkeypatch, 2)
    assert (tmp_path / "unfinished" / "pre-training.checkpoint").read_bytes() == saved


def test_a_cache_folder_serves_several_runs(job, unbroken, tmp_path, caplog):
    caplog.set_level("INFO")
    for name in "first", "second":
        job(tmp_path / name, cache=tmp_path / "cache")
    assert caplog.text.count("Indexing") == 1 and outcome(tmp_path / "second") == unbroken


def test_many_shards_give_the_same_weights_on_one_thread_and_on_two(job, tmp_path):
    threads = torch.get_num_threads()
    for count in 1, 2:
        torch.set_num_threads(count)
        # Count vectors come from LAPACK, whose sums depend on its threads.
        job(
            tmp_path / str(count),
            {"lbag.pretraining.shards": 5, "lbag.count_vectors": False},
            steps=4,
        )
    torch.set_num_threads(threads)
    first, second = (load_encoder(tmp_path / name).state_dict() for name in "12")
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def command(data, output, steps, *launcher):
    settings = [f"--set={key}={value}" for key, value in SETTINGS.items()]
    options = ["--raw", data / "raw.txt", "--config", data / "tiny.cfg", "--output", output]
    job = ["-m", "spacy_lbag", "pretrain", *options, *settings, "--steps", steps, "--resume"]
    return [sys.executable, *map(str, [*launcher, *job])]


def start(arguments, **environment):
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", **environment}
    return subprocess.Popen(
        arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def launcher():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = "--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"
    return "-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=1", *address


def stop_a_worker(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    os.kill(int(children.split()[-1]), signal.SIGTERM)


def wait_for_steps(process, log, entries):
    while not log.exists() or log.read_text().count("\n") < entries:
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.01)


@pytest.fixture(scope="module")
def longer(job, tmp_path_factory):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return outcome(job(tmp_path_factory.mktemp("longer"), steps=160).path.parent)
    finally:
        torch.set_num_threads(threads)


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and the `lo` interface")
def test_the_command_outlives_sigterm_and_then_kill_9(data, longer, tmp_path):
    for number, entries, status in (signal.SIGTERM, 3, 143), (signal.SIGKILL, 9, -9):
        process = start(command(data, tmp_path, 160))
        wait_for_steps(process, tmp_path / "log.jsonl", entries)
        process.send_signal(number)
        output = process.communicate()[0]
        assert process.returncode == status and "Traceback" not in output
    output = start(command(data, tmp_path, 160)).communicate()[0]
    assert "Resuming" in output and outcome(tmp_path) == longer


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and the `lo` interface")
def test_two_workers_take_the_steps_of_one_even_across_a_restart(data, longer, tmp_path):
    """Equal weights after every step mean equal gradients, from shards without overlap."""
    process = start(command(data, tmp_path, 160, *launcher()))
    wait_for_steps(process, tmp_path / "log.jsonl", 3)
    stop_a_worker(process)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0 and output.count("Resuming") == output.count("Finished") == 1
    assert outcome(tmp_path) == longer


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and the `lo` interface")
@pytest.mark.parametrize("name", ["train", "distill"])
def test_two_workers_train_the_pipeline_of_one_even_after_a_kill(data, full_path, tmp_path, name):
    def arguments(output, *launcher):
        teacher = [full_path] * (name == "distill")
        files = (
            "--train",
            data / "train.full",
            "--train",
            data / "train.iob2",
            "--raw",
            data / "raw.txt",
        )
        options = "--config", data / "tiny.cfg", "--steps", 60, "--output", tmp_path / output
        command = "-m", "spacy_lbag", name, *teacher, *files, *options
        return [sys.executable, *launcher, *map(str, command)]

    said = start(arguments("one")).communicate()[0]
    process = start(arguments("two", *launcher()))
    wait_for_steps(process, tmp_path / "two.checkpoints/log.jsonl", 3)
    stop_a_worker(process)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0 and "Resuming" in output, output
    assert output.count("Dev scores") == 1 and weights(tmp_path / "two") == weights(
        tmp_path / "one"
    ), said
