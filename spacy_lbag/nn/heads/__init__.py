"""Task heads: each turns the encoder's states into a loss or into its best answer."""

from .base import Head, Prediction
from .entities import EntityHead
from .parser import ParserHead
from .tagger import FeatureHead, TaggerHead

__all__ = ["EntityHead", "FeatureHead", "Head", "ParserHead", "Prediction", "TaggerHead"]
