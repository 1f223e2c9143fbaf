"""Install the newest wheel in a folder, saying what it replaces."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError


def main(folder: Path) -> None:
    wheel = max(folder.glob("*.whl"), key=lambda path: path.stat().st_mtime, default=None)
    if wheel is None:
        raise InputError("there is no wheel here; run `spacy project run all` first", folder)
    name, version = wheel.name.split("-")[:2]
    try:
        old = metadata.metadata(name)
        print(f"Replacing the installed {name} {old['Hypothesis']}: {old['Summary']}", flush=True)
    except metadata.PackageNotFoundError:
        pass
    # Its requirements are what trained it, so they are here already.
    options = ["--quiet", "--no-index", "--no-deps", "--force-reinstall"]
    if subprocess.run([sys.executable, "-m", "pip", "install", *options, wheel]).returncode:
        raise InputError("pip could not install this wheel", wheel)
    print(f'Installed {name} {version}. Load it with spacy.load("{name}")')


if __name__ == "__main__":
    run(lambda: typer.run(main))
