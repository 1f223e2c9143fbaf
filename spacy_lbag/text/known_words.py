"""What its words say of a very short text's language.

In `Tom fand Maria`, the n-grams of the names outweigh those of the verb. So a language gains for
each lower-case word that it knows.
"""

import re
from collections.abc import Sequence

import numpy as np

from .dictionaries import dictionary_of
from .vocabulary import Vocabulary

_WORD = re.compile(r"[^\W\d_]+")
_WORTH_OF_A_WORD = 2.0  # in nats
# If all counted, a language with a small vocabulary would lose every longer text.
_MOST_WORDS = 2
# In nats. A language that is further behind cannot become even a candidate.
_LARGEST_LEAD_TO_CLOSE = 7.0
# A dictionary takes time to unpack, so it is asked only in doubt, and for the likeliest languages.
_SURE, _DICTIONARIES_TO_ASK = 0.8, 3
_SHARE_WITHOUT_A_DICTIONARY = 0.5


def add_common_words(
    scores: np.ndarray, text: str, languages: Sequence[str], vocabulary: Vocabulary
) -> None:
    """Raise the ``(languages,)`` log-odds of those whose vocabulary has a text's words."""
    (close,) = (scores > scores.max() - _LARGEST_LEAD_TO_CLOSE).nonzero()
    if len(close) > 1 and (words := _lower_case_words(text)):
        is_known = vocabulary.are_ordinary(words, [languages[at] for at in close])
        scores[close] += _WORTH_OF_A_WORD * is_known.sum(0).clip(max=_MOST_WORDS)


def add_listed_words(
    scores: np.ndarray, text: str, languages: Sequence[str], vocabulary: Vocabulary
) -> None:
    """If the ``(languages,)`` log-odds leave doubt, let the dictionaries tell the best apart."""
    best_share = 1 / np.exp(scores - scores.max()).sum()
    if best_share >= _SURE or not (words := _lower_case_words(text)):
        return
    for at in np.argsort(-scores, kind="stable")[:_DICTIONARIES_TO_ASK]:
        if np.isfinite(scores[at]):
            scores[at] += _WORTH_OF_A_WORD * _count_listed(words, languages[at], vocabulary)


def _count_listed(words: Sequence[str], language: str, vocabulary: Vocabulary) -> float:
    is_common = vocabulary.are_ordinary(words, [language])[:, 0]
    rare = [word for word, is_known in zip(words, is_common, strict=True) if not is_known]
    common_count = len(words) - len(rare)
    if not rare:
        return common_count
    if (dictionary := dictionary_of(language)) is None:
        return common_count + _SHARE_WITHOUT_A_DICTIONARY * len(rare)
    return common_count + sum(bool(dictionary.listed(word)) for word in rare)


def _lower_case_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word.islower()]
