"""Finding a plan's files: in the data folder, or else where they are published."""

from pathlib import Path

from ..sources import fetch_file
from .plan import Corpus, Language

_PARTS = "train", "dev", "test"


def with_files(language: Language, data: Path, mirror: str) -> Language:
    """Return the language with the files that there are, and say which are left out."""

    def is_at_hand(name: str) -> bool:
        if not (path := (data / name).resolve()).exists():
            fetch_file(path, data.resolve(), mirror)
        return path.exists()

    def found(corpus: Corpus) -> Corpus | None:
        own = [name for part in _PARTS for name in getattr(corpus, part)]
        if all([*map(is_at_hand, own)]) or corpus.upstream is None:
            return corpus
        address = corpus.upstream.address
        names = {
            part: [f"github/{address}/{name}" for name in getattr(corpus.upstream, part)]
            for part in _PARTS
        }
        if not any(names.values()):
            print(f"{corpus.name} is left out: convert it from {address} on GitHub into {own[0]}")
            return None
        whole = corpus.model_copy(update={**names, "hold_out": not names["dev"], "upstream": None})
        return found(whole)

    def texts(names: list[str]) -> list[str]:
        if missing := [name for name in names if not is_at_hand(name)]:
            print(f"Text that is not in {data} is left out: {', '.join(missing)}")
        return [name for name in names if name not in missing]

    corpora = [*filter(None, map(found, language.corpora))]
    update = {
        "corpora": corpora,
        "raw": texts(language.texts),
        "sentences": texts(language.sentences),
    }
    return language.model_copy(update=update)
