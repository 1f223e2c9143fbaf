"""Loading a config, and building from it a pipeline and the recipe for our own training loop.

The shipped ``.cfg`` files hold the defaults. :class:`Defaults` keeps a stopped job to those that it
started with, and is the one place that knows how the jobs of earlier releases differ.
"""

import configparser
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import catalogue
import pydantic
from spacy.language import Language
from spacy.util import load_model_from_config
from thinc.api import Config, ConfigValidationError

from ..corpus.lines import read_lines
from ..errors import InputError
from ..nn.objectives.settings import ObjectiveSettings
from ..pipeline.layers import all_layers
from ..storage.versions import version_1
from ..training.fine_tuning import FineTuningSettings
from ..training.pretraining import PretrainingSettings
from ..training.self_training import SelfTrainingSettings

SHIPPED_CONFIGS = Path(__file__).parents[1] / "configs"
SOURCE_OVERLAY = "source"
"""The name of the overlay that is no file, but has the settings taken from a trained pipeline."""

_COMMENT = re.compile(r"^(#.*)?\n", re.MULTILINE)
_OUR_PREFIXES = "lbag_", "spacy_lbag."
_STAGE_SECTIONS = [["lbag", name] for name in ("pretraining", "fine_tuning", "self_training")]

# What a config means if it is older than one of these settings. They are not defaults, and must
# not follow a change of the shipped configs.
_BEFORE_THE_SETTING_EXISTED: dict[str, Any] = {
    "round_weights": False,
    "keep_lexical_models": False,
    "mixes_languages": False,
    "language_weights": {},
    "entity_weight": 1.0,
    "teacher_weight": 1.0,
    "variant_share": 0.0,
    "lexical_models": None,
    "store_rehearsal": False,
    "counterexamples": 0,
}


class Defaults(NamedTuple):
    """The defaults that a job started with. Its checkpoints store these fields under their names.

    A stopped job thus ends with the same weights even if spacy-lbag is upgraded in between.
    """

    configs: Mapping[str, str]
    """The text of each shipped config, by its name."""
    parameters: Mapping[str, list[str]]
    """The parameters that each of our registered functions had when the job started."""
    sorts_words: bool = False
    """Whether equally frequent words get their rows by spelling, and not in the text's order."""

    @classmethod
    def installed(cls) -> "Defaults":
        """Return the defaults of a new job."""
        paths = sorted(SHIPPED_CONFIGS.glob("*.cfg"))
        configs = {path.stem: _COMMENT.sub("", path.read_text("utf-8")) for path in paths}
        return cls(configs, {}, sorts_words=True)

    def with_source(self, settings: Config) -> "Defaults":
        """Return the defaults with these settings as the ``SOURCE_OVERLAY``."""
        return self._replace(configs={**self.configs, SOURCE_OVERLAY: settings.to_str()})

    def with_parameters_of(self, filled: Config) -> "Defaults":
        """Record the parameters of the registered functions that have no record yet."""
        found = {name: list(section) for name, section in _our_sections(filled)}
        return self._replace(parameters={**found, **self.parameters})

    def as_first_filled(self, filled: Config) -> Config:
        """Return the config without the parameters that only a later release has filled in."""
        result = filled.copy()
        for name, section in _our_sections(result):
            for key in set(section) - set(self.parameters.get(name, section)):
                del section[key]
        return result

    # The three ways in which a job of the first release differs

    def applicable(self, overlays: Sequence[str]) -> list[str]:
        """Return the overlays without any that the job's release did not have."""
        if self._is_of_first_release:
            return [name for name in overlays if name in version_1()["defaults"]["configs"]]
        return list(overlays)

    @property
    def knows_rounds(self) -> bool:
        """Whether the job takes account of the sentences that its source pipeline has learned."""
        return not self._is_of_first_release

    @property
    def can_rebuild_text_cache(self) -> bool:
        """Whether a segmenter that is trained today tokenizes raw text as the job's did."""
        return not self._is_of_first_release

    @property
    def _is_of_first_release(self) -> bool:
        """Whether the job has no shipped config beyond those of the first release."""
        return self.configs.keys() <= {*version_1()["defaults"]["configs"], SOURCE_OVERLAY}


