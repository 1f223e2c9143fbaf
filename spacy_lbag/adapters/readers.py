"""Annotated data from any of our formats, and corpus readers for spaCy's configs."""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.vocab import Vocab

from ..corpus.data_file import DataFile
from ..corpus.raw import list_files, read_raw
from ..corpus.sentence import Sentence, Word, find_arc_fault
from ..errors import InputError
from .conversion import annotated_doc, plain_doc, sentences_of
from .layout import WordLayout
from .tokenizer import Tokenizer


def read_annotated(path: Path) -> list[Sentence]:
    """Read a CoNLL-U file, a NER file or a ``.spacy`` file."""
    if path.suffix != ".spacy":
        return list(DataFile.inspect(path).sentences())
    sentences = []
    for number, doc in enumerate(_read_docs(path), 1):
        for sentence in sentences_of(WordLayout(doc)):
            if fault := find_arc_fault(sentence.words):
                raise InputError(f"document {number}: {fault[1]}", path)
            sentences.append(sentence)
    if not sentences:
        raise InputError("the file holds no sentences", path, 1)
    return sentences


def _read_docs(path: Path) -> Iterator[Doc]:
    try:
        docs = DocBin().from_disk(path)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path, 1) from None
    except (ValueError, KeyError, TypeError, zlib.error):
        raise InputError("this is no spaCy DocBin, or it is damaged", path, 1) from None
    return docs.get_docs(spacy.blank("xx").vocab)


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
