"""Task heads: each turns the encoder's states into a loss or into its best answer."""

from .base import Head, Prediction
from .entities import EntityHead
from .features import FeatureHead
from .parser import ParserHead
from .tagger import TaggerHead

__all__ = ["EntityHead", "FeatureHead", "Head", "ParserHead", "Prediction", "TaggerHead"]
