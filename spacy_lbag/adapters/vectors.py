"""Static word vectors from a text file or from a spaCy pipeline."""

from functools import partial
from pathlib import Path

import numpy as np
import spacy
from thinc.api import to_numpy

from ..corpus.vectors import Vectors, read_vectors
from ..errors import InputError


def load_vectors(source: Path | str) -> Vectors:
    """``source`` is a file, a pipeline's folder, or the name of an installed pipeline."""
    path = Path(source)
    if not path.is_dir() and (path.exists() or not spacy.util.is_package(str(source))):
        return read_vectors(path)
    try:
        vocab = spacy.load(source, enable=[]).vocab
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the pipeline: {error}", source) from None
    if not vocab.vectors.key2row:
        raise InputError("the pipeline has no vectors for whole words", source)
    table: np.ndarray = to_numpy(vocab.vectors.data)
    rows = sorted(vocab.vectors.key2row.items(), key=lambda item: item[1])
    return (
        (vocab.strings[key], partial(table.__getitem__, row))
        for key, row in rows
        if key in vocab.strings
    )
