"""Finding, before any work is done, what would stop ``annotate`` in the middle of a file."""

import logging

from spacy.language import Language

from ..corpus.data_file import DataFile
from ..corpus.faults import Faults, in_sentence
from ..corpus.fields import STANDARD
from ..corpus.paragraphs import read_texts
from ..corpus.sentence import LONGEST_SENTENCE, find_arc_fault
from ..corpus.spelling import composed
from ..errors import InputError
from ..pipeline.head import HeadPipe
from .annotation_options import AnnotationOptions, given_sentences

logger = logging.getLogger(__name__)

_LONGEST_MEAN_WORD = 500


def check_file(nlp: Language, file: DataFile, options: AnnotationOptions) -> None:
    if file.kind == "text":
        if options.keep:
            raise InputError("--keep needs CoNLL-U or a NER file, but this is text", file.path, 1)
        _check_texts(nlp, file)
        return
    if file.fields:
        _check_fields(file, options)
    finds_entities = any("doc.ents" in nlp.get_pipe_meta(name).assigns for name in nlp.pipe_names)
    if file.kind == "entities" and not finds_entities:
        cause = "this is a NER file, but the pipeline has no entity recogniser"
        raise InputError(cause, file.path, 1)
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, HeadPipe)]
    faults = []
    for sentence in given_sentences(file, options):
        if options.is_constrained:
            found = (pipe.find_fault(sentence) for pipe in pipes)
            if fault := find_arc_fault(sentence.words) or next(filter(None, found), None):
                line = sentence.words[fault[0]].line
                faults.append(in_sentence(InputError(fault[1], file.path, line), sentence.name))
    if faults:
        raise Faults(faults)


def _check_texts(nlp: Language, file: DataFile) -> None:
    decomposed = 0
    for text in read_texts(file):
        decomposed += composed(text.content) != text.content
        if file.text_format in ("sentences", "tokens") and len(text.content) > LONGEST_SENTENCE:
            content = text.content[: nlp.max_length]
            words = content.split() if file.text_format == "tokens" else nlp.make_doc(content)
            if max(len(words), len(text.content) // _LONGEST_MEAN_WORD) > LONGEST_SENTENCE:
                cause = f"a sentence may have {LONGEST_SENTENCE:,} words; say --format paragraphs"
                raise InputError(cause, file.path, text.line)
    if decomposed:
        message = "%s: %d paragraphs are written in Unicode's form NFC, which CoNLL-U requires"
        logger.warning(message, file.path, decomposed)


def _check_fields(file: DataFile, options: AnnotationOptions) -> None:
    assert file.fields is not None
    wanted = {name.upper() if name.upper() in STANDARD else "MISC" for name in options.columns}
    if options.confidence and "MISC" not in file.fields.names:
        raise InputError("--confidence needs the column MISC", file.path, file.fields.line)
    if lacking := sorted(wanted - set(file.fields.names)):
        logger.warning("%s: the file has no column for %s", file.path, ", ".join(lacking))
