"""Sentences from spaCy's binary format."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
from spacy.tokens import Doc, DocBin

from ..corpus.conllu import format_sentence
from ..corpus.entities import types_comment
from ..corpus.reading import Scan, sound_sentences
from ..corpus.sentence import Sentence, find_arc_fault
from ..errors import InputError
from .conversion import sentences_of, without_repeated_tags
from .layout import WordLayout


def scan_doc_bin(path: Path, check_trees: bool) -> Scan:
    """Yield the sentences of a ``.spacy`` file, with a fault in place of each unsound one."""
    items: list[Sentence | InputError] = []
    for number, doc in enumerate(_read_docs(path), 1):
        for sentence in sentences_of(WordLayout(doc)):
            fault = find_arc_fault(sentence.words) if check_trees else None
            items.append(InputError(f"document {number}: {fault[1]}", path) if fault else sentence)
    if not items:
        raise InputError("the file holds no sentences", path, 1)
    for sentence in without_repeated_tags([item for item in items if isinstance(item, Sentence)]):
        for word in sentence.words:
            # spaCy's converter copies a blank lemma.
            word.lemma = None if word.lemma == "_" else word.lemma
    yield from items


@contextmanager
def as_treebank(path: Path) -> Iterator[Path]:
    """Yield a temporary CoNLL-U file with the sentences of a ``.spacy`` file."""
    sentences = sound_sentences(scan_doc_bin(path, check_trees=False), path, skip=False)
    with TemporaryDirectory() as folder:
        treebank = Path(folder) / f"{path.name}.conllu"
        with treebank.open("w", encoding="utf-8") as file:
            stated_types = None
            for number, sentence in enumerate(sentences, 1):
                if sentence.marked_types is not None and sentence.marked_types != stated_types:
                    stated_types = sentence.marked_types
                    file.write(types_comment(stated_types))
                file.write(format_sentence(sentence, str(number)))
        yield treebank


def _read_docs(path: Path) -> Iterator[Doc]:
    try:
        docs = DocBin().from_disk(path)
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path, 1) from None
    except (ValueError, KeyError, TypeError, zlib.error):
        raise InputError("this is no spaCy DocBin, or it is damaged", path, 1) from None
    return docs.get_docs(spacy.blank("xx").vocab)
