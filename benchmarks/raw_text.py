"""What LBag adds to self-training in equal time, from a subword encoder.

python -m benchmarks.raw_text ENCODER TRAIN DEV RAW WORK [--share 0 --share 0.5] [--minutes 12]

ENCODER is a pipeline, or hf:NAME. Each run logs its score before self-training too.
"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from .runs import Figures, once, train_and_score
from .samples import shuffled, written


def main(
    encoder: str,
    train: Path,
    dev: Path,
    raw: Path,
    work: Path,
    sentences: int = 200,
    minutes: float = 12,
    shares: Annotated[list[float] | None, typer.Option("--share")] = None,
    settings: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    """A share is pre-training's, of the time that fine-tuning leaves."""
    # The name keeps the language's code.
    sample = written(shuffled(train)[:sentences], work / f"{_stem(train)}.conllu")
    for share in shares or (0, 0.5):
        options = ["--encoder", encoder, "--raw", raw, "--minutes", minutes]
        options += [
            f"--set={setting}" for setting in (f"lbag.pretraining_share={share}", *(settings or ()))
        ]
        once(work, f"share-{share:g}", partial(_run, sample, dev, options))


def _stem(train: Path) -> str:
    name = train.name.partition(".")[0]
    return train.parent.name if name == "train" else name


def _run(train: Path, dev: Path, options: list, model: Path) -> Figures:
    return train_and_score(model, train, dev, *options)


if __name__ == "__main__":
    typer.run(main)
