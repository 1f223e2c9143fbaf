"""The tokenizer: learned cuts or spaCy's rules, then the words of multiword tokens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.attrs import NORM, ORTH, intify_attrs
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
from ..lexical.special_cases import Cut, SpecialCases
from ..lexical.tokens import TokenSplitter
from ..lexical.treebank import shows_spacing
from .examples import reference_sentences
from .multiwords import mark_multiwords, slice_surface

_FORMAT_VERSION = 2  # 2 has special cases


class Tokenizer:
    """Cuts text as the training data was cut, if that shows its spacing, and else by rule.

    rules:
        spaCy's tokenizer.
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
        self.special_cases = SpecialCases()

    @property
    def uses_rules(self) -> bool:
        return not (self.learns_cuts and self.splitter.has_learned)

    def __call__(self, text: str) -> Doc:
        if self.uses_rules and not self.expander.readings:
            return self.rules(text)
        tokens, gaps, special = self._cut(text)
        expansions = self._expansions(tokens, special)
        texts = [gaps[0]] if gaps[0] else []
        spaces = [False] * len(texts)
        multiwords, norms = [], {}
        for index, token in enumerate(tokens):
            if index in expansions:
                *slices, token = slice_surface(token, expansions[index])
                multiwords.append((len(texts), len(texts) + len(slices) + 1, expansions[index]))
                texts += slices
                spaces += [False] * len(slices)
            elif index in special and special[index].norm:
                norms[len(texts)] = special[index].norm
            gap = gaps[index + 1]
            texts.append(token)
            spaces.append(gap[:1] == " ")
            # As in spaCy, any whitespace beyond one plain space is a token.
            if gap and gap != " ":
                texts.append(gap.removeprefix(" "))
                spaces.append(False)
        doc = Doc(self.vocab, words=texts, spaces=spaces)
        mark_multiwords(doc, multiwords)
        for place, norm in norms.items():
            doc[place].norm_ = norm
        return doc

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def add_special_case(self, string: str, substrings: Iterable[dict]) -> None:
        """As spaCy's: always cut this string into tokens with these ``ORTH`` and any ``NORM``."""
        self.rules.add_special_case(string, substrings := list(substrings))
        pieces = map(intify_attrs, substrings)
        self.special_cases.add(string, [(each[ORTH], each.get(NORM, "")) for each in pieces])

    def explain(self, text: str) -> list[tuple[str, str]]:
        """As spaCy's: return each token other than whitespace, after the reason for it."""
        tokens, _, special = self._cut(text)
        reasons = ["LEARNED"] * len(tokens)
        if self.uses_rules:
            by_rule = self.rules.explain(text)
            is_alike = [token for _, token in by_rule] == tokens
            reasons = [reason for reason, _ in by_rule] if is_alike else ["TOKEN"] * len(tokens)
        expansions, explained = self._expansions(tokens, special), []
        for index, (reason, token) in enumerate(zip(reasons, tokens, strict=True)):
            if index in expansions:
                slices = enumerate(slice_surface(token, expansions[index]), 1)
                explained += [(f"MULTIWORD-{number}", own) for number, own in slices]
            else:
                own = f"SPECIAL-{special[index].number}" if index in special else reason
                explained.append((own, token))
        return explained

    def _expansions(self, tokens: list[str], special: dict[int, Cut]) -> dict[int, list[str]]:
        found = self.expander.expansions(tokens)
        return {index: words for index, words in found.items() if index not in special}

    def cut(self, text: str) -> tuple[list[str], list[str]]:
        """Return the surface tokens, and the whitespace before each and after the last."""
        return self._cut(text)[:2]

    def _cut(self, text: str) -> tuple[list[str], list[str], dict[int, Cut]]:
        """The same, and the tokens of special cases by their indices."""
        if self.uses_rules:
            solid = [token for token in self.rules(text) if not token.is_space]
            starts, ends = [each.idx for each in solid], [each.idx + len(each) for each in solid]
        else:
            starts, ends = self.splitter.spans(text)
        special = {}
        if self.special_cases.cases:
            cuts = self.special_cases.apply(text, starts, ends)
            starts, ends = [each.start for each in cuts], [each.end for each in cuts]
            special = {index: each for index, each in enumerate(cuts) if each.number}
        tokens = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        gaps = zip([0, *ends], [*starts, len(text)], strict=True)
        return tokens, [text[start:end] for start, end in gaps], special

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
        cases = self.special_cases.cases
        return srsly.msgpack_dumps(
            {
                "version": _FORMAT_VERSION if cases else 1,
                "rules": self.rules.to_bytes(exclude=["vocab"]),
                "guesser": self.guesser.to_bytes(),
                "splitter": self.splitter.to_bytes(),
                "expander": self.expander.to_bytes(),
                **({"special_cases": [*cases.items()]} if cases else {}),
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
        self.special_cases = SpecialCases(dict(stored.get("special_cases", ())))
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
