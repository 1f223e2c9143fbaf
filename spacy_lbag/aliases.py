"""Where released modules and names have moved, so that programs that import them keep working."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

_JOBS = "analyze annotate check compare convert distill evaluate pretrain train"
MODULES = {
    **{f"workflows.{job}": f"jobs.{job}" for job in _JOBS.split()},
    "lexical.kernels": "kernels.lexical",
    "nn.text": "corpus.indexed",
    "nn.heads.decoding": "runtime.trees",
    "pipeline.entities": "layers.entities",
    "pipeline.fine_tags": "layers.fine_tags",
    "pipeline.lemmatizer": "layers.lemmas",
    "pipeline.parser": "layers.trees",
    "pipeline.tagger": "layers.tags",
    "structs.kernels": "kernels",
    "structs.ranking": "runtime.ranking",
}
# For a module that is still there, the modules that some of its names went to.
NAMES = {
    "layers.fine_tags": {"layers.features": "FeatureTagger make_morphologizer"},
    "layers.tags": {"pipeline.tag_columns": "UPOS_FACTORIES tag_columns"},
    "models.encoder": {
        "models.encoder_start": "load_pretrained set_encoder sizes_of start_encoder start_from_docs"
    },
    "nn.lexicon": {
        "runtime.lexicon": "FIRST_CHARACTER FIRST_WORD UNKNOWN_TAG UNKNOWN_WORD",
        "corpus.spelling": "normalise",
    },
    "pipeline": {
        "layers.entities": "EntityRecognizer",
        "layers.features": "FeatureTagger",
        "layers.fine_tags": "FineTagger",
        "layers.lemmas": "Lemmatizer",
        "layers.tags": "Tagger",
        "layers.trees": "Parse Parser",
    },
    "training.tasks": {"layers.entities": "EntityRecognition", "layers.trees": "Parsing"},
}
_PREFIX = f"{__package__}."


def moved_names(module: str) -> Callable[[str], Any]:
    """Return the ``__getattr__`` of a module in ``NAMES``."""

    def find(name: str) -> Any:
        for target, names in NAMES[module.removeprefix(_PREFIX)].items():
            if name in names.split():
                return resolve_name(f"{_PREFIX}{target}:{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class MovedModules:
    """On ``sys.meta_path``, it gives the very module that took an old one's place."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        for old, new in MODULES.items() if name.startswith(_PREFIX) else ():
            if f"{name}.".startswith(f"{_PREFIX}{old}."):
                return ModuleSpec(name, self, loader_state=name.replace(old, new, 1))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)
