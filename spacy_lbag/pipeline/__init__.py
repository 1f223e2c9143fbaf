"""spaCy components. Docs in, Docs out."""

from .encoder import SharedEncoder
from .entities import EntityRecognizer
from .parser import Parser
from .tagger import Tagger

__all__ = ["EntityRecognizer", "Parser", "SharedEncoder", "Tagger"]
