"""A trained spaCy pipeline. Load it with ``spacy.load``."""

from importlib.util import find_spec
from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_init_py


def load(**overrides: Any) -> Language:
    if find_spec("spacy_lbag") is None:
        raise ImportError(f"{__name__} needs spacy-lbag; install that from its repository")
    return load_model_from_init_py(__file__, **overrides)
