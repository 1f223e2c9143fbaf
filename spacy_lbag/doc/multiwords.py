"""How multiword tokens sit on a Doc, and making a Doc from tokenised text.

A contraction (``zum`` = ``zu`` + ``dem``) is one token, whose record holds its syntactic words.
Clitics that are slices of the text (``do`` + ``n't``) are a token each.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..corpus.spelling import MAY_BE_HIDDEN
from ..text.characters import lowered
from ..text.exceptions import Cut
from ..text.hyphenation import unbroken
from ..text.language_rules import rules_of
from ..text.languages import LanguageSpan
from .languages import languages_in_runs
from .record_format import Record, RecordedWord
from .records import Records, read_records, write_records

_LINE_BREAKS = frozenset("\n\r\v\f\x85\u2028\u2029")
_ACCENTS_AND_HYPHENS = re.compile(r"[\u0300-\u036f\u2010\u2011\s-]")  # A line may break at one.
_BEFORE_A_HYPHEN = re.compile("(?<=\\w)(?=[\u2010\u2011-]\\w)")


def slice_surface(surface: str, forms: Sequence[str]) -> list[str]:
    """Return a slice of the surface for each word, or the whole of it if it is a contraction.

    A slice may differ from its word in case, accents and hyphens, as ``Dá`` does in ``Dámelo``.
    """
    return [*_slices(surface, tuple(forms))]


@lru_cache(10_000)
def _slices(surface: str, forms: tuple[str, ...]) -> tuple[str, ...]:
    slices = _spelt_slices(surface, forms) or _BEFORE_A_HYPHEN.split(
        surface, maxsplit=len(forms) - 1
    )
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
    decomposed = unicodedata.normalize("NFD", lowered(MAY_BE_HIDDEN.sub("", text)))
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
            elif "\n" in token.text:
                token.norm_ = unbroken(token.text)
    if by_token or any(languages):
        write_records(doc, Records(languages, by_token))


def multiwords_of(doc: Doc) -> list[tuple[int, int]]:
    """Return each multiword token as a range of tokens. A contraction's range has one token."""
    return sorted(
        (index, index + record.part[1])
        for index, record in read_records(doc).by_token.items()
        if record.words and record.part[0] == 1
    )


class TokenizedText(NamedTuple):
    """The tokenizer's analysis of a text, from which a Doc or plain sentences can be made."""

    tokens: list[str]
    gaps: list[str]
    """The whitespace before each token, and after the last."""
    runs: list[LanguageSpan]
    languages: list[str]
    """The language of each token."""
    expansions: dict[int, list[str]]
    """The words of each multiword token, and the one of each broken word, by its index."""
    special: dict[int, Cut]
    """The tokens that come from special cases, by their indices."""
    keeps_names: bool
    """Whether a multiword token inside a name stays one token."""

    def slices(self, index: int) -> list[str]:
        """Return the Doc's tokens for a multiword token.

        Inside a name it stays whole, as it would in a text of another language or in a pattern.
        """
        token, around = self.tokens[index], self.tokens[max(0, index - 1) : index + 2]
        is_inside = len(around) == 3 and around[0].istitle() and around[2][0].isupper()
        opens = token.istitle() and around[-1].istitle() and index + 1 < len(self.tokens)
        shows_names = self.keeps_names and not rules_of(self.languages[index]).capitalises_nouns
        if shows_names and token.isalpha() and (is_inside or opens):
            return [token]
        return slice_surface(token, self.expansions[index])

    def doc(self, vocab: Vocab) -> Doc:
        """Return the Doc, with its tokens' languages and syntactic words."""
        texts = [self.gaps[0]] if self.gaps[0] else []
        spaces = [False] * len(texts)
        multiwords, norms = [], {}
        for index, (token, gap) in enumerate(zip(self.tokens, self.gaps[1:], strict=True)):
            if index in self.expansions:
                *slices, token = self.slices(index)
                multiwords.append(
                    (len(texts), len(texts) + len(slices) + 1, self.expansions[index])
                )
                texts += slices
                spaces += [False] * len(slices)
            elif index in self.special and self.special[index].norm:
                norms[len(texts)] = self.special[index].norm
            texts.append(token)
            spaces.append(gap[:1] == " ")
            # As in spaCy, any whitespace beyond one plain space is a token.
            if gap and gap != " ":
                texts.append(gap.removeprefix(" "))
                spaces.append(False)
        doc = Doc(vocab, words=texts, spaces=spaces)
        start_records(doc, languages_in_runs(doc, self.runs), multiwords)
        for place, norm in norms.items():
            doc[place].norm_ = norm
        return doc


def has_line_break(whitespace: str) -> bool:
    return not _LINE_BREAKS.isdisjoint(whitespace)
