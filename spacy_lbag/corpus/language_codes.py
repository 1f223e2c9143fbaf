"""The codes that name languages, and which one a file's name has."""

import re
from pathlib import Path

from ..errors import InputError

LANGUAGE_KEY = "lang"
"""The comment of a CoNLL-U sentence that names its language."""

_CODE = re.compile(r"[a-z]{2,3}(?=[_.-])")
_PARTS = "train", "dev", "test"
# Most of these are ISO codes too, of languages that few files are in.
_ORDINARY_WORD = re.compile(
    "add|all|aug|big|bio|dep|dev|doc|end|few|fix|iob|low|mix|my|ner|new|non|old|one|our|out|pos"
    "|pre|raw|run|sec|set|sub|tag|tmp|top|two|txt|ud|val|web|wsj"
)


def is_code(text: str) -> bool:
    return re.fullmatch("[a-z]{2,3}", text) is not None


def checked_code(code: str) -> str:
    if not isinstance(code, str) or not is_code(code):
        raise InputError(
            f"a language is named by its ISO 639 code, such as fi or sme, not {code!r}"
        )
    return code


def language_of_file(path: Path) -> str | None:
    """Return the code that starts ``it_isdt.conllu``, or the folder of ``it_isdt/train.conllu``."""
    is_part = path.name.partition(".")[0] in _PARTS
    name = path.parent.name if is_part else path.name
    if (code := _CODE.match(f"{name}." if is_part and len(name) == 2 else name)) is None:
        return None
    return code[0] if not _ORDINARY_WORD.fullmatch(code[0]) or "-ud-" in name else None
