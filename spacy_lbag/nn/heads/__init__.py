"""Task heads: each turns the encoder's states into a loss or into its best answer."""

from .base import Head, Prediction
from .entities import EntityHead
from .parser import ParserHead
from .tagger import TaggerHead

__all__ = ["EntityHead", "Head", "ParserHead", "Prediction", "TaggerHead"]
