"""Write what training starts from: a newly pre-trained encoder, or a copy of a trained pipeline."""

import shutil
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.storage.files import replacing

from .about import About
from .timed import run_timed

_SAMPLE_STEPS = 60
_TASKS = {
    "lbag": "the encoder finds each word's neighbours in bags whose order is hidden",
    "masklm": "the encoder guesses hidden words",
    "bilm": "the encoder guesses each word from its left, and from its right",
    "hybrid": "the encoder restores the order of some words, and guesses others",
}


def main(
    corpus: Path, output: Path, minutes: str = "0", objective: str = "", gpu_id: int = -1
) -> None:
    about = About.load(corpus)
    if start := about.start:
        with replacing(output, is_folder=True) as staged:
            shutil.copytree(start, staged, dirs_exist_ok=True)
        print(f"Starting from the trained pipeline {start}. To pre-train, set --vars.start none")
        return
    if (output / "meta.json").exists():
        shutil.rmtree(output)  # An earlier run's copy would be taken for the result.
    objective = objective or ("lbag" if about.is_sample else "hybrid")
    print(f"Pre-training with the objective {objective}: {_TASKS.get(objective)}.", flush=True)
    arguments = ["pretrain", "--raw", corpus / "raw.txt", "--raw-format", "tokens"]
    arguments += ["--objective", objective]
    arguments += ["--config", corpus / "settings.cfg", "--gpu-id", gpu_id, "--output", output]
    run_timed(minutes, [*map(str, arguments)], _SAMPLE_STEPS if about.is_sample else None)


if __name__ == "__main__":
    run(lambda: typer.run(main))
