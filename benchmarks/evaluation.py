"""The time that `evaluate`, `compare` and `analyze` take, each as a whole command.

python -m benchmarks.evaluation MODEL TRAIN DEV WORK
"""

import subprocess
import sys
import time
from pathlib import Path

import typer

from spacy_lbag.evaluation.significance import PERMUTATIONS, difference
from spacy_lbag.jobs.evaluate import FileScorer

from .runs import call, use_one_core

_ROUNDS = 3


def main(model: Path, train: Path, dev: Path, work: Path) -> None:
    use_one_core()
    work.mkdir(parents=True, exist_ok=True)
    parsed, ours, greedy = (work / f"{name}.conllu" for name in ("train", "ours", "greedy"))
    for source, target, *options in (
        (train, parsed),
        (dev, ours, "--confidence"),
        (dev, greedy, "--decoder", "greedy"),
    ):
        if not target.exists():
            call("spacy_lbag", "annotate", model, source, "--output", target, *options)

    rounds = [
        (_seconds("spacy_lbag", "evaluate", train, parsed), _ud_seconds(train, parsed))
        for _ in range(_ROUNDS)
    ]
    once, peer = map(min, zip(*rounds, strict=True))
    print(f"evaluate: {once:.1f} s; the UD scorer: {peer:.1f} s", flush=True)
    longer = [work / "gold-10.conllu", work / "train-10.conllu"]
    for source, target in zip((train, parsed), longer, strict=True):
        target.write_bytes(source.read_bytes() * 10)
    print(f"On ten times as much: {_seconds('spacy_lbag', 'evaluate', *longer) / once:.1f}x")

    judge = FileScorer(dev)
    first, second = ([judge(path).tallies["las"]] for path in (ours, greedy))
    started = time.perf_counter()
    difference(first, second)
    seconds, sentences = time.perf_counter() - started, len(first[0].total)
    print(
        f"{PERMUTATIONS:,} permutations and an interval, {sentences:,} sentences: {seconds:.2f} s"
    )
    print(f"compare: {_seconds('spacy_lbag', 'compare', dev, ours, greedy):.1f} s")

    page = work / "report.html"
    seconds = _seconds(
        "spacy_lbag", "analyze", dev, ours, greedy, "--train", train, "--output", page
    )
    print(f"analyze, two systems: {seconds:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


def _seconds(module: str, *arguments: object) -> float:
    started = time.perf_counter()
    call(module, *arguments)
    return time.perf_counter() - started


def _ud_seconds(gold: Path, system: Path) -> float:
    command = [Path(sys.executable).with_name("udeval"), gold, system]
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    typer.run(main)
