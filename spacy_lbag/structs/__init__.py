"""Distributions over dependency trees and tag chains, and losses. Needs only PyTorch and Numba."""

from ..runtime.structures import LOSSES, UNKNOWN
from .chain import LinearChain
from .labelled_tree import LabelledTree
from .losses import crossing_arcs, tree_loss
from .tree import DependencyTree

__all__ = [
    "LOSSES",
    "UNKNOWN",
    "DependencyTree",
    "LabelledTree",
    "LinearChain",
    "crossing_arcs",
    "tree_loss",
]
