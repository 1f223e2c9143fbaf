"""Distributions over dependency trees and tag chains, and losses. Needs only PyTorch and Numba."""

from .chain import LinearChain
from .distribution import UNKNOWN
from .labelled_tree import LabelledTree
from .losses import LOSSES, crossing_arcs, tree_loss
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
