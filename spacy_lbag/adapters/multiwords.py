"""How a multiword token sits on a Doc.

A contraction (``zum`` = ``zu`` + ``dem``) is one token, whose record holds its syntactic words.
Clitics that are slices of the text (``do`` + ``n't``) are a token each.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from spacy.tokens import Doc

from ..corpus.spelling import INVISIBLE
from ..lexical.characters import lowered
from .record_format import Record, RecordedWord
from .records import Records, read_records, write_records

_ACCENTS_AND_HYPHENS = re.compile("[\u0300-\u036f\u2010\u2011-]")
_BEFORE_A_HYPHEN = re.compile("(?<=\\w)(?=[\u2010\u2011-]\\w)")


def slice_surface(surface: str, forms: Sequence[str]) -> list[str]:
    """Return a slice of the surface for each word, or the whole of it if it is a contraction.

    A slice may differ from its word in case, accents and hyphens, as ``Dá`` does in ``Dámelo``.
    """
    return [*_slices(surface, tuple(forms))]


@lru_cache(10_000)
def _slices(surface: str, forms: tuple[str, ...]) -> tuple[str, ...]:
    slices = _spelt_slices(surface, forms) or _BEFORE_A_HYPHEN.split(surface)
    if len(slices) != len(forms):
        return (surface,)
    # The `a` of Portuguese `ao` has fused with its article, while the `I` of `I'm` is set off.
    is_fused = len(slices[0]) == 1 and surface[:2].isalpha() and surface.lower() != surface.upper()
    return (surface,) if is_fused else tuple(slices)


def _spelt_slices(surface: str, forms: Sequence[str]) -> list[str]:
    """Return the slices that spell the forms, or none. A hyphen goes with the word after it."""
    letters, spellings = [*map(_letters, surface)], [*map(_letters, forms)]
    if "".join(letters) != "".join(spellings) or not all(spellings):
        return []
    counts, edges = [*accumulate(map(len, letters), initial=0)], [0]
    for count in accumulate(map(len, spellings[:-1])):
        if count not in counts:
            return []
        edge = counts.index(count)
        while unicodedata.combining(surface[edge]):
            edge += 1
        edges.append(edge)
    return [surface[start:end] for start, end in pairwise([*edges, len(surface)])]


def _letters(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", lowered(INVISIBLE.sub("", text)))
    return _ACCENTS_AND_HYPHENS.sub("", decomposed)


def start_records(
    doc: Doc, languages: list[str], multiwords: Iterable[tuple[int, int, Sequence[str]]]
) -> None:
    """Give the tokens their languages, and each run of tokens ``start:end`` its words' forms.

    The last token of a run takes all the forms that are left.
    """
    by_token = {}
    for start, end, forms in multiwords:
        for offset, token in enumerate(doc[start:end]):
            token_forms = forms[offset : offset + 1] if token.i < end - 1 else forms[offset:]
            words = tuple(map(RecordedWord, token_forms))
            by_token[token.i] = Record(words, part=(offset + 1, end - start))
            if len(words) == 1 and words[0].form != token.text:
                token.norm_ = words[0].form
    if by_token or any(languages):
        write_records(doc, Records(languages, by_token))


def multiwords_of(doc: Doc) -> list[tuple[int, int]]:
    """Return the runs of tokens that are multiword tokens. That of a contraction has one."""
    return sorted(
        (index, index + record.part[1])
        for index, record in read_records(doc).by_token.items()
        if record.words and record.part[0] == 1
    )
