"""spaCy's rule tokenizer, followed by the multiword tokens that a treebank shows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language
from spacy.tokenizer import Tokenizer as RuleTokenizer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from ..corpus.sentence import Sentence
from ..errors import InputError
from .examples import reference_sentences
from .layout import WordLayout
from .multiwords import mark_multiwords, slice_surface

_FORMAT_VERSION = 1


class Tokenizer:
    """Splits text by rule, then expands the multiword tokens seen in training.

    rules:
        spaCy's tokenizer, to which special cases can be added as usual.
    expansions:
        The words of each lower-cased surface.
    """

    def __init__(self, rules: RuleTokenizer) -> None:
        self.rules = rules
        self.vocab = rules.vocab
        self.expansions: dict[str, list[str]] = {}

    def __call__(self, text: str) -> Doc:
        doc = self.rules(text)
        if not self.expansions:
            return doc
        texts: list[str] = []
        spaces: list[bool] = []
        multiwords = []
        for token in doc:
            slices = [token.text]
            if len(forms := self._words(token.text)) > 1:
                slices = slice_surface(token.text, forms)
                multiwords.append((len(texts), len(texts) + len(slices), forms))
            texts += slices
            spaces += [False] * (len(slices) - 1) + [bool(token.whitespace_)]
        if multiwords:
            doc = Doc(self.vocab, words=texts, spaces=spaces)
            mark_multiwords(doc, multiwords)
        return doc

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def sentences(self, text: str) -> list[list[str]]:
        """Cut running text into sentences of syntactic words."""
        return WordLayout(self(text)).sentences()

    def expand(self, tokens: list[str]) -> list[str]:
        """Replace multiword tokens by their words."""
        if not self.expansions:
            return tokens
        return [form for token in tokens for form in self._words(token)]

    def _words(self, surface: str) -> list[str]:
        forms = self.expansions.get(_key(surface))
        if forms is None:
            return [surface]
        if surface.isupper() and len(surface) > 1:
            return [form.upper() for form in forms]
        return [forms[0].capitalize(), *forms[1:]] if surface[0].isupper() else forms

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self.learn(reference_sentences(get_examples()))

    def learn(self, sentences: Iterable[Sentence]) -> None:
        """Keep each surface's commonest reading, where that has several words."""
        readings: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for sentence in sentences:
            forms = [form.lower() for form in sentence.forms]
            for token in sentence.tokens():
                readings[_key(token.form)][tuple(forms[token.start : token.end])] += 1
        commonest = {surface: counts.most_common(1)[0][0] for surface, counts in readings.items()}
        self.expansions = {
            surface: list(forms) for surface, forms in commonest.items() if len(forms) > 1
        }

    def to_bytes(self, **_: Any) -> bytes:
        rules = self.rules.to_bytes(exclude=["vocab"])
        return srsly.msgpack_dumps(
            {"version": _FORMAT_VERSION, "rules": rules, "expansions": self.expansions}
        )

    def from_bytes(self, content: bytes, **_: Any) -> "Tokenizer":
        stored = srsly.msgpack_loads(content)
        if stored["version"] > _FORMAT_VERSION:
            raise InputError("the tokenizer was saved by a newer spacy-lbag; upgrade it")
        self.rules.from_bytes(stored["rules"], exclude=["vocab"])
        self.expansions = stored["expansions"]
        return self

    def to_disk(self, path: str | Path, **_: Any) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, **_: Any) -> "Tokenizer":
        return self.from_bytes(Path(path).read_bytes())


def _key(surface: str) -> str:
    return surface.lower().replace("\u2019", "'")


def has_rules(code: str) -> bool:
    """Say whether spaCy knows a language by this code."""
    try:
        return issubclass(spacy.util.get_lang_class(code), Language)
    except (ImportError, AttributeError, ValueError):
        return False


def build_tokenizer(rules: str | None = None) -> Callable[[Language], Tokenizer]:
    """``rules`` names the language whose rules to use, if not the pipeline's own."""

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
        return Tokenizer(tokenizer)

    return create
