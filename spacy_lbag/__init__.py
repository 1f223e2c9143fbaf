"""Taggers, dependency parsers and entity recognisers for spaCy, from small treebanks.

The names below are the declared API; docs/python.md describes it. Each is imported on first use,
since spaCy imports this package whenever it builds a pipeline, and ``structs`` must stay usable
where spaCy is not installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import structs
    from .corpus.reading import Reading
    from .doc.conversion import to_conllu
    from .errors import InputError, Interrupted
    from .evaluation.protocol import Protocol
    from .jobs.analyze import analyze
    from .jobs.annotate import annotate
    from .jobs.annotate.options import AnnotationOptions
    from .jobs.check import check
    from .jobs.compare import compare
    from .jobs.convert import convert
    from .jobs.distill import distill
    from .jobs.evaluate import evaluate
    from .jobs.loading import load_pipeline
    from .jobs.options import JobOptions
    from .jobs.pretrain import pretrain
    from .jobs.train import train
    from .pipeline.scoring import calibrate

__version__ = "0.3.0"
__all__ = [
    "AnnotationOptions",
    "InputError",
    "Interrupted",
    "JobOptions",
    "Protocol",
    "Reading",
    "analyze",
    "annotate",
    "calibrate",
    "check",
    "compare",
    "convert",
    "distill",
    "evaluate",
    "load_pipeline",
    "pretrain",
    "structs",
    "to_conllu",
    "train",
]

# The module of each name. A name that is not listed is a job, and is in `jobs.NAME`.
_MODULES = {
    "AnnotationOptions": "jobs.annotate.options",
    "InputError": "errors",
    "Interrupted": "errors",
    "JobOptions": "jobs.options",
    "Protocol": "evaluation.protocol",
    "Reading": "corpus.reading",
    "calibrate": "pipeline.scoring",
    "load_pipeline": "jobs.loading",
    "to_conllu": "doc.conversion",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .errors import naming_missing_packages

    with naming_missing_packages():
        if name == "structs":
            return import_module(".structs", __name__)
        return getattr(import_module("." + _MODULES.get(name, f"jobs.{name}"), __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
