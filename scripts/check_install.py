"""Install the plugin and the ready pipeline in an empty environment, and use them elsewhere.

python -m scripts.check_install {wheel,sdist,git}

``git`` installs the last commit, and the others the working tree.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from enum import StrEnum
from pathlib import Path

import typer

from .about import ASSETS, READY, ROOT

_PROGRAM = """
import spacy
for name in "xx_lbag_parser", "model":
    (sentence,) = spacy.load(name)("The farmer sold her old horse.").sents
    assert sentence.root.text == "sold", name
"""


class Source(StrEnum):
    WHEEL = "wheel"
    SDIST = "sdist"
    GIT = "git"


def main(source: Source) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        requirements = _requirements(source, folder / "dist")
        venv.create(folder / "venv", with_pip=True)
        shutil.copytree(ASSETS / "sample", work := folder / "work")
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

        def run(program: str, *arguments: str | Path) -> None:
            command = [folder / "venv" / "bin" / program, *arguments]
            subprocess.run(
                command, cwd=work, env=environment, stdout=subprocess.DEVNULL, check=True
            )

        run("pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt", *requirements)
        run("spacy-lbag", "annotate", "xx_lbag_parser", "demo.txt", "--output", "demo.conllu")
        data = "--train", "train.conllu", "--dev", "dev.conllu", "--encoder", "xx_lbag_parser"
        run("spacy-lbag", "train", *data, "--steps", "10", "--output", "model")
        run("spacy-lbag", "annotate", "model", "test.conllu", "--output", "parsed.conllu")
        run("spacy-lbag", "analyze", "test.conllu", "parsed.conllu", "--output", "report.html")
        run("python", "-c", _PROGRAM)
    print(f"The {source} installs and works")


def _requirements(source: Source, output: Path) -> list[str]:
    if source == Source.GIT:
        return [f"git+{ROOT.as_uri()}", f"git+{ROOT.as_uri()}#subdirectory={READY.name}"]
    for project in ROOT, READY:
        # The wheel is built from the source package, so it lacks whatever that lacks.
        command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", str(output)]
        subprocess.run(
            [*command, str(project)], check=True, stdout=subprocess.DEVNULL, cwd=output.parent
        )
    return [*map(str, output.glob("*.whl" if source == Source.WHEEL else "*.tar.gz"))]


if __name__ == "__main__":
    typer.run(main)
