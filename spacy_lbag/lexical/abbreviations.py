"""Fixed lists of abbreviations, which sentencex collected for some 30 languages.

Trained pipelines depend on these lists, so ``abbreviations.json`` must never change.
"""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any


def is_listed(word: str, language: str) -> bool:
    """Say whether a word, or its part after any full stop or slash, is a known abbreviation."""
    listed, word = _list_of(language), word.lower()
    return word in listed or re.split(r"[./\s]", word)[-1] in listed


@cache
def _list_of(language: str) -> frozenset[str]:
    """A language without a list takes a related language's, or else the English one."""
    stored = _stored()
    entry = stored["lists"].get(stored["fallbacks"].get(language, language))
    if entry is None:
        return _list_of("en")
    return frozenset(entry["words"].split()) | (_list_of("en") if entry["english"] else frozenset())


@cache
def _stored() -> dict[str, Any]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())
