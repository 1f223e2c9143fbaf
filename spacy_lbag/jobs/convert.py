"""The ``convert`` job, which turns a treebank or a NER file into spaCy's binary format."""

from pathlib import Path

import spacy
from spacy.tokens import DocBin

from ..corpus.entities import fill_outside, inner_entities
from ..corpus.reading import DEFAULT_READING, Reading, sound_sentences
from ..doc.annotated import scan_annotated
from ..doc.annotations import SPANS_KEY, inner_spans, reading_order
from ..doc.conversion import annotated_doc
from ..doc.layout import WordLayout
from ..errors import InputError
from ..progress import activity
from ..storage.files import refuse_inputs, write_bytes


@activity("Converting")
def convert(path: Path, output: Path, reading: Reading = DEFAULT_READING) -> tuple[int, int]:
    """Write one Doc per sentence, and return the numbers of sentences and words."""
    if output.suffix != ".spacy":
        raise InputError("the output's name must end in .spacy, or spaCy will not read it", output)
    refuse_inputs([output], [path])
    vocab = spacy.blank("xx").vocab
    docs = DocBin(store_user_data=True)
    word_count = 0
    scan = scan_annotated(path, reading, noted_entities=True)
    sentences = [*sound_sentences(scan, path, reading.skip_invalid)]
    fill_outside(sentences)
    is_nested = any(inner_entities(sentence.words) for sentence in sentences)
    for sentence in sentences:
        doc = annotated_doc(vocab, sentence)
        if is_nested:
            inner = [span for _, span in inner_spans(WordLayout(doc))]
            doc.spans[SPANS_KEY] = sorted([*doc.ents, *inner], key=reading_order)
        docs.add(doc)
        word_count += len(sentence)
    write_bytes(output, docs.to_bytes())
    return len(docs), word_count
