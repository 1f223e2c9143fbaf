"""The tokenizer: learned cuts or spaCy's rules, then the words of multiword tokens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokenizer import Tokenizer as RuleTokenizer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from ..corpus.sentence import Sentence
from ..errors import InputError
from ..lexical.languages import LanguageGuesser
from ..lexical.multiwords import Expander
from ..lexical.tokens import TokenSplitter
from ..lexical.treebank import shows_spacing
from .examples import reference_sentences
from .multiwords import mark_multiwords, slice_surface

_FORMAT_VERSION = 1


class Tokenizer:
    """Cuts text as the training data was cut, if that shows its spacing, and else by rule.

    rules:
        spaCy's tokenizer, to which special cases can be added as usual.
    learns_cuts:
        False keeps to the rules in any case. Multiword tokens are learned either way.
    """

    def __init__(self, rules: RuleTokenizer, learns_cuts: bool = True) -> None:
        self.rules = rules
        self.vocab = rules.vocab
        self.learns_cuts = learns_cuts
        self.guesser = LanguageGuesser()
        self.splitter = TokenSplitter()
        self.expander = Expander(self.guesser)

    @property
    def uses_rules(self) -> bool:
        return not (self.learns_cuts and self.splitter.has_learned)

    def __call__(self, text: str) -> Doc:
        if self.uses_rules and not self.expander.readings:
            return self.rules(text)
        tokens, gaps = self.cut(text)
        expansions = self.expander.expansions(tokens)
        texts = [gaps[0]] if gaps[0] else []
        spaces = [False] * len(texts)
        multiwords = []
        for index, token in enumerate(tokens):
            if index in expansions:
                *slices, token = slice_surface(token, expansions[index])
                multiwords.append((len(texts), len(texts) + len(slices) + 1, expansions[index]))
                texts += slices
                spaces += [False] * len(slices)
            gap = gaps[index + 1]
            texts.append(token)
            spaces.append(gap[:1] == " ")
            # As in spaCy, any whitespace beyond one plain space is a token.
            if gap and gap != " ":
                texts.append(gap.removeprefix(" "))
                spaces.append(False)
        doc = Doc(self.vocab, words=texts, spaces=spaces)
        mark_multiwords(doc, multiwords)
        return doc

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def cut(self, text: str) -> tuple[list[str], list[str]]:
        """Return the surface tokens, and the whitespace before each and after the last."""
        if self.uses_rules:
            solid = [token for token in self.rules(text) if not token.is_space]
            starts, ends = [each.idx for each in solid], [each.idx + len(each) for each in solid]
        else:
            starts, ends = self.splitter.spans(text)
        tokens = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        gaps = zip([0, *ends], [*starts, len(text)], strict=True)
        return tokens, [text[start:end] for start, end in gaps]

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self.learn(reference_sentences(get_examples()))

    def learn(self, sentences: Sequence[Sentence]) -> None:
        self.guesser.learn(sentences)
        self.splitter = TokenSplitter(self.guesser)
        if self.learns_cuts and shows_spacing(sentences):
            self.splitter.learn(sentences)
        self.expander.learn(sentences)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return Scorer.score_tokenization(examples)

    def to_bytes(self, **_: Any) -> bytes:
        return srsly.msgpack_dumps(
            {
                "version": _FORMAT_VERSION,
                "rules": self.rules.to_bytes(exclude=["vocab"]),
                "guesser": self.guesser.to_bytes(),
                "splitter": self.splitter.to_bytes(),
                "expander": self.expander.to_bytes(),
            }
        )

    def from_bytes(self, content: bytes, **_: Any) -> "Tokenizer":
        stored = srsly.msgpack_loads(content)
        if stored["version"] > _FORMAT_VERSION:
            raise InputError("the tokenizer was saved by a newer spacy-lbag; upgrade it")
        self.rules.from_bytes(stored["rules"], exclude=["vocab"])
        if "guesser" in stored:
            self.guesser.from_bytes(stored["guesser"])
        self.splitter = TokenSplitter(self.guesser)
        self.splitter.from_bytes(stored["splitter"])
        self.expander.from_bytes(stored["expander"])
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, **_: Any) -> "Tokenizer":
        return self.from_bytes(Path(path).read_bytes())


def has_rules(code: str) -> bool:
    """Say whether spaCy knows a language by this code."""
    try:
        return issubclass(spacy.util.get_lang_class(code), Language)
    except (ImportError, AttributeError, ValueError):
        return False


def build_tokenizer(
    rules: str | None = None, learn: bool = True
) -> Callable[[Language], Tokenizer]:
    """``rules`` names the language whose rules to use, if not the pipeline's own.

    With ``learn``, they serve only where the training data does not show its spacing.
    """

    def create(nlp: Language) -> Tokenizer:
        if rules is not None and not has_rules(rules):
            raise InputError(f"spaCy has no tokenizer rules for {rules!r}")
        defaults = (spacy.util.get_lang_class(rules) if rules else nlp).Defaults
        tokenizer = RuleTokenizer(
            nlp.vocab,
            rules=defaults.tokenizer_exceptions,
            prefix_search=compile_prefix_regex(defaults.prefixes).search
            if defaults.prefixes
            else None,
            suffix_search=compile_suffix_regex(defaults.suffixes).search
            if defaults.suffixes
            else None,
            infix_finditer=compile_infix_regex(defaults.infixes).finditer
            if defaults.infixes
            else None,
            token_match=defaults.token_match,
            url_match=defaults.url_match,
        )
        return Tokenizer(tokenizer, learn)

    return create
