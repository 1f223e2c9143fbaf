"""spaCy components. Docs in, Docs out."""

from .calibration import calibrate
from .encoder import SharedEncoder
from .entities import EntityRecognizer
from .fine_tags import FeatureTagger, FineTagger
from .lemmatizer import Lemmatizer
from .parser import Parse, Parser
from .senter import Senter
from .tagger import Tagger
from .window_tagger import InputTagger

__all__ = [
    "EntityRecognizer",
    "FeatureTagger",
    "FineTagger",
    "InputTagger",
    "Lemmatizer",
    "Parse",
    "Parser",
    "Senter",
    "SharedEncoder",
    "Tagger",
    "calibrate",
]
