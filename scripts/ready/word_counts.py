"""Dictionaries for the languages whose spaces do not show their words."""

from collections import Counter
from collections.abc import Callable
from importlib import resources

_LONGEST_WORD = 4  # Longer entries are phrases.


def _jieba() -> Counter[str]:
    """Return jieba's Chinese words, and the same in traditional characters, by OpenCC."""
    from opencc import OpenCC

    rows = map(
        str.split, resources.files("jieba").joinpath("dict.txt").read_text("utf-8").split("\n")
    )
    counts = Counter({row[0]: int(row[1]) for row in rows if row and len(row[0]) <= _LONGEST_WORD})
    simplified = [*counts]
    traditional = OpenCC("s2tw").convert("\n".join(simplified)).split("\n")
    pairs = [*zip(traditional, simplified, strict=True), *zip(simplified, simplified, strict=True)]
    return Counter({spelling: counts[word] for spelling, word in pairs})


DICTIONARIES: dict[str, Callable[[], Counter[str]]] = {"jieba": _jieba}
"""What a language of a plan may name as its ``dictionary``."""
