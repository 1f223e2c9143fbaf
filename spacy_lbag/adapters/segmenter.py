"""From raw text to sentences of syntactic words, as a pipeline would cut it, without Docs."""

from collections.abc import Iterator, Sequence

import numpy as np
import spacy

from ..corpus.sentence import Sentence, Token, Word
from ..lexical.sentences import SentenceSplitter
from .boundaries import ends_paragraph
from .tokenizer import Tokenizer, build_tokenizer


class Segmenter:
    def __init__(self, tokenizer: Tokenizer, splitter: SentenceSplitter | None = None) -> None:
        # A copy, or the rules would save every word that they meet with the pipeline.
        create = build_tokenizer(learn=tokenizer.learns_cuts)
        self.tokenizer = create(spacy.blank("xx")).from_bytes(tokenizer.to_bytes())
        self.splitter = splitter or SentenceSplitter()

    @classmethod
    def learned_from(cls, treebank: Sequence[Sentence], rules: str | None) -> "Segmenter":
        """``rules`` names the language whose rules serve where the treebank cannot teach."""
        segmenter = cls(build_tokenizer(rules)(spacy.blank("xx")))
        segmenter.tokenizer.learn(treebank)
        segmenter.splitter.learn(treebank)
        return segmenter

    def fingerprint(self) -> bytes:
        """Return bytes that are equal for segmenters that cut alike."""
        rules = self.tokenizer.rules
        patterns = rules.prefix_search, rules.suffix_search, rules.infix_finditer
        texts = [getattr(each, "__self__", None) and each.__self__.pattern for each in patterns]
        stated = repr((sorted(rules.rules or ()), texts)).encode() * self.tokenizer.uses_rules
        if cases := self.tokenizer.special_cases.cases:
            stated += repr(cases).encode()
        models = self.tokenizer.splitter, self.tokenizer.expander, self.splitter
        return stated + b"".join(model.to_bytes() for model in models)

    def sentences(self, text: str) -> Iterator[list[str]]:
        return map(self.expand, self._tokens(text))

    def expand(self, tokens: list[str]) -> list[str]:
        return self.tokenizer.expander.expand(tokens)

    def segment(self, text: str) -> Iterator[Sentence]:
        """Yield sentences that keep their multiword tokens, to be scored."""
        for tokens in self._tokens(text):
            sentence, expansions = Sentence([]), self.tokenizer.expander.expansions(tokens)
            for index, token in enumerate(tokens):
                first = len(sentence)
                sentence.words += map(Word, expansions.get(index, [token]))
                if index in expansions:
                    sentence.multiwords.append(Token(token, first, len(sentence)))
            yield sentence

    def _tokens(self, text: str) -> Iterator[list[str]]:
        tokens, gaps = self.tokenizer.cut(text)
        given = np.array([ends_paragraph(gap) for gap in gaps[:-1]], np.int64)
        is_start = self.splitter.starts(tokens, np.array(gaps[:-1], object) != "", given)
        starts = np.flatnonzero(is_start).tolist()
        return (tokens[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False))
