"""Distributions over dependency trees and tag chains, and losses. Needs only PyTorch and Numba."""

from ..runtime.structures import LOSSES, UNKNOWN
from .chain import LinearChain
from .losses import crossing_arcs, tree_loss
from .tree import DependencyTree, LabelledTree

__all__ = [
    "LOSSES",
    "UNKNOWN",
    "DependencyTree",
    "LabelledTree",
    "LinearChain",
    "crossing_arcs",
    "tree_loss",
]
