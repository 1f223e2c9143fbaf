"""Distributions over dependency trees and tag chains. Needs only PyTorch and Numba."""

from .chain import LinearChain
from .tree import DependencyTree

__all__ = ["DependencyTree", "LinearChain"]
