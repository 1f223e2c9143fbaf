"""The tokenizer: learned cuts or spaCy's rules, then the words of multiword tokens."""

import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import srsly
from spacy.attrs import NORM, ORTH, intify_attrs
from spacy.language import Language
from spacy.scorer import Scorer
from spacy.tokenizer import Tokenizer as RuleTokenizer
from spacy.tokens import Doc
from spacy.training import Example

from ..corpus.language_codes import checked_code, matching_code
from ..corpus.sentence import Sentence, by_language
from ..errors import InputError
from ..storage.checksums import read_part, seal, unsealing
from ..storage.versions import check_version
from ..text.caching import ByLanguage
from ..text.exceptions import Cut, SpecialCases
from ..text.languages import LanguageIdentifier, LanguageSpan
from ..text.legacy import LanguageGuesser
from ..text.multiwords import Expander
from ..text.token_rules import teaches_cuts
from ..text.tokens import TokenSplitter
from ..text.training_text import AuxiliaryText
from ..text.vocabulary import Vocabulary
from .examples import reference_sentences
from .languages import (
    abbreviations_of,
    follow_language,
    languages_in_runs,
    rule_tokenizer,
    set_token_languages,
    spacy_language,
    token_languages,
)
from .multiwords import TokenizedText
from .packages import declare_plugin, follow_link

# Most phrases that tell no language are names, and patterns for English text.
_LANGUAGE_OF_PHRASES = "en"
_CHARACTERS_FOR_WORDS, _CHARACTERS_FOR_LANGUAGES = 1_500_000, 300_000  # of each source


