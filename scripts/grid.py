"""Fetch the open data that a grid lacks, and then run it."""

import os
import sys
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.experiment.grid import load_grid
from spacy_lbag.jobs.experiment.plan import Plan

from .sources import fetch_file


def main(
    file: Path,
    mirror: str = "",
    gpu_id: int = -1,
    dry_run: str = "false",
    skip_missing: str = "false",
    share: str = "1/1",
) -> None:
    """The two switches take true or false, since a project's command can only pass values."""
    options = ["--gpu-id", str(gpu_id), "--share", share]
    for name, value in ("dry_run", dry_run), ("skip_missing", skip_missing):
        if value.lower() not in ("true", "false"):
            raise InputError(f"{name} must be true or false, not {value!r}")
        options += [f"--{name.replace('_', '-')}"] * (value.lower() == "true")
    if "--dry-run" not in options:
        fetch_missing(file, None, mirror)
    sys.stdout.flush()
    os.execv(
        sys.executable, [sys.executable, "-m", "spacy_lbag", "experiment", str(file), *options]
    )


def fetch_missing(file: Path, data: Path | None, mirror: str) -> None:
    grid = load_grid(file, data)
    for path in Plan(grid, Path()).missing_files():
        fetch_file(path, grid.data.resolve(), mirror)


if __name__ == "__main__":
    run(lambda: typer.run(main))
