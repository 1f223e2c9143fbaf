"""Small treebanks for the benchmarks, drawn from real ones."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from spacy_lbag.corpus.conllu import format_sentence
from spacy_lbag.corpus.sentence import Sentence
from spacy_lbag.doc.annotated import read_annotated
from spacy_lbag.storage.files import write_bytes


def shuffled(path: Path) -> list[Sentence]:
    random.Random(0).shuffle(sentences := read_annotated(path))
    return sentences


def written(sentences: Iterable[Sentence], path: Path) -> Path:
    parts = (format_sentence(each, str(number)) for number, each in enumerate(sentences, 1))
    write_bytes(path, "".join(parts).encode())
    return path


def respelt(sentence: Sentence, letters: Mapping[int, int]) -> Sentence:
    words = [
        replace(
            word, form=word.form.translate(letters), lemma=(word.lemma or "").translate(letters)
        )
        for word in sentence.words
    ]
    return Sentence(words)
