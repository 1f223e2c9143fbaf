"""Install the plugin and the ready pipeline in an empty environment, and use them elsewhere.

python -m scripts.check_install {wheel,sdist,git}

It first installs for prediction alone, and then as usual.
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

_WITHOUT_TORCH = "from importlib.util import find_spec; assert not find_spec('torch')"
_PROGRAM = """
import spacy
import sys
for name in sys.argv[1:]:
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
        pip = "pip", "install", "--quiet", "--constraint", str(ROOT / "constraints.txt")
        venv.create(folder / "venv", with_pip=True)
        shutil.copytree(ASSETS / "sample", work := folder / "work")
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

        def run(program: str, *arguments: str | Path, **settings: str) -> None:
            command, variables = (
                [folder / "venv" / "bin" / program, *arguments],
                environment | settings,
            )
            subprocess.run(command, cwd=work, env=variables, stdout=subprocess.DEVNULL, check=True)

        # The setting acts when the package is built, so it needs the sources.
        sources = [*map(str, folder.glob("dist/*.tar.gz"))] or requirements
        run(*pip, *sources, SPACY_LBAG_PREDICTION_ONLY="1", PIP_NO_CACHE_DIR="1")
        run("python", "-c", _WITHOUT_TORCH + _PROGRAM, "xx_lbag_parser")
        run("spacy-lbag", "annotate", "xx_lbag_parser", "demo.txt", "--confidence", "--nbest", "2")
        run("pip", "uninstall", "--quiet", "--yes", "spacy-lbag", "xx_lbag_parser")

        run(*pip, *requirements)
        run("spacy-lbag", "annotate", "xx_lbag_parser", "demo.txt", "--output", "demo.conllu")
        data = "--train", "train.conllu", "--dev", "dev.conllu", "--encoder", "xx_lbag_parser"
        run("spacy-lbag", "train", *data, "--steps", "10", "--output", "model")
        run("spacy-lbag", "annotate", "model", "test.conllu", "--output", "parsed.conllu")
        run("spacy-lbag", "analyze", "test.conllu", "parsed.conllu", "--output", "report.html")
        run("python", "-c", _PROGRAM, "xx_lbag_parser", "model")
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
