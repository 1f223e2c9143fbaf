"""The pipeline's tokenizer: it finds languages, tokens, and the words of multiword tokens."""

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
from ..storage.versions import VERSIONS, migrated
from ..text.caching import ByLanguage
from ..text.exceptions import Cut, SpecialCases
from ..text.hyphenation import has_break, unbroken
from ..text.languages import LanguageIdentifier, LanguageSpan
from ..text.legacy import LanguageGuesser, load_expander, load_token_splitter, stored_guesser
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
_CHARACTERS_FOR_WORDS = 1_500_000  # of each source
# Of each source, and of raw sentences, which are most like the short texts that are hard to tell.
_CHARACTERS_FOR_LANGUAGES = 300_000, 1_000_000


class Tokenizer:
    """A tokenizer that follows its training data if that shows spacing, and else spaCy's rules.

    rules:
        spaCy's tokenizer.
    learns_cuts:
        False keeps to the rules in any case. Multiword tokens are learned either way.
    identifier:
        The language identifier. Its ``names`` are the languages that have been learned.
    """

    def __init__(self, rules: RuleTokenizer, learns_cuts: bool = True) -> None:
        self.rules = rules
        self.vocab = rules.vocab
        self.learns_cuts = learns_cuts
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
        """The expander of the fixed or only language."""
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

    @property
    def expected_languages(self) -> list[str]:
        """The only languages that may be guessed. With none, all may."""
        return [*self.identifier.expected]

    @expected_languages.setter
    def expected_languages(self, codes: Iterable[str] | None) -> None:
        if isinstance(codes, str):
            raise InputError(f"expected_languages takes a list of codes, such as [{codes!r}]")
        expected, names = [*map(self.code_for, codes or ())], self.identifier.names
        if unknown := [code for code in expected if code not in names]:
            raise InputError(
                f"the pipeline cannot recognise {', '.join(unknown)}, "
                f"only {', '.join(names) or 'a language that you set'}"
            )
        self.identifier.expected = expected

    def code_for(self, code: str) -> str:
        """Return the pipeline's code for a language: `fi` for `fin`, and `nb` for `no`."""
        return matching_code(checked_code(code), self.identifier.names) or code

    def known_as(self, code: str) -> str:
        """Return the pipeline's code for a language, and warn if it has not learned that one."""
        if (names := self.identifier.names) and (code := self.code_for(code)) not in names:
            message = f"the pipeline has learned no text in {code!r}, only in {', '.join(names)}"
            warnings.warn(message, stacklevel=3)
        return checked_code(code)

    def __call__(self, text: str, lang: str | None = None) -> Doc:
        """Tokenize a text. ``lang`` fixes its language."""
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
        if lang:
            return [LanguageSpan(0, lang)]
        return self.identifier.runs(text, starts, self.splitter.vocabulary)

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def add_special_case(self, string: str, substrings: Iterable[dict]) -> None:
        """Always split this string into tokens with these ``ORTH`` and ``NORM``, as spaCy does."""
        self.rules.add_special_case(string, substrings := list(substrings))
        pieces = map(intify_attrs, substrings)
        self.special_cases.add(string, [(piece[ORTH], piece.get(NORM, "")) for piece in pieces])

    def explain(self, text: str) -> list[tuple[str, str]]:
        """Return each token other than whitespace, after the reason for it, as in spaCy."""
        tokenized = self.analyse(text)
        reasons, explained = ["LEARNED"] * len(tokenized.tokens), []
        if self.uses_rules:
            by_rule = self.rules.explain(text)
            is_alike = [token for _, token in by_rule] == tokenized.tokens
            reasons = (
                [reason for reason, _ in by_rule] if is_alike else ["TOKEN"] * len(tokenized.tokens)
            )
        for index, (reason, token) in enumerate(zip(reasons, tokenized.tokens, strict=True)):
            if len(tokenized.expansions.get(index, ())) > 1:
                slices = tokenized.slices(index)
                explained += [
                    (f"MULTIWORD-{number}" if len(slices) > 1 else "MULTIWORD", text)
                    for number, text in enumerate(slices, 1)
                ]
            else:
                if index in tokenized.special:
                    reason = f"SPECIAL-{tokenized.special[index].number}"
                explained.append((reason, token))
        return explained

    def analyse(self, text: str, lang: str | None = None) -> TokenizedText:
        """Return a text's tokens, whitespace, languages and words, from which a Doc is made."""
        runs, convention_runs = self._runs_and_conventions(text, lang or self._lang)
        is_guessed = not self._lang and len(self.identifier.names) > 1
        starts, ends = self._spans(text, convention_runs, keeps_names=is_guessed)
        special: dict[int, Cut] = {}
        if self.special_cases.cases:
            spans = self.special_cases.apply(text, starts, ends)
            starts, ends = [span.start for span in spans], [span.end for span in spans]
            special = {index: span for index, span in enumerate(spans) if span.number}
        tokens = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        gaps = [text[a:b] for a, b in zip([0, *ends], [*starts, len(text)], strict=True)]
        languages: list[str] = []
        forms = [*map(unbroken, tokens)] if has_break(text) else tokens
        expansions = {at: [form] for at, form in enumerate(forms) if form != tokens[at]}
        stops = [*(bisect_left(starts, run.start) for run in convention_runs[1:]), len(tokens)]
        for (_, language), stop in zip(convention_runs, stops, strict=True):
            first = len(languages)
            languages += [language] * (stop - first)
            for at, words in self.expanders[language].expansions(forms[first:stop]).items():
                if first + at not in special:
                    expansions[first + at] = words
        return TokenizedText(tokens, gaps, runs, languages, expansions, special, is_guessed)

    def _runs_and_conventions(
        self, text: str, lang: str | None
    ) -> tuple[list[LanguageSpan], list[LanguageSpan]]:
        """Return a text's languages, and the languages by whose conventions it is tokenized.

        The two differ for a short ASCII phrase whose language is in doubt.
        """
        if lang:
            return [LanguageSpan(0, lang)], [LanguageSpan(0, lang)]
        runs, candidates = self.identifier.runs_and_candidates(text, self.splitter.vocabulary)
        if _LANGUAGE_OF_PHRASES in candidates:
            runs = [LanguageSpan(0, _LANGUAGE_OF_PHRASES)]
        elif candidates and text.isascii():
            is_learned = _LANGUAGE_OF_PHRASES in self.identifier.names
            return runs, [LanguageSpan(0, _LANGUAGE_OF_PHRASES if is_learned else "")]
        return runs, runs or [LanguageSpan(0, "")]

    def _spans(
        self, text: str, runs: Sequence[LanguageSpan], keeps_names: bool
    ) -> tuple[list[int], list[int]]:
        """Return the starts and the ends of the tokens other than whitespace."""
        if self.uses_rules:
            tokens = [token for token in self.rules(text) if not token.is_space]
            return [token.idx for token in tokens], [token.idx + len(token) for token in tokens]
        if len(runs) == 1:
            return self.splitter.spans(text, runs[0].language, keeps_names)
        starts: list[int] = []
        ends: list[int] = []
        stops = [*(run.start for run in runs[1:]), len(text)]
        for (first, language), stop in zip(runs, stops, strict=True):
            run_starts, run_ends = self.splitter.spans(text[first:stop], language, keeps_names)
            starts += (first + start for start in run_starts)
            ends += (first + end for end in run_ends)
        return starts, ends

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        self.learn(reference_sentences(get_examples(), nlp))

    def learn(
        self, sentences: Sequence[Sentence], auxiliary_text: AuxiliaryText | None = None
    ) -> None:
        """Train the identifier, the token splitter and the expanders from scratch."""
        auxiliary_text = auxiliary_text or AuxiliaryText()
        self.splitter = TokenSplitter()
        self.identifier.learn(auxiliary_text.texts(sentences, *_CHARACTERS_FOR_LANGUAGES))
        texts = auxiliary_text.texts(sentences, _CHARACTERS_FOR_WORDS)
        self.splitter.vocabulary = vocabulary = Vocabulary()
        vocabulary.learn(sentences, texts, {code: abbreviations_of(code) for code in texts})
        if self.learns_cuts and teaches_cuts(sentences):
            self.splitter.learn(sentences, auxiliary_text, vocabulary)
        treebanks = by_language(sentences)
        expanders = {language: Expander(language) for language in treebanks}
        for language, expander in expanders.items():
            expander.learn(treebanks[language], texts[language])
        self.expanders = ByLanguage.of(Expander, expanders)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return Scorer.score_tokenization(examples)

    def to_bytes(self, **_: Any) -> bytes:
        stored = {
            "version": VERSIONS["tokenizer"],
            "rules": self.rules.to_bytes(exclude=["vocab"]),
            "guesser": stored_guesser(self.splitter),
            "splitter": self.splitter.to_bytes(),
            "identifier": self.identifier.to_bytes(),
            "lang": self._lang,
            "configured_lang": self.configured_lang,
            "expanders": self.expanders.stored(),
        }
        if self.identifier.expected:
            stored["expected_languages"] = self.identifier.expected
        if self.special_cases.cases:
            stored["special_cases"] = [*self.special_cases.cases.items()]
        return seal(srsly.msgpack_dumps(stored))

    def from_bytes(self, content: bytes, **_: Any) -> "Tokenizer":
        with unsealing(content, "the tokenizer") as payload:
            self._restore(srsly.msgpack_loads(payload))
        return self

    def _restore(self, stored: dict[str, Any]) -> None:
        stored = migrated("tokenizer", stored["version"], stored)
        self.rules.from_bytes(stored["rules"], exclude=["vocab"])
        self.identifier = LanguageIdentifier()
        if stored["identifier"] is not None:
            self.identifier.from_bytes(stored["identifier"])
        self.expected_languages = stored.get("expected_languages")
        guesser = LanguageGuesser()
        if stored["guesser"] is not None:
            guesser.from_bytes(stored["guesser"])
        self.splitter = load_token_splitter(stored["splitter"], guesser)
        load = partial(load_expander, guesser=guesser)
        self.expanders = ByLanguage.from_stored(Expander, load, stored["expanders"])
        self.special_cases = SpecialCases(dict(stored.get("special_cases", ())))
        # A language that was set after the config's stays, unless the config has changed again.
        is_changed = self.configured_lang != stored["configured_lang"]
        wanted = self.configured_lang if is_changed else stored["lang"]
        self.lang = None
        names = self.identifier.names
        fallback = self.vocab.lang if self.vocab.lang in names and len(names) > 1 else None
        with warnings.catch_warnings(action="default" if is_changed else "ignore"):
            self.lang = wanted or fallback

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
    """Return the factory that is registered as ``spacy_lbag.Tokenizer.v1``.

    ``rules`` names the language whose spaCy rules to use, if not the pipeline's own. With
    ``learn``, the rules serve only where the training data does not show its spacing. ``lang``
    fixes the language of every text.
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
