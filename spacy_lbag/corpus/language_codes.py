"""The ISO 639 codes that name languages."""

import re
from collections.abc import Collection
from pathlib import Path

from ..errors import InputError

LANGUAGE_KEY = "lang"
"""The comment of a CoNLL-U sentence that names its language."""

_CODE = re.compile(r"[a-z]{2,3}(?=[_.-])")
_PARTS = "train", "dev", "test"
_SAME_LANGUAGE = 1  # the distance in CLDR between `no` and `nb`; other pairs are further apart


def is_code(text: str) -> bool:
    return re.fullmatch("[a-z]{2,3}", text) is not None


def checked_code(code: str) -> str:
    """Return a language code, or raise if it does not have the shape of one."""
    if not isinstance(code, str) or not is_code(code):
        raise InputError(
            f"a language is named by its ISO 639 code, such as fi or sme, not {code!r}"
        )
    return code


def matching_code(code: str, known: Collection[str]) -> str | None:
    """Return the known code for the same language: ``de`` for ``deu``, and ``nb`` for ``no``."""
    if code in known:
        return code
    import langcodes

    return langcodes.closest_supported_match(code, sorted(filter(is_code, known)), _SAME_LANGUAGE)


def code_in_name(path: Path) -> str | None:
    """Return any ISO code that starts a name, as in ``it_isdt.conllu`` or ``it_isdt/train.conllu``.

    It need not be the file's language: ``bob`` is a code too.
    """
    import langcodes

    is_part = path.name.partition(".")[0] in _PARTS
    name = path.parent.name if is_part else path.name
    code = _CODE.match(f"{name}." if is_part and len(name) == 2 else name)
    return code[0] if code and langcodes.tag_is_valid(code[0]) else None