class Tokenizer:
    """Cuts text as the training data was cut, if that shows its spacing, and else by rule.

    rules:
        spaCy's tokenizer.
    learns_cuts:
        False keeps to the rules in any case. Multiword tokens are learned either way.
    identifier:
        Its ``names`` are the languages that it has learned.
    """

    def __init__(self, rules: RuleTokenizer, learns_cuts: bool = True) -> None:
        self.rules = rules
        self.vocab = rules.vocab
        self.learns_cuts = learns_cuts
        self.guesser = LanguageGuesser()  # only in one that was saved before version 3
        self.identifier = LanguageIdentifier()
        self.splitter = TokenSplitter()
        self.expanders = ByLanguage(Expander)
        self.special_cases = SpecialCases()
        self._lang: str | None = None
        self.configured_lang: str | None = None

    @property
    def uses_rules(self) -> bool:
        return not (self.learns_cuts and self.splitter.has_learned)

    @property
    def expander(self) -> Expander:
        """That of its fixed or only language."""
        return self.expanders[self._lang or ""]

    @property
    def lang(self) -> str | None:
        """The language of every text. With None, each sentence's is guessed."""
        return self._lang

    @lang.setter
    def lang(self, code: str | None) -> None:
        if code != self._lang:
            self._lang = code and self.known_as(code)
            follow_language(self.vocab, self._lang or self.vocab.lang)

    def code_for(self, code: str) -> str:
        """Return the code that it has for a language: `fi` for `fin`, and `nb` for `no`."""
        return matching_code(checked_code(code), self.identifier.names) or code

    def known_as(self, code: str) -> str:
        """The same, with a warning if it has learned nothing of the language."""
        if (names := self.identifier.names) and (code := self.code_for(code)) not in names:
            message = f"the pipeline has learned no text in {code!r}, only in {', '.join(names)}"
            warnings.warn(message, stacklevel=3)
        return checked_code(code)

    def __call__(self, text: str, lang: str | None = None) -> Doc:
        """``lang`` fixes this text's language."""
        lang = self.known_as(lang) if lang else self._lang
        if self.uses_rules and len(self.expanders.languages) == 1 and not self.expander.readings:
            doc = self.rules(text)
            set_token_languages(doc, languages_in_runs(doc, self._runs(text, lang)))
            return doc
        return self.analyse(text, lang).doc(self.vocab)

    def languages_of(self, doc: Doc) -> list[str]:
        """Return each token's language. Tokens that were made elsewhere get theirs now."""
        languages = token_languages(doc)
        if not (unknown := set(languages).difference(self.identifier.names)):
            return languages
        if "" in unknown and (self._lang or self.identifier.names):
            languages = self._completed(doc, languages)
        codes = {code: self.code_for(code) for code in unknown if code}
        set_token_languages(doc, languages := [codes.get(code, code) for code in languages])
        return languages

    def _completed(self, doc: Doc, languages: list[str]) -> list[str]:
        """Guess the languages of each stretch of tokens without one, by its sentences."""
        is_split = doc.has_annotation("SENT_START", require_complete=True)
        completed: list[str] = []
        for language, group in groupby(languages):
            span = doc[len(completed) : len(completed) + len([*group])]
            if language:
                completed += [language] * len(span)
                continue
            offsets = [token.idx - span.start_char for token in span]
            starts = [0, *(offsets[at] for at in range(1, len(span)) if span[at].is_sent_start)]
            runs = self._runs(span.text_with_ws, self._lang, starts if is_split else None)
            runs = runs or [LanguageSpan(0, "")]
            firsts = [run.start for run in runs[1:]]
            completed += [runs[bisect_right(firsts, offset)].language for offset in offsets]
        return completed

    def _runs(
        self, text: str, lang: str | None, starts: list[int] | None = None
    ) -> list[LanguageSpan]:
        return [LanguageSpan(0, lang)] if lang else self.identifier.runs(text, starts)

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def add_special_case(self, string: str, substrings: Iterable[dict]) -> None:
        """As spaCy's: always cut this string into tokens with these ``ORTH`` and any ``NORM``."""
        self.rules.add_special_case(string, substrings := list(substrings))
        pieces = map(intify_attrs, substrings)
        self.special_cases.add(string, [(each[ORTH], each.get(NORM, "")) for each in pieces])

    def explain(self, text: str) -> list[tuple[str, str]]:
        """As spaCy's: return each token other than whitespace, after the reason for it."""
        cut = self.analyse(text)
        reasons, explained = ["LEARNED"] * len(cut.tokens), []
        if self.uses_rules:
            by_rule = self.rules.explain(text)
            is_alike = [token for _, token in by_rule] == cut.tokens
            reasons = [reason for reason, _ in by_rule] if is_alike else ["TOKEN"] * len(cut.tokens)
        for index, (reason, token) in enumerate(zip(reasons, cut.tokens, strict=True)):
            if index in cut.expansions:
                slices = cut.slices(index)
                explained += [
                    (f"MULTIWORD-{number}" if len(slices) > 1 else "MULTIWORD", text)
                    for number, text in enumerate(slices, 1)
                ]
            else:
                own = f"SPECIAL-{cut.special[index].number}" if index in cut.special else reason
                explained.append((own, token))
        return explained

    def cut(self, text: str) -> tuple[list[str], list[str]]:
        """Return the surface tokens, and the whitespace before each and after the last."""
        return self.analyse(text)[:2]

    def analyse(self, text: str, lang: str | None = None) -> TokenizedText:
        """Return all that a Doc is made from."""
        lang = lang or self._lang
        runs = ways = self._runs(text, lang)
        if not lang and (doubts := self.identifier.doubts(text)):
            if _LANGUAGE_OF_PHRASES in doubts:
                runs = ways = [LanguageSpan(0, _LANGUAGE_OF_PHRASES)]
            elif text.isascii():
                ways = [
                    LanguageSpan(
                        0, _LANGUAGE_OF_PHRASES * (_LANGUAGE_OF_PHRASES in self.identifier.names)
                    )
                ]
        is_guessed = not self._lang and len(self.identifier.names) > 1
        starts, ends = self._spans(text, ways or [LanguageSpan(0, "")], keeps_names=is_guessed)
        special: dict[int, Cut] = {}
        if self.special_cases.cases:
            cuts = self.special_cases.apply(text, starts, ends)
            starts, ends = [each.start for each in cuts], [each.end for each in cuts]
            special = {index: each for index, each in enumerate(cuts) if each.number}
        tokens = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        gaps = [text[a:b] for a, b in zip([0, *ends], [*starts, len(text)], strict=True)]
        languages: list[str] = []
        expansions: dict[int, list[str]] = {}
        firsts = [bisect_left(starts, each.start) for each in ways[1:]]
        for (_, language), stop in zip(
            ways or [LanguageSpan(0, "")], [*firsts, len(tokens)], strict=True
        ):
            first = len(languages)
            languages += [language] * (stop - first)
            found = self.expanders[language].expansions(tokens[first:stop])
            expansions |= {
                first + at: own for at, own in found.items() if first + at not in special
            }
        return TokenizedText(tokens, gaps, runs, languages, expansions, special, is_guessed)

    def _spans(
        self, text: str, runs: Sequence[LanguageSpan], keeps_names: bool
    ) -> tuple[list[int], list[int]]:
        if self.uses_rules:
            solid = [token for token in self.rules(text) if not token.is_space]
            return [each.idx for each in solid], [each.idx + len(each) for each in solid]
        if len(runs) == 1:
            return self.splitter.spans(text, runs[0].language, keeps_names)
        starts: list[int] = []
        ends: list[int] = []
        for (first, language), stop in zip(
            runs, [*(each.start for each in runs[1:]), None], strict=True
        ):
            own_starts, own_ends = self.splitter.spans(text[first:stop], language, keeps_names)
            starts += (first + each for each in own_starts)
            ends += (first + each for each in own_ends)
        return starts, ends

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self.learn(reference_sentences(get_examples(), nlp))

    def learn(
        self, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText | None = None
    ) -> None:
        auxiliary_text, self.guesser, self.splitter = (
            auxiliary_text or AuxiliaryText(),
            LanguageGuesser(),
            TokenSplitter(),
        )
        self.identifier.learn(auxiliary_text.texts(sentences, _CHARACTERS_FOR_LANGUAGES))
        texts = auxiliary_text.texts(sentences, _CHARACTERS_FOR_WORDS)
        self.splitter.vocabulary = vocabulary = Vocabulary()
        vocabulary.learn(sentences, texts, {code: abbreviations_of(code) for code in texts})
        if self.learns_cuts and teaches_cuts(sentences):
            self.splitter.learn(sentences, auxiliary_text, vocabulary)
        treebanks = by_language(sentences)
        expanders = {language: Expander(language) for language in treebanks}
        for language, expander in expanders.items():
            expander.learn(treebanks[language])
        self.expanders = ByLanguage.of(Expander, expanders)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return Scorer.score_tokenization(examples)

    def to_bytes(self, **_: Any) -> bytes:
        cases = self.special_cases.cases
        stored: dict[str, Any] = {
            "version": 2 if cases else 1,
            "rules": self.rules.to_bytes(exclude=["vocab"]),
            "guesser": self.guesser.to_bytes(),
            "splitter": self.splitter.to_bytes(),
        }
        if self.splitter.vocabulary is None and not self._lang:
            stored["expander"] = self.expander.to_bytes()
        else:
            stored |= {"version": 3, "identifier": self.identifier.to_bytes(), "lang": self._lang}
            stored["configured_lang"] = self.configured_lang
            stored["expanders"] = self.expanders.stored()
        if cases:
            stored["special_cases"] = [*cases.items()]
        return seal(srsly.msgpack_dumps(stored))

    def from_bytes(self, content: bytes, **_: Any) -> "Tokenizer":
        with unsealing(content, "the tokenizer") as payload:
            self._restore(srsly.msgpack_loads(payload))
        return self

    def _restore(self, stored: dict[str, Any]) -> None:
        check_version("tokenizer", stored["version"])
        self.rules.from_bytes(stored["rules"], exclude=["vocab"])
        self.guesser, self.identifier = LanguageGuesser(), LanguageIdentifier()
        for name, model in ("guesser", self.guesser), ("identifier", self.identifier):
            if name in stored:
                model.from_bytes(stored[name])
        self.splitter = TokenSplitter(self.guesser)
        self.splitter.from_bytes(stored["splitter"])
        expanders = stored.get("expanders") or {"": stored["expander"]}
        self.expanders = ByLanguage(partial(Expander, guesser=self.guesser), expanders)
        self.special_cases = SpecialCases(dict(stored.get("special_cases", ())))
        # A language that was set after the config's stays, unless the config has changed again.
        is_changed = self.configured_lang != stored.get("configured_lang")
        wanted = self.configured_lang if is_changed else stored.get("lang")
        self.lang = None
        is_own = self.vocab.lang in self.identifier.names and len(self.identifier.names) > 1
        with warnings.catch_warnings(action="default" if is_changed else "ignore"):
            self.lang = wanted or (self.vocab.lang if is_own else None)

    def to_disk(self, path: str | Path, **_: Any) -> None:
        Path(path).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, **_: Any) -> "Tokenizer":
        return read_part(follow_link(Path(path)), self.from_bytes)


def has_rules(code: str) -> bool:
    """Say whether spaCy knows a language by this code."""
    return spacy_language(code) is not None


def build_tokenizer(
    rules: str | None = None, learn: bool = True, lang: str | None = None
) -> Callable[[Language], Tokenizer]:
    """``rules`` names the language whose rules to use, if not the pipeline's own.

    With ``learn``, they serve only where the training data does not show its spacing.
    ``lang`` fixes the language of every text.
    """

    def create(nlp: Language) -> Tokenizer:
        if rules is not None and not has_rules(rules):
            raise InputError(f"spaCy has no tokenizer rules for {rules!r}")
        declare_plugin(nlp)
        tokenizer = rule_tokenizer(nlp, rules)
        result = Tokenizer(tokenizer, learn)
        result.lang = result.configured_lang = lang
        return result

    return create
