"""Training and scoring through the commands, as a user would, with the results kept."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from spacy_lbag.storage.files import write_bytes

Figures = dict[str, float]


def call(module: str, *arguments: object) -> str:
    """Run ``python -m module`` and return its standard output."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def once(work: Path, name: str, measure: Callable[[Path], Figures]) -> Figures:
    """Print and return a run's figures, measuring them only if ``work`` lacks them."""
    record = work / f"{name}.json"
    if not record.exists():
        write_bytes(record, json.dumps(measure(work / name)).encode())
    figures = json.loads(record.read_bytes())
    print(
        f"{name}: " + ", ".join(f"{key} {value:.2f}" for key, value in figures.items()), flush=True
    )
    return figures


def score(model: Path | str, dev: Path, predicted: Path | None = None) -> Figures:
    """The predictions are kept beside the model, unless ``predicted`` names their file."""
    predicted = predicted or Path(f"{model}.predicted")
    call("spacy_lbag", "annotate", model, dev, "--output", predicted)
    return scores_of(dev, predicted)


def scores_of(dev: Path, predicted: Path) -> Figures:
    scores = json.loads(call("spacy_lbag", "evaluate", dev, predicted, "--json"))
    return {name: scores[name] for name in ("upos", "uas", "las", "ents_f") if name in scores}


def use_one_core(number: int = 0) -> None:
    """Call this before the libraries load, since they size their thread pools then."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[number]})


def measured(module: str, *arguments: object, stdout: TextIO = sys.stderr) -> Figures:
    """Run ``python -m module``, and return its wall time, cores in use and peak memory."""
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], stdout=stdout)
    _, status, usage = os.wait4(process.pid, 0)
    minutes = (time.monotonic() - started) / 60
    if status:
        raise SystemExit(f"{module} failed")
    return {
        "minutes": minutes,
        "cores_busy": (usage.ru_utime + usage.ru_stime) / 60 / minutes,
        "peak_gib": usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20),
    }


def timed_training(model: Path, *options: object) -> Figures:
    """Return what :func:`measured` does, and the pipeline's size."""
    figures = measured("spacy_lbag", "train", "--output", model, *options)
    return {**figures, "size_mb": megabytes(model)}


def megabytes(model: Path) -> float:
    return sum(path.stat().st_size for path in (model, *model.rglob("*")) if path.is_file()) / 1e6


def train_and_score(model: Path, train: Path, dev: Path, *options: object) -> Figures:
    """Return dev scores, with the figures of :func:`timed_training`."""
    figures = timed_training(model, "--train", train, "--dev", dev, *options)
    return {**score(model, dev), **figures}
