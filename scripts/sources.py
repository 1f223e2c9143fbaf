"""Fetching a file of the data folder, from where its first subfolder says."""

import gzip
import re
import shutil
from collections import deque
from pathlib import Path

from spacy_lbag.corpus.reading import Faults
from spacy_lbag.corpus.vectors import read_vectors
from spacy_lbag.errors import InputError
from spacy_lbag.jobs.check import check
from spacy_lbag.storage.files import replacing

from .about import catalogue
from .download import download
from .wikipedia import fetch_wikipedia

FASTTEXT = "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki"
# The first paper's million sentences in each language, by its Table 4.
_RAW_WORDS = {"en": 23_600_000, "fi": 14_100_000, "cs": 19_200_000, "it": 25_300_000}


def fetch_file(path: Path, folder: Path, mirror: str) -> None:
    """A file outside ``github/``, ``fasttext/`` and ``raw/`` is the user's to bring."""
    source, *rest = path.relative_to(folder).parts if path.is_relative_to(folder) else [""]
    if source == "github":
        _fetch_corpus("/".join(rest), folder / source, mirror)
    elif source == "fasttext":
        _fetch_vectors(path)
    elif source == "raw" and (lang := re.split("[.-]", path.name)[0]) in _RAW_WORDS:
        text = fetch_wikipedia(lang, _RAW_WORDS[lang], folder)
        with replacing(path) as staged, gzip.open(staged, "wb") as out, text.open("rb") as plain:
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
