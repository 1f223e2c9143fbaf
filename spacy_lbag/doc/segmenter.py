"""Splitting raw text into sentences of syntactic words as a pipeline would, but without Docs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

import numpy as np
import spacy

from ..corpus.sentence import Sentence, Token, Word
from ..text.hyphenation import unbroken
from ..text.sentences import SentenceSplitter
from .boundaries import ends_paragraph
from .multiwords import TokenizedText, has_line_break
from .tokenizer import Tokenizer, build_tokenizer


class Segmenter:
    """A tokenizer and a sentence splitter, for text that need not become Docs."""

    def __init__(self, tokenizer: Tokenizer, splitter: SentenceSplitter | None = None) -> None:
        # The tokenizer is copied, or every word that it meets would be saved with the pipeline.
        create = build_tokenizer(learn=tokenizer.learns_cuts)
        self.tokenizer = create(spacy.blank("xx")).from_bytes(tokenizer.to_bytes())
        self.splitter = splitter or SentenceSplitter()

    @classmethod
    def learned_from(cls, treebank: Sequence[Sentence], rules: str | None) -> "Segmenter":
        """Train a segmenter. ``rules`` is the language to follow if the treebank cannot teach."""
        segmenter = cls(build_tokenizer(rules)(spacy.blank("xx")))
        segmenter.tokenizer.learn(treebank)
        segmenter.splitter.learn(treebank, vocabulary=segmenter.tokenizer.splitter.vocabulary)
        return segmenter

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for segmenters that split text alike."""
        rules = self.tokenizer.rules
        patterns = rules.prefix_search, rules.suffix_search, rules.infix_finditer
        texts = [
            getattr(search, "__self__", None) and search.__self__.pattern for search in patterns
        ]
        stated = b""
        if self.tokenizer.uses_rules:
            stated += repr((sorted(rules.rules or ()), texts)).encode()
        if cases := self.tokenizer.special_cases.cases:
            stated += repr(cases).encode()
        models = [self.tokenizer.splitter.to_bytes(), *self.tokenizer.expanders.stored().values()]
        return stated + b"".join([*models, self.splitter.to_bytes()])

    def sentences(self, text: str) -> Iterator[list[str]]:
        """Yield the forms of each sentence's syntactic words."""
        tokenized = self.tokenizer.analyse(text)
        for indices in self.ranges(tokenized):
            yield [
                form
                for at in indices
                for form in tokenized.expansions.get(at) or [tokenized.tokens[at]]
            ]

    def expand(self, tokens: list[str]) -> list[str]:
        """Replace the multiword tokens of one sentence by their words."""
        tokenizer = self.tokenizer
        if tokenizer.lang or len(tokenizer.expanders.languages) == 1:
            return tokenizer.expander.expand(tokens)
        runs = tokenizer.identifier.runs(" ".join(tokens), [0], tokenizer.splitter.vocabulary)
        return tokenizer.expanders[runs[0].language if runs else ""].expand(tokens)

    def segment(self, text: str) -> Iterator[Sentence]:
        """Yield sentences that keep their multiword tokens, to be scored."""
        tokenized = self.tokenizer.analyse(text)
        for indices in self.ranges(tokenized):
            sentence = Sentence([], language=tokenized.languages[indices.start])
            for index in indices:
                first, token = len(sentence), tokenized.tokens[index]
                sentence.words += map(Word, tokenized.expansions.get(index, [token]))
                if len(sentence) > first + 1:
                    sentence.multiwords.append(Token(unbroken(token), first, len(sentence)))
            yield sentence

    def ranges(self, tokenized: TokenizedText) -> Iterator[range]:
        """Yield the numbers of each sentence's tokens."""
        gaps = tokenized.gaps[:-1]
        given = np.array([*map(ends_paragraph, gaps)], np.int64)
        spaces, breaks = (np.array([*map(test, gaps)], bool) for test in (bool, has_line_break))
        is_start = self.splitter.starts(
            tokenized.tokens, spaces, given, breaks, tokenized.languages
        )
        return starmap(range, pairwise([*np.flatnonzero(is_start).tolist(), len(gaps)]))
