"""The format version of each kind of stored file, and the migrations from earlier versions."""

import json
import zlib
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
    "token splitter": 5,  # 5 may have a dictionary, and joins words that a line's end has broken
    "sentence splitter": 5,  # 5 sees the style and the stretches around a token
    "table of multiword tokens": 4,  # 4 names its rules, and may know how raw text uses words
    "table of lemmas": 5,  # 5 prefers the lemma that a dictionary lists
    "window tagger": 3,
    "table of enhancements": 1,
    "tokenizer": 3,  # 2 has special cases; 3 has languages, and an expander for each
    "lemmatizer": 1,
    "rehearsal": 1,
    "record of training sentences": 1,
    "text cache": 1,
    "batch of a teacher's labels": 1,
    "experiment's job": 1,
    "ledger of results": 1,
}

IS_VERSION_1 = "is_version_1"
"""The key that marks the migrated description of a linear model of format version 1."""

_SPLITTERS = "token splitter", "sentence splitter"
_LINEAR_MODELS = *_SPLITTERS, "table of multiword tokens", "table of lemmas", "window tagger"


@cache
def version_1() -> dict[str, Any]:
    """Return what files of version 1 left to the code: feature ``templates``, and ``defaults``."""
    return json.loads(Path(__file__).with_name("version_1.json").read_bytes())


def check_version(
    kind: str, version: int, path: Path | None = None, line: int | None = None
) -> None:
    """Refuse a file that a later release wrote. Every stored kind passes through here."""
    if version > (latest := VERSIONS.get(kind, 1)):
        raise InputError(
            f"this {kind} has format version {version}, and the installed spacy-lbag "
            f"reads up to version {latest}; upgrade spacy-lbag",
            path,
            line,
        )


def migrated(kind: str, version: int, description: dict[str, Any]) -> dict[str, Any]:
    """Return a stored description as the latest version of its kind would have it.

    The behaviour of old text models, which no description can express, is in ``text/legacy.py``.
    """
    check_version(kind, version)
    if kind in _LINEAR_MODELS and "templates" not in description:
        description |= {"templates": version_1()["templates"][kind], IS_VERSION_1: True}
    if kind in _SPLITTERS and "vocabulary_tags" in description:
        # Up to version 3, the Armenian models were trained as if every word were listed.
        description.setdefault("all_listed", ["hy", "hyw"])
    if kind == "checkpoint" and version < 2:
        description["defaults"] = version_1()["defaults"]
    elif kind == "language identifier":
        # The first identifiers had no priors of their own, and no help from a vocabulary.
        description.setdefault("has_phrase_rules", "priors" in description)
        description.setdefault("priors", {"en": 2.0})
    elif kind == "token splitter":
        description.setdefault("joins_broken_words", False)
    elif kind == "sentence splitter":
        description.setdefault("has_number_rules", version >= 5)
        _migrate_sentence_splitter(description)
    elif kind == "table of multiword tokens":
        description = {"language": "", "homes": {}} | description
        description.setdefault("asks_dictionary", version >= 4)
        rules = {"es": ["spanish"], "pt": ["portuguese"]}
        description.setdefault("clitics", rules.get(description["language"], []))
    elif kind == "table of lemmas":
        _migrate_lemma_table(description)
    elif kind == "tokenizer":
        _migrate_tokenizer(description)
    return description


def _migrate_sentence_splitter(description: dict[str, Any]) -> None:
    description.setdefault("languages", [])
    exceptions = description.setdefault("exceptions", [])
    if isinstance(exceptions, dict):  # Up to version 3, the tokens were stored and not their hash.
        description["exceptions"] = [
            (zlib.crc32(tokens.encode("utf-8", "surrogatepass")), is_start)
            for tokens, is_start in exceptions.items()
        ]


def _migrate_lemma_table(description: dict[str, Any]) -> None:
    description.setdefault("language", "")
    description.setdefault("edits_of_tag", {})
    description.setdefault("prefers_listed", False)
    if isinstance(rows := description.get("lemmas"), list):  # of a form, three tags and a lemma
        description["lemmas"] = {"\t".join(row[:4]): row[4] for row in rows}


def _migrate_tokenizer(description: dict[str, Any]) -> None:
    if "expander" in description:  # Up to version 2, one expander served all languages.
        description["expanders"] = {"": description.pop("expander")}
    for key in "guesser", "identifier", "lang", "configured_lang":
        description.setdefault(key, None)
