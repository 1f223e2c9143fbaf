"""What the linear models learn from: a treebank's running text, and further raw text."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..corpus.sentence import Sentence, by_language

# More than this adds time and memory, and next to nothing to a linear model.
_MOST_TOKENS = 600_000
Lines = Mapping[str, Sequence[str]]
"""The lines of each language."""

_BEFORE_CLOSER = re.compile(r" (?=[.,;:!?…)\]»”।]+(?: |$))|(?<=[(\[«„¿¡]) ")
_DENSE = "[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"  # Thai, Lao, Chinese and Japanese
_IN_DENSE_SCRIPT = re.compile(f" (?={_DENSE})|(?<={_DENSE}) ")


class RunningText(NamedTuple):
    """The tokens of several sentences in a row."""

    forms: list[str]
    spaces: list[bool]  # after each token
    sentence_starts: list[int]


def shows_spacing(sentences: Sequence[Sentence]) -> bool:
    """Say whether the file told which tokens have no space between them. Many formats cannot."""
    attached = sum(
        any(not sentence.words[token.end - 1].space_after for token in sentence.tokens())
        for sentence in sentences
    )
    return 20 * attached > len(sentences)


def commonest_tags(sentences: Sequence[Sentence], key: Callable[[str], str]) -> dict[str, str]:
    """Return each word's commonest UPOS, with the commonest words first.

    Words seen once are left out, since in training they must look as unknown as new ones will.
    """
    pairs = Counter((word.form, word.upos) for sentence in sentences for word in sentence.words)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (form, tag), count in pairs.items():
        if tag:
            counts[key(form)][tag] += count
    ranked = sorted(counts.items(), key=lambda item: -item[1].total())
    return {form: tags.most_common(1)[0][0] for form, tags in ranked if tags.total() > 1}


def running_text(sentences: Sequence[Sentence]) -> RunningText:
    """Return the surface tokens of the sentences in a row, or of an even sample of them."""
    chance = random.Random(0)
    text = RunningText([], [], [])
    for sentence in sentences[:: 1 + sum(map(len, sentences)) // _MOST_TOKENS]:
        tokens = list(sentence.tokens())
        spaces = [sentence.words[token.end - 1].space_after for token in tokens]
        # A script without spaces may have one after a full stop or none, whatever the file says.
        if 2 * sum(spaces[:-1]) < len(spaces) - 2 and not tokens[-1].form.isalpha():
            spaces[-1] = chance.random() < 0.5
        text.sentence_starts.append(len(text.forms))
        text.forms.extend(token.form for token in tokens)
        text.spaces.extend(spaces)
    return text


@dataclass(frozen=True)
class AuxiliaryText:
    """Text beside the treebank: tokenized sentences, and raw lines of sentences or paragraphs."""

    tokenised: Sequence[Sentence] = ()
    """Sentences whose spacing is unknown, and whose tokens may follow other conventions."""
    sentences: Lines = field(default_factory=dict)
    paragraphs: Lines = field(default_factory=dict)
    word_counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For a language without spaces, a dictionary's words with how often each occurs."""

    def sentence_lines(self) -> dict[str, list[str]]:
        """Return each language's sentences as text, with likely spacing for tokenized ones."""
        lines = {language: [*texts] for language, texts in self.sentences.items()}
        for language, sentences in by_language(self.tokenised).items():
            lines.setdefault(language, []).extend(map(_likely_text, sentences))
        return lines

    def texts(
        self, treebank: Sequence[Sentence], most_characters: int, most_of_sentences: int = 0
    ) -> dict[str, list[str]]:
        """Return all the text as it was written, but only so much of each source.

        ``most_of_sentences`` is another limit for the raw sentences.
        """
        annotated = {
            language: [sentence.text for sentence in sentences]
            for language, sentences in by_language(treebank).items()
        }
        texts: dict[str, list[str]] = {}
        limits = most_characters, most_of_sentences or most_characters, most_characters
        for source, limit in zip((annotated, self.sentences, self.paragraphs), limits, strict=True):
            for language, lines in source.items():
                texts.setdefault(language, []).extend(_spread(lines, limit))
        return texts


def first_lines(lines: Iterable[str], characters: int) -> list[str]:
    """Return the first lines that together have at least so many characters."""
    taken = []
    for line in lines:
        taken.append(line)
        if (characters := characters - len(line)) <= 0:
            break
    return taken


def _spread(lines: Sequence[str], characters: int) -> list[str]:
    """Return lines of about so many characters in all, from all parts of the text."""
    stride = 1 + sum(map(len, lines)) // characters
    return first_lines(
        (line for first in range(stride) for line in lines[first::stride]), characters
    )


def _likely_text(sentence: Sentence) -> str:
    return _IN_DENSE_SCRIPT.sub("", _BEFORE_CLOSER.sub("", sentence.text))
