"""Build a wheel of a trained pipeline, without the network."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import typer
from spacy.cli.package import package

from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError
from spacy_lbag.files import write_bytes
from spacy_lbag.workflows.adaptation import joined_licences

from .about import SAMPLE_NOTICE, About


def main(
    model: Path, corpus: Path, output: Path, name: str = "lbag_parser", version: str = "0.1.0"
) -> None:
    about = About.load(corpus)
    meta = json.loads((model / "meta.json").read_bytes())
    meta["description"] = f"A spacy-lbag pipeline trained on {about.name}."
    # A pipeline that training started from has left its licence and its sources here.
    meta["license"] = joined_licences(about.licence, meta.get("license"))
    if about.is_sample:
        version += "+sample"
        kind = "spacy-lbag pipeline, adapted to" if about.start else "toy pipeline, trained on"
        meta["description"] = f"A {kind} a small model-labelled sample."
    elif about.creators:
        own = {"name": about.name, "author": about.creators, "license": about.licence}
        meta["sources"] = [own, *meta.get("sources", ())]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "meta.json").write_text(json.dumps(meta), "utf-8")
        package(model, folder, folder / "meta.json", name=name, version=version, create_sdist=False)
        (source,) = (path for path in folder.iterdir() if path.is_dir())
        # spaCy would build in an isolated environment, which needs a package index.
        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
        built = subprocess.run(command, cwd=source, capture_output=True, text=True)
        if built.returncode:
            raise InputError(
                f"{built.stdout}{built.stderr}"
                "The wheel could not be built. It needs: pip install '.[project]'"
            )
        (wheel,) = source.glob("dist/*.whl")
        write_bytes(output / wheel.name, wheel.read_bytes())
    print(f"Built {output / wheel.name}; `spacy project run install` installs it")
    if about.is_sample:
        print(f"\n{SAMPLE_NOTICE}")


if __name__ == "__main__":
    run(lambda: typer.run(main))
