"""Fetch the open data that a grid lacks, and then run it."""

import gzip
import os
import shutil
import sys
from collections import deque
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.corpus.faults import Faults
from spacy_lbag.corpus.vectors import read_vectors
from spacy_lbag.errors import InputError
from spacy_lbag.experiments.grid import load_grid
from spacy_lbag.experiments.jobs import Plan
from spacy_lbag.files import replacing
from spacy_lbag.workflows.check import check

from .about import catalogue
from .download import download
from .wikipedia import fetch_wikipedia

FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki"
# The first paper's million sentences in each language, by its Table 4.
_RAW_WORDS = {"en": 23_600_000, "fi": 14_100_000, "cs": 19_200_000, "it": 25_300_000}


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
    """A file's first folder says where it comes from. Any other is the user's to bring."""
    grid = load_grid(file, data)
    folder = grid.data.resolve()
    for path in Plan(grid, Path()).missing_files():
        source, *rest = path.relative_to(folder).parts if path.is_relative_to(folder) else [""]
        if source == "github":
            _fetch_corpus("/".join(rest), folder / source, mirror)
        elif source == "fasttext":
            _fetch_vectors(path)
        elif source == "raw" and (lang := path.name.removesuffix(".txt.gz")) in _RAW_WORDS:
            text = fetch_wikipedia(lang, _RAW_WORDS[lang], folder)
            with (
                replacing(path) as staged,
                gzip.open(staged, "wb") as out,
                text.open("rb") as plain,
            ):
                shutil.copyfileobj(plain, out)


def _fetch_corpus(name: str, cache: Path, mirror: str) -> None:
    checksums = {
        f"{entry['folder']}/{entry[part][0]}": entry[part][1]
        for entry in catalogue().values()
        for part in entry.keys() & {"train", "dev", "test"}
    }
    path = download(name, checksums.get(name), cache, mirror)
    if name not in checksums and (faults := check([path])[0].faults):
        path.replace(path.with_name(f"{path.name}.faulty"))
        raise Faults([*faults, InputError("the download is set aside, as .faulty", path)])


def _fetch_vectors(path: Path) -> None:
    download(path.name, None, path.parent, FASTTEXT)
    try:
        deque(read_vectors(path), maxlen=0)
    except InputError:
        path.replace(path.with_name(f"{path.name}.faulty"))
        raise


if __name__ == "__main__":
    run(lambda: typer.run(main))
