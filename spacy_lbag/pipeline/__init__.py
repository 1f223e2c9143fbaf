"""What spaCy components share, and those that are no layer of annotation. Docs in, Docs out."""

from ..aliases import moved_names
from .calibration import calibrate
from .encoder import SharedEncoder
from .senter import Senter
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
__getattr__ = moved_names(__name__)
