"""One module for each layer of annotation. docs/contributing.md shows how to add one.

Each module defines its component and describes it as ``LAYER``. The jobs find a new module through
:func:`all_layers`, and then train it and write its columns without further changes. A job imports a
layer's module only for what is particular to that layer, such as the parser's n-best trees or the
lemmatizer's dictionary.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from spacy.language import Language

from ..layer import Column, Layer


@cache
def all_layers() -> list[Layer]:
    """Return the layers in a pipeline's order."""
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return sorted((module.LAYER for module in modules), key=lambda layer: layer.rank)


def all_columns() -> list[Column]:
    """Return the columns in a file's order."""
    columns = (column for layer in all_layers() for column in layer.columns)
    return sorted(columns, key=lambda column: column.rank)


def layer_of(nlp: Language, component: str) -> Layer | None:
    """Return the layer that the named component predicts, if any."""
    factory = nlp.get_pipe_meta(component).factory
    return next((layer for layer in all_layers() if factory in layer.factories), None)


# This registers every module's factories, whichever one spaCy imported the package for.
all_layers()
