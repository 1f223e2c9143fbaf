"""Build a wheel of a trained pipeline, without the network."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from spacy_lbag.cli.process import run
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.train.save import joined_licences
from spacy_lbag.storage.files import write_bytes

from .about import About
from .distribution import write_distribution


def main(
    model: Path, corpus: Path, output: Path, name: str = "lbag_custom", version: str = "0.1.0"
) -> None:
    about = About.load(corpus)
    meta = json.loads((model / "meta.json").read_bytes())
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise InputError(f"a package's name may hold letters, digits and _, unlike {name!r}")
    meta["description"] = f"A spacy-lbag pipeline trained on {about.name}."
    # A pipeline that training started from has left its licence and its sources here.
    meta["license"] = joined_licences(about.licence, meta.get("license"))
    if about.is_sample:
        version += "+sample"
        kind = "spacy-lbag pipeline, adapted to" if about.start else "toy pipeline, trained on"
        meta["description"] = f"A {kind} a small model-labelled sample."
    elif about.creators:
        corpus_credit = {"name": about.name, "author": about.creators, "license": about.licence}
        meta["sources"] = [corpus_credit, *meta.get("sources", ())]
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary)
        write_distribution(model, meta | {"name": name, "version": version}, source)
        # An isolated environment would need a package index.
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
    if warning := meta.get("warning"):
        print(warning, file=sys.stderr)


if __name__ == "__main__":
    run(lambda: typer.run(main))
