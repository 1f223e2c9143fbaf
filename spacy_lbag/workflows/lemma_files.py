"""A user's dictionary: on each line a form, its lemma, and perhaps the UPOS that this holds for."""

from pathlib import Path

from spacy.language import Language
from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS

from ..corpus.faults import Faults
from ..corpus.lines import read_lines
from ..corpus.reading import Reading
from ..errors import InputError
from ..layers.lemmas import Lemmatizer


def add_dictionary(nlp: Language, path: Path, reading: Reading) -> None:
    """Give it to the pipeline's lemmatizer, unless the file has faults."""
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, Lemmatizer)]
    if not pipes:
        raise InputError("the pipeline has no lbag_lemmatizer to take these lemmas", path, 1)
    rows, faults = [], []
    for number, line in read_lines(path, reading.encoding or "utf-8"):
        cells = [cell.strip() for cell in line.rstrip().split("\t")]
        if cells == [""]:
            continue
        if len(cells) not in (2, 3) or not all(cells):
            faults.append(
                InputError(
                    "expected a form, a tab and a lemma, and at most a tab and a UPOS", path, number
                )
            )
        elif cells[2:] and cells[2] not in UNIVERSAL_TAGS:
            faults.append(InputError(f"{cells[2]!r} is no UPOS tag", path, number))
        rows.append(cells)
    if faults or not rows:
        raise Faults(faults) if faults else InputError("the file holds no lemmas", path, 1)
    for form, lemma, *tag in rows:
        pipes[-1].add_lemmas({form: lemma}, *tag)
