"""What the fetch step tells the later steps about the corpus."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from spacy_lbag.errors import InputError
from spacy_lbag.storage.files import write_bytes

ROOT = Path(__file__).parents[1]
ASSETS, READY = ROOT / "assets", ROOT / "ready"
DOWNLOADS = ASSETS / "downloads"

SAMPLE_NOTICE = """\
This run uses a SAMPLE: 300 model-labelled English sentences and 900 of raw text. Its
scores are NOT ACCURACY: they measure agreement with those labels. For real data, run:

    spacy project run all . --vars.corpus en_ewt
"""


def catalogue() -> dict[str, dict]:
    return tomllib.loads((ASSETS / "corpora.toml").read_text("utf-8"))


def refuse_inputs_in(folder: Path, paths: Iterable[Path]) -> None:
    """The steps write into this folder, and must not overwrite the user's own files."""
    for path in paths:
        if path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"the project overwrites {folder}/; keep your files elsewhere", path)


@dataclass(frozen=True)
class About:
    name: str
    language: str | None
    licence: str = ""
    creators: str = ""
    is_sample: bool = False
    start: str | None = None
    """The folder of a trained pipeline to adapt, in place of pre-training."""

    def save(self, folder: Path) -> None:
        write_bytes(folder / "about.json", json.dumps(asdict(self), indent=2).encode())

    @classmethod
    def load(cls, folder: Path) -> "About":
        return cls(**json.loads((folder / "about.json").read_bytes()))
