"""One module for each layer of annotation. docs/contributing.md shows how one is added.

A module here names its gold data, its head, its place on a Doc, its column and its score, and
sums them up as ``LAYER``. The jobs know no layer but through this list.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from spacy.language import Language

from ..layer import Column, Layer


@cache
def all_layers() -> list[Layer]:
    """Return the layers in a pipeline's order."""
    modules = (import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__))
    return sorted((module.LAYER for module in modules), key=lambda layer: layer.rank)


def all_columns() -> list[Column]:
    """Return the columns in a file's order."""
    columns = (column for layer in all_layers() for column in layer.columns)
    return sorted(columns, key=lambda column: column.rank)


def layer_of(nlp: Language, component: str) -> Layer | None:
    factory = nlp.get_pipe_meta(component).factory
    return next((layer for layer in all_layers() if factory in layer.factories), None)


# spaCy imports this package for any one of its factories, and so finds a new module's too.
all_layers()
