"""Sentence boundaries: the ``lbag_senter`` component."""

from collections.abc import Callable, Iterator, Sequence

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.indexed import lower_case
from ..corpus.sentence import Sentence
from ..doc.boundaries import sentence_starts, write_sentence_starts
from ..doc.languages import unite_sentences
from ..doc.packages import declare_plugin
from ..text.legacy import load_sentence_splitter
from ..text.sentences import SentenceSplitter
from ..text.training_text import AuxiliaryText, RunningText
from .base import KnowsLanguages, LexicalPipe

_FIRST_LINES, _LATER_LINES, _MOST_RESPELT_LINES = 2500, 2000, 600  # for a language


class Senter(KnowsLanguages, LexicalPipe):
    """A component that sets the missing sentence boundaries, and one language per sentence."""

    def __call__(self, doc: Doc) -> Doc:
        languages = self.languages_of(doc)
        write_sentence_starts(doc, starts := sentence_starts(doc, self.classifier))
        if len(set(languages)) > 1:
            unite_sentences(doc, starts)
        return doc

    def learn(
        self,
        sentences: Sequence[Sentence],
        nlp: Language | None,
        auxiliary_text: AuxiliaryText | None = None,
    ) -> None:
        """Train the sentence splitter. The tokenizer must have been trained first."""
        lines = auxiliary_text.sentence_lines() if auxiliary_text and self.tokenizer else {}
        auxiliary = (
            (language, self._tokenize(typed, language))
            for language, language_lines in lines.items()
            for typed in _as_typed(language_lines)
        )
        self.classifier.learn(
            sentences, auxiliary, self.tokenizer.splitter.vocabulary if self.tokenizer else None
        )

    def correct(self, sentences: Sequence[Sentence], language: str, nlp: Language) -> None:
        """Learn further from one language's sentences, after the tokenizer has done so."""
        if self.tokenizer and self.classifier.vocabulary and self.tokenizer.splitter.vocabulary:
            self.classifier.vocabulary = self.tokenizer.splitter.vocabulary
        self.classifier.correct(sentences, language)

    def restore(self, content: bytes) -> None:
        self.classifier = load_sentence_splitter(content, self.classifier.splits)

    def _tokenize(self, lines: Sequence[str], language: str) -> RunningText:
        """Return lines of one sentence each as running text, with the sentences' starts."""
        assert self.tokenizer is not None
        tokenized = self.tokenizer.analyse("\n".join(lines), language)
        starts = [at for at, gap in enumerate(tokenized.gaps[:-1]) if "\n" in gap]
        spaces = [*map(bool, tokenized.gaps[1:])]
        if 2 * sum(spaces) < len(spaces):  # A script without spaces may have one after a sentence.
            for start in starts[::2]:
                spaces[start - 1] = False
        return RunningText(tokenized.tokens, spaces, starts)


def _as_typed(lines: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield the first lines, a sample of the rest, and some in lower case and in capitals."""
    yield lines[:_FIRST_LINES]
    if rest := lines[_FIRST_LINES :: 1 + len(lines) // _LATER_LINES]:
        yield rest
    for first, respell in enumerate([lower_case, str.upper], 1):
        sample = lines[first :: 1 + len(lines) // _MOST_RESPELT_LINES]
        if changed := [respelt for line in sample if (respelt := respell(line)) != line]:
            yield changed


@Language.factory(
    "lbag_senter",
    assigns=["token.is_sent_start", "doc.sents"],
    default_config={"scorer": {"@scorers": "spacy.senter_scorer.v1"}, "split": True},
    default_score_weights={"sents_f": None, "sents_p": None, "sents_r": None},
)
def make_senter(nlp: Language, name: str, scorer: Callable | None, split: bool = True) -> Senter:
    declare_plugin(nlp)
    return Senter(name, SentenceSplitter(split), scorer).in_pipeline(nlp)
