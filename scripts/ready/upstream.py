"""Finding a plan's files: in the data folder, or else where they are published."""

from itertools import chain
from pathlib import Path

from ..download import download
from ..sources import fetch_file
from ..wikipedia import fetch_wikipedia
from .plan import Corpus, Language

_PARTS = "train", "dev", "test"
_NTREX = "MicrosoftTranslator/NTREX/c9f006f2c132c932b83ccd7aaa6a35930dd9c370/NTREX-128"


def with_files(code: str, language: Language, data: Path, mirror: str, words: int) -> Language:
    """Return the language with the files that there are, and say which are left out.

    So many ``words`` of Wikipedia stand in for missing prose under ``text/`` or ``raw/``.
    """

    def is_at_hand(name: str) -> bool:
        if not (path := (data / name).resolve()).exists():
            fetch_file(path, data.resolve(), mirror)
        return path.exists()

    def found(corpus: Corpus) -> Corpus | None:
        stated = [name for part in _PARTS for name in getattr(corpus, part)]
        if all([*map(is_at_hand, stated)]) or not (corpus.upstream or corpus.optional):
            return corpus
        if corpus.upstream is None:
            print(f"{corpus.name} is left out: {data} lacks it, and it is not published")
            return None
        address = corpus.upstream.address
        names = {
            part: [f"github/{address}/{name}" for name in getattr(corpus.upstream, part)]
            for part in _PARTS
        }
        if not any(names.values()):
            print(
                f"{corpus.name} is left out: convert it from {address} on GitHub into {stated[0]}"
            )
            return None
        for name in chain(*names.values()):
            is_at_hand(name)
        return corpus.model_copy(update={**names, "hold_out": not names["dev"]})

    def text(name: str) -> str | None:
        folder, _, file = name.partition("/")
        if (data / name).exists():
            return name
        if folder in ("raw", "text"):
            return fetch_wikipedia(code, words, data).name
        if folder == "ntrex":
            side = "src" if file.startswith("eng.") else "ref"
            published = f"{_NTREX}/newstest2019-{side}.{file.partition('.')[0]}.txt"
            download(published, None, data / "github", mirror)
            return f"github/{published}"
        print(f"Text that is not in {data} is left out: {name}")
        return None

    def texts(names: list[str]) -> list[str]:
        return [*filter(None, map(text, names))]

    corpora = [*filter(None, map(found, language.corpora))]
    update = {
        "corpora": corpora,
        "raw": texts(language.texts),
        "sentences": texts(language.sentences),
    }
    return language.model_copy(update=update)
