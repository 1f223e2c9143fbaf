"""Each stored kind's latest version, and what a file of an earlier one means."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError

VERSIONS = {
    # 2 may be a subword encoder, 3 one with affixes or layers over words, and 4 one with adapters
    # or folded case.
    "encoder": 4,
    "head": 2,  # 2 may be an entity recogniser with branches
    "checkpoint": 2,  # 2 holds the default settings that its job started with
    "language guesser": 1,
    "language identifier": 1,
    # From 2 on, a linear model holds its feature templates. From 3 on, its weights are bytes, and
    # it may have a language, or word lists and rules for several. From 4 on, a vocabulary says
    # where every word is listed, a splitter's exceptions are hashed, and lemmas have counts.
    "token splitter": 4,
    "sentence splitter": 4,
    "table of multiword tokens": 3,
    "table of lemmas": 4,
    "window tagger": 3,
    "table of enhancements": 1,
    "tokenizer": 3,  # 2 has special cases; 3 has languages, and an expander for each
    "lemmatizer": 1,
    "rehearsal": 1,
    "record of training sentences": 1,
    "text cache": 1,
    "batch of a teacher's labels": 1,
    "experiment's job": 1,
}


@cache
def version_1() -> dict[str, Any]:
    """Return what files of version 1 left to the code: feature ``templates``, and ``defaults``."""
    return json.loads(Path(__file__).with_name("version_1.json").read_bytes())


def check_version(
    kind: str, version: int, path: Path | None = None, line: int | None = None
) -> None:
    """Refuse what a later release wrote. Every stored kind passes through here."""
    if version > (latest := VERSIONS.get(kind, 1)):
        raise InputError(
            f"this {kind} has format version {version}, and the installed spacy-lbag "
            f"reads up to version {latest}; upgrade spacy-lbag",
            path,
            line,
        )


def migrated(kind: str, version: int, description: dict[str, Any]) -> dict[str, Any]:
    """Return a stored description as the latest version of its kind would have it."""
    check_version(kind, version)
    if kind == "checkpoint" and version < 2:
        description["defaults"] = version_1()["defaults"]
    return description
