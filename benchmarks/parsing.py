"""A parser's accuracy for its time, without raw text and with it.

python -m benchmarks.parsing TRAIN DEV WORK --raw RAW
"""

from pathlib import Path

import typer

from .runs import once, train_and_score


def main(
    train: Path,
    dev: Path,
    work: Path,
    raw: Path | None = None,
    plain_minutes: float = 5,
    raw_minutes: float = 30,
) -> None:
    """Either run is left out when its minutes are 0."""
    if raw and raw_minutes:
        options = "--raw", raw, "--minutes", raw_minutes
        once(work, "raw", lambda model: train_and_score(model, train, dev, *options))
    if plain_minutes:
        once(
            work,
            "plain",
            lambda model: train_and_score(model, train, dev, "--minutes", plain_minutes),
        )


if __name__ == "__main__":
    typer.run(main)
