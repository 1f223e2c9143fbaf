"""Task heads: each turns the encoder's states into a loss or a prediction."""

from .base import Head
from .entities import EntityHead
from .parser import ParserHead
from .tagger import FeatureHead, TaggerHead

__all__ = ["EntityHead", "FeatureHead", "Head", "ParserHead", "TaggerHead"]
