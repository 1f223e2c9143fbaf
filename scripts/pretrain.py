"""Write what training starts from: a newly pre-trained encoder, or a copy of a trained pipeline."""

import shutil
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.files import replacing

from .about import About
from .timed import run_timed


def main(
    corpus: Path, output: Path, minutes: str = "0", objective: str = "hybrid", gpu_id: int = -1
) -> None:
    if start := About.load(corpus).start:
        with replacing(output, is_folder=True) as staged:
            shutil.copytree(start, staged, dirs_exist_ok=True)
        print(f"Starting from the trained pipeline {start}. To pre-train, set --vars.start none")
        return
    if (output / "meta.json").exists():
        shutil.rmtree(output)  # An earlier run's copy would be taken for the result.
    arguments = ["pretrain", "--raw", corpus / "raw.txt", "--objective", objective]
    arguments += ["--config", corpus / "settings.cfg", "--gpu-id", gpu_id, "--output", output]
    run_timed(minutes, [*map(str, arguments)])


if __name__ == "__main__":
    run(lambda: typer.run(main))
