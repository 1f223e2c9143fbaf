"""From text to tokens with their languages and words, before there is a Doc."""

from typing import NamedTuple

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..lexical.identifier import Run
from ..lexical.special_cases import Cut
from .languages import languages_in_runs
from .multiwords import slice_surface, start_records

_NOUNS_WITH_CAPITALS = ("de", "lb")
_LINE_BREAKS = frozenset("\n\r\v\f\x85\u2028\u2029")


class CutText(NamedTuple):
    tokens: list[str]
    gaps: list[str]
    """The whitespace before each token, and after the last."""
    runs: list[Run]
    languages: list[str]
    """Of each token."""
    expansions: dict[int, list[str]]
    """The words of each multiword token, by its index."""
    special: dict[int, Cut]
    """Those of special cases, by their indices."""
    keeps_names: bool

    def slices(self, index: int) -> list[str]:
        """Return the Doc's tokens for a multiword token.

        One inside a name stays whole, as it does in any other language and in a pattern.
        """
        token, around = self.tokens[index], self.tokens[max(0, index - 1) : index + 2]
        is_inside = len(around) == 3 and around[0].istitle() and around[2][0].isupper()
        opens = token.istitle() and around[-1].istitle() and index + 1 < len(self.tokens)
        shows_names = self.keeps_names and self.languages[index] not in _NOUNS_WITH_CAPITALS
        if shows_names and token.isalpha() and (is_inside or opens):
            return [token]
        return slice_surface(token, self.expansions[index])

    def doc(self, vocab: Vocab) -> Doc:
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
