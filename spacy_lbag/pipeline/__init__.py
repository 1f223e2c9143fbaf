"""spaCy components. Docs in, Docs out."""

from .calibration import calibrate
from .encoder import SharedEncoder
from .entities import EntityRecognizer
from .lemmatizer import Lemmatizer
from .parser import Parse, Parser
from .senter import Senter
from .tagger import Tagger

__all__ = [
    "EntityRecognizer",
    "Lemmatizer",
    "Parse",
    "Parser",
    "Senter",
    "SharedEncoder",
    "Tagger",
    "calibrate",
]
