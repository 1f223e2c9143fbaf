"""Taggers, dependency parsers and entity recognisers for spaCy, from small treebanks.

The names below are the declared API; docs/python.md describes it. Each is imported on first use,
since spaCy imports this package whenever it builds a pipeline, and ``structs`` must stay usable
where spaCy is not installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import structs
    from .adapters.conllu import to_conllu
    from .corpus.reading import Reading
    from .errors import InputError, Interrupted
    from .evaluation.protocol import Protocol
    from .pipeline.calibration import calibrate
    from .workflows.analyze import analyze
    from .workflows.annotate import AnnotationOptions, annotate, load_pipeline
    from .workflows.check import check
    from .workflows.compare import compare
    from .workflows.convert import convert
    from .workflows.distill import distill
    from .workflows.evaluate import evaluate
    from .workflows.job import JobOptions
    from .workflows.pretrain import pretrain
    from .workflows.train import train

__version__ = "0.2.0"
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

# Any other name is a job, in the module of that name.
_MODULES = {
    "AnnotationOptions": "workflows.annotate",
    "InputError": "errors",
    "Interrupted": "errors",
    "JobOptions": "workflows.job",
    "Protocol": "evaluation.protocol",
    "Reading": "corpus.reading",
    "calibrate": "pipeline.calibration",
    "load_pipeline": "workflows.annotate",
    "to_conllu": "adapters.conllu",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "structs":
        return import_module(".structs", __name__)
    return getattr(import_module("." + _MODULES.get(name, f"workflows.{name}"), __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
