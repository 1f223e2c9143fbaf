"""Corpus readers for spaCy's configs."""

import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..corpus.profile import profile
from ..corpus.raw_text import list_files, read_raw
from ..corpus.sentence import Sentence, Word
from ..doc.annotated import read_annotated
from ..doc.conversion import annotated_doc, plain_doc
from ..doc.segmenter import Segmenter
from ..errors import InputError


def examples_of(
    vocab: Vocab, sentences: list[Sentence], with_tags: bool = False
) -> Iterator[Example]:
    """Yield one Example per sentence, on the gold words."""
    return (
        Example(plain_doc(vocab, sentence, with_tags=with_tags), annotated_doc(vocab, sentence))
        for sentence in sentences
    )


def build_corpus(
    path: Path | None, gold_tags: bool = False
) -> Callable[[Language], Iterator[Example]]:
    """Build ``spacy_lbag.Corpus.v1``: single sentences on gold words, so no supervision is lost.

    ``gold_tags`` shows the UPOS to an encoder that reads tags.
    """
    sentences: list[Sentence] = []

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise InputError("no data is given: set --paths.train and --paths.dev")
        if not sentences:
            sentences.extend(read_annotated(Path(path)))
            # `spacy debug data` has no hook, and only checks the data of built-in factories.
            if sys.argv[1:3] == ["debug", "data"]:
                print(f"{path}\n{profile(sentences)}\n")
        return examples_of(nlp.vocab, sentences, gold_tags)

    return read


def raw_sentences(
    path: Path | None, treebank: Path | None, rules: str | None
) -> Iterator[list[str]]:
    """Yield the sentences of raw text, tokenized like the treebank or by a language's rules."""
    if path is None:
        raise InputError("no raw text is given: set --paths.raw_text")
    return read_raw(list_files([Path(path)]), _segmenter(treebank, rules))


@lru_cache(1)
def _segmenter(treebank: Path | None, rules: str | None) -> Segmenter:
    return Segmenter.learned_from(read_annotated(Path(treebank)) if treebank else [], rules)


def build_raw_corpus(
    path: Path | None, treebank: Path | None = None, rules: str | None = None
) -> Callable[[Language], Iterator[Doc]]:
    """Build ``spacy_lbag.RawCorpus.v1``: raw sentences, for ``spacy pretrain``."""

    def read(nlp: Language) -> Iterator[Doc]:
        for words in raw_sentences(path, treebank, rules or nlp.lang):
            yield plain_doc(nlp.vocab, Sentence([Word(form) for form in words]))

    return read
