"""Loading a trained pipeline for a job."""

from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.language import Language

from ..errors import InputError
from .device import use_device


def load_pipeline(name: str | Path, gpu_id: int = -1, *, exclude: Sequence[str] = ()) -> Language:
    """Load a pipeline from a folder or an installed package."""
    use_device(gpu_id)
    if not Path(name).exists() and not spacy.util.is_package(str(name)):
        raise InputError("there is no such pipeline folder or installed package", name)
    try:
        return spacy.load(name, exclude=exclude)
    except (OSError, ValueError, KeyError, AttributeError, RuntimeError) as error:
        raise InputError(f"cannot load the pipeline: {error}", name) from None
