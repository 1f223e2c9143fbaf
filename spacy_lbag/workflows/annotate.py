"""Running a pipeline over a file."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path

import spacy
from spacy.language import Language

from ..adapters.conversion import plain_doc, sentences_of
from ..adapters.layout import WordLayout
from ..corpus.data_file import DataFile
from ..corpus.raw import read_paragraphs
from ..corpus.sentence import Sentence
from ..corpus.treebank import format_sentence
from ..errors import InputError
from .device import use_device


def load_pipeline(name: str | Path, gpu_id: int = -1) -> Language:
    """Load a pipeline from a folder or an installed package."""
    use_device(gpu_id)
    if not Path(name).exists() and not spacy.util.is_package(str(name)):
        raise InputError("there is no such pipeline folder or installed package", name)
    try:
        return spacy.load(name)
    except (OSError, ValueError, KeyError, AttributeError, RuntimeError) as error:
        raise InputError(f"cannot load the pipeline: {error}", name) from None


def annotate_sentences(nlp: Language, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yield the same words with the pipeline's annotation, and none of their own."""
    originals, inputs = tee(sentences)
    docs = nlp.pipe(plain_doc(nlp.vocab, sentence) for sentence in inputs)
    for original, doc in zip(originals, docs, strict=True):
        results = sentences_of(WordLayout(doc))
        if [len(result) for result in results] != [len(original)]:
            raise InputError(f"the pipeline changed the words or boundaries of {original.text!r}")
        for word, given in zip(results[0].words, original.words, strict=True):
            word.line = given.line
        yield results[0]


def annotate(nlp: Language, path: Path) -> Iterator[str]:
    """Yield the annotated file in pieces. A fault in the file is raised before the first.

    A treebank or NER file comes back with only the predicted columns changed. In a text
    file each line is a paragraph, and the result is CoNLL-U.
    """
    file = DataFile.inspect(path)
    if file.kind == "text":
        deque(read_paragraphs(path), maxlen=0)
        docs = nlp.pipe(read_paragraphs(path))
        sentences = (sentence for doc in docs for sentence in sentences_of(WordLayout(doc)))
        return (format_sentence(each, str(number)) for number, each in enumerate(sentences, 1))
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    if file.kind == "entities" and not finds_entities:
        raise InputError("this is a NER file, but the pipeline has no entity recogniser", path, 1)
    deque(file.sentences(check_trees=False), maxlen=0)
    return file.rewrite(annotate_sentences(nlp, file.sentences(check_trees=False)))
