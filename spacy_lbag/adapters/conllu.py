"""Docs as CoNLL-U, with the notes from which their text can be rebuilt."""

from collections.abc import Iterable, Sequence

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc

from ..corpus.sentence import Sentence
from ..corpus.spelling import composed
from ..corpus.treebank import format_sentence
from .boundaries import ends_paragraph
from .conversion import sentences_of, without_repeated_tags
from .layout import WordLayout


def to_conllu(docs: Doc | Iterable[Doc]) -> str:
    """Return one Doc or several as CoNLL-U, in Unicode NFC. Entities go to MISC, as ``NER=``."""
    sentences = []
    for layout in map(WordLayout, [docs] if isinstance(docs, Doc) else docs):
        if own := sentences_of(layout):
            note_spacing(layout, own)
            own[0].opens = "newdoc"
            sentences += own
    numbered = enumerate(without_repeated_tags(sentences), 1)
    return composed("".join(format_sentence(s, str(n)) for n, s in numbered))


def note_spacing(layout: WordLayout, sentences: Sequence[Sentence]) -> None:
    """Give the layout's sentences the whitespace that is more than one plain space."""
    if not sentences:
        return
    text = layout.doc.text
    starts, lengths = layout.doc.to_array([IDX, LENGTH]).astype(np.int64)[layout.tokens].T
    gaps = iter(zip((starts + lengths).tolist(), [*starts[1:].tolist(), len(text)], strict=True))
    sentences[0].lead, gap = text[: starts[0]], ""
    for sentence in sentences:
        sentence.opens = "newpar" * ends_paragraph(gap)
        for word in sentence.words:
            word.gap = gap = text[slice(*next(gaps))]
