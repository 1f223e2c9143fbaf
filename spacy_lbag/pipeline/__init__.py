"""spaCy components. Docs in, Docs out."""

from .calibration import calibrate
from .encoder import SharedEncoder
from .entities import EntityRecognizer
from .parser import Parse, Parser
from .tagger import Tagger

__all__ = ["EntityRecognizer", "Parse", "Parser", "SharedEncoder", "Tagger", "calibrate"]
