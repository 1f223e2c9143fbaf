"""Corpus readers for spaCy's configs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..corpus.raw import list_files, read_raw
from ..corpus.sentence import Sentence, Word
from ..errors import InputError
from .annotated import read_annotated
from .conversion import annotated_doc, plain_doc
from .tokenizer import Tokenizer


def examples_of(vocab: Vocab, sentences: list[Sentence]) -> Iterator[Example]:
    """Yield one Example per sentence, on the gold words."""
    return (Example(plain_doc(vocab, each), annotated_doc(vocab, each)) for each in sentences)


def build_corpus(path: Path | None) -> Callable[[Language], Iterator[Example]]:
    """A corpus of single sentences on gold words, so that no supervision is lost."""
    sentences: list[Sentence] = []

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise InputError("no data is given: set --paths.train and --paths.dev")
        if not sentences:
            sentences.extend(read_annotated(Path(path)))
        return examples_of(nlp.vocab, sentences)

    return read


def raw_sentences(path: Path | None, tokenizer: Tokenizer) -> Iterator[list[str]]:
    if path is None:
        raise InputError("no raw text is given: set --paths.raw_text")
    return read_raw(list_files([Path(path)]), tokenizer)


def build_raw_corpus(path: Path | None) -> Callable[[Language], Iterator[Doc]]:
    """A corpus of raw sentences, for ``spacy pretrain``."""

    def read(nlp: Language) -> Iterator[Doc]:
        tokenizer = nlp.tokenizer
        if not isinstance(tokenizer, Tokenizer):
            tokenizer = Tokenizer(tokenizer)
        for words in raw_sentences(path, tokenizer):
            yield plain_doc(nlp.vocab, Sentence([Word(form) for form in words]))

    return read
