"""The text beside a treebank that teaches languages, abbreviations and boundaries."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..corpus.sentence import Sentence, by_language

Lines = Mapping[str, Sequence[str]]
"""By language."""

_BEFORE_CLOSER = re.compile(r" (?=[.,;:!?…)\]»”।]+(?: |$))|(?<=[(\[«„¿¡]) ")
_DENSE = "[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"  # Thai, Lao, Chinese and Japanese
_IN_DENSE_SCRIPT = re.compile(f" (?={_DENSE})|(?<={_DENSE}) ")


@dataclass(frozen=True)
class Lessons:
    tokenised: Sequence[Sentence] = ()
    """Sentences whose spacing is unknown, and whose tokens may follow other conventions."""
    sentences: Lines = field(default_factory=dict)
    paragraphs: Lines = field(default_factory=dict)

    def sentence_lines(self) -> dict[str, list[str]]:
        lines = {language: [*own] for language, own in self.sentences.items()}
        for language, own in by_language(self.tokenised).items():
            lines.setdefault(language, []).extend(map(_likely_text, own))
        return lines

    def texts(self, treebank: Sequence[Sentence], most_characters: int) -> dict[str, list[str]]:
        """Return all the text as it was written, but only so much of each source."""
        own = {name: [each.text for each in own] for name, own in by_language(treebank).items()}
        texts: dict[str, list[str]] = {}
        for source in own, self.sentences, self.paragraphs:
            for language, lines in source.items():
                texts.setdefault(language, []).extend(_spread(lines, most_characters))
        return texts


def first_lines(lines: Iterable[str], characters: int) -> list[str]:
    """Return as many as it takes to have so many characters."""
    taken = []
    for line in lines:
        taken.append(line)
        if (characters := characters - len(line)) <= 0:
            break
    return taken


def _spread(lines: Sequence[str], characters: int) -> list[str]:
    """Return about so many characters, from all parts."""
    stride = 1 + sum(map(len, lines)) // characters
    return first_lines(
        (line for first in range(stride) for line in lines[first::stride]), characters
    )


def _likely_text(sentence: Sentence) -> str:
    return _IN_DENSE_SCRIPT.sub("", _BEFORE_CLOSER.sub("", sentence.text))
