"""What a grid's TOML file may say, and reading it with faults that name their line."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    ValidationError,
)
from pydantic_core import ErrorDetails

from ...corpus.lines import read_lines
from ...errors import InputError

FILE_KEYS = ("corpus", "train", "dev", "test", "raw", "cut_like", "config", "vectors", "encoder")

Part = Literal["dev", "test"]
_Seed = Annotated[int, Field(ge=0, lt=2**32)]
_Names = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Strict(BaseModel):
    """A model that refuses unknown keys, and values of the wrong type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Settings(Strict):
    """One run. docs/configuration.md explains each setting."""

    corpus: str | None = None
    train: _Names = Field(default_factory=list)
    dev: str | None = None
    test: str | None = None
    drop_labels: _Names = Field(default_factory=list)
    train_size: PositiveInt | None = None
    seed: _Seed = 0
    sample_seed: _Seed | None = None

    raw: _Names = Field(default_factory=list)
    cut_like: str | None = None
    objective: str | None = None
    bag_range: Annotated[float, Field(ge=2)] | None = None
    pretraining_steps: PositiveInt | None = None

    config: str | None = None
    set: dict[str, JsonValue] = Field(default_factory=dict)
    lang: str | None = None
    encoder: str | None = None
    vectors: str | None = None
    train_on_raw: bool = False
    loss: str | None = None
    steps: PositiveInt | None = None

    decoder: str | None = None
    subtypes: bool = False
    punctuation: str = "all"

    def files_of(self, part: str) -> list[str]:
        """Return the files of ``train``, ``dev`` or ``test``."""
        given = getattr(self, part) or (self.corpus or "").replace("{part}", part)
        if isinstance(given, list):
            return given
        return [given] if given else []


class View(Strict):
    """A part of the grid, with one axis laid across it."""

    title: str
    columns: str
    part: Part = "dev"
    only: dict[str, Any] = Field(default_factory=dict)


class Table(View):
    """A view that is shown as a table of scores, and as a plot."""

    metrics: _Names = Field(default_factory=lambda: ["las", "ents_f"], min_length=1)
    baseline: str | int | float | None = None
    along: str | None = None
    plot: Literal["bars", "lines", "gains", "heatmap", "none"] = "bars"


class GridFile(Strict):
    """The top level of a grid's TOML file."""

    title: str = "Experiment"
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] | None = None
    data: str = "."
    settings: dict[str, Any] = Field(default_factory=dict)
    axes: dict[str, list[Any] | dict[str, dict[str, Any]]] = Field(default_factory=dict)
    skip: list[dict[str, Any]] = Field(default_factory=list)
    tables: list[Table] = Field(default_factory=list)
    analyses: list[View] = Field(default_factory=list)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(line for _, line in read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"bad TOML: {error}", path, int(line[1]) if line else None) from None


def most_telling(error: ValidationError) -> ErrorDetails:
    """Return the error to report. A misspelt key also shows as a missing one, which says less."""
    return min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")


def fault_at(path: Path, cause: str, word: object) -> InputError:
    """Return an error at the first line that has the word, as TOML's parser keeps no places."""
    pattern = re.compile(rf"(?<![\w-]){re.escape(str(word))}(?![\w-])")
    found = (n for n, line in read_lines(path) if pattern.search(line) and line.lstrip()[0] != "#")
    return InputError(cause, path, next(found, 1))
