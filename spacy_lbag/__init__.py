"""Taggers, dependency parsers and entity recognisers for spaCy, from small treebanks.

Nothing is imported here: spaCy finds the components through entry points, and the
PyTorch-only subpackages must stay usable where spaCy is not installed.
"""

__version__ = "0.1.0"