@dataclass(frozen=True)
class Recipe:
    """The config's ``[lbag]`` section, with the objective from ``[pretraining]``.

    ``configs/parser.cfg`` has the defaults, and the manual explains each setting.
    """

    __pydantic_config__: ClassVar = pydantic.ConfigDict(extra="forbid")

    pretraining_share: float
    fine_tuning_share: float
    fine_tuning_epochs: float
    self_train: bool
    likeness: float
    count_vectors: bool
    freeze_words: bool
    tag_input: Literal["predicted", "gold"]
    objective: ObjectiveSettings
    pretraining: PretrainingSettings
    fine_tuning: FineTuningSettings
    self_training: SelfTrainingSettings
    round_weights: bool
    keep_lexical_models: bool
    mixes_languages: bool
    language_weights: dict[str, pydantic.PositiveFloat]
    entity_weight: pydantic.PositiveFloat
    teacher_weight: pydantic.PositiveFloat
    variant_share: Annotated[float, pydantic.Field(ge=0, le=1)]
    lexical_models: str | None
    store_rehearsal: bool
    counterexamples: pydantic.NonNegativeInt

    def __post_init__(self) -> None:
        if not (0 <= self.pretraining_share <= 1 and 0 < self.fine_tuning_share < 1):
            raise InputError(
                "pretraining_share must lie in [0, 1], and fine_tuning_share in (0, 1)"
            )


def load_config(
    overlays: Sequence[str],
    path: Path | None,
    overrides: Mapping[str, Any],
    pipeline: Sequence[str] | None = None,
    defaults: Defaults | None = None,
) -> Config:
    """Merge the shipped ``overlays`` in order, then a user's file, and then dotted overrides.

    The file may be partial. A bare name such as ``base`` stands for a shipped file.
    """
    defaults = defaults or Defaults.installed()
    texts = defaults.configs
    with _blaming(path):
        config = reduce(
            Config.merge, (_parse(texts[name]) for name in defaults.applicable(overlays))
        )
        config["nlp"]["pipeline"] = list(pipeline or config["nlp"]["pipeline"])
        for layer in all_layers():
            if layer.component in config["nlp"]["pipeline"]:
                component = {"factory": layer.factories[0], **deepcopy(layer.config)}
                config["components"].setdefault(layer.component, component)
        if path is not None:
            if not path.is_file() and str(path) in texts:
                text = texts[str(path)]
            elif not path.exists() and not path.suffix:
                raise InputError(f"this is no file, and none of {', '.join(texts)}")
            else:
                text = "\n".join(line for _, line in read_lines(path))
            config = config.merge(_parse(text))
    for dotted, value in overrides.items():
        *parents, key = dotted.split(".")
        section: Any = config
        for parent in parents:
            section = section.get(parent) if isinstance(section, dict) else None
        # A stage's rarer settings are not spelt out in the configs. `build` refuses unknown ones.
        if not isinstance(section, dict) or (key not in section and parents not in _STAGE_SECTIONS):
            raise InputError(f"the config has no setting {dotted}")
        section[key] = value
    return config


def build(config: Config, path: Path | None) -> tuple[Language, Recipe]:
    """Return the pipeline, without weights, and the recipe. ``path`` is named in errors."""
    with _blaming(path):
        known = [
            name
            for name, component in config["components"].items()
            if "factory" in component or "source" in component
        ]
        if unknown := [name for name in config["nlp"]["pipeline"] if name not in known]:
            raise InputError(f"nlp.pipeline names {unknown[0]!r}; there are {', '.join(known)}")
        nlp = load_model_from_config(config, auto_fill=True)
        filled = nlp.config.interpolate()
        objective = dict(filled["pretraining"]["objective"])
        if objective.pop("@architectures") != "spacy_lbag.Objective.v1":
            raise InputError("the objective must be spacy_lbag.Objective.v1")
        del objective["raw_text"], objective["rules"], objective["treebank"]
        settings = {**_BEFORE_THE_SETTING_EXISTED, **filled["lbag"], "objective": objective}
        return nlp, pydantic.TypeAdapter(Recipe).validate_python(settings)


def _our_sections(section: dict) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each section that calls one of our factories or functions, with the name it calls."""
    for key, value in list(section.items()):
        if isinstance(value, dict):
            yield from _our_sections(value)
        elif (key == "factory" or key[0] == "@") and str(value).startswith(_OUR_PREFIXES):
            yield value, section


def _parse(text: str) -> Config:
    return Config().from_str(text, interpolate=False)


@contextmanager
def _blaming(path: Path | None) -> Iterator[None]:
    """Turn the config machinery's many errors into one that names the file."""
    try:
        yield
    except InputError as error:
        raise (error if error.path else InputError(error.cause, path)) from None
    except pydantic.ValidationError as error:
        faults = (
            f"{'.'.join(['lbag', *map(str, fault['loc'])])}: {fault['msg']}"
            for fault in error.errors()
        )
        raise InputError("; ".join(faults), path) from None
    except (ConfigValidationError, configparser.Error, catalogue.RegistryError) as error:
        raise InputError(
            f"bad config: {str(error).strip()}", path, getattr(error, "lineno", None)
        ) from None
