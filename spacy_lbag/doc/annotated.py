"""Reading annotated data in any format. spaCy is slow to import, so only some formats load it."""

from pathlib import Path

from ..corpus.data_file import DataFile
from ..corpus.reading import DEFAULT_READING, Reading, Scan, sound_sentences
from ..corpus.sentence import Sentence
from ..errors import InputError


def read_annotated(path: Path, reading: Reading = DEFAULT_READING) -> list[Sentence]:
    """Read a CoNLL-U file, a NER file, spans in JSON or a ``.spacy`` file."""
    return list(sound_sentences(scan_annotated(path, reading), path, reading.skip_invalid))


def scan_annotated(
    path: Path, reading: Reading, *, check_trees: bool = True, noted_entities: bool = False
) -> Scan:
    """Yield an annotated file's sentences, with a fault in place of each unsound one."""
    if not reading.is_doc_bin(path):
        file = DataFile.inspect(path, reading, is_annotated=True)
        if file.kind != "spans":
            return file.scan(check_trees=check_trees, noted_entities=noted_entities)
        from .marked_texts import scan_marked_texts

        return scan_marked_texts(file, reading.segmenter and reading.segmenter())
    if reading.labels:
        raise InputError("entity types can be changed only in a NER file, as by `convert`", path)
    from .doc_bin import scan_doc_bin

    return scan_doc_bin(path, check_trees)
